add_jagged_library(JaggedCompiler MachineCode.cpp ObjectCache.cpp Program.cpp
  LINK JaggedPipelines JaggedRuntime ${CMAKE_DL_LIBS})
