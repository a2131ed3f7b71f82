// The cells that each search a list. LLVM vectorizes only innermost loops, so they go to lanes.

#include "Tasks.h"

#include "mlir/IR/Matchers.h"

#include "jagged/Support/Walk.h"

namespace mlir::jagged {

/// Whether it has loops, which only compare what they take from a cell.
static bool onlySearches(CellsOp cells) {
  bool hasLoop = false;
  auto doesMore = [&](Operation *op) {
    hasLoop |= isa<scf::ForOp>(op);
    auto loop = op->getParentOfType<scf::ForOp>();
    auto isOfCell = [&](Value value) {
      return cells.getBody().isAncestor(value.getParentRegion()) &&
             loop.isDefinedOutsideOfLoop(value) && !matchPattern(value, m_Constant());
    };
    bool suits = !loop || !cells->isAncestor(loop) || isa<arith::CmpIOp>(op) ||
                 llvm::none_of(op->getOperands(), isOfCell);
    return !suits || isa<CellsOp, LanesOp>(op);
  };
  return !containsOp(&cells.getBody(), doesMore) && hasLoop;
}

void scheduleSearches(Operation *root) {
  root->walk([](CellsOp cells) {
    if (onlySearches(cells))
      visitInLanes(cells);
  });
}

} // namespace mlir::jagged
