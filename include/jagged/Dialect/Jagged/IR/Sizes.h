// The sizes of an op's results in terms of its operands.

#ifndef JAGGED_DIALECT_JAGGED_IR_SIZES_H
#define JAGGED_DIALECT_JAGGED_IR_SIZES_H

#include "jagged/Dialect/Jagged/IR/RowLengths.h"
#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// A number, or with an axis that size of a dense tensor, a jagged tensor or a layout.
struct Term {
  OpFoldResult source;
  std::optional<unsigned> axis = std::nullopt;
  bool isNegated = false;
};

/// What holds whenever the op does not fault. With no terms and no rule, the data decides.
struct Size {
  static Size of(OpFoldResult number) { return {{{number}}}; }
  static Size of(Value value, unsigned axis) { return {{{value, axis}}}; }
  /// For an inner axis of `result`: the axis of `value` that is as far from the end.
  static Size ofInner(Value value, Value result, unsigned axis);
  /// The size that `terms` broadcast to.
  static Size broadcast(ArrayRef<Term> terms);

  explicit operator bool() const { return !terms.empty() || rule; }

  SmallVector<Term> terms;
  /// Emits the size, given those of the terms. Without one, it is their sum.
  std::function<Expr(Emitter &, ArrayRef<Expr>)> rule = nullptr;
  /// Bounds that the type of a dense tensor has no place for.
  RowLengths bounds = {};
};

/// The size of an axis of `value` that is not jagged, by the op that gives it.
Size describeSize(Value value, unsigned axis);

/// Emits that size from the op's operands. If the data decides, it emits nothing and gives null.
OpFoldResult reifySize(OpBuilder &builder, OpResult result, unsigned axis);

/// Derives upstream's shape reification and value bounds for `op` from `describeSize`.
void attachSizeInterfaces(RegisteredOperationName op);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_SIZES_H
