// Adds items to the rows that they name, in their own order, and so to the same bits everywhere.

#ifndef JAGGED_LOWERING_LOOPS_SCATTERADD_H
#define JAGGED_LOWERING_LOOPS_SCATTERADD_H

#include "jagged/Lowering/View.h"

namespace mlir::jagged {

class RowUpdate;

/// The items of upstream, and the row of the result that each is added to.
struct Contributions {
  Expr count;
  /// A row past the last is none.
  std::function<Expr(Expr)> rowOf;
  std::function<Node(Expr)> itemOf;
  Exprs itemShape;
  Type elementType;
};

/// The rows that get an item, in ascending order, and their sums.
Values scatterAddSparsely(LinalgEmitter &emit, const Contributions &items, Expr rows);
/// Applies `update` to those rows with their sums, if that `isAllowed` once all have been found.
void scatterInto(LinalgEmitter &emit, const Contributions &items, Expr rows,
                 const RowUpdate &update, function_ref<Expr()> isAllowed);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_SCATTERADD_H
