// The CPU schedules. Each emits a loop over tasks that does the work of a loop over data.

#ifndef JAGGED_TARGET_CPU_SCHEDULE_TASKS_H
#define JAGGED_TARGET_CPU_SCHEDULE_TASKS_H

#include "Sweeps.h"

#include "Target/Common/RunLoop.h"
#include "jagged/Support/CacheLine.h"

namespace mlir::jagged {

/// A Zen's own prefetcher does not see masked loads, but it follows one of these beside each.
void prefetchLine(Emitter &emit, Expr address);
/// For memory that is read or written in order. The hardware alone would start anew at each page.
void prefetchAhead(Emitter &emit, Expr address);

/// Splits `[0, size)` into parts of `grain`. There is always one part, if only an empty one.
scf::ForallOp emitTasks(Emitter &emit, Expr size, Expr grain,
                        function_ref<void(Expr begin, Expr end)> body);

/// Takes the fault reports out of the current block, and gives whether any would have run.
/// If so, the values of the block mean nothing.
Expr takeOutReports(Emitter &emit);

void visitInLanes(CellsOp cells);

/// Runs `fast`, which gives the same results, instead of `loop` where `applies`.
void bypass(Emitter &emit, scf::ForOp loop, Expr applies, function_ref<Values()> fast);

scf::ForallOp scheduleRuns(Emitter &emit, const RunLoop &loop, Sweeps &sweeps);

/// Vectorizes the loops in `root` that pack a mask into bits, or compress items by those.
void scheduleMaskLoops(Operation *root, SymbolTable &symbols);

void scheduleBroadcasts(Operation *root);
void scheduleSearches(Operation *root);
void scheduleStrides(Operation *root);

/// Gives the loops in `root` over the cells of a row faster ways for short rows and for wide ones.
void scheduleRowCells(Operation *root, Sweeps &sweeps);

void scheduleProducts(Operation *root, int64_t vectorBytes);

/// Makes vectors of the `lanes` ops in `root`, where their regions allow it.
void scheduleLanes(Operation *root, int64_t vectorBytes);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_SCHEDULE_TASKS_H
