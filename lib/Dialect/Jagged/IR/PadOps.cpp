// The rules of a pad and its gradient. PadForms.cpp has the canonical forms.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/CheckedArithmetic.h"

namespace mlir::jagged {

template <typename Op>
static LogicalResult checkAmounts(OptionalLoc loc, typename Op::Adaptor op, size_t rank) {
  for (auto [amounts, operands] : {std::pair(op.getStaticLow(), op.getLow().size()),
                                   std::pair(op.getStaticHigh(), op.getHigh().size())}) {
    if (amounts.size() != rank)
      return Constraints<Op>{loc}.violated(1, "expected amounts for ", rank,
                                           " axes, like the input, but there are ", amounts.size());
    if (size_t dynamic = llvm::count_if(amounts, ShapedType::isDynamic); dynamic != operands)
      return Constraints<Op>{loc}.violated(1, "expected ", dynamic,
                                           " dynamic amounts, but there are ", operands);
  }
  return success();
}

/// A length that would be negative or too large is -1.
static RowLengths grow(RowLengths lengths, int64_t low, int64_t high, int64_t sign = 1) {
  if (ShapedType::isDynamic(low) || ShapedType::isDynamic(high))
    return {0, RowLengths::kUnbounded, lengths.uniform};
  std::optional<int64_t> growth = llvm::checkedAdd(sign * low, sign * high);
  auto add = [&](int64_t length) {
    return growth ? std::max<int64_t>(llvm::checkedAdd(length, *growth).value_or(-1), -1) : -1;
  };
  int64_t least = add(lengths.min), most = add(lengths.max);
  // Where only the longer rows would be too large, the others are left with no bound.
  bool isOpen = lengths.max == RowLengths::kUnbounded || most < least;
  return {least, isOpen ? RowLengths::kUnbounded : most, lengths.uniform};
}

/// Facts that hold of the rows for which padding is no fault.
static RowLengths ofValidRows(RowLengths lengths) {
  return RowLengths{std::max<int64_t>(lengths.min, 0), std::max<int64_t>(lengths.max, 0),
                    lengths.uniform}
      .meet({});
}

template <typename Op>
static Size describePadding(Op op, Value padded, unsigned axis, bool isUndone) {
  auto amount = [&](ArrayRef<int64_t> known, ValueRange operands) {
    return Term{getMixedValues(known, operands, op.getContext())[axis], std::nullopt, isUndone};
  };
  return {{{padded, axis},
           amount(op.getStaticLow(), op.getLow()),
           amount(op.getStaticHigh(), op.getHigh())}};
}

void PadOp::build(OpBuilder &builder, OperationState &state, Value input,
                  ArrayRef<OpFoldResult> low, ArrayRef<OpFoldResult> high, Value fill, PadMode mode,
                  Value capacity) {
  auto [staticLow, dynamicLow] = decomposeMixedValues(low);
  auto [staticHigh, dynamicHigh] = decomposeMixedValues(high);
  build(builder, state, input, dynamicLow, dynamicHigh, fill, capacity, staticLow, staticHigh,
        mode);
}

SmallVector<OpFoldResult> PadOp::getMixedLow() {
  return getMixedValues(getStaticLow(), getLow(), getContext());
}

SmallVector<OpFoldResult> PadOp::getMixedHigh() {
  return getMixedValues(getStaticHigh(), getHigh(), getContext());
}

LogicalResult PadOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<PadOp> constraints{loc};
  Axes axes = axesOf(op.getInput());
  ArrayRef<int64_t> low = op.getStaticLow(), high = op.getStaticHigh();
  auto channels = dyn_cast<quant::UniformQuantizedPerAxisType>(axes.elementType);
  if (failed(checkAmounts<PadOp>(loc, op, axes.size())) ||
      failed(checkFillType<PadOp>(loc, op.getFill(),
                                  channels ? channels.getStorageType() : axes.elementType)))
    return failure();
  if (size_t axis = channels ? channels.getQuantizedDimension() : 0;
      channels && (axis >= axes.size() || low[axis] != 0 || high[axis] != 0))
    return constraints.violated(5, "expected static amounts of 0 for axis ", axis,
                                ", which has a scale for each position");

