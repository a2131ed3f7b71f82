#include "Lowering/View/Write.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {
namespace {

/// The padding of one axis.
struct Sides {
  /// Whether a row of `length` can be padded. `row` is null for a dense axis.
  Expr check(Expr length, Expr row, Expr present) const {
    auto require = [&](Expr holds, Fault fault) {
      emit.checkRow(holds | ~present, fault, axis, row, {length, low, high});
      return holds;
    };
    Expr valid = require(length + low + high >= 0, Fault::BadPadding);
    if (mode == PadMode::Constant)
      return valid;
    Expr kept = length + low.min(0) + high.min(0);
    return valid & require((kept > 0) | (low.max(high) <= 0) | ~valid, Fault::EmptyPadding);
  }

  /// The position in a row of `length`, which is not 0, that position `outside` stands for.
  Expr mirror(Expr outside, Expr length) const {
    if (mode == PadMode::Edge)
      return outside.clamp(0, length - 1);
    if (mode == PadMode::Wrap) {
      Expr period = length.max(1), before = low.max(0);
      return (outside + before + (period - before % period)) % period;
    }
    int64_t repeatedEnds = mode == PadMode::Symmetric ? 1 : 0;
    Expr period = ((length - 1 + repeatedEnds) * 2).max(1);
    Expr distance = outside.max(emit.index(-repeatedEnds) - outside);
    // Few amounts are so large that they need the division.
    Expr phase = emit.ifElse(
        distance < period, [&] { return Values{distance}; },
        [&] { return Values{distance % period}; })[0];
    return phase.min(period - repeatedEnds - phase);
  }

  Node addFills(const Node &row, Expr size, Part before, Part after) const {
    before.length = low.clamp(0, size);
    Expr first = (emit.index(0) - low).clamp(0, row.length);
    Expr count = (row.length - first).min(size - before.length);
    after.length = size - before.length - count;
    Node padded = slice(emit, row, {first, count});
    if (low.getConstant().value_or(1) > 0)
      padded.parts.insert(padded.parts.begin(), before);
    padded.parts.push_back(after);
    padded.length = size;
    return padded;
  }

  /// With `keepsRun`, the row itself stays a part, which can be copied as one.
  Node addMirrors(const Node &whole, Expr size, Expr valid, bool keepsRun) const {
    Node row = whole;
    if (low.getConstant().value_or(-1) < 0 || high.getConstant().value_or(-1) < 0) {
      Expr first = (emit.index(0) - low).clamp(0, whole.length);
      row = slice(emit, whole, {first, (whole.length - first + high.min(0)).max(0)});
    }
    auto mirrorFrom = [&](Expr first, Expr length) -> Part {
      return {length, [*this, row, first](Expr position, Expr present) {
                return descend(emit, row, mirror(first + position, row.length), present);
              }};
    };
    Expr before = low.max(0), start = emit.index(0) - before;
    if (!keepsRun)
      return Node::of(row.rank, mirrorFrom(start, size));
    Node padded = restrict(row, valid);
    padded.parts.insert(padded.parts.begin(), mirrorFrom(start, before.when(valid, 0)));
    padded.parts.push_back(mirrorFrom(row.length, high.max(0).when(valid, 0)));
    padded.length = size;
    return padded;
  }

  LinalgEmitter &emit;
  int64_t axis;
  Expr low, high;
  PadMode mode;
};

/// The zero points, in a shape that broadcasts to the tensor.
Value emitZeroPoints(LinalgEmitter &emit, quant::UniformQuantizedPerAxisType type, int64_t rank) {
  SmallVector<int64_t> shape(rank, 1);
  shape[type.getQuantizedDimension()] = static_cast<int64_t>(type.getZeroPoints().size());
  auto points = llvm::map_to_vector(type.getZeroPoints(), [&](int64_t point) {
    return APInt(type.getStorageTypeIntegralWidth(), point, true, /*implicitTrunc=*/true);
  });
  return emit.create<arith::ConstantOp>(
      DenseElementsAttr::get(RankedTensorType::get(shape, type.getStorageType()), points));
}

/// Pads with the entry of `points` that each cell lies in line with.
View padByChannel(LinalgEmitter &emit, const View &input, const Axes &axes, const Padding &padding,
                  Value points) {
  Type flag = emit.builder.getI1Type();
  Filler zeros = makeFiller(emit, nullptr, input.elementType);
  View inside =
      viewFunction(emit, input.sizes, flag, [&emit](ArrayRef<Expr>) { return emit.boolean(true); });
  auto all = llvm::to_vector(llvm::seq(input.getRank()));
  return zipViews(emit,
                  {{pad(emit, inside, axes, padding, makeFiller(emit, nullptr, flag)), all, false},
                   {pad(emit, input, axes, padding, zeros), all, false},
                   {viewDense(emit, points), all, false}},
                  all.size(), 0, input.elementType,
                  [&emit](ValueRange cell) { return emit(cell[1]).when(cell[0], cell[2]); });
}

} // namespace

