#include "Tasks.h"

#include "Target/Common/DataLoops.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

void prefetchLine(Emitter &emit, Expr address) {
  emit.create<LLVM::Prefetch>(toPointer(emit, address), /*rw=*/0, /*hint=*/3, /*cache=*/1);
}

void prefetchAhead(Emitter &emit, Expr address) {
  constexpr int64_t kBytesAhead = 8192;
  prefetchLine(emit, address + kBytesAhead);
}

scf::ForallOp emitTasks(Emitter &emit, Expr size, Expr grain,
                        function_ref<void(Expr begin, Expr end)> body) {
  auto tasks = emit.create<scf::ForallOp>(OpFoldResult(size.ceilDiv(grain).max(1)), ValueRange(),
                                          /*mapping=*/std::nullopt);
  tasks->setDiscardableAttr(kTasksAttrName, emit.builder.getUnitAttr());
  OpBuilder::InsertionGuard guard(emit.builder);
  emit.builder.setInsertionPointToStart(tasks.getBody());
  Expr begin = emit(tasks.getInductionVar(0)) * grain;
  body(begin, (begin + grain).min(size));
  return tasks;
}

Expr takeOutReports(Emitter &emit) {
  Expr isFaulty = emit.boolean(false);
  for (auto branch : llvm::to_vector(emit.builder.getBlock()->getOps<scf::IfOp>())) {
    if (branch.elseBlock() || !llvm::all_of(branch.thenBlock()->without_terminator(),
                                            [](Operation &op) { return isFaultReport(&op); }))
      continue;
    isFaulty = emit(branch.getCondition()) | isFaulty;
    Value valid;
    matchPattern(branch.getCondition(), m_Op<arith::XOrIOp>(matchers::m_Any(&valid), m_One()));
    branch.erase();
    // What follows a fault is not used, so only a choice that guards a later load must stay.
    for (Operation &op : llvm::reverse(*emit.builder.getBlock())) {
      if (!isPure(&op))
        break;
      if (auto choice = dyn_cast<arith::SelectOp>(op); choice && choice.getCondition() == valid)
        choice.replaceAllUsesWith(choice.getTrueValue());
    }
  }
  return flagReports(emit, [&] { return allocateOnStack(emit, 1, isFaulty.getType()); }) | isFaulty;
}

void visitInLanes(CellsOp cells) {
  OpBuilder builder(cells);
  Emitter emit(builder, cells.getLoc());
  Expr count = emit(cells.getEnd()) - cells.getBegin();
  auto lanes = emit.create<LanesOp>(TypeRange(), count, count, ValueRange());
  emitRegion(emit, lanes.getTerms(), count.getType(), [&](ArrayRef<Expr> at) {
    return emit.moveBody(cells.getBody(), Value(at[0] + cells.getBegin()));
  });
  emitRegion(emit, lanes.getCombiner(), {}, [](ArrayRef<Expr>) { return Values(); });
  cells.erase();
}

void bypass(Emitter &emit, scf::ForOp loop, Expr applies, function_ref<Values()> fast) {
  auto branch = emit.create<scf::IfOp>(loop.getResultTypes(), applies, /*addThenBlock=*/true,
                                       /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  emit.builder.setInsertionPointToStart(branch.thenBlock());
  emit.create<scf::YieldOp>(fast());
  emit.builder.setInsertionPointToStart(branch.elseBlock());
  loop->moveBefore(emit.create<scf::YieldOp>(loop.getResults()));
}

} // namespace mlir::jagged