  for (auto [number, axis] : llvm::enumerate(axes)) {
    if (axis.isJagged && op.getMode() == PadMode::Constant &&
        llvm::any_of(std::array{low[number - 1], high[number - 1]},
                     [](int64_t amount) { return amount > 0 || ShapedType::isDynamic(amount); }))
      axis.lengths = RowLengths{0, axis.lengths.max}.meet({});
    RowLengths grown = grow(axis.lengths, low[number], high[number]);
    if (!axis.isJagged && axis.lengths.getFixed() && grown.max < 0)
      return constraints.violated(2, "expected a size from 0 to 2^63-1 on axis ", number,
                                  ", but it has size ", axis.lengths.min, " and amounts ",
                                  low[number], " and ", high[number]);
    axis.lengths = ofValidRows(grown);
  }
  return add(types, loc, axes);
}

Size PadOp::describeSize(OpResult, unsigned axis) {
  return describePadding(*this, getInput(), axis, /*isUndone=*/false);
}

/// An amount that the function is given cannot turn out to be a constant 0.
Size PadOp::describeCount(unsigned) {
  auto isGiven = [](OpFoldResult amount) {
    return isa_and_present<BlockArgument>(dyn_cast<Value>(amount));
  };
  SmallVector<OpFoldResult> low = getMixedLow(), high = getMixedHigh();
  bool isCopy = getNewOffsets() != NewOffsets::None ||
                llvm::any_of(std::array{low[0], low[1], high[0], high[1]}, isGiven);
  return describeCapacity(*this, isCopy ? getCapacity() : nullptr);
}

/// A pad that leaves the first two axes alone may keep the offsets.
NewOffsets PadOp::getNewOffsets() {
  auto amounts =
      llvm::concat<const int64_t>(getStaticLow().take_front(2), getStaticHigh().take_front(2));
  auto isNotZero = [](int64_t amount) { return amount != 0 && ShapedType::isStatic(amount); };
  return llvm::any_of(amounts, isNotZero) ? writesOffsets(getCapacity()) : NewOffsets::None;
}

static bool cannotFault(PadOp op) {
  IntegerType offsets = axesOf(op).offsetType;
  return op.getMode() == PadMode::Constant && !op.getCapacity() &&
         (!offsets || offsets.getWidth() == 64) && llvm::all_of(op.getMixedLow(), isSmallCount) &&
         llvm::all_of(op.getMixedHigh(), isSmallCount);
}

Speculation::Speculatability PadOp::getSpeculatability() {
  return speculateOnValidRows(*this, cannotFault(*this));
}

bool PadOp::givesView() { return !getCapacity() && !isQuantizedPerAxis(getElementType(*this)); }

/// The code that takes a row is copied for the parts before and after it.
FusionCost PadOp::getFusionCost() { return {4}; }

OpFoldResult PadOp::fold(FoldAdaptor) {
  if (!areAllConstantIntValue(getMixedLow(), 0) || !areAllConstantIntValue(getMixedHigh(), 0))
    return {};
  return ifSameType(*this, getInput());
}

LogicalResult PadGradOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Constraints<PadGradOp> constraints{loc};
  Axes upstream = axesOf(op.getUpstream()), axes = op.getLike() ? axesOf(op.getLike()) : upstream;
  if (failed(checkAmounts<PadGradOp>(loc, op, upstream.size())))
    return failure();
  if (axes.size() != upstream.size() || upstream.getDepth() != (op.getLike() ? axes.getDepth() : 0))
    return constraints.violated(1, "expected a jagged upstream just with a tensor like the input, ",
                                "and with its axes");
  if (!isNumberType(upstream.elementType))
    return constraints.violated(2, "expected numbers, but the elements are ", upstream.elementType);
  axes.elementType = upstream.elementType;
  if (!op.getLike())
    for (auto [axis, low, high] : llvm::zip_equal(axes, op.getStaticLow(), op.getStaticHigh()))
      axis.lengths = ofValidRows(grow(axis.lengths, low, high, /*sign=*/-1));
  return add(types, loc, axes);
}

Size PadGradOp::describeSize(OpResult, unsigned axis) {
  return getLike() ? Size::of(getLike(), axis)
                   : describePadding(*this, getUpstream(), axis, /*isUndone=*/true);
}

OpOperand *PadGradOp::getLayoutOperand() { return getLike() ? &getLikeMutable()[0] : nullptr; }

} // namespace mlir::jagged
