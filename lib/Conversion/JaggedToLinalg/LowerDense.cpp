// `to_dense` and its inverse.

#include "Copies.h"
#include "Lowerings.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// How a row lies in a line of a rectangle: `count` items, of which the first is item `skipped` of
/// the row and cell `before` of the line.
struct Placement {
  Placement(LinalgEmitter &emit, Expr length, Expr width, PadSide side, Keep keep)
      : count(length.min(width)), skipped(keep == Keep::Last ? length - count : emit.index(0)),
        before(side == PadSide::Left ? width - count : emit.index(0)) {}
  Expr count, skipped, before;
};

/// The fill in the shape of the result's inner axes, which must be those of the input.
Value broadcastFill(LinalgEmitter &emit, Value fill, ArrayRef<Expr> inner, ArrayRef<Expr> shape) {
  Exprs fillShape = emit.shapeOf(fill);
  ArrayRef<Expr> resultInner = shape.take_back(inner.size());
  auto axisOf = [&](size_t position, size_t rank) {
    return static_cast<int64_t>(shape.size() - rank + position);
  };
  for (auto [axis, size, resized] : llvm::enumerate(inner, resultInner))
    emit.checkSizes(size.equals(resized), Fault::FillResize, axisOf(axis, inner.size()),
                    {size, resized});
  Expr broadcasts = emit.boolean(true);
  for (auto [axis, size, target] :
       llvm::enumerate(fillShape, resultInner.take_back(fillShape.size()))) {
    Expr fits = size.equals(1) | size.equals(target);
    emit.checkSizes(fits, Fault::FillShape, axisOf(axis, fillShape.size()), {size, target});
    broadcasts = fits & broadcasts;
  }

  return emitItems(emit, {fill, Exprs(resultInner), nullptr}, inner.size(), [&](ArrayRef<Expr> at) {
    Exprs position;
    for (auto [step, size] : llvm::zip_equal(at.take_back(fillShape.size()), fillShape))
      position.push_back(step.min(size - 1));
    return Item{position, broadcasts};
  });
}

class ToDense {
public:
  ToDense(LinalgEmitter &emit, ToDenseOp op, Storage<ToDenseOp> operands)
      : emit(emit), op(op), layout(emit, op.getInput().getType(), operands.getInput()),
        inner(llvm::drop_begin(emit.shapeOf(layout.getValues()))), runAxis(layout.getDepth()) {
    SmallVector<OpFoldResult> requested = op.getRequestedShape();
    for (auto [axis, size] : llvm::zip_equal(op.getSizeAxes(), operands.getSizes()))
      requested[axis] = size.front();
    for (auto [axis, size] : llvm::enumerate(requested))
      shape.push_back(emitSize(axis, size));
    fill = emitFill(operands.getFill());
  }

  Value emitResult() {
    return emitRuns(emit, {layout.getValues(), shape, fill}, runAxis,
                    [&](ArrayRef<Expr> at) { return locate(at); });
  }

private:
  Expr emitSize(size_t axis, OpFoldResult requested) {
    bool isJagged = axis >= 1 && axis <= layout.getDepth();
    if (isJagged && !requested)
      return layout.maxLength(axis - 1);
    Expr natural = axis > layout.getDepth() ? inner[axis - layout.getDepth() - 1] : layout.count(0);
    if (!requested || (!isJagged && isEqualConstantIntOrValue(natural.fold(), requested)))
      return natural;

    resizesRows |= axis == 0;
    runAxis = std::max(runAxis, axis);
    Expr size = emit.index(requested);
    emit.checkSizes(size >= 0, Fault::NegativeSize, static_cast<int64_t>(axis), size);
    return size.max(0);
  }

  Value emitFill(ValueRange given) {
    if (given.empty())
      return emit.zero(op.getType().getElementType());
    auto tensor = dyn_cast<RankedTensorType>(given.front().getType());
    if (!tensor)
      return given.front();
    if (tensor.getRank() == 0)
      return emit.create<tensor::ExtractOp>(given.front(), ValueRange());
    return broadcastFill(emit, given.front(), inner, shape);
  }

  Run locate(ArrayRef<Expr> at) {
    Expr row = at[0];
    Expr present = resizesRows ? row < layout.count(0) : emit.boolean(true);
    for (unsigned level : llvm::seq(layout.getDepth())) {
      Span items = layout.span(level, row, present);
      Placement place(emit, items.length, shape[level + 1], op.getPadSide(), op.getKeep());
      if (level + 1 == runAxis)
        return {{items.start + place.skipped}, place.count, place.before};
      Expr offset = at[level + 1] - place.before;
      present = offset.isBelow(place.count);
      row = items.start + place.skipped + offset;
    }

    Exprs source = {row};
    for (auto [position, size] : llvm::zip(at.drop_front(layout.getDepth() + 1), inner)) {
      present = present & (position < size);
      source.push_back(position);
    }
    Expr count = inner[source.size() - 1].min(shape[runAxis]).when(present, 0);
    source.push_back(emit.index(0));
    return {source, count, emit.index(0)};
  }

  LinalgEmitter &emit;
  ToDenseOp op;
  Layout layout;
  Exprs inner, shape;
  /// The last axis that is jagged or resized.
  size_t runAxis;
  bool resizesRows = false;
  Value fill;
};

} // namespace

Values lower(LinalgEmitter &emit, ToDenseOp op, Storage<ToDenseOp> operands) {
  remarkOnForm(op, "padded", "one copy writes each cell once");
  return {ToDense(emit, op, operands).emitResult()};
}

Values lower(LinalgEmitter &emit, FromDenseOp op, Storage<FromDenseOp> operands) {
  Value dense = operands.getDense().front();
  Exprs denseShape = emit.shapeOf(dense);
  Layout layout(emit, op.getLayout().getType(), operands.getLayout());
  emit.checkSizes(denseShape[0].equals(layout.count(0)), Fault::DenseRowCount, 0,
                  {denseShape[0], layout.count(0)});
  layout.validate(op.getLayout().getType());

  unsigned depth = layout.getDepth();
  SmallVector<Span> windows = layout.windows(depth);
  Exprs shape = {layout.getFacts(depth - 1).uniform ? layout.count(depth) : windows.back().end()};
  llvm::append_range(shape, llvm::drop_begin(denseShape, depth + 1));

  auto place = [&](Expr length, unsigned axis) {
    return Placement(emit, length, denseShape[axis], op.getPadSide(), op.getKeep());
  };
  auto locate = [&](Expr row, Expr length) {
    Placement items = place(length, depth);
    Exprs source(depth + 1, items.before);
    Expr present = emit.boolean(true);
    for (unsigned level = depth - 1; level > 0; --level) {
      Span parents = windows[level - 1];
      Expr parent = layout.findRow(level - 1, parents, row);
      Span siblings = layout.quietSpan(level - 1, parent, parent < parents.end());
      Placement rows = place(siblings.length, level);
      Expr offset = row - siblings.start - rows.skipped;
      present = offset.isBelow(rows.count) & present;
      source[level] = rows.before + offset;
      row = parent;
    }
    source[0] = row;
    return Run{source, items.count.when((row < denseShape[0]) & present, 0), items.skipped};
  };
  Copy copy = {dense, shape, emit.zero(op.getType().getElementType())};
  return join(emitPackedRuns(emit, copy, layout, windows[depth - 1], locate), layout.getOffsets());
}

} // namespace mlir::jagged
