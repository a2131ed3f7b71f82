add_jagged_library(JaggedTransforms Decompose.cpp Dispatch.cpp Fuse.cpp Inline.cpp Lift.cpp
  RefineFacts.cpp LINK JaggedAnalysis JaggedVjp)
