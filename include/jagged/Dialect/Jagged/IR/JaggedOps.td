// All ops, by family. Most rules of a family are in the C++ file of its name.

#ifndef JAGGED_OPS
#define JAGGED_OPS

include "jagged/Dialect/Jagged/IR/JaggedOpBase.td"

include "jagged/Dialect/Jagged/IR/JaggedLayoutOps.td"
include "jagged/Dialect/Jagged/IR/JaggedDenseOps.td"
include "jagged/Dialect/Jagged/IR/JaggedPadOps.td"
include "jagged/Dialect/Jagged/IR/JaggedIndexOps.td"
include "jagged/Dialect/Jagged/IR/JaggedStructureOps.td"
include "jagged/Dialect/Jagged/IR/JaggedComputeOps.td"
include "jagged/Dialect/Jagged/IR/JaggedRowOps.td"
include "jagged/Dialect/Jagged/IR/JaggedMathOps.td"
include "jagged/Dialect/Jagged/IR/JaggedSortOps.td"
include "jagged/Dialect/Jagged/IR/JaggedProductOps.td"
include "jagged/Dialect/Jagged/IR/JaggedEmbedOps.td"
include "jagged/Dialect/Jagged/IR/JaggedScatterOps.td"
include "jagged/Dialect/Jagged/IR/JaggedQuantizeOps.td"
include "jagged/Dialect/Jagged/IR/JaggedTableOps.td"
include "jagged/Dialect/Jagged/IR/JaggedKeyedOps.td"

#endif // JAGGED_OPS