Padding::Padding(LinalgEmitter &emit, ArrayRef<int64_t> staticLow, ValueRange low,
                 ArrayRef<int64_t> staticHigh, ValueRange high, PadMode mode)
    : mode(mode) {
  auto toExprs = [&](ArrayRef<int64_t> statics, ValueRange dynamics) {
    return llvm::map_to_vector(getMixedValues(statics, dynamics, emit.builder),
                               [&](OpFoldResult amount) { return emit.index(amount); });
  };
  this->low = toExprs(staticLow, low);
  this->high = toExprs(staticHigh, high);
  for (auto [axis, before, after] : llvm::enumerate(this->low, this->high)) {
    // Within this limit no sum of amounts and positions overflows.
    constexpr int64_t kLimit = int64_t{1} << 61;
    Expr valid = (before.min(after) >= -kLimit) & (before.max(after) <= kLimit);
    emit.checkSizes(valid, Fault::PadAmounts, static_cast<int64_t>(axis), {before, after});
    before = before.when(emit.afterCheck(valid), 0);
    after = after.when(emit.afterCheck(valid), 0);
  }
}

bool Padding::leavesAlone(size_t axis) const {
  return low[axis].getConstant() == 0 && high[axis].getConstant() == 0;
}

View pad(LinalgEmitter &emit, View view, const Axes &axes, const Padding &padding,
         const Filler &filler) {
  auto padded = llvm::filter_to_vector(llvm::seq(view.getRank()),
                                       [&](unsigned axis) { return !padding.leavesAlone(axis); });
  // Rows that disagree are an error even if they are cropped.
  if (view.comparesRows && !padded.empty() && padded.front() < axes.getDepth())
    validateRows(emit, view, axes.getDepth());
  // A later axis pads the fills of earlier ones, which triples the parts. Dense axes can go first.
  constexpr size_t kMostOutermostFirst = 4;
  if (padding.mode == PadMode::Constant && padded.size() > kMostOutermostFirst) {
    auto *dense = llvm::upper_bound(padded, axes.getDepth());
    std::reverse(dense, padded.end());
    std::rotate(padded.begin(), dense, padded.end());
  }
  for (unsigned axis : padded) {
    Sides sides = {emit, axis, padding.low[axis], padding.high[axis], padding.mode};
    bool isJagged = axes[axis].isJagged, fills = padding.mode == PadMode::Constant;
    Exprs sizes = view.sizes;
    Expr length = sizes[axis], isValid = emit.boolean(true);
    if (!isJagged)
      isValid = emit.afterCheck(sides.check(length, {}, isValid));
    if (length)
      sizes[axis] = (length + sides.low + sides.high).max(0).when(isValid, 0);
    // The rows that a fill adds are empty.
    bool addsRows =
        sides.low.getConstant().value_or(1) > 0 || sides.high.getConstant().value_or(1) > 0;
    if (fills && addsRows && axis < axes.getDepth())
      sizes[axis + 1] = {};

    auto padRow = [=, isLast = axis == padded.back()](const Node &row, Expr number, Expr present) {
      // A row that should have the size of its axis, but does not, follows a fault.
      Expr valid =
          isJagged ? sides.check(row.length, number, present) & present : isValid & present;
      if (length && !fills)
        valid = valid & row.length.equals(length);
      Expr size = (length ? sizes[axis] : row.length + sides.low + sides.high).when(valid, 0);
      if (!fills)
        return sides.addMirrors(row, size, valid, isLast);
      Part fill = filler(size, ArrayRef(sizes).drop_front(axis + 1));
      return sides.addFills(row, size, fill, fill);
    };
    view = axis > axes.getDepth() && padded.front() > axes.getDepth()
               ? mapInnerAxis(emit, view, axis, sizes, view.elementType, padRow)
               : mapAxis(emit, view, axis, sizes, padRow);
  }
  return view;
}

static View makeView(LinalgEmitter &emit, PadOp op) {
  Padding padding(emit, op.getStaticLow(), op.getLow(), op.getStaticHigh(), op.getHigh(),
                  op.getMode());
  Axes axes = Axes::of(op.getInput().getType());
  auto channels = dyn_cast<quant::UniformQuantizedPerAxisType>(axes.elementType);
  Value input = op.getInput();
  if (channels)
    input = emit.create<quant::StorageCastOp>(
        cast<RankedTensorType>(input.getType()).clone(channels.getStorageType()), input);
  View view = viewOf(emit, input);
  if (channels && !op.getFill() && op.getMode() == PadMode::Constant)
    return padByChannel(emit, view, axes, padding, emitZeroPoints(emit, channels, view.getRank()));
  return pad(emit, view, axes, padding, makeFiller(emit, op.getFill(), view.elementType));
}

static Values lower(LinalgEmitter &emit, PadOp op, Storage<PadOp> operands) {
  if (areAllConstantIntValue(op.getMixedLow(), 0) && areAllConstantIntValue(op.getMixedHigh(), 0) &&
      !isFused(op.getInput()))
    return operands.getInput();
  remarkOnForm(op, "padded", "one copy writes each cell once");
  Values storage = write(emit, makeView(emit, op), op.getType(), op.getCapacity());
  if (Type element = getElementType(op); element != getElementType(storage.front()))
    storage.front() = emit.create<quant::StorageCastOp>(
        cast<RankedTensorType>(storage.front().getType()).clone(element), storage.front());
  return storage;
}

void attachPad(MLIRContext &context) { attachLowerings<PadOp>(context); }

} // namespace mlir::jagged
