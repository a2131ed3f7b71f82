// The loop that copies or fills a wide row's cells as a sweep. The loop stays, for the other rows.

#include "RowCells.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Support/Bits.h"
#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

/// A shorter fill may lie under items that are written next.
constexpr int64_t kLeastFillBytes = 1024, kLeastCopyBytes = 2 * kLineBytes;

static bool isReadIn(Operation *tasks, Value buffer) {
  return llvm::any_of(buffer.getUsers(), [&](Operation *user) {
    return isa<memref::LoadOp>(user) && tasks->isAncestor(user);
  });
}

void streamWideRow(RowCells &row, Sweeps &sweeps) {
  auto tasks = row.loop->getParentOfType<TasksOp>();
  auto store = row.work.empty() ? nullptr : dyn_cast<memref::StoreOp>(row.work.back());
  if (!tasks || !store || store.getValue().getType().isInteger(1) ||
      isReadIn(tasks, store.getMemref()) ||
      tasks.getBody().isAncestor(store.getMemref().getParentRegion()))
    return;
  bool isFill = row.loop.isDefinedOutsideOfLoop(store.getValue());
  auto load = isFill ? nullptr : store.getValue().getDefiningOp<memref::LoadOp>();
  if (isFill ? row.work.size() != 1 : !load || row.work.size() != 2)
    return;

  int64_t elementBytes = getElementBytes(store.getValue().getType());
  auto builder = OpBuilder::atBlockBegin(&tasks.getBody().front());
  Emitter emit(builder, row.loop.getLoc());
  Expr streams = emit.product(RawBuffer(emit, store.getMemref()).sizes) >=
                 Sweeps::kStreamedResultBytes / elementBytes;
  builder.setInsertionPoint(&tasks.getBody().front().back());
  sweeps.fence(emit, streams);

  builder.setInsertionPoint(row.loop);
  IRMapping first = row.emitFirstPositions(emit);
  Expr target = emitAddress(emit, store.getMemref(), store.getIndices(), first),
       bytes = row.emitCount(emit) * elementBytes;
  // A line that is partly streamed and partly cached is slower than either.
  Expr isWholeLines = ((target | bytes) & (kLineBytes - 1)).equals(0);
  bypass(emit, row.loop,
         streams & isWholeLines & (bytes >= (isFill ? kLeastFillBytes : kLeastCopyBytes)), [&] {
           if (isFill)
             sweeps.fill(emit, target, toBits(emit, store.getValue()), bytes, streams);
           else
             sweeps.copy(emit, target,
                         emitAddress(emit, load.getMemref(), load.getIndices(), first), bytes,
                         streams);
           return Values();
         });
}

} // namespace mlir::jagged
