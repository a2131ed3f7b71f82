// Stores a view on a CPU, by the loops that suit it.

#include "CpuTarget.h"
#include "Nests.h"
#include "Transposing.h"

#include "Lowering/View/Write.h"
#include "Target/Common/WriteRuns.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

bool hasMiss(LinalgEmitter &emit, const View &view, Miss miss) {
  LinalgEmitter::Scratch scratch(emit);
  emit.prefetchFor(miss, [&] { emitElement(emit, view, Exprs(view.getRank(), emit.index(0))); });
  return scratch.holds<memref::PrefetchOp>();
}

/// The first axis before the last whose nodes `suit`, or else the last.
size_t findAxis(LinalgEmitter &emit, const View &view, function_ref<bool(const Node &)> suit) {
  // The kinds of the parts do not depend on the position, so any path shows them.
  LinalgEmitter::Scratch scratch(emit);
  Node node = view.root();
  while (node.rank > 1 && !suit(node))
    node = descend(emit, node, emit.index(0), emit.boolean(true));
  return view.getRank() - node.rank;
}

/// The first axis with a part that one loop can write, or else the last.
size_t findFlatAxis(LinalgEmitter &emit, const View &view) {
  return findAxis(emit, view, [](const Node &node) {
    return llvm::any_of(node.parts,
                        [](const Part &part) { return part.stored || part.hasCells(); });
  });
}

/// Whether a run would be a short line of a strided array, which has no room for whole vectors.
bool copiesShortLines(LinalgEmitter &emit, const View &view) {
  constexpr int64_t kShortCells = 512;
  if (view.sizes.back().getConstant().value_or(INT64_MAX) > kShortCells)
    return false;
  LinalgEmitter::Scratch scratch(emit);
  Exprs first(view.getRank() - 1, emit.index(0));
  Node line = descendWithin(emit, view.root(), first, Exprs(first.size()));
  return llvm::any_of(line.parts, [](Part &part) {
    return llvm::any_of(part.getSources(), [](const Stored &own) { return own.start.size() > 1; });
  });
}

/// Nests can ask for the memory of a lookup before that of the run which it leads to, and for the
/// gathered rows of the next line. The schedule for runs looks ahead only within one. They also
/// copy a part whole that lies beside computed ones, which runs would cut into lines.
bool prefersNests(LinalgEmitter &emit, const View &view, unsigned runAxis) {
  return hasMiss(emit, view, Miss::Lookups) || (runAxis > 1 && hasMiss(emit, view, Miss::Rows)) ||
         findFlatAxis(emit, view) < runAxis;
}

Lines layOutLines(LinalgEmitter &emit, const View &view, size_t axis) {
  NestOutput output(emit, view.sizes, view.elementType);
  ArrayRef<Expr> outer = ArrayRef(view.sizes).take_front(axis);
  Expr zero = emit.index(0), width = view.sizes[axis], lines = emit.product(outer);
  auto place = [&emit, &view, outer, width](Expr line) {
    return std::pair(descendWithin(emit, view.root(), emit.delinearize(line, outer), outer),
                     Span{line * width, width});
  };
  return {output,
          axis,
          {zero, lines * width},
          {zero, lines},
          [width](Expr item) { return item / width.max(1); },
          place,
          /*fillsRest=*/true,
          view.isScattered};
}

/// Tasks must be able to split the axis of a line, unless it is known to be short. But a part that
/// is one loop is not cut into lines.
Lines layOutLines(LinalgEmitter &emit, const View &view) {
  constexpr int64_t kShortCells = 16384;
  size_t axis = findFlatAxis(emit, view);
  while (axis > 1 &&
         emit.product(ArrayRef(view.sizes).drop_front(axis)).getConstant().value_or(kShortCells) <
             kShortCells)
    --axis;
  return layOutLines(emit, view, axis);
}

/// The view with one axis for those from `axis` on, all of whose parts have cells.
View mergeInnerAxes(LinalgEmitter &emit, const View &view, size_t axis) {
  Exprs sizes(ArrayRef(view.sizes).take_front(axis));
  Expr size = view.sizes[axis], itemCells = emit.product(ArrayRef(view.sizes).drop_front(axis + 1));
  Expr width = sizes.emplace_back(size * itemCells);
  return mapAxis(emit, view, axis, sizes, [=, &emit](const Node &node, Expr, Expr) {
    bool isFull = Value(node.length) == Value(size);
    Node line = {1, isFull ? width : node.length * itemCells, {}};
    for (const Part &part : node.parts) {
      auto at = [cells = *findCells(emit, part, itemCells)](Expr cell, Expr) {
        return Node::of(cells.at(cell));
      };
      line.parts.push_back({part.length * itemCells, at, std::nullopt, part.fill});
    }
    return line;
  });
}

