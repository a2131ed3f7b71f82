// The rules of the ops between rows and rectangles. ToDenseForms.cpp has the canonical forms.

#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

static LogicalResult checkFillShape(OptionalLoc loc, ArrayRef<int64_t> fill,
                                    JaggedTensorType input) {
  Constraints<ToDenseOp> constraints{loc};
  ArrayRef<int64_t> inner = input.getInnerShape();
  if (fill.size() > inner.size())
    return constraints.violated(4, "expected a fill of at most ", inner.size(),
                                " axes, like the inner shape, but it has ", fill.size());
  for (auto [axis, size, innerSize] : llvm::enumerate(fill, inner.take_back(fill.size())))
    if (size != 1 && differ(size, innerSize))
      return constraints.violated(4, "expected the fill to broadcast to size ", innerSize,
                                  " on axis ", input.getRank() - fill.size() + axis,
                                  ", but it has size ", size);
  return success();
}

LogicalResult ToDenseOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Constraints<ToDenseOp> constraints{loc};
  JaggedTensorType input = jaggedType(op.getInput());
  SmallVector<int64_t> shape = input.getNaturalShape();
  ArrayRef<int64_t> axes = op.getSizeAxes();
  if (axes.size() != op.getSizes().size())
    return constraints.violated(2, "expected ", axes.size(), " sizes, one for each named axis, ",
                                "but there are ", op.getSizes().size());
  int64_t next = 0;
  for (int64_t axis : axes) {
    if (axis < next || axis >= input.getRank())
      return constraints.violated(2, "expected sizes for ascending axes below the rank ",
                                  input.getRank(), ", but one is for axis ", axis);
    shape[axis] = ShapedType::kDynamic;
    next = axis + 1;
  }
  if (failed(checkFillType<ToDenseOp>(loc, op.getFill(), input.getElementType())))
    return failure();
  if (op.getFill() && isa<RankedTensorType>(op.getFill().getType()) &&
      failed(checkFillShape(loc, denseType(op.getFill()).getShape(), input)))
    return failure();
  return add(types, RankedTensorType::get(shape, input.getElementType()));
}

LogicalResult ToDenseOp::verify() {
  Constraints<ToDenseOp> constraints{getLoc()};
  JaggedTensorType input = getInput().getType();
  RankedTensorType result = getType();
  if (result.getRank() != input.getRank())
    return constraints.violated(1, "expected a result of rank ", input.getRank(),
                                ", like the input, but it has rank ", result.getRank());
  if (result.getElementType() != input.getElementType())
    return constraints.violated(1, "expected a result of element type ", input.getElementType(),
                                ", like the input, but it is ", result.getElementType());
  for (int64_t axis : getSizeAxes())
    if (axis >= 0 && axis < result.getRank() && !result.isDynamicDim(axis))
      return constraints.violated(2, "expected no size operand for axis ", axis,
                                  ", which has the static size ", result.getDimSize(axis));
  auto fill = getFill() ? dyn_cast<RankedTensorType>(getFill().getType()) : nullptr;
  if (!fill || fill.getRank() == 0)
    return success();
  for (auto [axis, size] : llvm::enumerate(input.getInnerShape()))
    if (unsigned resultAxis = 1 + input.getDepth() + axis;
        differ(size, result.getDimSize(resultAxis)))
      return constraints.violated(5, "expected a scalar fill to resize axis ", resultAxis, " from ",
                                  size, " to ", result.getDimSize(resultAxis));
  return success();
}

SmallVector<OpFoldResult> ToDenseOp::getRequestedShape() {
  SmallVector<OpFoldResult> shape;
  for (int64_t size : getType().getShape())
    shape.push_back(ShapedType::isStatic(size) ? getAsIndexOpFoldResult(getContext(), size)
                                               : OpFoldResult());
  for (auto [axis, size] : llvm::zip_equal(getSizeAxes(), getSizes()))
    shape[axis] = size;
  return shape;
}

bool ToDenseOp::keepsAllOf(unsigned axis) {
  OpFoldResult size = getRequestedShape()[axis];
  if (!size)
    return true;
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return *constant >= Axes::of(getInput().getType())[axis].lengths.max;
  auto longest = cast<Value>(size).getDefiningOp<MaxLengthOp>();
  return longest && longest.getAxis() == axis &&
         findRowsOrigin(longest.getInput()) == findRowsOrigin(getInput());
}

Size ToDenseOp::describeSize(OpResult, unsigned axis) {
  if (OpFoldResult size = getRequestedShape()[axis])
    return Size::of(size);
  Value input = getInput();
  Axis own = axesOf(input)[axis];
  if (!own.isJagged)
    return Size::of(input, axis);
  return {{},
          [=](Emitter &emit, ArrayRef<Expr>) { return emit.fold<MaxLengthOp>(input, axis); },
          {0, own.lengths.max}};
}

Speculation::Speculatability ToDenseOp::getSpeculatability() {
  bool hasTensorFill = getFill() && isa<TensorType>(getFill().getType());
  auto isSafe = [](Value size) { return isSmallCount(size) || size.getDefiningOp<MaxLengthOp>(); };
  return speculateOnValidRows(*this, !hasTensorFill && llvm::all_of(getSizes(), isSafe));
}

/// Wide items are better copied in vectors, each result by its own kernel.
OpFoldResult ToDenseOp::getSiblingWidth() {
  return getType().getRank() == 2 ? getRequestedShape()[1] : OpFoldResult();
}

