// Changes one row of some tables, as the region of a `scatter` says.

#ifndef JAGGED_LOWERING_LOOPS_ROWUPDATE_H
#define JAGGED_LOWERING_LOOPS_ROWUPDATE_H

#include "Across.h"

namespace mlir::jagged {

class RowUpdate {
public:
  /// It takes the memory of the tables over, whose rows have `cells` elements or else one.
  RowUpdate(LinalgEmitter &emit, ScatterOp op, Expr cells);

  void prefetch(Expr row) const;
  /// Nothing is read or written unless the row `exists`.
  void apply(const Team &team, Expr row, Expr exists, function_ref<Value(Expr cell)> sumAt) const;
  /// They must not be written afterwards.
  Values toTensors() const;

private:
  /// The one element that table `number` has for a row, for all members of the team.
  Value share(const Team &team, size_t number, Expr row, Expr exists) const;
  Value load(size_t number, Expr place) const;
  void store(size_t number, Expr place, const IRMapping &values) const;

  LinalgEmitter &emit;
  Values tables, memories, scalars;
  Expr cells;
  AcrossPasses passes;
  /// Whether each table has only one element for a row of the first.
  SmallVector<bool> areRowwise;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ROWUPDATE_H
