// Stores a view as offsets and values.

#include "Write.h"

#include "Buffer.h"
#include "Nests.h"
#include "Runs.h"
#include "Scan.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

/// What kind of parts a node has does not depend on its position.
Node findAnyRow(LinalgEmitter &emit, const View &view, unsigned depth) {
  Node node = view.root();
  for ([[maybe_unused]] unsigned level : llvm::seq(depth))
    node = descend(emit, node, emit.index(0), emit.boolean(true));
  return node;
}

/// Makes the offsets of a view's rows, one level after another.
class LayoutWriter {
public:
  LayoutWriter(LinalgEmitter &emit, const View &view, LayoutType type, Value capacity)
      : emit(emit), view(view), type(type), totals(type.getDepth() + 1) {
    if (capacity)
      this->capacity = emit.checkedCapacity(capacity);
    totals.front() = view.sizes.front();
    if (!capacity && emit.form == LoopForm::GpuRows)
      countAtOnce();
    counts.push_back(totals.front());
    for (unsigned level : llvm::seq(type.getDepth())) {
      uniformLengths.push_back(getUniformLength(level));
      uniformLengths.back() ? addUniformLevel(level) : addLevel(level);
    }
  }

  /// Where the items of each last row lie, if finding that again would miss the caches.
  std::optional<Buffer> starts;

  Layout getLayout() const { return {emit, type, offsets, counts, uniformLengths}; }

private:
  Expr getUniformLength(unsigned level) const {
    RowLengths facts = type.getLevels()[level];
    if (facts.getFixed())
      return emit.index(facts.min);
    return facts.uniform ? view.sizes[level + 1] : Expr();
  }

  /// If several sizes are on the device, counts all before the host waits for any.
  void countAtOnce() {
    auto ragged = llvm::filter_to_vector(llvm::seq(type.getDepth()),
                                         [&](unsigned level) { return !getUniformLength(level); });
    if (ragged.size() + (view.mostRows ? 1 : 0) < 2)
      return;
    llvm::SaveAndRestore quiet(emit.isQuiet, true);
    Expr rows = view.mostRows ? view.mostRows : view.sizes.front();
    Values sums = llvm::map_to_vector(ragged, [&](unsigned level) {
      return emitOffsets(emit, rows, emit.builder.getI64Type(), level + 1, [&](Expr row) {
        return sumLengths(emit, descendWithin(emit, view.root(), row, Expr()), level);
      });
    });
    if (view.mostRows)
      totals.front() = view.loadRowCount();
    for (auto [level, sum] : llvm::zip_equal(ragged, sums))
      totals[level + 1] = emit.load(sum, rows);
  }

  void addUniformLevel(unsigned level) {
    IntegerType offsetType = type.getOffsetType();
    Expr rows = counts.back(), length = uniformLengths.back();
    emit.checkSizes(length.isUpTo(emit.index(llvm::maxIntN(offsetType.getWidth())) / rows.max(1)),
                    Fault::OffsetOverflow, level + 1, emit.index(offsetType.getWidth()));
    if (capacity && level + 1 == type.getDepth() &&
        llvm::all_of(uniformLengths, [](Expr own) { return bool(own); }))
      emit.checkSizes(rows * length <= capacity, Fault::OverCapacity, level + 1,
                      {rows * length, capacity});
    // Rows with no items would be looked at by no later loop.
    emit.ifThen(length.equals(0), [&] { validateRows(emit, view, level + 1); });
    offsets.push_back(emit.generate(
        rows + 1, offsetType, [&](ArrayRef<Expr> at) { return (at[0] * length).to(offsetType); }));
    counts.push_back(rows * length);
  }

  bool areStartsWorthKeeping() const {
    if (emit.form != LoopForm::Rows || view.writeValues || view.items ||
        (!view.isScattered && type.getDepth() == 1))
      return false;
    LinalgEmitter::Scratch scratch(emit);
    Node row = findAnyRow(emit, view, type.getDepth());
    ArrayRef<Stored> sources = row.parts.front().getSources();
    return row.parts.size() == 1 && sources.size() == 1 && sources.front().start.size() == 1;
  }

