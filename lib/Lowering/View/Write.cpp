// Stores a view. The offsets are made here, and the loops over the values are the target's.

#include "Write.h"

#include "Lowering/Loops/Output.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Scan.h"
#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
    if (!capacity && emit.target.tuning.avoidsHostReads)
      countAtOnce();
    counts.push_back(totals.front());
    for (unsigned level : llvm::seq(type.getDepth())) {
      uniformLengths.push_back(getUniformLength(level));
      uniformLengths.back() ? addUniformLevel(level) : addLevel(level);
      if (Layout made = getLayout(); level + 1 < type.getDepth()) {
        made.listParents(level);
        parents = made.parents;
      }
    }
  }

  /// Where the items of each last row lie, if finding that again would miss the caches.
  std::optional<Buffer> starts;

  Layout getLayout() const {
    Layout made(emit, type, offsets, counts, uniformLengths);
    made.parents = parents;
    return made;
  }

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
    if (!emit.target.tuning.keepsRowStarts || view.writeValues || view.items ||
        (!view.isScattered && type.getDepth() == 1))
      return false;
    LinalgEmitter::Scratch scratch(emit);
    Node row = findAnyRow(emit, view, type.getDepth());
    ArrayRef<Stored> sources = row.parts.front().getSources();
    return row.parts.size() == 1 && sources.size() == 1 && sources.front().start.size() == 1;
  }

  /// The most items that one of this level has on any of the uniform levels right below it, where
  /// even a spare one takes room. It is null if there are none.
  Expr getItemRoom(unsigned level) const {
    Expr most, items;
    while (++level < type.getDepth()) {
      Expr length = getUniformLength(level);
      if (!length)
        break;
      items = items ? items * length.min(emit.index(llvm::maxIntN(64)) / items.max(1)) : length;
      most = most ? most.max(items) : items.max(1);
    }
    return most;
  }

  void addLevel(unsigned level) {
    Layout above = getLayout();
    SmallVector<Span> windows = above.windows(level);
    Expr rows = counts.back(), total = totals[level + 1];
    if (level + 1 == type.getDepth() && areStartsWorthKeeping())
      starts.emplace(emit, rows);
    auto lengthOf = [&](Expr row) {
      constexpr int64_t kManyRows = 1 << 19;
      if (level == 0)
        prefetchOffsets(emit, view, (row + 64).min(rows - 1), counts.front());
      else if (view.isScattered && emit.target.tuning.prefetches)
        // Finding a nested row twice pays only for offsets that outgrow the caches.
        emit.ifThen(rows > kManyRows, [&] {
          emit.prefetchFor(Miss::Offsets, [&] {
            findNode(emit, view, above, windows, level, (row + 64).min(rows - 1));
          });
        });
      Node node = findNode(emit, view, above, windows, level, row);
      if (starts)
        starts->store(row, node.parts.front().getSources().front().start.front());
      return node.length;
    };
    Scan scan = {emit, rows, type.getOffsetType(), level + 1, lengthOf, capacity};
    auto split = [&] {
      return llvm::map_to_vector<1>(view.root().parts, [&](const Part &part) {
        return Scan::Stretch{part.length, [part, &emit = emit](Expr row) {
                               return part.at(row, emit.boolean(true)).length;
                             }};
      });
    };
    if (level == 0 && !starts && !view.isScattered)
      scan.split = split;
    if (Expr room = capacity ? getItemRoom(level) : Expr()) {
      scan.itemRoom = room;
      scan.capacity = capacity;
      scan.limit = capacity / scan.itemRoom;
    }
    offsets.push_back(emit.target.scan(scan));
    // Rows that the type knows to be uniform must cover their items, and so leave no room.
    bool hasRoom = capacity && !type.getLevels()[level].uniform;
    counts.push_back(hasRoom ? scan.limit : total ? total : emit.load(offsets.back(), rows));
  }

  LinalgEmitter &emit;
  const View &view;
  LayoutType type;
  Expr capacity;
  Values offsets;
  Exprs totals, counts, uniformLengths;
  decltype(Layout::parents) parents;
};

} // namespace

Value emitElement(LinalgEmitter &emit, const View &view, ArrayRef<Expr> cell) {
  return descendWithin(emit, view.root(), cell, view.sizes).element;
}

Value writeDense(LinalgEmitter &emit, const View &view) {
  return view.writeValues ? view.writeValues({}) : emit.target.writeDense(emit, view);
}

