// The gradient of a gather. The gather is run on a view of numbered cells, which tells where each
// upstream item goes.

#include "Buffer.h"
#include "Lowerings.h"
#include "Mask.h"
#include "Nests.h"
#include "Parallel.h"
#include "Reduce.h"
#include "Sort.h"
#include "Views.h"
#include "Write.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {
namespace {

/// The items of upstream, and the row of the result that each is added to.
struct Contributions {
  Expr count;
  /// A row past the last is none.
  std::function<Expr(Expr)> rowOf;
  std::function<Node(Expr)> itemOf;
  Exprs itemShape;
  Type elementType;
};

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

/// `rows` has an integer for each item of `upstream`, which `toRow` turns into a row.
Contributions pairUp(LinalgEmitter &emit, const View &upstream, const View &rows, unsigned depth,
                     const std::function<Expr(Value, Expr)> &toRow) {
  unsigned rank = rows.getRank();
  Exprs given(ArrayRef(upstream.sizes).take_front(rank)), expected = rows.sizes;
  for (unsigned axis : llvm::seq(depth))
    given[axis + 1] = expected[axis + 1] = emit.index(-1);
  emit.checkShapes(Fault::UpstreamShape, 0, given, expected);
  if (depth > 0 && (!upstream.layout || upstream.comparesRows ||
                    upstream.layout->getOffsets() != rows.layout->getOffsets())) {
    auto all = [](const View &view) { return llvm::to_vector(llvm::seq(view.getRank())); };
    validateRows(emit,
                 zipViews(emit, {{rows, all(rows), true}, {upstream, all(upstream), true}},
                          upstream.getRank(), depth, rows.elementType,
                          [](ValueRange elements) { return elements[0]; }),
                 depth);
  }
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
  return {count, rowOf, itemOf, Exprs(ArrayRef(upstream.sizes).drop_front(rank)),
          upstream.elementType};
}

/// Each task owns some rows, and passes over all contributions, so the order is always theirs.
Value addInPlace(LinalgEmitter &emit, const Contributions &items, Expr rows,
                 const Numbers &numbers) {
  Exprs shape = items.itemShape;
  shape.insert(shape.begin(), rows);
  Output output(emit, shape, items.elementType);
  Expr cells = output.getItemCells(0);
  // A pass costs about as much as adding this many cells.
  constexpr int64_t kPassCells = 16, kMostTasks = 8, kBlockItems = 1024;
  Expr tasks =
      (cells / kPassCells).min(items.count * cells / getChunkSize(emit)).clamp(1, kMostTasks);
  Expr grain = rows.ceilDiv(tasks);
  // A task lists its own among some contributions first: it could not predict which they are, and
  // from a list it can prefetch their rows.
  Expr one = emit.index(1), block = items.count.clamp(1, kBlockItems);
  Buffer listed(emit, tasks * block), targets(emit, tasks * block);
  auto add = [&](Expr entry, ArrayRef<Expr>) {
    forEachElement(emit, items.itemOf(listed[entry]), items.itemShape, targets[entry] * cells,
                   [&](Expr cell, Value element) {
                     output.store(cell, numbers.toElement(numbers.combine(
                                            Reduction::Sum, numbers.fromElement(output.load(cell)),
                                            numbers.fromElement(element))));
                   });
    return Values();
  };
  auto ask = [&](Expr entry) { output.prefetch({targets[entry] * cells, cells}); };
  forEachChunk(emit, tasks, one, [&](Expr task, Span) {
    Expr first = (task * grain).min(rows), own = grain.min(rows - first), list = task * block;
    output.fill({first * cells, own * cells}, emit.zero(items.elementType));
    emit.loop(emit.index(0), items.count, block, [&](Expr begin) {
      Expr end = emit.loop(begin, (begin + block).min(items.count), one, list,
                           [&](Expr number, ArrayRef<Expr> next) {
                             Expr row = items.rowOf(number);
                             listed.store(next[0], number);
                             targets.store(next[0], row);
                             return Values{next[0] + one.when((row - first).isBelow(own), 0)};
                           })[0];
      visitAhead(emit, {list, end - list}, {}, ask, add, /*distance=*/12);
    });
  });
  return output.toTensor();
}

/// The contributions in the order of their rows, and within a row in their own.
class SortedContributions {
public:
  SortedContributions(LinalgEmitter &emit, const Contributions &items, Expr rows)
      : emit(emit), items(items), rows(rows),
        sorted(emitSort(emit, items.count, countBits(emit, rows),
                        [&](Expr number) { return items.rowOf(number).minUnsigned(rows); })) {}

  Expr rowAt(Expr place) const { return emit.load(sorted.keys, place); }
  /// The first place whose row is not before `row`.
  Expr find(Expr row) const {
    return emit.partitionPoint(emit.index(0), items.count,
                               [&](Expr place) { return rowAt(place) < row; });
  }

