// Lowers jagged ops to loops, by each op's rule and for a target.

#ifndef JAGGED_LOWERING_LOWERING_H
#define JAGGED_LOWERING_LOWERING_H

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

/// Replaces the jagged ops and types in `module` by upstream's, and by those of `jagged_loop`.
LogicalResult lowerOps(ModuleOp module, const Target &target, FaultReports faults);

/// Attaches the rules of this dialect's primitives.
void registerLoweringExternalModels(DialectRegistry &registry);

/// The plain tensors that stand for a value whose producer has been lowered. A fused one has none.
Values getStorage(Emitter &emit, Value value);

/// The view of a dense or jagged value: of its storage, or if it is fused, of its producer. That
/// emits the producer's checks of sizes. Every axis that is uniform by its type has a size.
View viewOf(LinalgEmitter &emit, Value value);

/// The storage of a view as a dense or jagged `type`. `capacity` may be null.
Values write(LinalgEmitter &emit, const View &view, Type type, Value capacity = nullptr);

inline constexpr StringLiteral kDecidedByData = "a size that the data decides";

} // namespace mlir::jagged

#include "jagged/Lowering/LoweringInterface.h.inc"

#endif // JAGGED_LOWERING_LOWERING_H
