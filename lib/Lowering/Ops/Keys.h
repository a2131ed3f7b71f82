// Rows in consecutive groups, one for each key, and code that depends on the key.

#ifndef JAGGED_LOWERING_OPS_KEYS_H
#define JAGGED_LOWERING_OPS_KEYS_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

class Keys {
public:
  /// The number of rows of each key. There is at least one key.
  Keys(LinalgEmitter &emit, ValueRange rowCounts);

  Expr getCount() const { return emit->index(static_cast<int64_t>(starts.size()) - 1); }
  Expr getRowCount() const { return starts.back(); }
  /// Checks that the keys have `rows` rows in all.
  void checkRowCount(Expr rows) const;
  /// `key` may be the count.
  Expr firstRowOf(Expr key) const;
  /// Any row gives a key.
  Expr keyOf(Expr row) const;

private:
  LinalgEmitter *emit;
  Exprs starts;
  /// The rows of every key, or null if they may differ.
  Expr stride;
};

/// `choices[key]`, by one jump. Choices that will not be asked for may be empty.
Exprs pick(Emitter &emit, Expr key, ArrayRef<Values> choices);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_OPS_KEYS_H
