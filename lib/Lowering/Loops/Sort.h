// A stable, parallel radix sort.

#ifndef JAGGED_LOWERING_LOOPS_SORT_H
#define JAGGED_LOWERING_LOOPS_SORT_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

/// Two `tensor<?xi64>`: the keys, ascending as unsigned numbers, and where each came from.
struct Sorted {
  Value keys, order;
};

/// Sorts the positions in `[0, count)` by the low `keyBits` bits of their keys, which are indices.
/// `keyOf` runs once for each position. On a GPU nothing is read back.
Sorted emitSort(LinalgEmitter &emit, Expr count, Expr keyBits, function_ref<Expr(Expr)> keyOf);

/// The bits that it takes to write the unsigned `number`.
Expr countBits(LinalgEmitter &emit, Expr number);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_SORT_H
