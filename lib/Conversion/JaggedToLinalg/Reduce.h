// Combines the items of each row.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_REDUCE_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_REDUCE_H

#include "Nests.h"
#include "Numbers.h"

namespace mlir::jagged {

struct RowReduction {
  Reduction kind;
  Numbers numbers;
  /// Whether the items must combine first to last, which gives the same bits on every target.
  bool isInOrder;
  /// About how many items there are in all, or null.
  Expr itemCount = {};
  /// How many groups of rows take turns. A CPU does one group after another, so that each one's
  /// tables stay in its caches.
  int64_t turns = 1;
};

/// `Numbers::carry` in memory. The sum of the next block starts from what was lost.
void carryCell(const Numbers &numbers, const Output &sums, Expr sum, const Output &totals,
               Expr total);

/// Removes axis 1 of `rows`, whose elements are numbers as `reduction` holds them.
Value reduceRows(LinalgEmitter &emit, const View &rows, const RowReduction &reduction);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_REDUCE_H
