// What the rules of all ops share.

#ifndef JAGGED_DIALECT_JAGGED_IR_RULES_H
#define JAGGED_DIALECT_JAGGED_IR_RULES_H

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

using Types = SmallVectorImpl<Type>;
using OptionalLoc = std::optional<Location>;

/// Words the violations of one op's constraints, by the numbers of its description.
template <typename Op>
struct Constraints {
  OptionalLoc loc;

  template <typename... Parts>
  LogicalResult violated(int number, const Parts &...parts) const {
    if (!loc)
      return failure();
    InFlightDiagnostic error = emitError(*loc);
    error.append("'", Op::getOperationName(), "' op ", parts...);
    // Where the words end, for a front end that leaves the number out.
    Diagnostic &details = *error.getUnderlyingDiagnostic();
    details.getMetadata().emplace_back(details.getArguments().size());
    return error << " (C" << number << ")";
  }
};

inline bool differ(int64_t size, int64_t other) {
  return ShapedType::isStatic(size) && ShapedType::isStatic(other) && size != other;
}

inline RankedTensorType denseType(Value value) { return cast<RankedTensorType>(value.getType()); }
inline JaggedTensorType jaggedType(Value value) { return cast<JaggedTensorType>(value.getType()); }
inline int64_t rowsOf(Value value) { return denseType(value).getDimSize(0); }
inline Axes axesOf(Value value) { return Axes::of(value.getType()); }

/// A dense tensor may have the one size that, in a jagged type, means no bound.
inline LogicalResult checkSizes(OptionalLoc loc, ArrayRef<int64_t> sizes) {
  if (llvm::is_contained(sizes, RowLengths::kUnbounded))
    return emitOptionalError(loc, "expected a result with sizes of at most 2^63-2, but it would "
                                  "have the size 2^63-1");
  return success();
}

inline LogicalResult add(Types &types, Type type) {
  types.push_back(type);
  return success();
}

inline LogicalResult add(Types &types, OptionalLoc loc, const Axes &axes) {
  if (axes.size() > kMaxRank)
    return emitOptionalError(loc, "expected a result of at most ", kMaxRank,
                             " axes, but it would have ", axes.size());
  for (const Axis &axis : axes)
    if (axes.getDepth() > 0 && failed(checkSizes(loc, axis.getStaticSize())))
      return failure();
  return add(types, axes.getType());
}

template <typename Op>
LogicalResult checkFillType(OptionalLoc loc, Value fill, Type elementType) {
  if (fill && getElementType(fill) != elementType)
    return Constraints<Op>{loc}.violated(3, "expected a fill of type ", elementType,
                                         ", like the input, but it is ", getElementType(fill));
  return success();
}

/// Whether each of `numbers` names one of `count` things, from `least` on.
template <typename Op>
LogicalResult checkNames(OptionalLoc loc, int constraint, StringRef what, ArrayRef<int64_t> numbers,
                         size_t count, int64_t least = 0) {
  for (int64_t number : numbers)
    if (number < least || number >= static_cast<int64_t>(count))
      return Constraints<Op>{loc}.violated(constraint, what, " ", number,
                                           " is out of range, as there are ", count);
  return success();
}

/// For the `axis` of an op that by default takes the last jagged axis of `input`.
template <typename Op>
LogicalResult checkAxis(Constraints<Op> constraints, int number, Value input,
                        std::optional<uint64_t> axis) {
  unsigned depth = depthOf(input);
  if (axis ? *axis < rankOf(input) && (depth == 0 || *axis > depth) : depth > 0)
    return success();
  return constraints.violated(number, depth == 0 ? "expected an axis of the dense input"
                                                 : "expected an inner axis, or none for the "
                                                   "last jagged axis");
}

template <typename Op>
LogicalResult checkWeights(Constraints<Op> constraints, Value input, Value weights) {
  if (weights && (getElementType(weights) != getElementType(input) ||
                  depthOf(weights) != depthOf(input) || rankOf(weights) != depthOf(input) + 1))
    return constraints.violated(2, "expected one weight of type ", getElementType(input),
                                " for each item, but they are ", weights.getType());
  return success();
}

template <typename Op>
LogicalResult checkIds(OptionalLoc loc, Type element) {
  if (!element.isIntOrIndex() || !isNumberType(element))
    return Constraints<Op>{loc}.violated(
        1, "expected ids that are integers of 2 to 64 bits, but they are ", element);
  return success();
}

