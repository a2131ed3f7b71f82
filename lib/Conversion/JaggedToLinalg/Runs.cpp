#include "Runs.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

static Value findFill(const Node &node) {
  auto filled = llvm::find_if(node.parts, [](const Part &part) { return part.fill; });
  return filled == node.parts.end() ? nullptr : filled->fill;
}

static size_t countCopies(const Node &node) {
  return llvm::count_if(node.parts, [](const Part &part) { return part.stored.has_value(); });
}

static bool isRun(const Node &node) {
  // A schedule repeats the code of each copy several times, which LLVM pays for many times over.
  constexpr size_t kMostCopies = 4;
  Value fill = findFill(node);
  return countCopies(node) <= (fill ? 1 : kMostCopies) && countCopies(node) > 0 &&
         llvm::all_of(node.parts,
                      [&](const Part &part) { return part.stored || (fill && part.fill == fill); });
}

std::optional<unsigned> findRunAxis(LinalgEmitter &emit, const View &view, unsigned first) {
  if (emit.form == LoopForm::Gather)
    return std::nullopt;
  // The kinds of the parts do not depend on the position, so any path shows them.
  LinalgEmitter::Scratch scratch(emit);
  Node node = view.root();
  for (unsigned axis = 0; node.rank > 0; ++axis) {
    // Only a run of one copy is filled where it has no items.
    if (axis >= first && isRun(node) && (!view.hasSpareItems || countCopies(node) == 1))
      return axis;
    node = descend(emit, node, emit.index(0), emit.boolean(true));
  }
  return std::nullopt;
}

static Value copyInto(LinalgEmitter &emit, Value line, Span cells, const Stored &source) {
  Value contents = emit.slice(source.tensor, {source.start.back(), cells.length},
                              ArrayRef(source.start).drop_back());
  Value copied = emit.create<linalg::CopyOp>(contents, emit.slice(line, cells)).getResult(0);
  return emit.create<tensor::InsertSliceOp>(copied, line, OpFoldResult(cells.start),
                                            OpFoldResult(cells.length),
                                            OpFoldResult(emit.builder.getIndexAttr(1)));
}

Value writeRuns(LinalgEmitter &emit, const View &view, ArrayRef<Expr> shape,
                const RunLoopShape &loop) {
  emit.checkCapacity(shape, view.elementType);
  Value target = emit.empty(emit.product(shape), view.elementType);
  Value zero = emit.zero(view.elementType);
  Expr itemCells = emit.product(shape.drop_front(loop.axis + 1));

  auto writeRun = [&](ArrayRef<Expr> at, ValueRange targets) {
    auto [node, items] = loop.place(at);
    Span cells = {items.start * itemCells, items.length * itemCells};
    Value line = emit.slice(targets[0], cells), fill = findFill(node);
    if (!fill && Value(node.length) != Value(items.length) && loop.tag == kEqualRunsTag &&
        countCopies(node) == 1)
      fill = zero;
    if (fill)
      line = emit.create<linalg::FillOp>(fill, line).getResult(0);
    Expr offset = emit.index(0);
    for (const Part &part : node.parts) {
      if (part.stored)
        line = copyInto(emit, line, {offset * itemCells, part.length * itemCells}, *part.stored);
      offset = offset + part.length;
    }
    return SmallVector<LinalgEmitter::Piece>{{line, cells}};
  };
  Value result = emit.forall(loop.tag, loop.counts, target, writeRun)[0];
  if (view.isScattered)
    result.getDefiningOp()->setDiscardableAttr(kScatteredTag, emit.builder.getUnitAttr());
  return emit.unflatten(result, shape);
}

} // namespace mlir::jagged
