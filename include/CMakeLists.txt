# For the definitions in jagged/${file}.td, each pair of a name and a generator makes a header.
function(generate file)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/jagged/${folder})
  set(LLVM_TARGET_DEFINITIONS jagged/${file}.td)
  while(ARGN)
    list(POP_FRONT ARGN name generator)
    separate_arguments(generator)
    mlir_tablegen(jagged/${folder}/${name}.inc ${generator})
  endwhile()
  set(TABLEGEN_OUTPUT ${TABLEGEN_OUTPUT} PARENT_SCOPE)
endfunction()

set(ir Dialect/Jagged/IR)
generate(${ir}/JaggedOps JaggedOps.h -gen-op-decls JaggedOps.cpp -gen-op-defs
  JaggedOpsTypes.h -gen-typedef-decls JaggedOpsTypes.cpp -gen-typedef-defs
  JaggedOpsDialect.h -gen-dialect-decls JaggedOpsDialect.cpp -gen-dialect-defs
  JaggedAttributes.h -gen-attrdef-decls JaggedAttributes.cpp -gen-attrdef-defs)
generate(${ir}/JaggedBase JaggedEnums.h -gen-enum-decls JaggedEnums.cpp -gen-enum-defs)
generate(Dialect/Loop/LoopOps LoopOps.h -gen-op-decls LoopOps.cpp -gen-op-defs
  LoopOpsDialect.h -gen-dialect-decls LoopOpsDialect.cpp -gen-dialect-defs)
foreach(file ${ir}/JaggedInterfaces Dialect/Jagged/Transforms/VjpInterface
        Lowering/LoweringInterface)
  cmake_path(GET file FILENAME name)
  generate(${file} ${name}.h -gen-op-interface-decls ${name}.cpp -gen-op-interface-defs)
endforeach()
generate(Dialect/Jagged/Transforms/Passes Passes.h "-gen-pass-decls -name JaggedTransform")
generate(Target/Passes Passes.h "-gen-pass-decls -name JaggedTarget")
generate(Conversion/Passes Passes.h "-gen-pass-decls -name JaggedConversion")
add_public_tablegen_target(JaggedIncGen)
add_dependencies(jagged-headers JaggedIncGen)
