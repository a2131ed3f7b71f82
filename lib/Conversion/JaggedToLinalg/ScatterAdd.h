// Adds items to the rows that they name, in their own order, and so to the same bits everywhere.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_SCATTERADD_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_SCATTERADD_H

#include "View.h"

namespace mlir::jagged {

/// The items of upstream, and the row of the result that each is added to.
struct Contributions {
  Expr count;
  /// A row past the last is none.
  std::function<Expr(Expr)> rowOf;
  std::function<Node(Expr)> itemOf;
  Exprs itemShape;
  Type elementType;
};

/// All `rows`. Unless `mayRepeat`, each gets at most one item, and so needs no care in rounding.
Value scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows, bool mayRepeat);

/// The rows that get an item, in ascending order, and their sums.
Values scatterAddSparsely(LinalgEmitter &emit, const Contributions &items, Expr rows);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_SCATTERADD_H
