#ifndef JAGGED_TARGET_LINALG_STRUCTURE_H
#define JAGGED_TARGET_LINALG_STRUCTURE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::jagged {

/// Drops a test of a loop index against the size of its own loop.
LogicalResult foldBoundsCheck(arith::CmpIOp test, PatternRewriter &rewriter);

/// Replaces the branches in the body of `op` by selects, if all that they hold can be made safe.
void removeBranches(linalg::GenericOp op);

/// Makes an input of each tensor that `op` reads at its own loop indices.
void promoteReads(linalg::GenericOp op);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_LINALG_STRUCTURE_H
