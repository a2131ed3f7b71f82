// Rows in consecutive groups, one for each key.

#ifndef JAGGED_LOWERING_OPS_KEYS_H
#define JAGGED_LOWERING_OPS_KEYS_H

#include "Pick.h"

namespace mlir::jagged {

class Keys {
public:
  /// The number of rows of each key. There is at least one key.
  Keys(LinalgEmitter &emit, ValueRange rowCounts);

  Expr getCount() const { return emit->index(count); }
  Expr getRowCount() const { return rows; }
  /// Checks that the keys have `given` rows in all.
  void checkRowCount(Expr given) const;
  /// `key` may be the count.
  Expr firstRowOf(Expr key) const;
  Expr countRowsOf(Expr key) const;
  /// Any row gives a key.
  Expr keyOf(Expr row) const;

private:
  LinalgEmitter *emit;
  int64_t count;
  Expr rows;
  /// One of these says where the keys start: the rows that all have, a few values, or a list.
  Expr stride;
  Exprs starts;
  Value list;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_OPS_KEYS_H
