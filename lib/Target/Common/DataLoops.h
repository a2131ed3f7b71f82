// The bufferized loops over data, as both schedules read them.

#ifndef JAGGED_TARGET_COMMON_DATALOOPS_H
#define JAGGED_TARGET_COMMON_DATALOOPS_H

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

/// On an `scf.forall` that the CPU's schedule has made: the executor runs its call as tasks.
inline constexpr StringLiteral kTasksAttrName = "jagged.tasks";

/// On a function that hosts may call: its signature, in the words of the runtime's ABI.
inline constexpr StringLiteral kEntryAttrName = "jagged.entry";

/// Whether `op` reduces one axis to the unsigned maximum of a 64-bit value.
bool isMaximum(linalg::LinalgOp op);

/// Emits the value that iteration `position` of a bufferized maximum offers.
Expr emitCandidate(Emitter &emit, linalg::LinalgOp maximum, Expr position);

/// The iterations of an `scf.forall`, along each of its axes.
struct Iterations {
  Iterations(Emitter &emit, scf::ForallOp loop);
  /// Emits the one at `position` in row-major order.
  void emitOne(Emitter &emit, Expr position);

  scf::ForallOp loop;
  Exprs begins, steps, counts;
};

/// The outermost loops over data in `root`, each of which can be a kernel.
SmallVector<Operation *> findDataLoops(Operation *root);

/// Whether `op` is a call that reports a fault.
bool isFaultReport(Operation *op);
/// Makes the fault reports within the current block set a flag instead, and gives whether any has.
/// `makeFlag` gives the memory for it, if there are reports.
Expr flagReports(Emitter &emit, function_ref<Value()> makeFlag);
/// Whether it is one for a failed assertion, on which the code after it relies.
bool isAbandonment(Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_COMMON_DATALOOPS_H
