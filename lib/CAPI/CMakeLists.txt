add_jagged_library(JaggedCAPI Builder.cpp Compiler.cpp Frontend.cpp LINK JaggedCompiler)
