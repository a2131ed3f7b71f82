// The rules of the ops that join, group and number rows.

#include "Rules.h"

namespace mlir::jagged {

/// The axis that `axis` and `other` make, `distance` axes after the joined one.
static Axis joinAxes(Axis axis, Axis other, int64_t distance) {
  RowLengths own = axis.lengths, more = other.lengths;
  bool isJagged = axis.isJagged || other.isJagged;
  if (distance == 0) {
    auto add = [](uint64_t length, uint64_t other) {
      return static_cast<int64_t>(
          std::min<uint64_t>(length + other, static_cast<uint64_t>(RowLengths::kUnbounded)));
    };
    return {{std::min(add(own.min, more.min), RowLengths::kUnbounded - 1), add(own.max, more.max),
             own.uniform && more.uniform},
            isJagged};
  }
  if (distance < 0 || !isJagged)
    return {isJagged || own.getFixed() ? own : more, isJagged};
  return {RowLengths{std::min(own.min, more.min), std::max(own.max, more.max)}.meet({}), true};
}

LogicalResult ConcatOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<ConcatOp> constraints{loc};
  if (op.getInputs().empty())
    return constraints.violated(1, "expected at least 1 operand");
  Axes result = axesOf(op.getInputs().front());
  if (op.getAxis() >= result.size())
    return constraints.violated(2, "expected an axis below the rank ", result.size(),
                                ", but it is ", static_cast<int64_t>(op.getAxis()));
  for (Value input : op.getInputs().drop_front()) {
    Axes axes = axesOf(input);
    if (axes.size() != result.size() || axes.elementType != result.elementType)
      return constraints.violated(1, "expected operands of rank ", result.size(), " and type ",
                                  result.elementType, ", but one has rank ", axes.size(),
                                  " and type ", axes.elementType);
    for (auto [number, axis] : llvm::enumerate(result))
      axis = joinAxes(axis, axes[number], static_cast<int64_t>(number - op.getAxis()));
    if (!result.offsetType || (axes.offsetType && axes.offsetType.getWidth() == 64))
      result.offsetType = axes.offsetType;
  }
  return add(types, loc, result);
}

Size ConcatOp::describeSize(OpResult, unsigned axis) {
  if (axis != getAxis())
    return Size::of(getInputs().front(), axis);
  return {llvm::map_to_vector(getInputs(), [&](Value input) { return Term{input, axis}; })};
}

Size ConcatOp::describeCount(unsigned) { return describeCapacity(*this, getCapacity()); }

NewOffsets ConcatOp::getNewOffsets() { return writesOffsets(getCapacity()); }

bool ConcatOp::givesView() { return !getCapacity(); }

bool ConcatOp::takesView(OpOperand &) { return true; }

/// Each part of a row is a copy of the code that takes the row.
FusionCost ConcatOp::getFusionCost() { return {2 * static_cast<int>(getNumOperands())}; }

LogicalResult RegroupOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Axes axes = axesOf(op.getInput());
  if (axes.empty())
    return Constraints<RegroupOp>{loc}.violated(1, "expected an input of at least 1 axis");
  if (Type lengths = getElementType(op.getLengths());
      !axes.offsetType && lengths.isSignlessInteger(32))
    axes.offsetType = cast<IntegerType>(lengths);
  axes.front() = {RowLengths(), /*isJagged=*/true};
  axes.insert(axes.begin(), Axis::dense(rowsOf(op.getLengths())));
  return add(types, loc, axes);
}

Size RegroupOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size::of(getLengths(), 0) : Size::ofInner(getInput(), result, axis);
}

Size RegroupOp::describeCount(unsigned axis) { return Size::of(getInput(), axis - 1); }

KeptValues RegroupOp::getKeptValues() { return {&getInputMutable()}; }

LogicalResult FlattenOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Axes axes = axesOf(op.getInput());
  axes.erase(axes.begin());
  axes.front() = Axis::dense(jaggedType(op.getInput()).getLayout().getStaticCount(1));
  return add(types, loc, axes);
}

Size FlattenOp::describeSize(OpResult, unsigned axis) {
  return axis == 0 ? Size() : Size::of(getInput(), axis + 1);
}

KeptValues FlattenOp::getKeptValues() { return {&getInputMutable(), /*areAll=*/false}; }

LogicalResult SelectKeysOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  Constraints<SelectKeysOp> constraints{loc};
  Axes result = axesOf(op.getInput());
  if (result.empty())
    return constraints.violated(1, "expected an input of at least 1 axis, but it has 0");
  if (op.getOrder().empty())
    return constraints.violated(2, "expected at least 1 group in the order, but there are 0");
  if (failed(checkNames<SelectKeysOp>(loc, 2, "group", op.getOrder(), op.getKeyRows().size())))
    return failure();
  if (op.getSamples() && !llvm::is_contained({1, 2}, denseType(op.getSamples()).getRank()))
    return constraints.violated(3, "expected samples of 1 or 2 axes, but they have ",
                                denseType(op.getSamples()).getRank());
  result.front() = Axis::dense(ShapedType::kDynamic);
  return add(types, loc, result);
}

Size SelectKeysOp::describeSize(OpResult, unsigned axis) {
  if (axis > 0)
    return Size::of(getInput(), axis);
  return {llvm::map_to_vector(getOrder(), [&](int64_t key) {
    Value samples = getSamples();
    return samples ? Term{samples, axesOf(samples).size() - 1} : Term{getKeyRows()[key]};
  })};
}

LogicalResult PositionsOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor op,
                                            Types &types) {
  return add(types, JaggedTensorType::get(jaggedType(op.getInput()).getLayout(), {},
                                          IntegerType::get(context, 64)));
}

Size PositionsOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

OpFoldResult PositionsOp::fold(FoldAdaptor) { return skipValueChanges(*this); }

} // namespace mlir::jagged