/// Inner axes are merged where no operand stretches, so that short ones cost nothing.
Value writeMerged(LinalgEmitter &emit, const View &view) {
  auto writeAlong = [&](const View &own) {
    return writeLines(emit, layOutLines(emit, own)).front();
  };
  SetVector<Value> conditions;
  size_t axis = findAxis(emit, view, [&](const Node &node) {
    auto isComputed = [](const Part &part) { return part.cells.has_value(); };
    if (llvm::none_of(node.parts, isComputed) || llvm::any_of(node.parts, [](const Part &part) {
          return !part.cells && !part.stored && !part.fill;
        }))
      return false;
    for (const Part &part : llvm::make_filter_range(node.parts, isComputed))
      conditions.insert_range(part.cells->conditions);
    return true;
  });
  if (axis + 1 == view.getRank())
    return writeAlong(view);
  Expr holds = emit.boolean(true);
  for (Value condition : conditions)
    holds = holds & condition;
  emit.checkCapacity(view.sizes, view.elementType);
  Value flat = emit.chooseTensor(
      holds, [&] { return emit.flatten(writeAlong(mergeInnerAxes(emit, view, axis))); },
      [&] { return emit.flatten(writeAlong(view)); });
  return emit.unflatten(flat, view.sizes);
}

/// The `rows` of axis 0. The other cells are not touched.
Value writeRows(LinalgEmitter &emit, const View &view, Span rows) {
  if (findRunAxis(emit, view) == 1 && !prefersNests(emit, view, 1) &&
      !copiesShortLines(emit, view)) {
    auto place = [&](ArrayRef<Expr> at) {
      Expr row = rows.start + at[0], length = view.sizes[1];
      return std::pair(findLine(emit, view, row), Span{row * length, length});
    };
    return writeRuns(emit, view, view.sizes, {/*isPacked=*/true, {rows.length}, 1, place});
  }
  Lines lines = layOutLines(emit, view, 0);
  lines.items = rows;
  return writeLines(emit, lines).front();
}

/// The scan has found each row, and checked it.
Value copyFromStarts(const Packing &packing) {
  const Layout &layout = packing.layout;
  SmallVector<Span> windows = layout.windows(packing.depth - 1);
  auto placeRun = [&](ArrayRef<Expr> at) {
    // All that finds the row again is dead, but for the scalars of a map.
    auto [node, items] = packing.place(windows, at[0]);
    Part &part = node.parts.front();
    part.length = items.length;
    part.getSources().front().start.front() = (*packing.starts)[at[0]];
    return std::pair(Node::of(packing.shape.size(), part), items);
  };
  return writeRuns(packing.emit, packing.view, packing.shape,
                   {/*isPacked=*/true, {layout.count(packing.depth - 1)}, 0, placeRun});
}

Value writeUsedValues(const Packing &packing) {
  LinalgEmitter &emit = packing.emit;
  const View &view = packing.view;
  const Layout &layout = packing.layout;
  unsigned depth = packing.depth;
  if (packing.starts)
    return copyFromStarts(packing);
  if (view.writeValues || (view.items && layout.isCompact()))
    return packing.writeByItem();
  if (view.items)
    return writeRows(emit, packing.viewItems(), layout.findItems().find());
  if (findRunAxis(emit, view, depth) == depth)
    return writePackedRuns(packing, /*zeroesGaps=*/false);
  SmallVector<Span> windows = layout.windows(depth);
  Span rows = windows[depth - 1];
  Lines lines = {NestOutput(emit, packing.shape, view.elementType),
                 0,
                 windows[depth],
                 rows,
                 [&](Expr item) { return layout.findRow(depth - 1, rows, item); },
                 [&](Expr row) { return packing.place(windows, row); },
                 /*fillsRest=*/false,
                 view.isScattered};
  return writeLines(emit, lines).front();
}

} // namespace

Value CpuTarget::writeDense(LinalgEmitter &emit, const View &view) const {
  return transposeOr(emit, view, [&] {
    std::optional<unsigned> axis = findRunAxis(emit, view);
    // Gathered lines are copied in batches, which need no room for vectors.
    bool areGathered = view.isScattered && axis == 1;
    if (axis && !prefersNests(emit, view, *axis) && (areGathered || !copiesShortLines(emit, view)))
      return writeEqualRuns(emit, view, *axis);
    return view.getRank() > 0 ? writeMerged(emit, view) : Target::writeDense(emit, view);
  });
}

Value CpuTarget::writePacked(const Packing &packing) const {
  Value values = writeUsedValues(packing);
  return packing.hasGaps ? clearOutside(packing.emit, values, packing.layout.findUsedItems())
                         : values;
}

/// A plain copy loses more by leaving its own schedule than it gains by sharing the offsets.
bool CpuTarget::sharesKernel(LinalgEmitter &emit, const View &view) const {
  return !view.writeValues && !findRunAxis(emit, view);
}

Values CpuTarget::writeSiblings(LinalgEmitter &emit, ArrayRef<View> views) const {
  return writeLines(emit, llvm::map_to_vector<2>(
                              views, [&](const View &view) { return layOutLines(emit, view); }));
}

} // namespace mlir::jagged
