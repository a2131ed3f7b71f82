// Writes a matrix whose operands are in Fortran order. Along a row, each cell would take a cache
// line of its own.

#ifndef JAGGED_TARGET_CPU_TRANSPOSING_H
#define JAGGED_TARGET_CPU_TRANSPOSING_H

#include "jagged/Lowering/View.h"

namespace mlir::jagged {

/// If the strides say so, computes tiles down their columns and turns them. Otherwise `writeRows`.
Value transposeOr(LinalgEmitter &emit, const View &view, function_ref<Value()> writeRows);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_TRANSPOSING_H
