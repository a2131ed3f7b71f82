add_jagged_library(JaggedHostToLlvm GpuCalls.cpp HostToLlvm.cpp RuntimeCalls.cpp
  LINK JaggedSupport)
