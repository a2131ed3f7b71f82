// The ops that the lowering hands to the schedules, and what both must agree on.

#ifndef JAGGED_DIALECT_LOOP_LOOPOPS_H
#define JAGGED_DIALECT_LOOP_LOOPOPS_H

#include "jagged/Dialect/Jagged/IR/JaggedInterfaces.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "jagged/Dialect/Loop/LoopOpsDialect.h.inc"

namespace mlir::jagged {
class RunsOp;
} // namespace mlir::jagged

#define GET_OP_CLASSES
#include "jagged/Dialect/Loop/LoopOps.h.inc"

namespace mlir::jagged {

/// A short row is taken in masked steps of this many cells.
inline constexpr int64_t kMaskedLanes = 16;
inline constexpr int64_t kWordBits = 64;

inline constexpr int64_t kLargestSum = std::numeric_limits<int64_t>::max();
inline Expr addToSum(Expr sum, Expr more) { return (sum + more).minUnsigned(kLargestSum); }

/// Gives `region` a block that takes `types`. Unless `body` ends it, it yields what that gives.
void emitRegion(Emitter &emit, Region &region, TypeRange types,
                function_ref<Values(ArrayRef<Expr>)> body);

/// Replaces one of these ops by upstream's, and gives the last of those, which is its loop.
Operation *expandLoop(Operation *op);
/// Replaces all in `root`.
void expandLoops(Operation *root);

/// A word with a bit for each of `count` entries.
Expr packWord(Emitter &emit, Expr count, function_ref<Expr(Expr)> isSet);
/// Visits the first `count` set bits, each with its number and its position.
void forEachBit(Emitter &emit, Expr bits, Expr count, function_ref<void(Expr, Expr)> body);

/// Whether a vector of `element` is laid out as a buffer of it is.
bool isLaneElement(Type element);
/// Whether the map of a run may read or write `element`. It takes a boolean as a byte.
bool isMappedElement(Type element);
/// Whether `op` may be computed in vectors some of whose lanes are unused: x86 does it quickly, and
/// it cannot trap.
bool suitsLanes(Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_LOOP_LOOPOPS_H