LogicalResult FromDenseOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                            Types &types) {
  Constraints<FromDenseOp> constraints{loc};
  RankedTensorType dense = denseType(op.getDense());
  auto layout = cast<LayoutType>(op.getLayout().getType());
  if (dense.getRank() <= layout.getDepth() || dense.getRank() > kMaxRank)
    return constraints.violated(1, "expected a dense tensor of ", layout.getDepth() + 1, " to ",
                                kMaxRank, " axes, but it has ", dense.getRank());
  if (differ(dense.getDimSize(0), layout.getRows()))
    return constraints.violated(2, "expected ", layout.getRows(),
                                " dense rows, like the layout, but there are ",
                                dense.getDimSize(0));
  ArrayRef<int64_t> inner = dense.getShape().drop_front(1 + layout.getDepth());
  if (failed(checkSizes(loc, inner)))
    return failure();
  return add(types, JaggedTensorType::get(layout, inner, dense.getElementType()));
}

Size FromDenseOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size::of(getLayout(), 0) : Size::ofInner(getDense(), result, axis);
}

Size FromDenseOp::describeCount(unsigned) { return describeCapacity(*this, getCapacity()); }

OpOperand *FromDenseOp::getLayoutOperand() { return &getLayoutMutable(); }

/// Whether `op` certainly keeps every item, and the row count and inner shape too.
static bool cutsNothing(ToDenseOp op) {
  Axes axes = Axes::of(op.getInput().getType());
  return llvm::all_of(llvm::enumerate(op.getRequestedShape()), [&](auto entry) {
    auto [axis, size] = entry;
    return axes[axis].isJagged ? op.keepsAllOf(axis)
                               : !size || getConstantIntValue(size) == axes[axis].getStaticSize();
  });
}

/// Whether the values of `rows` can be seen, or those of a result that has as many.
static bool showsValueCount(Value rows) {
  SetVector<Value> alike(llvm::from_range, std::array{rows});
  for (size_t next = 0; next < alike.size(); ++next)
    for (OpOperand &use : alike[next].getUses())
      if (findLayoutOperand(use.getOwner()) == &use)
        alike.insert_range(use.getOwner()->getResults());
  return llvm::any_of(alike, showsAllValues);
}

LogicalResult FromDenseOp::canonicalize(FromDenseOp op, PatternRewriter &rewriter) {
  auto dense = op.getDense().getDefiningOp<ToDenseOp>();
  if (!dense || op.getCapacity() || dense.getPadSide() != op.getPadSide() || !cutsNothing(dense) ||
      findRowsOrigin(dense.getInput()) != findRowsOrigin(op.getLayout()) ||
      dense.getInput().getType() != op.getType())
    return failure();
  // The result is zero before its window, and has no values after it.
  if (!op.getType().getLayout().isUniform() && mayHaveGaps(dense.getInput()) && showsValueCount(op))
    return failure();
  rewriter.replaceOp(op, dense.getInput());
  return success();
}

LogicalResult MaskOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor op,
                                       Types &types) {
  return add(types, RankedTensorType::get(
                        {jaggedType(op.getInput()).getLayout().getRows(), ShapedType::kDynamic},
                        IntegerType::get(context, 1)));
}

Size MaskOp::describeSize(OpResult, unsigned axis) {
  return axis == 0 ? Size::of(getInput(), 0) : Size::of(getWidth());
}

Speculation::Speculatability MaskOp::getSpeculatability() {
  return speculateOnValidRows(*this, isSmallCount(getWidth()));
}

OpFoldResult MaskOp::getSiblingWidth() { return getAsOpFoldResult(getWidth()); }

OpFoldResult MaskOp::fold(FoldAdaptor) { return skipValueChanges(*this); }

LogicalResult UnpadOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                        Types &types) {
  Axes axes = axesOf(op.getDense());
  if (axes.size() < 2)
    return Constraints<UnpadOp>{loc}.violated(
        1, "expected a dense tensor of at least 2 axes, but it has ", axes.size());
  axes[1] = {RowLengths{0, axes[1].lengths.max}.meet({}), /*isJagged=*/true};
  axes.offsetType = IntegerType::get(context, op.getNarrow() ? 32 : 64);
  return add(types, loc, axes);
}

Size UnpadOp::describeSize(OpResult, unsigned axis) { return Size::of(getDense(), axis); }

Size UnpadOp::describeCount(unsigned) { return describeCapacity(*this, getCapacity()); }

NewOffsets UnpadOp::getNewOffsets() { return writesOffsets(getCapacity()); }

LogicalResult RepadOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  JaggedTensorType input = jaggedType(op.getInput());
  if (input.getDepth() != 1)
    return Constraints<RepadOp>{loc}.violated(1, "expected 1 jagged axis, but there are ",
                                              input.getDepth());
  if (failed(checkFillType<RepadOp>(loc, op.getFill(), input.getElementType())))
    return failure();
  if (op.getFill() && axesOf(op.getFill()).size() > input.getInnerShape().size())
    return Constraints<RepadOp>{loc}.violated(3, "expected a fill of at most ",
                                              input.getInnerShape().size(),
                                              " axes, like the inner shape");
  SmallVector<int64_t> shape(denseType(op.getMask()).getShape());
  llvm::append_range(shape, input.getInnerShape());
  return add(types, RankedTensorType::get(shape, input.getElementType()));
}

Size RepadOp::describeSize(OpResult, unsigned axis) {
  return Size::of(axis < 2 ? Value(getMask()) : getInput(), axis);
}

FusionCost RepadOp::getFusionCost() { return {1, /*isExpensive=*/true}; }

} // namespace mlir::jagged
