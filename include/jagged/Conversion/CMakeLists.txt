set(LLVM_TARGET_DEFINITIONS Passes.td)
mlir_tablegen(Passes.h.inc -gen-pass-decls -name JaggedConversion)
add_public_tablegen_target(JaggedPassesIncGen)
add_dependencies(jagged-headers JaggedPassesIncGen)
