#include "Write.h"

#include "Nests.h"
#include "Parallel.h"
#include "Runs.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

Value emitElement(LinalgEmitter &emit, const View &view, ArrayRef<Expr> cell) {
  return descendWithin(emit, view.root(), cell, view.sizes).element;
}

/// The node before `axis` at a position, cut to the size of that axis.
Node findLine(LinalgEmitter &emit, const View &view, ArrayRef<Expr> position) {
  Node node = descendWithin(emit, view.root(), position, view.sizes);
  Expr size = view.sizes[position.size()];
  // Only the first axis can be longer than its size: a capacity may be too small.
  if (!position.empty() || Value(node.length) == Value(size))
    return node;
  return slice(emit, node, {emit.index(0), node.length.min(size)});
}

bool hasMiss(LinalgEmitter &emit, const View &view, Miss miss) {
  LinalgEmitter::Scratch scratch(emit);
  llvm::SaveAndRestore mode(emit.prefetched, miss);
  emitElement(emit, view, Exprs(view.getRank(), emit.index(0)));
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

/// Nests can ask for the memory of a lookup before that of the run which it leads to, and for the
/// gathered rows of the next line. The schedule for runs looks ahead only within one. They also
/// copy a part whole that lies beside computed ones, which runs would cut into lines.
bool prefersNests(LinalgEmitter &emit, const View &view, unsigned runAxis) {
  return emit.form == LoopForm::Rows &&
         (hasMiss(emit, view, Miss::Lookups) || (runAxis > 1 && hasMiss(emit, view, Miss::Rows)) ||
          findFlatAxis(emit, view) < runAxis);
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
  return writeRuns(emit, view, view.sizes, {kEqualRunsTag, counts, axis, place});
}

Lines layOutLines(LinalgEmitter &emit, const View &view, size_t axis) {
  Output output(emit, view.sizes, view.elementType);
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
  auto writeFlat = [&](const View &own) {
    auto anySize = RankedTensorType::get(ShapedType::kDynamic, view.elementType);
    return Values{emit.fold<tensor::CastOp>(anySize, emit.flatten(writeAlong(own)))};
  };
  Exprs flat = emit.ifElse(
      holds, [&] { return writeFlat(mergeInnerAxes(emit, view, axis)); },
      [&] { return writeFlat(view); });
  return emit.unflatten(flat[0], view.sizes);
}

} // namespace

Value writeDense(LinalgEmitter &emit, const View &view) {
  if (view.writeValues)
    return view.writeValues({});
  if (std::optional<unsigned> axis = findRunAxis(emit, view);
      axis && !prefersNests(emit, view, *axis))
    return writeEqualRuns(emit, view, *axis);
  if (emit.form == LoopForm::Rows && view.getRank() > 0)
    return writeMerged(emit, view);
  return emit.generate(view.sizes, view.elementType,
                       [&](ArrayRef<Expr> cell) { return emitElement(emit, view, cell); });
}

Value writeRows(LinalgEmitter &emit, const View &view, Span rows) {
  if (findRunAxis(emit, view) == 1 && !prefersNests(emit, view, 1)) {
    auto place = [&](ArrayRef<Expr> at) {
      Expr row = rows.start + at[0], length = view.sizes[1];
      return std::pair(findLine(emit, view, row), Span{row * length, length});
    };
    return writeRuns(emit, view, view.sizes, {kPackedRunsTag, {rows.length}, 1, place});
  }
  Lines lines = layOutLines(emit, view, 0);
  lines.items = rows;
  return writeLines(emit, lines).front();
}

Values writeSiblings(LinalgEmitter &emit, ArrayRef<View> views) {
  if (emit.form == LoopForm::GpuRows) {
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

  // A plain copy loses more by leaving its own schedule than it gains by sharing the offsets.
  Values results;
  SmallVector<Lines, 2> computed;
  for (const View &view : views) {
    bool isAlone = emit.form == LoopForm::Gather || view.writeValues || findRunAxis(emit, view);
    results.push_back(isAlone ? writeDense(emit, view) : nullptr);
    if (!isAlone)
      computed.push_back(layOutLines(emit, view));
  }
  if (!computed.empty())
    for (Value result : writeLines(emit, computed))
      *llvm::find(results, nullptr) = result;
  return results;
}

} // namespace mlir::jagged
