// A loop over the cells of a row, read as accesses to adjacent cells and arithmetic on them.

#ifndef JAGGED_TARGET_CPU_SCHEDULE_ROWCELLS_H
#define JAGGED_TARGET_CPU_SCHEDULE_ROWCELLS_H

#include "Tasks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

struct RowCells {
  /// Fails if the loop does anything that vectors could not.
  static std::optional<RowCells> match(scf::ForOp loop);

  Expr emitCount(Emitter &emit) { return emit(loop.getUpperBound()) - loop.getLowerBound(); }
  /// What each of the `positions` is at the first cell.
  IRMapping emitFirstPositions(Emitter &emit);

  scf::ForOp loop;
  /// The values that grow by one from each cell to the next.
  SetVector<Value> positions;
  /// The ops of the body that give none of those.
  SmallVector<Operation *> work;
};

/// That of the cell of `memory` at `indices`, which `first` maps.
Expr emitAddress(Emitter &emit, Value memory, ValueRange indices, const IRMapping &first);

/// Gives a short row masked steps, which have no end to mispredict.
void maskShortRow(RowCells &row);
/// Replaces the loop over a few cells whose number is known by whole vectors, and says if it has.
/// LLVM would first check at each row that the result overlaps no source.
bool unrollFixedRow(RowCells &row);

/// Has a plain copy or fill of whole cache lines of a large result bypass the caches.
void streamWideRow(RowCells &row, Sweeps &sweeps);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_SCHEDULE_ROWCELLS_H
