#ifndef JAGGED_SUPPORT_WALK_H
#define JAGGED_SUPPORT_WALK_H

#include "mlir/IR/Operation.h"

namespace mlir::jagged {

/// Whether any op in `root`, a block or an op, `matches`. An op contains itself.
template <typename Root>
bool containsOp(Root root, function_ref<bool(Operation *)> matches) {
  return root->walk([&](Operation *op) { return WalkResult(failure(matches(op))); })
      .wasInterrupted();
}

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_WALK_H