  void addLevel(unsigned level) {
    Layout above = getLayout();
    SmallVector<Span> windows = above.windows(level);
    Expr rows = counts.back(), total = totals[level + 1];
    if (level + 1 == type.getDepth() && areStartsWorthKeeping())
      starts.emplace(emit, rows);
    auto lengthOf = [&](Expr row) {
      if (level == 0)
        prefetchOffsets(emit, view, (row + 32).min(rows - 1), counts.front());
      Node node = findNode(emit, view, above, windows, level, row);
      if (starts)
        starts->store(row, node.parts.front().getSources().front().start.front());
      return node.length;
    };
    offsets.push_back(emitOffsets(emit, rows, type.getOffsetType(), level + 1, lengthOf, capacity));
    counts.push_back(capacity ? capacity : total ? total : emit.load(offsets.back(), rows));
  }

  LinalgEmitter &emit;
  const View &view;
  LayoutType type;
  Expr capacity;
  Values offsets;
  Exprs totals, counts, uniformLengths;
};

class ValueWriter {
public:
  ValueWriter(LinalgEmitter &emit, const View &view, const Layout &layout, bool wereRowsChecked,
              bool hasGaps)
      : emit(emit), view(view), layout(layout), depth(layout.getDepth()),
        wereRowsChecked(wereRowsChecked), hasGaps(hasGaps),
        shape(ArrayRef(view.sizes).drop_front(depth)) {
    shape.front() = layout.count(depth);
  }

  Value write(const std::optional<Buffer> &starts) {
    if (starts)
      return copyFrom(*starts);
    if (view.writeValues)
      return view.writeValues(shape.front());
    if (view.items)
      return writeItems();
    // The host of a GPU would have to read the windows of the deeper levels.
    bool knowsRows = emit.form == LoopForm::Rows || depth == 1 || layout.isCompact();
    if (knowsRows && findRunAxis(emit, view, depth) == depth)
      return writePackedRuns();
    return emit.form == LoopForm::Rows ? writeNests() : writeBySearch();
  }

private:
  /// A row of the last level, and where its items go.
  std::pair<Node, Span> place(ArrayRef<Span> windows, Expr row) const {
    llvm::SaveAndRestore quiet(emit.isQuiet, emit.isQuiet || wereRowsChecked);
    Span items = layout.span(depth - 1, row);
    return {findNode(emit, view, layout, windows, depth - 1, row), items};
  }

  Value writeItems() const {
    View items = *view.items;
    items.sizes = shape;
    items.isScattered = view.isScattered;
    // A CPU clears them afterwards.
    items.hasSpareItems |= hasGaps && layout.isCompact() && emit.form == LoopForm::GpuRows;
    if (layout.isCompact())
      return writeDense(emit, items);
    ItemWindow window = layout.findItems();
    if (emit.form == LoopForm::Rows)
      return writeRows(emit, items, window.find());
    return writeDense(emit, listItems([&](Expr item, Expr present) {
                        Span used = window.find();
                        return descend(emit, items.root(), item,
                                       (item - used.start).isBelow(used.length) & present);
                      }));
  }

  Value writePackedRuns() const {
    SmallVector<Span> windows = layout.windows(depth - 1);
    auto placeRun = [&](ArrayRef<Expr> at) {
      auto [node, items] = place(windows, windows.back().start + at[0]);
      // Spare rows of a uniform axis have items too, which a GPU zeroes only if they are in no run.
      if (emit.form == LoopForm::GpuRows && hasGaps && layout.uniformLength(depth - 1)) {
        Expr end = layout.findUsedItems().end();
        items = {items.start.min(end), items.length.when(items.start < end, 0)};
        node = restrict(node, items.length > 0);
      }
      return std::pair(slice(emit, node, {emit.index(0), node.length.min(items.length)}), items);
    };
    return writeRuns(emit, view, shape,
                     {kPackedRunsTag, {windows.back().length}, 0, placeRun, hasGaps});
  }

  /// The scan has found each row, and checked it.
  Value copyFrom(const Buffer &starts) const {
    SmallVector<Span> windows = layout.windows(depth - 1);
    auto placeRun = [&](ArrayRef<Expr> at) {
      // All that finds the row again is dead, but for the scalars of a map.
      auto [node, items] = place(windows, at[0]);
      Part &part = node.parts.front();
      part.length = items.length;
      part.getSources().front().start.front() = starts[at[0]];
      return std::pair(Node::of(shape.size(), part), items);
    };
    return writeRuns(emit, view, shape, {kPackedRunsTag, {layout.count(depth - 1)}, 0, placeRun});
  }

