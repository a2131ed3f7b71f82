// The gradient of a gather. The gather is run on a view of numbered cells, which tells where each
// upstream item goes.

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Mask.h"
#include "Lowering/Loops/Numbers.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/RowUpdate.h"
#include "Lowering/Loops/ScatterAdd.h"
#include "Lowering/View/Write.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {
namespace {

/// Lists the nodes of a dense or stored view at `rank` axes below the root, as far as it reaches.
std::pair<Expr, std::function<std::pair<Node, Expr>(Expr)>>
listNodes(LinalgEmitter &emit, const View &view, unsigned rank) {
  const View &dense = view.layout ? *view.items : view;
  Exprs shape(ArrayRef(dense.sizes).take_front(rank - (view.getRank() - dense.getRank())));
  std::optional<ItemWindow> window;
  if (view.layout) {
    window = view.layout->findItems();
    shape.front() = window->most;
  }
  return {emit.product(shape), [&emit, dense, shape, window](Expr number) {
            Exprs position = emit.delinearize(number, shape);
            Node root = window ? slice(emit, dense.root(), window->find()) : dense.root();
            Expr present = window ? position.front() < root.length : emit.boolean(true);
            return std::pair(
                descendWithin(emit, root, position, window ? Exprs(shape.size()) : shape), present);
          }};
}

/// Checks that `rows` has an element for each item of `upstream`.
void checkPairs(LinalgEmitter &emit, const View &upstream, const View &rows, unsigned depth) {
  unsigned rank = rows.getRank();
  Exprs given(ArrayRef(upstream.sizes).take_front(rank)), expected = rows.sizes;
  for (unsigned axis : llvm::seq(depth))
    given[axis + 1] = expected[axis + 1] = emit.index(-1);
  emit.checkShapes(Fault::UpstreamShape, 0, given, expected);
  if (depth > 0 && (!upstream.layout || !rows.layout || upstream.comparesRows ||
                    upstream.layout->getOffsets() != rows.layout->getOffsets())) {
    auto all = [](const View &view) { return llvm::to_vector(llvm::seq(view.getRank())); };
    validateRows(emit,
                 zipViews(emit, {{rows, all(rows), true}, {upstream, all(upstream), true}},
                          upstream.getRank(), depth, rows.elementType,
                          [](ValueRange elements) { return elements[0]; }),
                 depth);
  }
}

/// `rows` has an integer for each item of `upstream`, which `toRow` turns into a row.
Contributions pairUp(LinalgEmitter &emit, const View &upstream, const View &rows, unsigned depth,
                     const std::function<Expr(Value, Expr)> &toRow) {
  unsigned rank = rows.getRank();
  auto [count, rowAt] = listNodes(emit, rows, rank);
  std::function<Node(Expr)> itemOf;
  if (depth == 0 || (upstream.layout && upstream.items)) {
    itemOf = [itemAt = listNodes(emit, upstream, rank).second](Expr number) {
      return itemAt(number).first;
    };
  } else {
    itemOf = [&emit, upstream, layout = rows.layout, depth](Expr number) {
      SmallVector<Span> windows = layout->windows(depth);
      return findNode(emit, upstream, *layout, windows, depth, windows.back().start + number);
    };
  }
  auto rowOf = [rowAt = rowAt, toRow](Expr number) {
    auto [row, present] = rowAt(number);
    return toRow(row.element, present).when(present, -1);
  };
  Exprs itemShape(ArrayRef(upstream.sizes).drop_front(rank));
  if (!upstream.isScattered)
    itemOf = [&emit, itemOf, itemShape](Expr number) {
      Node item = itemOf(number);
      noteRow(emit, item, itemShape);
      return item;
    };
  return {count, rowOf, itemOf, itemShape, upstream.elementType};
}

/// The gradient of `gather`, whose input has `shape`, or else the rows of `like`. The last `whole`
/// axes travel unchanged, and `gather` is not given them.
Values emitGradient(LinalgEmitter &emit, Value upstream, Exprs shape, Value like, unsigned whole,
                    bool mayRepeat,
                    function_ref<std::pair<View, Axes>(const View &, Axes)> gather) {
  std::optional<Layout> layout;
  if (like) {
    layout.emplace(emit, like.getType(), getStorage(emit, like));
    shape = emit.shapeOf(layout->getValues());
  }
  Exprs outer(ArrayRef(shape).drop_back(whole));
  // From 1, so that an absent cell is none.
  View cells =
      viewFunction(emit, outer, emit.builder.getIndexType(),
                   [&emit, outer](ArrayRef<Expr> at) { return emit.linearize(at, outer) + 1; });
  Axes axes =
      like ? Axes::of(like.getType())
           : Axes::of(RankedTensorType::get(
                 SmallVector<int64_t>(shape.size(), ShapedType::kDynamic), cells.elementType));
  axes.pop_back_n(whole);
  axes.elementType = cells.elementType;
  auto [sources, result] = gather(like ? viewJagged(emit, *layout, cells) : cells, axes);
  View given = viewOf(emit, upstream);
  // Upstream has room for the items, so a GPU's host need not wait for their number.
  Value room;
  if (emit.target.tuning.avoidsHostReads && result.getDepth() == 1 && given.layout) {
    checkPairs(emit, given, sources, 1);
    room = given.layout->count(1);
  }
  if (result.getDepth() > 0) {
    Values storage = write(emit, sources, result.getType(), room);
    sources =
        viewJagged(emit, Layout(emit, result.getType(), storage), viewDense(emit, storage.front()));
  }
  if (!room)
    checkPairs(emit, given, sources, result.getDepth());

  Contributions items = pairUp(emit, given, sources, result.getDepth(),
                               [&](Value cell, Expr) { return emit(cell) - 1; });
  emit.checkShapes(Fault::UpstreamShape, static_cast<int64_t>(result.size()), items.itemShape,
                   ArrayRef(shape).take_back(whole));
  items.itemShape.assign(shape.end() - whole, shape.end());
  emit.checkCapacity(shape, items.elementType);
  Value sums = emit.target.scatterAdd(emit, items, emit.product(outer), mayRepeat);
  return join(emit.unflatten(emit.flatten(sums), shape),
              layout ? layout->getOffsets() : ValueRange());
}

/// Where no cell is read twice, each cell of the result finds the one that read it.
Value emitInverse(LinalgEmitter &emit, const View &upstream, ArrayRef<Expr> shape,
                  const Indexing &indexing) {
  Expr zero = emit.index(0);
  std::optional<Mask> mask;
  Exprs expected;
  SmallVector<Range> ranges;
  for (auto [number, item] : llvm::enumerate(indexing.items)) {
    if (const IndexItem *lone = indexing.getLoneMask(); lone && number == indexing.broadcastItem) {
      emit.checkShapes(Fault::MaskShape, lone->axis, emit.shapeOf(lone->getOperand()),
                       shape.slice(lone->axis, lone->axisCount));
      mask.emplace(emit, lone->getOperand());
      // Upstream has the count, so the host need not read it.
      Expr given = upstream.sizes[expected.size()];
      checkOnce(emit, [&] {
        Expr count = mask->count();
        emit.checkData(count.equals(given), Fault::UpstreamCount,
                       static_cast<int64_t>(expected.size()), zero, {given, count});
      });
      expected.push_back(given);
    }
    Range &range = ranges.emplace_back(Range{zero, emit.index(1), emit.index(1)});
    if (item.kind == IndexItem::Position)
      range.start = checkPosition(emit, item, shape[item.axis]);
    else if (item.kind == IndexItem::Slice)
      range = Bounds(emit, item).resolve(emit, shape[item.axis]);
    if (item.kind == IndexItem::Slice || item.kind == IndexItem::NewAxis)
      expected.push_back(range.count);
  }
  emit.checkShapes(Fault::UpstreamShape, 0, upstream.sizes, expected);

  Numbers numbers(emit, upstream.elementType, /*widens=*/false);
  auto element = [&](ArrayRef<Expr> cell) {
    Exprs position;
    Expr wasRead = emit.boolean(true);
    for (auto [number, item, range] : llvm::enumerate(indexing.items, ranges)) {
      if (mask && number == indexing.broadcastItem) {
        const IndexItem &lone = *indexing.getLoneMask();
        Expr entry = emit.linearize(cell.slice(lone.axis, lone.axisCount),
                                    shape.slice(lone.axis, lone.axisCount))
                         .minUnsigned(mask->size);
        position.push_back(mask->rank(entry));
        wasRead = mask->isSet(entry) & wasRead;
      }
      if (item.kind == IndexItem::NewAxis)
        position.push_back(zero);
      if (item.kind == IndexItem::Position)
        wasRead = cell[item.axis].equals(range.start) & wasRead;
      if (item.kind != IndexItem::Slice)
        continue;
      Expr falls = range.step < 0, distance = cell[item.axis] - range.start;
      Expr away = (zero - distance).when(falls, distance),
           stride = (zero - range.step).when(falls, range.step);
      position.push_back(away / stride);
      wasRead = (away >= 0) & (away % stride).equals(0) & wasRead;
    }
    Value term =
        descendWithin(emit, restrict(upstream.root(), wasRead), position, Exprs(position.size()))
            .element;
    if (position.empty())
      term = emit.choose(wasRead, [&] { return term; });
    return numbers.toElement(numbers.combine(Reduction::Sum, numbers.getIdentity(Reduction::Sum),
                                             numbers.fromElement(term)));
  };
  return writeDense(emit, viewFunction(emit, shape, upstream.elementType, element));
}

template <typename Op>
Contributions listByIds(LinalgEmitter &emit, Op op, const std::function<Expr(Value, Expr)> &toRow) {
  View upstream = viewOf(emit, op.getUpstream()), ids = viewOf(emit, op.getIds());
  unsigned depth = Axes::of(op.getIds().getType()).getDepth();
  checkPairs(emit, upstream, ids, depth);
  return pairUp(emit, upstream, ids, depth, toRow);
}

template <typename Op>
std::pair<Contributions, Expr> listEmbedded(LinalgEmitter &emit, Op op) {
  emit.checkSizes(emit(op.getRows()) >= 0, Fault::NegativeSize, 0, emit(op.getRows()));
  Expr rows = emit(op.getRows()).max(0);
  auto toRow = [&emit, rows](Value id, Expr present) { return checkId(emit, id, rows, present); };
  return {listByIds(emit, op, toRow), rows};
}

} // namespace

