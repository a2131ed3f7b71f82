// What the rules of all ops share.

#ifndef JAGGED_DIALECT_JAGGED_IR_RULES_H
#define JAGGED_DIALECT_JAGGED_IR_RULES_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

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

/// Neither negative, nor large enough to overflow.
inline bool isSmallCount(OpFoldResult number) {
  return llvm::isUInt<31>(getConstantIntValue(number).value_or(-1));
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