  Value writeNests() const {
    SmallVector<Span> windows = layout.windows(depth);
    Output output(emit, shape, view.elementType);
    Span rows = windows[depth - 1];
    Lines lines = {output,
                   0,
                   windows[depth],
                   rows,
                   [&](Expr item) { return layout.findRow(depth - 1, rows, item); },
                   [&](Expr row) { return place(windows, row); },
                   /*fillsRest=*/false,
                   view.isScattered};
    return writeLines(emit, lines).front();
  }

  /// Each item searches the offsets for its row.
  Value writeBySearch() const {
    return writeDense(emit, listItems([&](Expr item, Expr) {
                        return findNode(emit, view, layout, layout.windows(depth), depth, item);
                      }));
  }

  View listItems(const Descend &at) const {
    View items = {shape, view.elementType,
                  [this, at] { return Node::of(shape.size(), {shape.front(), at}); },
                  view.isScattered};
    items.hasSpareItems = hasGaps;
    return items;
  }

  LinalgEmitter &emit;
  const View &view;
  const Layout &layout;
  unsigned depth;
  bool wereRowsChecked;
  /// Whether some values may lie in no row: outside a window, or in spare capacity.
  bool hasGaps;
  Exprs shape;
};

} // namespace

Node findNode(LinalgEmitter &emit, const View &view, const Layout &layout, ArrayRef<Span> windows,
              unsigned level, Expr row) {
  Exprs path(level + 1);
  Expr present =
      level == 0 ? emit.boolean(true) : (row - windows[level].start).isBelow(windows[level].length);
  for (unsigned above : llvm::reverse(llvm::seq(level))) {
    Expr parent = layout.findRow(above, windows[above], row);
    present = (parent < windows[above].end()) & present;
    path[above + 1] = row - layout.offset(above, parent);
    row = parent;
  }
  Node node = descendWithin(emit, view.root(), row, layout.count(0), present);
  for (Expr position : llvm::drop_begin(path))
    node = descendWithin(emit, node, position, Expr());
  return node;
}

Value clearOutside(LinalgEmitter &emit, Value values, Span used) {
  Exprs shape = emit.shapeOf(values);
  Expr itemCells = emit.product(ArrayRef(shape).drop_front());
  Value flat = emit.flatten(values), zero = emit.zero(getElementTypeOrSelf(values));
  for (Span items : {Span{emit.index(0), used.start}, Span{used.end(), shape[0] - used.end()}}) {
    if (items.length.getConstant() == 0 || itemCells.getConstant() == 0)
      continue;
    Span cells = {items.start * itemCells, items.length * itemCells};
    auto fill = emit.create<linalg::FillOp>(zero, emit.slice(flat, cells));
    if (emit.form == LoopForm::Rows)
      fill->setDiscardableAttr(kClearTag, emit.builder.getUnitAttr());
    flat = emit.create<tensor::InsertSliceOp>(fill.getResult(0), flat, OpFoldResult(cells.start),
                                              OpFoldResult(cells.length),
                                              OpFoldResult(emit.builder.getIndexAttr(1)));
  }
  return emit.unflatten(flat, shape);
}

Values write(LinalgEmitter &emit, const View &view, Type type, Value capacity) {
  LayoutType rows = getLayoutType(type);
  if (!rows)
    return {writeDense(emit, view)};
  bool keepsLayout = view.layout && view.layout->getOffsetType() == rows.getOffsetType();
  bool scansRows = !keepsLayout && !rows.getLevels().back().uniform;
  if (view.comparesRows && !scansRows)
    validateRows(emit, view, rows.getDepth());
  View source = view;
  if (view.layout && !keepsLayout)
    source.items = nullptr;
  std::optional<LayoutWriter> made;
  if (!keepsLayout)
    made.emplace(emit, view, rows, capacity);
  Layout layout = made ? made->getLayout() : *view.layout;
  bool hasGaps = made ? capacity != nullptr : !layout.isCompact();
  Values storage = {ValueWriter(emit, source, layout, scansRows, hasGaps)
                        .write(made ? made->starts : std::nullopt)};
  if (emit.form == LoopForm::Rows && hasGaps)
    storage.front() = clearOutside(emit, storage.front(), layout.findUsedItems());
  llvm::append_range(storage, layout.getOffsets());
  return storage;
}

} // namespace mlir::jagged