static Values lower(LinalgEmitter &emit, GetItemGradOp op, Storage<GetItemGradOp>) {
  Exprs shape;
  if (!op.getLike())
    for (OpFoldResult given : getMixedValues(*op.getStaticShape(), op.getShape(), emit.builder)) {
      Expr size = emit.index(given);
      emit.checkSizes(size >= 0, Fault::NegativeSize, static_cast<int64_t>(shape.size()), size);
      shape.push_back(size.max(0));
    }
  Indexing indexing = *Indexing::read({}, Axes::of(op.getType()), op.getItems(), op.getIndices());
  bool readsOnce = indexing.isBasic() || indexing.getLoneMask() != nullptr;
  if (!op.getLike() && readsOnce && !isa<JaggedTensorType>(op.getUpstream().getType()) &&
      llvm::none_of(indexing.items, std::mem_fn(&IndexItem::hasBoundsForEachRow)))
    return {emitInverse(emit, viewOf(emit, op.getUpstream()), shape, indexing)};

  unsigned whole = 0;
  for (; !indexing.items.empty() && indexing.items.back().isWhole() &&
         indexing.items.back().axis > indexing.input.getDepth();
       ++whole)
    indexing.items.pop_back();
  return emitGradient(emit, op.getUpstream(), shape, op.getLike(), whole, !readsOnce,
                      [&](const View &cells, Axes axes) {
                        indexing.input = std::move(axes);
                        return std::pair(select(emit, cells, indexing, nullptr),
                                         *indexing.inferResult({}, false));
                      });
}

