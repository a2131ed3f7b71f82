// The rows along one axis of a view, as a list. A view with jagged axes must have a layout.

#ifndef JAGGED_LOWERING_LOOPS_AXISROWS_H
#define JAGGED_LOWERING_LOOPS_AXISROWS_H

#include "jagged/Lowering/View.h"

namespace mlir::jagged {

class AxisRows {
public:
  /// `axis` is the last jagged one, or a later one. If the loops would not compare all rows of the
  /// view's operands, that is done first.
  AxisRows(LinalgEmitter &emit, const View &view, unsigned axis);

  /// The rows that the layout reaches, and their items.
  Span findWindow() const;
  Span findItems() const;
  /// Where a row starts among the items, and the row that has one. Neither is checked.
  Expr startOf(Expr row) const;
  Expr rowOf(Expr item) const;
  /// The items of a row. One that is bad, or not `present`, has none.
  Span locate(Expr row, Expr present) const;
  /// Whether `isEmpty` may be asked. It holds for a row that has neither items nor a fault.
  bool hasEmptyRows() const;
  Expr isEmpty(Expr row) const { return view.layout->isEmpty(depth - 1, row); }
  /// That row of `other`, which has the axes and the layout of the view.
  Node find(const View &other, Expr row, Expr present) const;
  /// The shape of the values, with the axis or without.
  Exprs getShape(bool hasAxis) const;

  LinalgEmitter &emit;
  const View &view;
  const unsigned axis, depth;
  const bool isJagged;
  /// The axes after `axis`.
  const Exprs inner;
  /// What is stored, and how much of that the host must take to be in use.
  Expr rows, items, mostRows, mostItems;
  /// No row is longer.
  Expr longest;

private:
  /// The dense axes between the layout's and `axis`, and their size.
  Exprs outer;
  Expr rowsPerItem;
  std::optional<ItemWindow> window;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_AXISROWS_H
