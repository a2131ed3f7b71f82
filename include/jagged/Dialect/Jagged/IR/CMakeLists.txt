add_mlir_dialect(JaggedOps jagged)

set(LLVM_TARGET_DEFINITIONS JaggedBase.td)
mlir_tablegen(JaggedEnums.h.inc -gen-enum-decls)
mlir_tablegen(JaggedEnums.cpp.inc -gen-enum-defs)
add_public_tablegen_target(JaggedEnumsIncGen)
add_dependencies(jagged-headers MLIRJaggedOpsIncGen JaggedEnumsIncGen)
