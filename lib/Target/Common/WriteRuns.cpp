#include "WriteRuns.h"

#include "jagged/Dialect/Loop/LoopOps.h"

namespace mlir::jagged {

static bool isFill(const Part &part) {
  return part.fill || (part.mapped && part.mapped->sources.empty());
}

static Value emitFill(const Node &node) {
  auto filled = llvm::find_if(node.parts, isFill);
  if (filled == node.parts.end())
    return nullptr;
  return filled->fill ? filled->fill : filled->mapped->bind()(ValueRange());
}

static size_t countCopies(const Node &node) {
  return llvm::count_if(node.parts, std::not_fn(isFill));
}

static bool isRun(const Node &node, bool mayMap) {
  // A schedule repeats the code of each copy several times, which LLVM pays for many times over.
  constexpr size_t kMostCopies = 4;
  auto fill = llvm::find_if(node.parts, isFill);
  size_t copies = countCopies(node);
  auto suits = [&](const Part &part) {
    if (isFill(part))
      return &part == &*fill || (part.fill && part.fill == fill->fill);
    return part.stored || (part.mapped && copies == 1 && mayMap);
  };
  return copies > 0 && copies <= (fill == node.parts.end() ? kMostCopies : 1) &&
         llvm::all_of(node.parts, suits);
}

std::optional<unsigned> findRunAxis(LinalgEmitter &emit, const View &view, unsigned first) {
  // The kinds of the parts do not depend on the position, so any path shows them.
  LinalgEmitter::Scratch scratch(emit);
  Node node = view.root();
  for (unsigned axis = 0; node.rank > 0; ++axis) {
    // A CPU's compiler vectorizes a lone map by itself. Only a run of one part is zeroed where it
    // has no items.
    if (axis >= first && isRun(node, /*mayMap=*/axis > 0 || emit.target.tuning.coalesces) &&
        (!view.hasSpareItems || node.parts.size() == 1))
      return axis;
    node = descend(emit, node, emit.index(0), emit.boolean(true));
  }
  return std::nullopt;
}

/// Ends the body of a loop of runs with the items of `node`, which go to `cells`.
static RunOp emitRun(LinalgEmitter &emit, Node node, Span cells, Expr itemCells, Value fill) {
  Values sources, starts, befores, counts;
  Mapped::Combine combine;
  bool isMapped = false;
  Expr offset = emit.index(0);
  for (Part &part : node.parts) {
    if (!isFill(part)) {
      befores.push_back(offset * itemCells);
      counts.push_back(part.length * itemCells);
      for (const Stored &source : part.getSources()) {
        sources.push_back(source.tensor);
        llvm::append_range(starts, source.start);
      }
      isMapped = !part.stored;
      combine = isMapped ? part.mapped->bind() : nullptr;
    }
    offset = offset + part.length;
  }
  auto run = emit.create<RunOp>(cells.start, cells.length, fill, sources, starts, befores, counts);
  if (isMapped)
    emitRegion(emit, run.getMap(), llvm::map_to_vector(sources, getElementType),
               [&](ArrayRef<Expr> elements) { return Values{combine(toValues(elements))}; });
  return run;
}

Value writeRuns(LinalgEmitter &emit, const View &view, ArrayRef<Expr> shape,
                const RunLoopShape &loop) {
  emit.checkCapacity(shape, view.elementType);
  Value target = emit.empty(emit.product(shape), view.elementType);
  Value zero = emit.zero(view.elementType);
  Expr itemCells = emit.product(shape.drop_front(loop.axis + 1));
  Values counts = toValues(loop.counts);
  auto runs = emit.create<RunsOp>(target.getType(), target, counts, loop.isPacked, loop.hasGaps,
                                  view.isScattered);
  RunOp run;
  emitRegion(emit, runs.getBody(), ValueRange(counts), [&](ArrayRef<Expr> at) {
    auto [node, items] = loop.place(at);
    Value fill = emitFill(node);
    if (!fill && Value(node.length) != Value(items.length) && !loop.isPacked &&
        countCopies(node) == 1)
      fill = zero;
    run = emitRun(emit, node, {items.start * itemCells, items.length * itemCells}, itemCells, fill);
    return Values();
  });
  // No schedule takes runs that choose their source, as by their key.
  bool choosesSource = llvm::any_of(
      run.getSources(), [&](Value source) { return source.getParentRegion() == &runs.getBody(); });
  return emit.unflatten((choosesSource ? expandLoop(runs) : runs)->getResult(0), shape);
}

Node findLine(LinalgEmitter &emit, const View &view, ArrayRef<Expr> position) {
  Node node = descendWithin(emit, view.root(), position, view.sizes);
  Expr size = view.sizes[position.size()];
  // Only the first axis can be longer than its size: a capacity may be too small.
  if (!position.empty() || Value(node.length) == Value(size))
    return node;
  return slice(emit, node, {emit.index(0), node.length.min(size)});
}

Value writeEqualRuns(LinalgEmitter &emit, const View &view, unsigned axis) {
  ArrayRef<Expr> outer = ArrayRef(view.sizes).take_front(axis);
  Exprs counts = outer.empty() ? Exprs{emit.index(1)} : Exprs(outer);
  // An empty result may have any number of empty runs.
  counts[0] = counts[0].when(emit.product(view.sizes) > 0, 0);
  auto place = [&](ArrayRef<Expr> at) {
    at = at.take_front(axis);
    // The schedule asks for the items of a later run, and would wait for its offsets.
    constexpr int64_t kRowsAhead = 48;
    if (axis == 1)
      prefetchOffsets(emit, view, (at[0] + kRowsAhead).min(counts[0] - 1), view.sizes[0]);
    Expr length = view.sizes[axis];
    return std::pair(findLine(emit, view, at), Span{emit.linearize(at, outer) * length, length});
  };
  return writeRuns(emit, view, view.sizes, {/*isPacked=*/false, counts, axis, place});
}

Value writePackedRuns(const Packing &packing, bool zeroesGaps) {
  LinalgEmitter &emit = packing.emit;
  const Layout &layout = packing.layout;
  SmallVector<Span> windows = layout.windows(packing.depth - 1);
  auto placeRun = [&](ArrayRef<Expr> at) {
    auto [node, items] = packing.place(windows, windows.back().start + at[0]);
    // Spare rows of a uniform axis have items too, which are zeroed only if they are in no run.
    if (zeroesGaps && layout.uniformLength(packing.depth - 1)) {
      Expr end = layout.findUsedItems().end();
      items = {items.start.min(end), items.length.when(items.start < end, 0)};
      node = restrict(node, items.length > 0);
    }
    return std::pair(slice(emit, node, {emit.index(0), node.length.min(items.length)}), items);
  };
  return writeRuns(emit, packing.view, packing.shape,
                   {/*isPacked=*/true, {windows.back().length}, 0, placeRun, zeroesGaps});
}

} // namespace mlir::jagged
