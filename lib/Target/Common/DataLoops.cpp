#include "DataLoops.h"

#include "jagged/Runtime/Abi.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

bool isMaximum(linalg::LinalgOp op) {
  if (op.getNumLoops() != 1 || op.getNumDpsInputs() != 1 || op.getNumDpsInits() != 1 ||
      !op.getIndexingMapsArray().front().isIdentity() || op.getRank(op.getDpsInitOperand(0)) != 0)
    return false;
  Value largest = op.getRegionOutputArgs().front();
  auto combine = op.getBlock()->getTerminator()->getOperand(0).getDefiningOp<arith::MaxUIOp>();
  return combine && combine->hasOneUse() && largest.getType().isInteger(64) &&
         largest.hasOneUse() && *largest.user_begin() == combine &&
         llvm::all_of(op.getBlock()->without_terminator(), [](Operation &inner) {
           // `emitCandidate` replaces only the indices at the top of the body.
           return isa<linalg::IndexOp>(inner) ||
                  !containsOp(&inner, llvm::IsaPred<linalg::IndexOp>);
         });
}

Expr emitCandidate(Emitter &emit, linalg::LinalgOp maximum, Expr position) {
  Block *body = maximum.getBlock();
  Value largest = body->getArgument(1);
  Operation *combine = *largest.user_begin();
  IRMapping mapping;
  if (!body->getArgument(0).use_empty())
    mapping.map(body->getArgument(0),
                emit.create<memref::LoadOp>(maximum.getDpsInputs().front(), position).getResult());
  for (Operation &op : body->without_terminator()) {
    if (isa<linalg::IndexOp>(op))
      mapping.map(op.getResult(0), Value(position));
    else if (&op != combine)
      emit.builder.clone(op, mapping);
  }
  return emit(
      mapping.lookupOrDefault(combine->getOperand(combine->getOperand(0) == largest ? 1 : 0)));
}

Iterations::Iterations(Emitter &emit, scf::ForallOp loop)
    : loop(loop), begins(emit.wrap(loop.getLowerBound(emit.builder))),
      steps(emit.wrap(loop.getStep(emit.builder))) {
  for (auto [begin, end, step] : llvm::zip_equal(begins, loop.getUpperBound(emit.builder), steps))
    counts.push_back((emit(end) - begin).max(0).ceilDiv(step));
}

void Iterations::emitOne(Emitter &emit, Expr position) {
  Values variables;
  for (auto [begin, step, count] :
       llvm::zip_equal(begins, steps, emit.delinearize(position, counts)))
    variables.push_back(begin + count * step);
  emit.cloneBody(loop.getRegion(), variables);
}

SmallVector<Operation *> findDataLoops(Operation *root) {
  SmallVector<Operation *> loops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<linalg::LinalgOp, scf::ForallOp, TasksOp, RunsOp, PrefixSumOp>(op))
      return WalkResult::advance();
    loops.push_back(op);
    return WalkResult::skip();
  });
  return loops;
}

bool isFaultReport(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call && call.getCallee() == ::jagged::abi::kFault;
}

Expr flagReports(Emitter &emit, function_ref<Value()> makeFlag) {
  Block *block = emit.builder.getBlock();
  Value flag;
  block->walk([&](Operation *op) {
    if (!isFaultReport(op))
      return;
    OpBuilder::InsertionGuard guard(emit.builder);
    if (!flag) {
      emit.builder.setInsertionPointToStart(block);
      flag = makeFlag();
      emit.create<memref::StoreOp>(emit.boolean(false), flag, emit.index(0));
    }
    emit.builder.setInsertionPoint(op);
    emit.create<memref::StoreOp>(emit.boolean(true), flag, emit.index(0));
    op->erase();
  });
  return flag ? emit(emit.create<memref::LoadOp>(flag, emit.index(0))) : emit.boolean(false);
}

bool isAbandonment(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call && call.getCallee() == ::jagged::abi::kAbandon;
}

} // namespace mlir::jagged
