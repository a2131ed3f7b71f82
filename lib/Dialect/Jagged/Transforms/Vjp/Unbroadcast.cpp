// The gradient of broadcasting, which is a sum over the axes that were added or stretched.

#include "Rules.h"

namespace mlir::jagged {

using TensorAxis = std::pair<Value, unsigned>;

/// The earliest axes whose sizes broadcast to that of `start`. It leaves out those of size 1, and
/// does not look at those that it has `seen`.
static SmallVector<TensorAxis> findSizeSources(VjpBuilder &vjp, TensorAxis start,
                                               DenseSet<TensorAxis> &seen) {
  // A long chain would be walked again for each of its ops.
  constexpr size_t kMostSteps = 256;
  SmallVector<TensorAxis> queue = {start}, sources;
  for (size_t step = 0; step < queue.size(); ++step) {
    auto [value, axis] = queue[step];
    int64_t known = getStaticSize(value, axis);
    if (known == 1 || !seen.insert({value, axis}).second)
      continue;
    bool isFollowed = ShapedType::isDynamic(known) && !vjp.isInput(value) && step < kMostSteps;
    Size size = isFollowed ? describeSize(value, axis) : Size();
    bool isCopied = size.terms.size() == 1 && size.terms[0].axis && !size.rule;
    if (isCopied || size.isBroadcast)
      for (const Term &term : size.terms)
        queue.emplace_back(cast<Value>(term.source), *term.axis);
    else
      sources.emplace_back(value, axis);
  }
  return sources;
}

Unbroadcast::Stretch Unbroadcast::findStretch(unsigned axis, Value result, unsigned resultAxis) {
  if (depthOf(operand) > 0 && axis <= depthOf(operand))
    return Stretch::Never;
  DenseSet<TensorAxis> seen;
  SmallVector<TensorAxis> sources = findSizeSources(vjp, {operand, axis}, seen);
  if (!Axes::of(result.getType())[resultAxis].isJagged &&
      findSizeSources(vjp, {result, resultAxis}, seen).empty())
    return Stretch::Never;
  Stretch stretch = Stretch::Always;
  for (auto [value, own] : sources) {
    std::optional<bool> isOne = vjp.isOne(value, own);
    if (!isOne)
      stretch = Stretch::Maybe;
    else if (!*isOne)
      return Stretch::Never;
  }
  return stretch;
}

Unbroadcast::Unbroadcast(VjpBuilder &vjp, Value operand, Value result, ArrayRef<unsigned> axes)
    : vjp(vjp), operand(operand) {
  for (auto [axis, resultAxis] : llvm::enumerate(axes))
    stretches.push_back(findStretch(axis, result, resultAxis));
  isSummed = rankOf(operand) != rankOf(result) || depthOf(operand) != depthOf(result) ||
             llvm::any_of(stretches, [](Stretch own) { return own != Stretch::Never; });
}

Value Unbroadcast::sumDenseAxes(Value dense, unsigned first) {
  unsigned rank = stretches.size() - first;
  while (rankOf(dense) > rank)
    dense = emitSum(vjp, dense, rankOf(dense) - 1);
  for (unsigned axis : llvm::seq(rank)) {
    auto sum = [&](Value terms) { return insertAxes(vjp, emitSum(vjp, terms, axis), axis); };
    if (stretches[first + axis] == Stretch::Always)
      dense = sum(dense);
    if (stretches[first + axis] != Stretch::Maybe)
      continue;
    // Unless the size is 1, nothing lies past it, and the sum costs no pass over the gradient.
    Value size = vjp.size(operand, first + axis);
    Value rest = sum(sliceAxis(vjp, dense, axis, size, nullptr));
    // A size of 1 may have been stretched to 0.
    SmallVector<OpFoldResult> low(rank, vjp.builder.getIndexAttr(0)), high = low;
    high[axis] = size;
    Value head = sliceAxis(vjp, vjp.create<PadOp>(dense, low, high, Value()), axis, nullptr, size);
    dense = vjp.map({head, rest},
                    [&](ValueRange pair) { return vjp.create<arith::AddFOp>(pair[0], pair[1]); });
  }
  return dense;
}

Value Unbroadcast::sumJaggedAxes(Value rows, unsigned first) {
  unsigned depth = depthOf(rows);
  MutableArrayRef<Stretch> own = MutableArrayRef(stretches).slice(first + 1, depth);
  Value dense = rows;
  if (llvm::all_of(own, [](Stretch stretch) { return stretch == Stretch::Always; })) {
    while (depthOf(dense) > 0)
      dense = emitSum(vjp, dense);
    dense = insertAxes(vjp, dense, 1, depth);
    llvm::fill(own, Stretch::Never);
  } else if (depth == 1 && own[0] == Stretch::Maybe) {
    // As for a dense axis. A rectangle of the natural width could be far larger than the rows.
    Value width = vjp.size(operand, first + 1);
    Value rest = insertAxes(vjp, emitSum(vjp, sliceAxis(vjp, rows, 1, width, nullptr)), 1);
    dense = vjp.map({emitRectangle(vjp, rows, width), rest},
                    [&](ValueRange pair) { return vjp.create<arith::AddFOp>(pair[0], pair[1]); });
    own[0] = Stretch::Never;
  } else {
    Values widths(depth);
    for (unsigned level : llvm::seq(depth))
      if (own[level] == Stretch::Never)
        widths[level] = vjp.size(operand, first + 1 + level);
    dense = emitRectangle(vjp, rows, widths);
  }
  return sumDenseAxes(dense, first);
}

Value Unbroadcast::apply(Value gradient) {
  unsigned depth = depthOf(operand);
  if (isSummed)
    gradient = toTerm(vjp, gradient);
  // An operand of lower rank has skipped the jagged axes that it lacks.
  if (rankOf(gradient) > rankOf(operand))
    for (unsigned own = depthOf(gradient); own > depth; --own)
      gradient = emitSum(vjp, gradient);
  if (depthOf(gradient) > depth) {
    gradient =
        onInnerRows(vjp, gradient, depth, [&](Value rows) { return sumJaggedAxes(rows, depth); });
  } else if (depth == 0) {
    gradient = sumDenseAxes(gradient, 0);
  } else {
    while (rankOf(gradient) > rankOf(operand))
      gradient = emitSum(vjp, gradient, rankOf(gradient) - 1);
    Value values = vjp.create<ValuesOp>(gradient);
    if (Value sums = sumDenseAxes(values, depth); sums != values)
      gradient = vjp.create<PackOp>(sums, vjp.create<LayoutOp>(gradient));
  }
  if (isa<FloatType>(operand.getType()))
    gradient = vjp.create<tensor::ExtractOp>(gradient, ValueRange());
  return convertFloats(vjp, gradient, getElementType(operand));
}

} // namespace mlir::jagged