  /// Adds up `count` groups, each of which ends where the next `starts`.
  Value add(Expr count, function_ref<Expr(Expr)> startOf, const Numbers &numbers) const {
    Value starts = emit.generate(count + 1, emit.builder.getIndexType(),
                                 [&](ArrayRef<Expr> at) { return startOf(at[0]); });
    View groups = {{count, Expr()}, items.elementType, nullptr};
    groups.sizes.append(items.itemShape);
    auto listGroup = [&](Expr group, Expr) {
      Expr start = emit.load(starts, group);
      return Node::of(groups.getRank() - 1,
                      {emit.load(starts, group + 1) - start, [&, start](Expr place, Expr) {
                         Node item = items.itemOf(emit.load(sorted.order, start + place));
                         prefetchRow(emit, item, items.itemShape);
                         return item;
                       }});
    };
    groups.root = [&] { return Node::of(groups.getRank(), {count, listGroup}); };
    View terms =
        mapAxis(emit, groups, groups.getRank(), groups.sizes, [&](const Node &cell, Expr, Expr) {
          return Node::of(numbers.fromElement(cell.element));
        });
    return reduceRows(emit, terms, {Reduction::Sum, numbers, /*isInOrder=*/true, items.count});
  }

private:
  LinalgEmitter &emit;
  const Contributions &items;
  Expr rows;
  Sorted sorted;
};

Value scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows, bool widens) {
  Numbers numbers(emit, items.elementType, widens);
  if (emit.form == LoopForm::Rows && !numbers.isWidened())
    return addInPlace(emit, items, rows, numbers);
  SortedContributions sorted(emit, items, rows);
  return sorted.add(rows, [&](Expr row) { return sorted.find(row); }, numbers);
}

/// The gradient of `gather`, whose input has `shape`, or else the rows of `like`. The last `whole`
/// axes travel unchanged, and `gather` is not given them.
Values emitGradient(LinalgEmitter &emit, Value upstream, Exprs shape, Value like, unsigned whole,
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
  if (result.getDepth() > 0) {
    Values storage = write(emit, sources, result.getType());
    sources =
        viewJagged(emit, Layout(emit, result.getType(), storage), viewDense(emit, storage.front()));
  }

  Contributions items = pairUp(emit, viewOf(emit, upstream), sources, result.getDepth(),
                               [&](Value cell, Expr) { return emit(cell) - 1; });
  emit.checkShapes(Fault::UpstreamShape, static_cast<int64_t>(result.size()), items.itemShape,
                   ArrayRef(shape).take_back(whole));
  items.itemShape.assign(shape.end() - whole, shape.end());
  emit.checkCapacity(shape, items.elementType);
  Value sums = scatterAdd(emit, items, emit.product(outer), /*widens=*/false);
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
                         .minUnsigned(mask->getSize());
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
std::pair<Contributions, Expr> listEmbedded(LinalgEmitter &emit, Op op) {
  emit.checkSizes(emit(op.getRows()) >= 0, Fault::NegativeSize, 0, emit(op.getRows()));
  Expr rows = emit(op.getRows()).max(0);
  return {
      pairUp(emit, viewOf(emit, op.getUpstream()), viewOf(emit, op.getIds()),
             Axes::of(op.getIds().getType()).getDepth(),
             [&emit, rows](Value id, Expr present) { return checkId(emit, id, rows, present); }),
      rows};
}

} // namespace

Values lower(LinalgEmitter &emit, GetItemGradOp op, Storage<GetItemGradOp>) {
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
  return emitGradient(
      emit, op.getUpstream(), shape, op.getLike(), whole, [&](const View &cells, Axes axes) {
        indexing.input = std::move(axes);
        return std::pair(select(emit, cells, indexing, nullptr), *indexing.inferResult({}, false));
      });
}

Values lower(LinalgEmitter &emit, PadGradOp op, Storage<PadGradOp>) {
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
  return emitGradient(
      emit, op.getUpstream(), shape, op.getLike(), whole, [&](const View &cells, Axes input) {
        View padded =
            pad(emit, cells, input, padding, makeFiller(emit, nullptr, cells.elementType));
        for (Axis &axis : input)
          axis = axis.isJagged ? Axis{RowLengths(), true} : Axis::dense(ShapedType::kDynamic);
        return std::pair(padded, input);
      });
}

Values lower(LinalgEmitter &emit, EmbedGradOp op, Storage<EmbedGradOp>) {
  auto [items, rows] = listEmbedded(emit, op);
  return {scatterAdd(emit, items, rows, /*widens=*/true)};
}

Values lower(LinalgEmitter &emit, SparseEmbedGradOp op, Storage<SparseEmbedGradOp>) {
  auto listed = listEmbedded(emit, op);
  const Contributions &items = listed.first;
  Expr rows = listed.second;
  SortedContributions sorted(emit, items, rows);
  Mask firsts(emit, items.count, [&](Expr place) {
    Expr row = sorted.rowAt(place);
    return (row < rows) & (place.equals(0) | row.differs(sorted.rowAt(place.max(1) - 1)));
  });
  Expr count = firsts.count();
  Type word = emit.builder.getI64Type();
  auto startOf = [&](Expr group) {
    return emit.ifElse(
        group < count, [&] { return Values{firsts.select(group)}; },
        [&] { return Values{sorted.find(rows)}; })[0];
  };
  return {
      emit.generate(count, word,
                    [&](ArrayRef<Expr> at) { return sorted.rowAt(firsts.select(at[0])).to(word); }),
      sorted.add(count, startOf, Numbers(emit, items.elementType, /*widens=*/true))};
}

} // namespace mlir::jagged