static Values lower(LinalgEmitter &emit, PadGradOp op, Storage<PadGradOp>) {
  Padding padding(emit, op.getStaticLow(), op.getLow(), op.getStaticHigh(), op.getHigh(),
                  op.getMode());
  Axes axes = Axes::of(op.getType());
  Exprs shape;
  if (!op.getLike()) {
    View upstream = viewOf(emit, op.getUpstream());
    Padding inverse = padding;
    inverse.mode = PadMode::Constant;
    for (Expr &amount : llvm::concat<Expr>(inverse.low, inverse.high))
      amount = emit.index(0) - amount;
    View cropped = pad(emit, upstream, axes, inverse, makeFiller(emit, nullptr, axes.elementType));
    if (op.getMode() == PadMode::Constant)
      return {writeDense(emit, cropped)};
    shape = cropped.sizes;
  }

  unsigned whole = 0;
  while (whole + axes.getDepth() + 1 < axes.size() && padding.leavesAlone(axes.size() - 1 - whole))
    ++whole;
  return emitGradient(emit, op.getUpstream(), shape, op.getLike(), whole,
                      op.getMode() != PadMode::Constant, [&](const View &cells, Axes input) {
                        View padded = pad(emit, cells, input, padding,
                                          makeFiller(emit, nullptr, cells.elementType));
                        for (Axis &axis : input)
                          axis = axis.isJagged ? Axis{RowLengths(), true}
                                               : Axis::dense(ShapedType::kDynamic);
                        return std::pair(padded, input);
                      });
}

