// The loops that read an operand whose size decides whether it is broadcast. Its step is 1 or 0,
// which LLVM would take for a reason to gather the cells one by one.

#include "Tasks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

/// Those of the innermost loop that `body` belongs to.
static SetVector<Value> findSteps(Region &body) {
  SetVector<Value> steps;
  if (!body.getOps<CellsOp>().empty() || !body.getOps<LoopLikeOpInterface>().empty())
    return steps;
  for (auto load : body.getOps<memref::LoadOp>()) {
    auto product = load.getIndices().empty()
                       ? nullptr
                       : load.getIndices().back().getDefiningOp<arith::MulIOp>();
    if (product && body.isAncestor(product->getParentRegion()) &&
        !body.isAncestor(product.getRhs().getParentRegion()) &&
        matchPattern(product.getRhs(), m_Op<arith::SelectOp>(matchers::m_Any(), m_One(), m_Zero())))
      steps.insert(product.getRhs());
  }
  return steps;
}

/// `lanes` asks for the step at each access. Any other loop, such as that of a dot product, gets a
/// version in which nothing is broadcast.
static void addVersion(scf::ForOp loop, ArrayRef<Value> steps) {
  OpBuilder builder(loop);
  Emitter emit(builder, loop.getLoc());
  IRMapping ones;
  Expr areOnes = emit.boolean(true);
  for (Value step : steps) {
    ones.map(step, Value(emit.index(1)));
    areOnes = areOnes & emit(step).equals(1);
  }
  bypass(emit, loop, areOnes, [&] { return Values(builder.clone(*loop, ones)->getResults()); });
}

void scheduleBroadcasts(Operation *root) {
  root->walk([](Operation *op) {
    if (!isa<CellsOp, scf::ForOp>(op) || op->getParentOfType<LanesOp>())
      return;
    if (SetVector<Value> steps = findSteps(op->getRegion(0)); !steps.empty())
      isa<CellsOp>(op) ? visitInLanes(cast<CellsOp>(op))
                       : addVersion(cast<scf::ForOp>(op), steps.getArrayRef());
  });
}

} // namespace mlir::jagged
