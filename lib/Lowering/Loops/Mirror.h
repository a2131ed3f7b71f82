// An `attend` that has the weights of an earlier one, with queries and keys swapped. The gradient
// of attention is such a pair.

#ifndef JAGGED_LOWERING_LOOPS_MIRROR_H
#define JAGGED_LOWERING_LOOPS_MIRROR_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

struct Mirror {
  /// A later op of the block that mirrors `op`, and needs no other operand.
  static std::optional<Mirror> find(AttendOp op);

  /// One of its results, by the numbers of the earlier op's weight and of its operand in `queries`.
  struct Sum {
    size_t weight, vector;
  };

  AttendOp op;
  SmallVector<Sum, 1> sums;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_MIRROR_H
