// The tables of a `remap`, and the choice among them by key.

#ifndef JAGGED_LOWERING_TABLES_LOOKUP_H
#define JAGGED_LOWERING_TABLES_LOOKUP_H

#include "Lowering/Ops/Keys.h"
#include "Lowering/Ops/Rules.h"
#include "Table.h"

namespace mlir::jagged {

class Tables {
public:
  /// Emits the checks of sizes. It does not look at the storage of the ids.
  Tables(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands);

  /// Emits `body` once for each kind of table, to run with the table of `key`.
  Exprs withTableOf(Expr key, function_ref<Values(const Table &)> body) const;
  Expr lookUp(Expr id, Expr key) const;

  /// Empty if there is only one table. Any key will do then.
  std::optional<Keys> keys;

private:
  /// The keys whose tables share their code.
  struct Kind {
    /// One of these tables, or null for the keys that keep their ids.
    Attribute table;
    /// What tells each key's table from the others. It is empty for a key of another kind.
    SmallVector<Values> fields;
  };
  Exprs withTableAmong(ArrayRef<Kind> among, Expr key,
                       function_ref<Values(const Table &)> body) const;

  LinalgEmitter *emit;
  /// Many tables are checked where one is picked, so that there is no code for each.
  bool areDerivedLate;
  SmallVector<Kind> kinds;
};

/// The first item of `key`, which may be the count of the keys.
Expr firstItemOf(const Keys &keys, const Layout &layout, Expr key);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_LOOKUP_H
