add_jagged_library(JaggedCAPI Builder.cpp Compiler.cpp Session.cpp LINK JaggedCompiler)
