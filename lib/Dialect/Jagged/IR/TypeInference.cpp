// Result types and static constraints of the ops on layouts, and to and from rectangles.

#include "Constraints.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

/// A layout that knows nothing of its lengths, with a level for each of `lists`.
template <typename Op>
LogicalResult inferLayout(OptionalLoc loc, ValueRange lists, function_ref<int64_t()> rows,
                          Types &types) {
  if (lists.empty() || lists.size() >= kMaxRank)
    return Constraints<Op>{loc}.violated(1, "expected 1 to ", kMaxRank - 1,
                                         " jagged axes, but there are ", lists.size());
  if (failed(checkSizes(loc, rows())))
    return failure();
  bool narrow = llvm::all_of(
      lists, [](Value list) { return getElementTypeOrSelf(list).isSignlessInteger(32); });
  return add(types,
             LayoutType::get(rows(), SmallVector<RowLengths>(lists.size()),
                             IntegerType::get(lists.front().getContext(), narrow ? 32 : 64)));
}

template <typename Op>
LogicalResult checkJaggedAxis(OptionalLoc loc, Value input, uint64_t axis) {
  unsigned depth = getLayoutType(input.getType()).getDepth();
  if (axis < 1 || axis > depth)
    return Constraints<Op>{loc}.violated(1, "expected a jagged axis from 1 to ", depth,
                                         ", but it is ", static_cast<int64_t>(axis));
  return success();
}

LogicalResult checkFillShape(OptionalLoc loc, ArrayRef<int64_t> fill, JaggedTensorType input) {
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

} // namespace

LogicalResult FromOffsetsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  for (auto [level, offsets] : llvm::enumerate(op.getOffsets()))
    if (rowsOf(offsets) == 0)
      return Constraints<FromOffsetsOp>{loc}.violated(2, "expected at least 1 offset for axis ",
                                                      level + 1, ", but there are 0");
  auto rows = [&] {
    int64_t count = rowsOf(op.getOffsets().front());
    return ShapedType::isDynamic(count) ? count : count - 1;
  };
  return inferLayout<FromOffsetsOp>(loc, op.getOffsets(), rows, types);
}

LogicalResult FromLengthsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  return inferLayout<FromLengthsOp>(
      loc, op.getLengths(), [&] { return rowsOf(op.getLengths().front()); }, types);
}

LogicalResult FromRowIdsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  if (op.getIds().size() != op.getRows().size())
    return Constraints<FromRowIdsOp>{loc}.violated(1, "expected ", op.getIds().size(),
                                                   " row counts, one for each list of ids, but "
                                                   "there are ",
                                                   op.getRows().size());
  return inferLayout<FromRowIdsOp>(loc, op.getIds(), [] { return ShapedType::kDynamic; }, types);
}

LogicalResult PackOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<PackOp> constraints{loc};
  RankedTensorType values = denseType(op.getValues());
  auto layout = cast<LayoutType>(op.getLayout().getType());
  if (int64_t most = kMaxRank - layout.getDepth(); values.getRank() < 1 || values.getRank() > most)
    return constraints.violated(1, "expected values of 1 to ", most, " axes, but they have ",
                                values.getRank());
  if (int64_t items = layout.getStaticCount(layout.getDepth()); differ(items, values.getDimSize(0)))
    return constraints.violated(2, "expected ", items, " values, which the layout covers, but ",
                                "there are ", values.getDimSize(0));
  if (failed(checkSizes(loc, values.getShape().drop_front())))
    return failure();
  return add(types, JaggedTensorType::get(layout, values.getShape().drop_front(),
                                          values.getElementType()));
}

LogicalResult ValuesOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, jaggedType(op.getInput()).getValuesType());
}

LogicalResult LayoutOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, jaggedType(op.getInput()).getLayout());
}

LogicalResult OffsetsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  if (failed(checkJaggedAxis<OffsetsOp>(loc, op.getInput(), op.getAxis())))
    return failure();
  return add(types, getLayoutType(op.getInput().getType()).getOffsetsType(op.getAxis() - 1));
}

LogicalResult LengthsOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  LayoutType layout = getLayoutType(op.getInput().getType());
  return add(types, RankedTensorType::get(layout.getRows(), layout.getOffsetType()));
}

LogicalResult MaxLengthOp::verify() {
  return checkJaggedAxis<MaxLengthOp>(getLoc(), getInput(), getAxis());
}

LogicalResult CompactOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, op.getInput().getType());
}

LogicalResult AssumeOp::verify() {
  JaggedTensorType input = getInput().getType();
  if (!refines(getType(), input) || getType().getInnerShape() != input.getInnerShape())
    return emitOpError("expected a result type that only adds facts about the rows to ")
           << input << ", but it is " << getType() << " (C1)";
  return success();
}

LogicalResult CastOp::verify() {
  if (!refines(getInput().getType(), getType()))
    return emitOpError("expected a result type that only forgets facts of ")
           << getInput().getType() << ", but it is " << getType() << " (C1)";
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

LogicalResult MaskOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor op,
                                       Types &types) {
  return add(types, RankedTensorType::get(
                        {jaggedType(op.getInput()).getLayout().getRows(), ShapedType::kDynamic},
                        IntegerType::get(context, 1)));
}

} // namespace mlir::jagged
