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
  /// The rule takes the one size among the terms that is not 1.
  bool isBroadcast = false;
};

/// The size of an axis of a tensor or a layout, as far as its type tells.
int64_t getStaticSize(Value value, unsigned axis);

/// The size of an axis of `value`, by the op that gives it. That of a jagged axis is the number of
/// entries that are stored for it, in all rows.
Size describeSize(Value value, unsigned axis);

/// Replaces each `tensor.dim` of `result` by what its op can tell, or by that of a tensor `alike`.
/// Apply it from the last op to the first. Upstream's patterns would find a size anew for each path
/// to it, and a model with residuals has exponentially many.
void resolveSizes(OpResult result, Value alike = {});

/// Derives upstream's shape reification and value bounds for `op` from `describeSize`.
void attachSizeInterfaces(RegisteredOperationName op);

/// Emits sizes at the builder's place. It asks a tensor itself only if no op before it can tell.
class SizeEmitter {
public:
  /// Unless it `followsDense` tensors, their sizes are left to upstream's folds.
  SizeEmitter(Emitter &emit, bool followsDense) : emit(emit), followsDense(followsDense) {}

  /// Of an axis that is not jagged.
  Expr emitAxis(Value value, unsigned axis, int steps = kMostSteps);
  Expr emitSize(const Size &size, int steps = kMostSteps);

  /// A long chain would be walked again for each of its ops, so a walk ends after this many.
  static constexpr int kMostSteps = 64;

private:
  Emitter &emit;
  bool followsDense;
  DenseMap<std::pair<Value, unsigned>, Value> emitted;
};

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_SIZES_H
