add_jagged_library(JaggedSupport Bits.cpp ElementTypes.cpp Emitter.cpp Files.cpp IrText.cpp)
