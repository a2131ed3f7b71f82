#include "LineList.h"

#include "Numbers.h"
#include "Parallel.h"

#include "Lowering/View/Write.h"
#include "jagged/Lowering/Lowering.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

LineList::LineList(LinalgEmitter &emit, Value tensor, unsigned lineAxes, bool hasRows)
    : emit(&emit), hasRows(hasRows) {
  Values storage = getStorage(emit, tensor);
  values = storage.front();
  flat = isContiguous(values) ? emit.flatten(values) : nullptr;
  Exprs shape = emit.shapeOf(values);
  outer.assign(shape.begin(), shape.end() - lineAxes);
  inner.assign(shape.end() - lineAxes, shape.end());
  Expr items = outer.empty() ? emit.index(1) : outer.front();
  linesPerItem = emit.product(ArrayRef(outer).drop_front(outer.empty() ? 0 : 1));
  window = {items, [all = Span{emit.index(0), items}] { return all; }};
  if (storage.size() > 1) {
    layout = std::make_shared<Layout>(emit, tensor.getType(), storage);
    window = layout->findItems();
  }
  rows = !hasRows ? emit.index(1) : layout ? layout->count(0) : items;
  most = window.most * linesPerItem;
}

Span LineList::findWindow() const {
  Span items = window.find();
  return {items.start * linesPerItem, items.length * linesPerItem};
}

Span LineList::locate(Expr row) const {
  if (!hasRows)
    return findWindow();
  return layout ? layout->span(0, row) : Span{row * linesPerItem, linesPerItem};
}

Expr LineList::rowOf(Expr line) const {
  if (!hasRows)
    return emit->index(0);
  return layout ? layout->findRow(0, {emit->index(0), rows}, line) : line / linesPerItem.max(1);
}

Span LineList::locateBeside(Expr row, Span &other) const {
  Span own = locate(row);
  emit->checkData(own.length.equals(other.length), hasRows ? Fault::RowLengths : Fault::ItemCounts,
                  1, row, {other.length, own.length});
  own.length = other.length = own.length.min(other.length);
  return own;
}

Exprs LineList::findCell(Expr line, ArrayRef<Expr> position) const {
  if (flat)
    return {line * emit->product(inner) + emit->linearize(position, inner)};
  Exprs at = emit->delinearize(line, llvm::map_to_vector(outer, [](Expr n) { return n.max(1); }));
  llvm::append_range(at, position);
  return at;
}

Value LineList::read(ArrayRef<Expr> cell) const {
  Value element = emit->create<tensor::ExtractOp>(getCells(), toValues(cell));
  return castSign(*emit, element, dropSign(element.getType()));
}

void LineList::prefetch(Expr line, ArrayRef<Expr> position, int64_t cells) const {
  if (flat)
    emit->prefetch(flat, {findCell(line, position).front(), emit->index(cells)});
}

bool LineList::hasTaskForEachRow() const { return hasRows && emit->target.tuning.coalesces; }

Expr LineList::countTasks(Expr size) const {
  return hasTaskForEachRow() ? (countStretches(size) + rows).when(rows > 0, 0)
                             : countStretches(size);
}

void LineList::visitTask(Expr number, Expr size, function_ref<void(Expr, Blocks)> body) const {
  Span all = findWindow();
  Expr begin = all.start + number * size, end = (begin + size).min(all.end());
  if (hasTaskForEachRow()) {
    // The later blocks come first, since those of a causal row take longest.
    Expr own = number - countStretches(size), isFirst = own >= 0;
    auto visitBlock = [&](Span row, function_ref<void(Span)> take) {
      Expr later = (begin - row.start).clamp(0, row.length).ceilDiv(size).max(1) * size;
      Expr first = later.when(~isFirst, 0);
      emit->ifThen((first < row.length) & (isFirst | (row.start + first < end)),
                   [&] { take({first, (row.length - first).min(size)}); });
    };
    return body(emit->ifElse(
                    isFirst, [&] { return Values{own}; },
                    [&] { return Values{rowOf(begin).min(rows - 1)}; })[0],
                visitBlock);
  }
  auto visitBlocks = [&](Span row, function_ref<void(Span)> take) {
    Expr skipped = (begin - row.start).clamp(0, row.length).ceilDiv(size) * size;
    emit->loop(skipped, row.length.min(end - row.start), size,
               [&](Expr first) { take({first, (row.length - first).min(size)}); });
  };
  if (!hasRows)
    return body(emit->index(0), visitBlocks);
  emit->loop(emit->index(0).when(number.equals(0), rowOf(begin)),
             (rowOf(end) + 1).min(rows).when(end < all.end(), rows), emit->index(1),
             [&](Expr row) { body(row, visitBlocks); });
}

Values LineList::joinOffsets(Value newValues) const {
  Values storage = {newValues};
  llvm::append_range(storage, layout ? layout->getOffsets() : ValueRange());
  return storage;
}

Values LineList::toStorage(const Output &output) const {
  if (!layout || layout->isCompact())
    return joinOffsets(output.toTensor());
  if (emit->target.tuning.clearsGaps)
    return joinOffsets(clearOutside(*emit, output.toTensor(), layout->findUsedItems()));
  // The host does not know whether there are gaps, so not every cell gets a thread.
  constexpr int64_t kMostThreads = 16384;
  Expr cells = output.getItemCells(0), all = outer.front() * cells;
  Expr threads = all.min(kMostThreads);
  forEach(*emit, threads, [&](Expr thread) {
    Span used = window.find();
    emit->loop(thread, all - used.length * cells, threads, [&](Expr gap) {
      output.store(gap + (used.length * cells).when(gap >= used.start * cells, 0),
                   emit->zero(output.getElementType()));
    });
  });
  return joinOffsets(output.toTensor());
}

} // namespace mlir::jagged
