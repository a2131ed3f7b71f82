// The rules of the lookup of embeddings, and of its gradients.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

LogicalResult EmbedOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Axes result = axesOf(op.getIds()), weights = axesOf(op.getWeights());
  if (weights.empty())
    return Constraints<EmbedOp>{loc}.violated(1, "expected weights of at least 1 axis");
  auto count = static_cast<int64_t>(op.getMoreWeights().size()) + 1;
  auto isOther = [&](Type type) { return type != op.getWeights().getType(); };
  if (llvm::any_of(op.getMoreWeights().getTypes(), isOther) || (count > 1 && op.getKeys().empty()))
    return Constraints<EmbedOp>{loc}.violated(3, "expected keys and one type for several weights");
  if (op.getKeys().size() != op.getKeyRows().size() ||
      llvm::any_of(op.getKeys(), [&](int64_t key) { return key < 0 || key >= count; }) ||
      (!op.getKeys().empty() && (result.size() != 2 || result.getDepth() != 1)))
    return Constraints<EmbedOp>{loc}.violated(3, "expected rows of single ids, and for each key a ",
                                              "row count and weights from 0 to ", count - 1);
  result.append(weights.begin() + 1, weights.end());
  result.elementType = weights.elementType;
  return failed(checkIds<EmbedOp>(loc, getElementType(op.getIds()))) ? failure()
                                                                     : add(types, loc, result);
}

Size EmbedOp::describeSize(OpResult result, unsigned axis) {
  return axis < axesOf(getIds()).size() ? Size::of(getIds(), axis)
                                        : Size::ofInner(getWeights(), result, axis);
}

bool EmbedOp::mapsItems(OpOperand &use) { return use == getIdsMutable() && getKeys().empty(); }

FusionCost EmbedOp::getFusionCost() { return {1, /*isExpensive=*/true}; }

/// The type of a table whose rows are the items of `upstream`.
template <typename Op>
static LogicalResult inferEmbedGradient(OptionalLoc loc, typename Op::Adaptor op, Types &types) {
  Axes upstream = axesOf(op.getUpstream()), ids = axesOf(op.getIds());
  if (!isNumberType(upstream.elementType))
    return Constraints<Op>{loc}.violated(2, "expected numbers, but the elements are ",
                                         upstream.elementType);
  if (upstream.size() < ids.size() || upstream.getDepth() != ids.getDepth())
    return Constraints<Op>{loc}.violated(3, "expected an upstream that starts with the axes of ",
                                         op.getIds().getType(), ", but it is ",
                                         op.getUpstream().getType());
  upstream.erase(upstream.begin(), upstream.begin() + ids.size());
  upstream.insert(upstream.begin(), Axis::dense(ShapedType::kDynamic));
  return failed(checkIds<Op>(loc, getElementType(op.getIds()))) ? failure()
                                                                : add(types, loc, upstream);
}

bool takesUpstreamAsView(OpOperand &use, Value ids) {
  Axes axes = axesOf(ids);
  return use.getOperandNumber() == 0 &&
         (axes.getDepth() == 0 || axes.getDepth() + 1 == axes.size());
}

LogicalResult EmbedGradOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                            Types &types) {
  return inferEmbedGradient<EmbedGradOp>(loc, op, types);
}

Size EmbedGradOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size::of(getRows()) : Size::ofInner(getUpstream(), result, axis);
}

bool EmbedGradOp::takesView(OpOperand &use) { return takesUpstreamAsView(use, getIds()); }

LogicalResult SparseEmbedGradOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                                  Types &types) {
  types.push_back(RankedTensorType::get(ShapedType::kDynamic, IntegerType::get(context, 64)));
  return inferEmbedGradient<SparseEmbedGradOp>(loc, op, types);
}

Size SparseEmbedGradOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size() : Size::ofInner(getUpstream(), result, axis);
}

bool SparseEmbedGradOp::takesView(OpOperand &use) { return takesUpstreamAsView(use, getIds()); }

} // namespace mlir::jagged
