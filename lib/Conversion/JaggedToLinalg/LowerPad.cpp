#include "Copies.h"
#include "Lowerings.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

Values lower(LinalgEmitter &emit, PadOp op, Storage<PadOp> operands) {
  Value input = operands.getInput().front();
  auto emitAmounts = [&](ArrayRef<int64_t> statics, ArrayRef<ValueRange> dynamics) {
    return llvm::map_to_vector(getMixedValues(statics, getPlain(dynamics), emit.builder),
                               [&](OpFoldResult amount) { return emit.index(amount); });
  };
  Exprs inputShape = emit.shapeOf(input), shape = inputShape;
  Exprs low = emitAmounts(op.getStaticLow(), operands.getLow());
  Exprs high = emitAmounts(op.getStaticHigh(), operands.getHigh());

  SmallVector<size_t> paddedAxes;
  for (size_t axis : llvm::seq(shape.size())) {
    if (low[axis].getConstant() == 0 && high[axis].getConstant() == 0)
      continue;
    paddedAxes.push_back(axis);
    // Within this limit no sum of amounts and positions overflows.
    constexpr int64_t kLimit = int64_t{1} << 61;
    Expr size = inputShape[axis] + low[axis] + high[axis];
    Expr valid = (low[axis] + kLimit).isUpTo(2 * kLimit) &
                 (high[axis] + kLimit).isUpTo(2 * kLimit) & (size >= 0);
    emit.checkSizes(valid, Fault::BadPadding, static_cast<int64_t>(axis),
                    {inputShape[axis], low[axis], high[axis]});
    shape[axis] = size.when(valid, 0);
  }
  if (paddedAxes.empty())
    return {input};

  // The axes after the last padded one merge into its runs.
  size_t runAxis = paddedAxes.pop_back_val();
  Expr before = low[runAxis].clamp(0, shape[runAxis]);
  Expr first = (emit.index(0) - low[runAxis]).max(0);
  Expr count = (inputShape[runAxis] - first).clamp(0, shape[runAxis] - before);
  Value fill = operands.getFill().empty() ? emit.zero(op.getType().getElementType())
                                          : operands.getFill().front();
  return {emitRuns(emit, {input, shape, fill}, runAxis, [&](ArrayRef<Expr> at) {
    Exprs source(at);
    Expr present = emit.boolean(true);
    for (size_t axis : paddedAxes) {
      source[axis] = at[axis] - low[axis];
      present = source[axis].isBelow(inputShape[axis]) & present;
    }
    source.push_back(first);
    return Run{source, count.when(present, 0), before};
  })};
}

} // namespace mlir::jagged
