// What constants, producers and type inference say of rows, beyond the declared types.

#ifndef JAGGED_DIALECT_JAGGED_IR_FACTS_H
#define JAGGED_DIALECT_JAGGED_IR_FACTS_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

/// The integer that a tensor is full of, as an index or a scalar of its own type. It may be null.
OpFoldResult findSplat(Value tensor);
/// The entries of a constant list of integers.
std::optional<SmallVector<int64_t>> findConstantList(Value list);
/// Whether `size` certainly is that of an axis of `tensor`.
bool isSizeOf(OpFoldResult size, Value tensor, int64_t axis);
/// The size that the producer of `tensor` was given for an axis, or null.
OpFoldResult findSize(Value tensor, int64_t axis);

/// If the layout of `op` has rows of one length, has an `assume` say so to the users that can tell
/// no difference.
LogicalResult stateEvenRows(PackOp op, RewriterBase &rewriter);
/// Whether `layout` would say that the rows of `op` cover values of which it may have been given
/// more.
bool wouldBindValues(Operation *op, LayoutType layout);
/// Gives `op` its operands from before their casts, and its result the type that follows.
LogicalResult absorbCasts(Operation *op, RewriterBase &rewriter);

/// The layout that `op` gives its result if its operands are `operands`, or null if it has none or
/// refuses them.
LayoutType inferLayout(Operation *op, ValueRange operands);
/// All that the two say, or null if they contradict each other or no type says just that.
LayoutType meet(LayoutType layout, LayoutType other);
/// A jagged tensor type with another layout, or for a layout type that layout.
Type withLayout(Type type, LayoutType layout);

/// Whether facts pass through `op`: it is ours, or it has `RowsOpInterface` and infers its types.
bool carriesFacts(Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_FACTS_H