template <typename Op>
LogicalResult checkScalarRegion(Constraints<Op> constraints, Region &region, TypeRange arguments,
                                int number = 2) {
  Block &body = region.front();
  if (body.getArgumentTypes() != arguments)
    return constraints.violated(number, "expected a region that takes ", arguments);
  if (body.empty() || !isa<YieldOp>(body.back()) || body.back().getNumOperands() == 0)
    return constraints.violated(number, "expected a region that ends in 'jagged.yield'");
  for (Operation &inner : body)
    if (!isMemoryEffectFree(&inner) ||
        llvm::any_of(inner.getResultTypes(),
                     llvm::IsaPred<TensorType, JaggedTensorType, LayoutType>))
      return constraints.violated(number,
                                  "expected only ops on scalars with no memory effect, but ",
                                  "there is '", inner.getName(), "'");
  return success();
}

/// The axes that the operands of a map broadcast to. It fails at one that has too many.
FailureOr<Axes> broadcastAxes(ValueRange inputs, Value &culprit);
/// The size of an axis of those, of which there are `rank`.
Size describeMapped(ValueRange inputs, unsigned rank, unsigned axis);
/// The first operand with the most jagged axes, or null if none has any.
OpOperand *findLead(const MutableOperandRange &inputs);

/// The axes and the first element of an op like `map`, whose region may take a `further` type.
template <typename Op>
FailureOr<Axes> inferMapped(Constraints<Op> constraints, ValueRange inputs, Region &body,
                            Type further = nullptr) {
  if (llvm::none_of(inputs.getTypes(), llvm::IsaPred<TensorType, JaggedTensorType>))
    return constraints.violated(1, "expected a tensor among the operands");
  auto elements =
      llvm::map_to_vector(inputs, [](Value input) { return dropSign(getElementType(input)); });
  if (further)
    elements.push_back(further);
  if (failed(checkScalarRegion(constraints, body, elements)))
    return failure();
  Operation &end = body.front().back();
  if (Op::template hasTrait<OpTrait::OneResult>() && end.getNumOperands() > 1)
    return constraints.violated(2, "expected a region that yields one element");
  Value culprit;
  FailureOr<Axes> axes = broadcastAxes(inputs, culprit);
  if (failed(axes))
    return constraints.violated(3, "expected no more inner axes than a jagged operand has, ",
                                "but there is ", culprit.getType());
  axes->elementType = dropSign(end.getOperand(0).getType());
  return axes;
}

/// Whether `tensor` is dense, or has offsets that exist even if it is fused.
inline bool hasStoredRows(Value tensor) {
  return depthOf(tensor) == 0 || !isFusable(findRowsOrigin(tensor));
}

/// An upstream can be computed where each id is found by its row and its place in that.
bool takesUpstreamAsView(OpOperand &use, Value ids);

/// Neither negative, nor large enough to overflow.
inline bool isSmallCount(OpFoldResult number) {
  return llvm::isUInt<31>(getConstantIntValue(number).value_or(-1));
}

/// A constant position or bound. Upstream would read an unsigned tensor as signed.
inline std::optional<int64_t> findConstantIndex(OpFoldResult number) {
  auto value = dyn_cast<Value>(number);
  bool isUnsigned = value && getElementType(value).isUnsignedInteger();
  return isUnsigned ? std::nullopt : getConstantIntValue(number);
}

/// Replaces `op` by a like one. Others may rely on its being compact, which `other` need not be.
inline void replaceAsCompact(RewriterBase &rewriter, RowsOpInterface op, RowsOpInterface other) {
  Value result = other->getResult(0);
  if (isa<JaggedTensorType>(result.getType()) && op.getNewOffsets() == NewOffsets::Compact &&
      other.getNewOffsets() == NewOffsets::None)
    result = CompactOp::create(rewriter, op.getLoc(), result);
  replaceWithRefined(rewriter, op, result);
}

/// A capacity leaves spare places, which only storing the result gives a meaning.
inline NewOffsets writesOffsets(Value capacity) {
  return capacity ? NewOffsets::WithCapacity : NewOffsets::Compact;
}

/// The items of a result that has a `capacity`, which uniform rows have no use for.
inline Size describeCapacity(Value result, Value capacity) {
  LayoutType layout = getLayoutType(result.getType());
  return capacity && layout.getDepth() == 1 && !layout.isUniform() ? Size::of(capacity) : Size();
}

/// `value`, if it can stand in for the result of `op`.
inline OpFoldResult ifSameType(Operation *op, Value value) {
  return value && value.getType() == op->getResult(0).getType() ? value : OpFoldResult();
}

/// The values of uniform rows as a rectangle, and its `shape`. `known` has the static sizes.
Value reshapeUniform(Emitter &emit, Value rows, ArrayRef<int64_t> known, Exprs &shape);

/// The fold of an op on the rows alone: it takes them from before an op that only changes values.
OpFoldResult skipValueChanges(Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_RULES_H