Value Target::writeDense(LinalgEmitter &emit, const View &view) const {
  return emit.generate(view.sizes, view.elementType,
                       [&](ArrayRef<Expr> cell) { return emitElement(emit, view, cell); });
}

Values Target::writeSiblings(LinalgEmitter &emit, ArrayRef<View> views) const {
  SmallVector<Output> outputs;
  Expr most = emit.index(0);
  for (const View &view : views) {
    outputs.emplace_back(emit, view.sizes, view.elementType);
    most = most.max(emit.product(view.sizes));
  }
  forEach(emit, most, [&](Expr cell) {
    for (size_t number : llvm::seq(views.size())) {
      const View &view = views[number];
      emit.ifThen(cell < emit.product(view.sizes), [&] {
        outputs[number].store(cell, emitElement(emit, view, emit.delinearize(cell, view.sizes)));
      });
    }
  });
  return llvm::map_to_vector(outputs, std::mem_fn(&Output::toTensor));
}

std::pair<Node, Span> Packing::place(ArrayRef<Span> windows, Expr row) const {
  llvm::SaveAndRestore quiet(emit.isQuiet, emit.isQuiet || wereRowsChecked);
  Span items = layout.span(depth - 1, row);
  return {findNode(emit, view, layout, windows, depth - 1, row), items};
}

View Packing::viewItems() const {
  View items = *view.items;
  items.sizes = shape;
  items.isScattered = view.isScattered;
  items.hasSpareItems |= hasGaps && layout.isCompact() && !emit.target.tuning.clearsGaps;
  return items;
}

Value Packing::writeByItem(ArrayRef<Value> parents) const {
  auto writeEach = [&](const Descend &at) {
    View items = {shape, view.elementType,
                  [&] { return Node::of(shape.size(), {shape.front(), at}); }, view.isScattered};
    items.hasSpareItems = hasGaps;
    return writeDense(emit, items);
  };
  if (view.writeValues)
    return view.writeValues(shape.front());
  if (!view.items)
    return writeEach([&](Expr item, Expr) {
      return findNode(emit, view, layout, layout.windows(depth), depth, item, parents);
    });
  View items = viewItems();
  if (layout.isCompact())
    return writeDense(emit, items);
  ItemWindow window = layout.findItems();
  return writeEach([&](Expr item, Expr present) {
    Span used = window.find();
    return descend(emit, items.root(), item, (item - used.start).isBelow(used.length) & present);
  });
}

Value Target::writePacked(const Packing &packing) const { return packing.writeByItem(); }

Node findNode(LinalgEmitter &emit, const View &view, const Layout &layout, ArrayRef<Span> windows,
              unsigned level, Expr row, ArrayRef<Value> parents) {
  Exprs path(level + 1);
  Expr present =
      level == 0 ? emit.boolean(true) : (row - windows[level].start).isBelow(windows[level].length);
  for (unsigned above : llvm::reverse(llvm::seq(level))) {
    Expr parent = above < parents.size() && parents[above] ? emit.load(parents[above], row)
                                                           : layout.findParent(above, windows, row);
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
  Value flat = emit.flatten(values);
  for (Span items : {Span{emit.index(0), used.start}, Span{used.end(), shape[0] - used.end()}}) {
    if (items.length.getConstant() == 0 || itemCells.getConstant() == 0)
      continue;
    Span cells = {items.start * itemCells, items.length * itemCells};
    Value part = emit.slice(flat, cells);
    flat = emit.create<tensor::InsertSliceOp>(
        emit.create<ClearOp>(part.getType(), part).getResult(), flat, OpFoldResult(cells.start),
        OpFoldResult(cells.length), OpFoldResult(emit.builder.getIndexAttr(1)));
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
  for (unsigned level : llvm::seq(made || view.items || view.writeValues ? 0 : rows.getDepth() - 1))
    layout.listParents(level);
  bool hasGaps = made ? capacity != nullptr : !layout.isCompact();
  Exprs shape(ArrayRef(view.sizes).drop_front(rows.getDepth()));
  shape.front() = layout.count(rows.getDepth());
  Values storage = {
      emit.target.writePacked({emit, source, layout, rows.getDepth(), shape, scansRows, hasGaps,
                               made ? made->starts : std::nullopt})};
  llvm::append_range(storage, layout.getOffsets());
  return storage;
}

} // namespace mlir::jagged
