add_jagged_library(JaggedVjp ComputeRules.cpp Differentiate.cpp GatherRules.cpp LayoutRules.cpp
  LinalgRules.cpp ScalarRules.cpp TensorRules.cpp Tensors.cpp Unbroadcast.cpp VjpPass.cpp
  LINK JaggedDialect)
