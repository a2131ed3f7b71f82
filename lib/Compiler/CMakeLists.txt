add_jagged_library(JaggedCompiler 
  Kernels.cpp MachineCode.cpp ObjectCache.cpp Program.cpp SimulatedKernels.cpp
  LINK JaggedPipelines JaggedRuntime ${CMAKE_DL_LIBS})
