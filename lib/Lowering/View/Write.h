// Stores a view, by the loop shape that suits it and the target.

#ifndef JAGGED_LOWERING_VIEW_WRITE_H
#define JAGGED_LOWERING_VIEW_WRITE_H

#include "Lowering/Loops/Buffer.h"
#include "jagged/Lowering/Lowering.h"

namespace mlir::jagged {

/// A view with a size on every axis. Cells that it lacks are zero.
Value writeDense(LinalgEmitter &emit, const View &view);

Value emitElement(LinalgEmitter &emit, const View &view, ArrayRef<Expr> cell);

/// A jagged view whose offsets exist, and whose values are yet to be written.
struct Packing {
  /// A row of the last level, and where its items go.
  std::pair<Node, Span> place(ArrayRef<Span> windows, Expr row) const;
  /// The `items` of the view, in the shape of the values.
  View viewItems() const;
  /// Unless the view has a way that needs no rows, each item finds its own, as in `findNode`.
  Value writeByItem(ArrayRef<Value> parents = {}) const;

  LinalgEmitter &emit;
  const View &view;
  const Layout &layout;
  unsigned depth;
  /// That of the values.
  Exprs shape;
  bool wereRowsChecked;
  /// Whether some values may lie in no row: outside a window, or in spare capacity.
  bool hasGaps;
  /// Where the items of each last row lie in their source, if the target `keepsRowStarts`.
  std::optional<Buffer> starts;
};

/// Zeroes the items of `values` that a loop over the `used` ones has not written.
Value clearOutside(LinalgEmitter &emit, Value values, Span used);

/// The node that is row `row` of `level`, or item `row` if that is the depth, by the offsets of
/// `layout`, which has the view's rows. It is absent outside the `windows`. `parents` may have what
/// `Target::findRows` gave for each level above.
Node findNode(LinalgEmitter &emit, const View &view, const Layout &layout, ArrayRef<Span> windows,
              unsigned level, Expr row, ArrayRef<Value> parents = {});

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_VIEW_WRITE_H
