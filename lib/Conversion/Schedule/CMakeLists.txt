add_jagged_library(JaggedSchedule LoopShapes.cpp Outline.cpp RunLoop.cpp LINK JaggedSupport)
