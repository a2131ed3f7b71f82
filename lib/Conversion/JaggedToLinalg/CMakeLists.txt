add_jagged_library(JaggedToLinalg
  Buffer.cpp ClaimingInsertion.cpp Columns.cpp HashedTable.cpp HostReads.cpp Ids.cpp
  JaggedToLinalg.cpp Keys.cpp Layout.cpp LinalgEmitter.cpp Lookahead.cpp Lookup.cpp LookupQueue.cpp
  LowerConcat.cpp LowerDense.cpp LowerEmbed.cpp LowerGetItem.cpp LowerGradients.cpp
  LowerHashedUpdate.cpp LowerKeyed.cpp LowerLayouts.cpp LowerMap.cpp LowerMasked.cpp LowerPad.cpp
  LowerReduce.cpp LowerRemap.cpp LowerSlices.cpp LowerSortedUpdate.cpp Mask.cpp Nests.cpp
  Numbers.cpp Parallel.cpp Power.cpp Reduce.cpp Runs.cpp Scan.cpp ScatterAdd.cpp Selection.cpp Sort.cpp SplitTypes.cpp
  TableIndex.cpp Unfuse.cpp View.cpp Views.cpp WriteDense.cpp WritePacked.cpp
  LINK JaggedTransforms)