static Values lower(LinalgEmitter &emit, EmbedGradOp op, Storage<EmbedGradOp>) {
  auto [items, rows] = listEmbedded(emit, op);
  return {emit.target.scatterAdd(emit, items, rows, /*mayRepeat=*/true)};
}

static Values lower(LinalgEmitter &emit, SparseEmbedGradOp op, Storage<SparseEmbedGradOp>) {
  auto [items, rows] = listEmbedded(emit, op);
  return scatterAddSparsely(emit, items, rows);
}

static Values lower(LinalgEmitter &emit, ScatterOp op, Storage<ScatterOp>) {
  Exprs shape = emit.shapeOf(op.getTables().front());
  ArrayRef<Expr> rowShape = ArrayRef(shape).drop_front();
  Expr fits = emit.boolean(true);
  for (Value table : op.getTables().drop_front()) {
    for (auto [axis, size] : llvm::enumerate(emit.shapeOf(table))) {
      emit.checkSizes(size.equals(shape[axis]), Fault::BroadcastSizes, static_cast<int64_t>(axis),
                      {shape[axis], size});
      fits = fits & size.equals(shape[axis]);
    }
  }
  // This comes first, so that bufferization sees any later read of the old contents.
  RowUpdate update(emit, op, emit.product(rowShape));
  // A GPU goes on after a fault.
  Buffer badIds(emit, emit.index(1));
  badIds.fill(0);
  Expr rows = shape[0].when(emit.afterCheck(fits), 0);
  Contributions items = listByIds(emit, op, [&](Value id, Expr present) {
    Expr row = checkId(emit, id, rows, present);
    emit.ifThen(present & ~row.isBelow(rows),
                [&] { badIds.combine(arith::AtomicRMWKind::ori, emit.index(0), emit.index(1)); });
    return row;
  });
  emit.checkShapes(Fault::UpstreamShape,
                   static_cast<int64_t>(Axes::of(op.getIds().getType()).size()), items.itemShape,
                   rowShape);
  items.itemShape.assign(rowShape.begin(), rowShape.end());
  // A fault in finding an item comes before any change too.
  items.rowOf = [&, rowOf = items.rowOf](Expr number) {
    Expr row = rowOf(number);
    if (emit.checksData())
      emit.ifThen(row >= 0, [&] { items.itemOf(number); });
    return row;
  };
  scatterInto(emit, items, rows, update, [&] { return badIds[0].equals(0); });
  return update.toTensors();
}

void attachGradients(MLIRContext &context) {
  attachLowerings<GetItemGradOp, PadGradOp, EmbedGradOp, SparseEmbedGradOp, ScatterOp>(context);
}

} // namespace mlir::jagged
