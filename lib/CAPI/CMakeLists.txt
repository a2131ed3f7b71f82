add_jagged_library(JaggedCAPI Builder.cpp Call.cpp Compiler.cpp Dialect.cpp Frontend.cpp
  Results.cpp Vjp.cpp LINK JaggedCompiler)

if(JAGGED_BUILD_TOOLS)
  # The shared runtime comes first, so that the process has no second one. MLIR's own C API is in
  # no shared library, so the core of it is in this one.
  add_shared_library_of(JaggedCAPI FIRST JaggedRuntimeShared)
  target_link_libraries(JaggedCAPIShared PRIVATE MLIR LLVM
                        $<LINK_LIBRARY:WHOLE_ARCHIVE,${LLVM_LIBRARY_DIR}/libMLIRCAPIIR.a>)
endif()
