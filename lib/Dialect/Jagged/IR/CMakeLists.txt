add_jagged_library(JaggedDialect
  Axes.cpp Bytecode.cpp Canonicalize.cpp ComputeInference.cpp Folds.cpp IndexInference.cpp
  IndexSyntax.cpp Indexing.cpp JaggedDialect.cpp JaggedOps.cpp JaggedTypes.cpp KeyedForms.cpp
  KeyedInference.cpp PadForms.cpp PadInference.cpp ResultSizes.cpp SizeInterfaces.cpp
  Speculation.cpp TableOps.cpp TypeInference.cpp TypeSyntax.cpp
  LINK JaggedSupport)
