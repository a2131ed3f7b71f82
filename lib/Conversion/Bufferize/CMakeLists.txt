add_jagged_library(JaggedBufferize Bufferize.cpp Deallocate.cpp LINK JaggedDialect)
