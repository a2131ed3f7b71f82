#include "AxisRows.h"

#include "Lowering/View/Write.h"

namespace mlir::jagged {

AxisRows::AxisRows(LinalgEmitter &emit, const View &view, unsigned axis)
    : emit(emit), view(view), axis(axis), depth(view.layout ? view.layout->getDepth() : 0),
      isJagged(depth > 0 && axis == depth), inner(ArrayRef(view.sizes).drop_front(axis + 1)) {
  if (view.comparesRows && depth > 0 && axis > 1)
    validateRows(emit, view, depth);
  if (view.layout)
    window = view.layout->findItems();
  if (isJagged) {
    rows = view.layout->count(depth - 1);
    items = view.layout->count(depth);
    mostRows = emit.target.tuning.avoidsHostReads ? rows : findWindow().length;
    mostItems = window->most;
    longest = view.layout->uniformLength(depth - 1);
    // A row that is longer than its type says is a fault.
    longest = longest ? longest : mostItems.min(view.layout->getFacts(depth - 1).max);
    return;
  }
  outer.assign(view.sizes.begin() + (window ? depth + 1 : 0), view.sizes.begin() + axis);
  rowsPerItem = emit.product(outer);
  longest = view.sizes[axis];
  rows = window ? view.layout->count(depth) * rowsPerItem : rowsPerItem;
  mostRows = window ? window->most * rowsPerItem : rowsPerItem;
  items = rows * longest;
  mostItems = mostRows * longest;
}

Span AxisRows::findWindow() const {
  if (isJagged)
    return view.layout->windows(depth - 1).back();
  Span used = window ? window->find() : Span{emit.index(0), emit.index(1)};
  return {used.start * rowsPerItem, used.length * rowsPerItem};
}

Span AxisRows::findItems() const {
  if (isJagged)
    return window->find();
  Span used = findWindow();
  return {used.start * longest, used.length * longest};
}

Expr AxisRows::startOf(Expr row) const {
  return isJagged ? view.layout->offset(depth - 1, row) : row * longest;
}

Expr AxisRows::rowOf(Expr item) const {
  return isJagged ? view.layout->findRow(depth - 1, findWindow(), item) : item / longest.max(1);
}

Span AxisRows::locate(Expr row, Expr present) const {
  return isJagged ? view.layout->span(depth - 1, row, present)
                  : Span{row * longest, longest.when(present, 0)};
}

bool AxisRows::hasEmptyRows() const {
  return isJagged && !view.comparesRows && !view.layout->uniformLength(depth - 1) &&
         view.layout->getFacts(depth - 1).min == 0;
}

Node AxisRows::find(const View &other, Expr row, Expr present) const {
  auto search = [&](unsigned level, Expr number) {
    SmallVector<Span> windows = view.layout->windows(level);
    return findNode(emit, other, *view.layout, windows, level,
                    number.when(present, windows.back().end()));
  };
  if (isJagged && depth == 1)
    return descend(emit, other.root(), row, present);
  if (isJagged)
    return other.items ? slice(emit, other.items->root(), locate(row, present))
                       : search(depth - 1, row);
  Node node = other.root();
  if (window) {
    Expr item = row / rowsPerItem.max(1);
    node = other.items ? descend(emit, other.items->root(), item, present) : search(depth, item);
    row = row % rowsPerItem.max(1);
  }
  Exprs divisors = llvm::map_to_vector(outer, [](Expr size) { return size.max(1); });
  return descendWithin(emit, restrict(node, present), emit.delinearize(row, divisors), outer);
}

Exprs AxisRows::getShape(bool hasAxis) const {
  Exprs shape;
  if (isJagged)
    shape.push_back(hasAxis ? items : rows);
  else if (window)
    shape.push_back(view.layout->count(depth));
  shape.append(outer);
  if (hasAxis && !isJagged)
    shape.push_back(longest);
  shape.append(inner);
  return shape;
}

} // namespace mlir::jagged
