// The loops over a line of a strided array. LLVM would take a short line cell by cell, and any line
// whose cells lie apart.

#include "Tasks.h"

#include "jagged/Support/Bits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

static void scheduleLine(CellsOp cells) {
  // Beside more ops than these, a gather costs less than computing cell by cell.
  constexpr size_t kMostCheapOps = 16;
  Region &body = cells.getBody();
  SetVector<Value> sources;
  for (auto load : body.getOps<memref::LoadOp>())
    if (!load.getMemRefType().isLastDimUnitStride() &&
        !body.isAncestor(load.getMemref().getParentRegion()))
      sources.insert(load.getMemref());
  if (sources.empty() ||
      llvm::any_of(body.getOps(), [](Operation &op) { return op.getNumRegions() > 0; }))
    return;
  if (!llvm::hasNItemsOrLess(body.getOps(), kMostCheapOps))
    return visitInLanes(cells);
  OpBuilder builder(cells);
  Emitter emit(builder, cells.getLoc());
  Expr areAdjacent = emit.boolean(true);
  for (Value source : sources)
    areAdjacent = areAdjacent & RawBuffer(emit, source).strides.back().equals(1);
  emit.ifThen(
      areAdjacent, [&] { visitInLanes(cast<CellsOp>(builder.clone(*cells))); },
      [&] { builder.clone(*cells); });
  cells.erase();
}

void scheduleStrides(Operation *root) { root->walk(scheduleLine); }

} // namespace mlir::jagged
