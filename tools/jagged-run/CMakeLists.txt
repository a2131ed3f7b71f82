add_executable(jagged-run
  Array.cpp Elements.cpp Inputs.cpp Literals.cpp Npy.cpp Printing.cpp jagged-run.cpp)
target_link_libraries(jagged-run PRIVATE JaggedCompiler MLIR LLVM)
