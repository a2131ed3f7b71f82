// Rewrites of upstream's ops on tensors into those that bufferize and schedule well.

#ifndef JAGGED_CONVERSION_UPSTREAM_UPSTREAM_H
#define JAGGED_CONVERSION_UPSTREAM_UPSTREAM_H

#include "jagged/Conversion/Passes.h"

namespace mlir::jagged {

/// Replaces `op` if upstream cannot bufferize it or make loops of it.
LogicalResult expandTensorOp(RewriterBase &rewriter, Operation *op);

/// Replaces a `linalg` op by a `contract`, if it is one.
LogicalResult raiseContraction(RewriterBase &rewriter, Operation *op);
/// Any other sum of products of narrow floats is taken in `f32` too. Gives the op that then does.
Operation *widenContraction(RewriterBase &rewriter, Operation *any);

/// Splits a reduction that has too few parallel iterations into parts, and one that joins them.
void splitReduction(RewriterBase &rewriter, Operation *op, bool isForGpu, bool isJoin = false);

/// Of the operands of a `linalg` op. Upstream leaves it undefined if they do not, and the loops
/// would leave the smaller operand.
void assertSizesAgree(RewriterBase &rewriter, Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_UPSTREAM_UPSTREAM_H
