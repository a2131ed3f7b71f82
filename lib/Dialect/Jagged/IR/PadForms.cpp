// The canonical forms of a pad.

#include "Rules.h"

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {
namespace {

bool isZeroBits(Value fill) {
  Attribute constant;
  if (!fill || isa<TensorType>(fill.getType()) || !matchPattern(fill, m_Constant(&constant)))
    return !fill;
  return matchPattern(constant, m_Zero()) || matchPattern(constant, m_PosZeroFloat());
}

/// The default fill of a quantized type is its zero point.
bool areSameFills(Value fill, Value other, Type elementType) {
  return fill == other ||
         (isZeroBits(fill) && isZeroBits(other) && !isa<quant::QuantizedType>(elementType));
}

/// Whether an amount certainly neither crops nor overflows.
bool isGrowth(OpFoldResult amount) {
  return llvm::isUInt<60>(getConstantIntValue(amount).value_or(-1));
}

bool onlyGrows(PadOp op) {
  return llvm::all_of(op.getMixedLow(), isGrowth) && llvm::all_of(op.getMixedHigh(), isGrowth);
}

/// Constant amounts become static, which shows the axes that are left alone.
LogicalResult makeAmountsStatic(PadOp op, PatternRewriter &rewriter) {
  SmallVector<OpFoldResult> low = op.getMixedLow(), high = op.getMixedHigh();
  bool foldedLow = succeeded(foldDynamicIndexList(low));
  if (failed(foldDynamicIndexList(high)) && !foldedLow)
    return failure();
  for (auto [axis, before, after] : llvm::zip_equal(axesOf(op.getInput()), low, high)) {
    auto getAmount = [](OpFoldResult amount) { return getConstantIntValue(amount).value_or(0); };
    int64_t size = axis.getStaticSize();
    if (!llvm::isInt<60>(getAmount(before)) || !llvm::isInt<60>(getAmount(after)) ||
        (ShapedType::isStatic(size) &&
         (!llvm::isInt<60>(size) || size + getAmount(before) + getAmount(after) < 0)))
      return rewriter.notifyMatchFailure(op, "static amounts could turn a fault into bad IR");
  }
  replaceWithRefined(rewriter, op,
                     PadOp::create(rewriter, op.getLoc(), op.getInput(), low, high, op.getFill(),
                                   op.getMode(), op.getCapacity()));
  return success();
}

/// After a pad that only grows, a second one with the same fill or edge adds to its amounts.
LogicalResult mergePads(PadOp op, PatternRewriter &rewriter) {
  auto first = op.getInput().getDefiningOp<PadOp>();
  if (!first || first.getMode() != op.getMode() || first.getCapacity() || !onlyGrows(first))
    return failure();
  bool isJagged = isa<JaggedTensorType>(op.getType());
  // Rows that the second pad adds do not get the first one's padding.
  if (isJagged && llvm::any_of(llvm::seq(axesOf(op).getDepth()), [&](unsigned axis) {
        return op.getStaticLow()[axis] != 0 || op.getStaticHigh()[axis] != 0;
      }))
    return failure();
  if (op.getMode() == PadMode::Constant
          ? !areSameFills(first.getFill(), op.getFill(), getElementType(op))
          : op.getMode() != PadMode::Edge || !onlyGrows(op))
    return failure();
  Emitter emit(rewriter, op.getLoc());
  auto add = [&](ArrayRef<OpFoldResult> amounts, ArrayRef<OpFoldResult> more) {
    Values sums;
    for (auto [amount, other] : llvm::zip_equal(amounts, more))
      sums.push_back(emit.index(amount) + emit.index(other));
    return getAsOpFoldResult(sums);
  };
  auto merged = emit.create<PadOp>(first.getInput(), add(first.getMixedLow(), op.getMixedLow()),
                                   add(first.getMixedHigh(), op.getMixedHigh()), op.getFill(),
                                   op.getMode(), op.getCapacity());
  // The two together may know more than the one: a row is as long as the first pad's growth.
  if (!refines(merged.getType(), op.getType())) {
    rewriter.eraseOp(merged);
    return failure();
  }
  replaceAsCompact(rewriter, op, merged);
  return success();
}

/// Fills on the side where `to_dense` has its own only make that wider, unless it cuts there.
LogicalResult foldIntoToDense(PadOp op, PatternRewriter &rewriter) {
  auto dense = op.getInput().getDefiningOp<ToDenseOp>();
  if (!dense || !dense->hasOneUse() || op.getMode() != PadMode::Constant || !onlyGrows(op) ||
      !areSameFills(dense.getFill(), op.getFill(), getElementType(op)))
    return failure();
  Value input = dense.getInput();
  Axes axes = axesOf(input);
  SmallVector<OpFoldResult> shape = dense.getRequestedShape(), low = op.getMixedLow(),
                            high = op.getMixedHigh();
  // A reshape of uniform rows would be padded again.
  if (jaggedType(input).getLayout().isUniform())
    return failure();
  for (auto [axis, size] : llvm::enumerate(shape)) {
    bool fillsLow = axes[axis].isJagged && dense.getPadSide() == PadSide::Left;
    if (fillsLow)
      std::swap(low[axis], high[axis]);
    if (!isZeroInteger(low[axis]) || (!isZeroInteger(high[axis]) && !dense.keepsAllOf(axis)))
      return failure();
  }

  Emitter emit(rewriter, op.getLoc());
  SmallVector<int64_t> named;
  Values sizes;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (!size && isZeroInteger(high[axis]))
      continue;
    if (!size && axis > axes.getDepth())
      size = emit.fold<tensor::DimOp>(emit.fold<ValuesOp>(input), axis - axes.getDepth());
    else if (!size)
      size = axis == 0 ? emit.fold<RowCountOp>(input) : emit.fold<MaxLengthOp>(input, axis);
    named.push_back(static_cast<int64_t>(axis));
    sizes.push_back(emit.index(size) + emit.index(high[axis]));
  }
  replaceWithRefined(rewriter, op,
                     emit.create<ToDenseOp>(input, dense.getFill(), sizes, named,
                                            dense.getPadSide(), dense.getKeep()));
  return success();
}

} // namespace

void PadOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(makeAmountsStatic).add(mergePads).add(foldIntoToDense);
}

} // namespace mlir::jagged
