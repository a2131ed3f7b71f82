// The gathers that a CPU does better than by writing their views.

#include "Columns.h"
#include "CpuTarget.h"

#include "Lowering/View/Write.h"

namespace mlir::jagged {
namespace {

/// Whether the only array comes first, has several axes, and can be read as a list.
bool picksByBlock(const Indexing &indexing) {
  return indexing.broadcastRank > 1 && indexing.items.front().kind == IndexItem::Array &&
         llvm::none_of(llvm::drop_begin(indexing.items), std::mem_fn(&IndexItem::isArrayOrMask)) &&
         isContiguous(indexing.items.front().getOperand());
}

/// A CPU gathers one long line much faster than many short ones.
Value gatherByList(LinalgEmitter &emit, Value input, Indexing indexing) {
  IndexItem &picks = indexing.items.front();
  Exprs shape = emit.shapeOf(picks.getOperand());
  picks.value = emit.flatten(picks.getOperand());
  indexing.broadcastRank = 1;
  View list = select(emit, viewOf(emit, input), indexing, nullptr);
  llvm::append_range(shape, llvm::drop_begin(list.sizes));
  emit.checkCapacity(shape, list.elementType);
  return emit.unflatten(emit.flatten(writeDense(emit, list)), shape);
}

/// For a dense `input` that stands for that of `op`.
Value gatherDense(LinalgEmitter &emit, GetItemOp op, Value input, const Indexing &indexing) {
  if (picksByBlock(indexing)) {
    remarkOnGather(op);
    return gatherByList(emit, input, indexing);
  }
  auto writeMany = [&] { return writeDense(emit, viewSelection(emit, op, input, indexing)); };
  Value columns = op.getCapacity() || isFused(input)
                      ? nullptr
                      : gatherColumns(emit, op, input, indexing, writeMany);
  return columns ? columns : writeMany();
}

/// Whether `op` keeps all items of stored rows, and takes the same cells of each.
bool picksWithinItems(LinalgEmitter &emit, GetItemOp op) {
  Indexing indexing = op.getIndexing();
  unsigned depth = indexing.input.getDepth();
  return emit.stopsAtFault() && !op.getCapacity() && !isFused(op.getInput()) &&
         indexing.broadcastRank > 0 && indexing.broadcastItem > depth &&
         llvm::all_of(ArrayRef(indexing.items).take_front(depth + 1),
                      std::mem_fn(&IndexItem::isWhole)) &&
         llvm::none_of(indexing.items, std::mem_fn(&IndexItem::hasBoundsForEachRow)) &&
         isContiguous(getStorage(emit, op.getInput()).front());
}

/// The rows play no part in the values, which are gathered as a rectangle.
Values gatherWithinItems(LinalgEmitter &emit, GetItemOp op) {
  View rows = viewOf(emit, op.getInput());
  std::shared_ptr<const Layout> layout = std::exchange(rows.layout, nullptr);
  unsigned depth = layout->getDepth();
  rows.writeValues = [&](Expr) {
    Span items = layout->findItems().find();
    Exprs shape = emit.shapeOf(layout->getValues());
    Expr cells = emit.product(ArrayRef(shape).drop_front());
    shape.front() = items.length;
    // With an axis for each jagged one, a fault names the axis that the user knows.
    shape.insert(shape.begin(), depth, emit.index(1));
    Value used = emit.unflatten(
        emit.slice(emit.flatten(layout->getValues()), {items.start * cells, items.length * cells}),
        shape);
    Indexing indexing = op.getIndexing();
    indexing.input = Axes::of(used.getType());
    Value picked = gatherDense(emit, op, used, indexing);
    return emit.unflatten(emit.flatten(picked), ArrayRef(emit.shapeOf(picked)).drop_front(depth));
  };
  return write(emit, rows, op.getType());
}

} // namespace

std::optional<Values> CpuTarget::gather(LinalgEmitter &emit, GetItemOp op) const {
  Indexing indexing = op.getIndexing();
  if (indexing.input.getDepth() == 0 && isa<TensorType>(op.getType()))
    return Values{gatherDense(emit, op, op.getInput(), indexing)};
  if (indexing.input.getDepth() > 0 && picksWithinItems(emit, op))
    return gatherWithinItems(emit, op);
  return std::nullopt;
}

} // namespace mlir::jagged
