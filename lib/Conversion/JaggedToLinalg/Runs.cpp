#include "Runs.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
  if (emit.form == LoopForm::Gather)
    return std::nullopt;
  // The kinds of the parts do not depend on the position, so any path shows them.
  LinalgEmitter::Scratch scratch(emit);
  Node node = view.root();
  for (unsigned axis = 0; node.rank > 0; ++axis) {
    // A lone map gains nothing from a schedule. Only a run of one part is zeroed where it has no
    // items.
    if (axis >= first && isRun(node, /*mayMap=*/axis > 0) &&
        (!view.hasSpareItems || node.parts.size() == 1))
      return axis;
    node = descend(emit, node, emit.index(0), emit.boolean(true));
  }
  return std::nullopt;
}

static Value copyInto(LinalgEmitter &emit, Value line, Span cells, Part part) {
  Values contents = llvm::map_to_vector(part.getSources(), [&](const Stored &source) {
    return emit.slice(source.tensor, {source.start.back(), cells.length},
                      ArrayRef(source.start).drop_back());
  });
  Value target = emit.slice(line, cells);
  Value copied = part.stored
                     ? emit.create<linalg::CopyOp>(contents, target).getResult(0)
                     : emit.update(target, contents,
                                   [combine = part.mapped->bind()](Expr, ValueRange elements) {
                                     return combine(elements);
                                   });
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
    Value line = emit.slice(targets[0], cells), fill = emitFill(node);
    if (!fill && Value(node.length) != Value(items.length) && loop.tag == kEqualRunsTag &&
        countCopies(node) == 1)
      fill = zero;
    if (fill)
      line = emit.create<linalg::FillOp>(fill, line).getResult(0);
    Expr offset = emit.index(0);
    for (const Part &part : node.parts) {
      if (!isFill(part))
        line = copyInto(emit, line, {offset * itemCells, part.length * itemCells}, part);
      offset = offset + part.length;
    }
    return SmallVector<LinalgEmitter::Piece>{{line, cells}};
  };
  Value result = emit.forall(loop.tag, loop.counts, target, writeRun)[0];
  if (loop.hasGaps && emit.form == LoopForm::GpuRows)
    result.getDefiningOp()->setDiscardableAttr(kClearTag, emit.builder.getUnitAttr());
  if (view.isScattered)
    result.getDefiningOp()->setDiscardableAttr(kScatteredTag, emit.builder.getUnitAttr());
  return emit.unflatten(result, shape);
}

} // namespace mlir::jagged
