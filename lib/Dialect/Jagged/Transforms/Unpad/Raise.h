// What `--jagged-raise` does, which unpadding starts with.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_RAISE_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_RAISE_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

void raiseIdioms(Operation *root);
/// Upstream's own lowering fills the whole result, and then copies into it.
LogicalResult liftPad(tensor::PadOp op, PatternRewriter &rewriter);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_RAISE_H
