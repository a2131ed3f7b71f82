// The pass, and the schedules for element maps and maxima. LLVM vectorizes their inner loops.

#include "Lanes.h"
#include "Tasks.h"

#include "Target/Common/DataLoops.h"
#include "Target/Common/Outline.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"
#include "jagged/Target/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDSCHEDULECPUPASS
#include "jagged/Target/Passes.h.inc"

namespace {

/// About as much work as waking a thread.
constexpr int64_t kTaskElements = 32768;

/// A call in the loop would keep it scalar, so faults are only noted, and then looked for again.
scf::ForallOp scheduleMaximum(Emitter &emit, linalg::LinalgOp op) {
  Expr size = emit.fold<memref::DimOp>(op.getDpsInputs().front(), 0), one = emit.index(1);
  return emitTasks(emit, size, emit.index(kTaskElements), [&](Expr begin, Expr end) {
    Expr zero = emit.constant(emit.builder.getI64Type(), 0);
    Exprs found = emit.loop(begin, end, one, Values{zero, emit.boolean(false)},
                            [&](Expr position, ArrayRef<Expr> carried) {
                              Value largest = emit.create<arith::MaxUIOp>(
                                  carried[0], emitCandidate(emit, op, position));
                              return Values{largest, carried[1] | takeOutReports(emit)};
                            });
    emit.ifThen(found[1], [&] {
      emit.loop(begin, end, one, [&](Expr position) { emitCandidate(emit, op, position); });
    });
    emit.create<memref::AtomicRMWOp>(arith::AtomicRMWKind::maxu, found[0], op.getDpsInits()[0],
                                     ValueRange());
  });
}

/// Splits the outermost loop.
scf::ForallOp scheduleMap(Emitter &emit, RewriterBase &rewriter, linalg::LinalgOp op) {
  Exprs sizes;
  for (mlir::Range range : op.createLoopRanges(rewriter, emit.loc))
    sizes.push_back(emit.index(range.size));
  Expr grain = emit.index(kTaskElements).ceilDiv(emit.product(ArrayRef(sizes).drop_front()).max(1));
  return emitTasks(emit, sizes[0], grain, [&](Expr begin, Expr end) {
    auto outermost = cast<scf::ForOp>(linalg::linalgOpToLoops(rewriter, op)->front());
    outermost.setLowerBound(begin);
    outermost.setUpperBound(end);
  });
}

/// A user's loop, or that of a split reduction. Its iterations may be tiny or huge.
scf::ForallOp scheduleForall(Emitter &emit, scf::ForallOp loop) {
  constexpr int64_t kMostTasks = 64;
  // A failed allocation cannot end a task, and a function that is called may not expect threads.
  auto isHostWork = [](Operation *op) {
    bool isCall = isa<CallOpInterface>(op) && !isFaultReport(op) && !isAbandonment(op);
    return isCall || isa<memref::AllocOp>(op);
  };
  if (containsOp(loop, isHostWork))
    return nullptr;
  Iterations all(emit, loop);
  Expr count = emit.product(all.counts);
  return emitTasks(emit, count, count.ceilDiv(kMostTasks).max(1), [&](Expr begin, Expr end) {
    emit.loop(begin, end, emit.index(1), [&](Expr position) { all.emitOne(emit, position); });
  });
}

bool isLanewise(RunsOp runs) {
  Region &map = runs.getBody().front().back().getRegion(0);
  return map.empty() || (llvm::all_of(map.getArgumentTypes(), isMappedElement) &&
                         llvm::all_of(map.front().without_terminator(), [](Operation &op) {
                           return suitsLanes(&op) && !computesWithBFloat(op);
                         }));
}

/// The runtime can do that without touching the pages that nothing has been written to.
void scheduleClear(ClearOp op, SymbolTable &symbols) {
  OpBuilder builder(op);
  Emitter emit(builder, op.getLoc());
  Value cells = op.getDest();
  RawBuffer target(emit, cells);
  Values range = {target.address,
                  target.sizes.front() * getElementBytes(getElementTypeOrSelf(cells))};
  if (!symbols.lookup(::jagged::abi::kClear)) {
    auto function = func::FuncOp::create(op.getLoc(), ::jagged::abi::kClear,
                                         builder.getFunctionType(ValueRange(range), {}));
    function.setPrivate();
    symbols.insert(function);
  }
  emit.ifThen(target.sizes.front() > 0,
              [&] { emit.create<func::CallOp>(::jagged::abi::kClear, TypeRange(), range); });
  op.erase();
}

/// In a loop the stack would grow, and LLVM keeps only what comes first in registers.
void hoistStackMemory(Block &task) {
  SmallVector<Operation *> fixed;
  task.walk([&](memref::AllocaOp op) {
    if (op->getNumOperands() == 0)
      fixed.push_back(op);
  });
  for (Operation *op : fixed)
    op->moveBefore(&task, task.begin());
}

struct JaggedScheduleCpu : impl::JaggedScheduleCpuPassBase<JaggedScheduleCpu> {
  using Base::Base;

  void runOnOperation() override {
    if (!llvm::is_contained({16U, 32U, 64U}, vectorBytes)) {
      emitError(getOperation().getLoc())
          << "expected vectors of 16, 32 or 64 bytes, but they have " << vectorBytes.getValue();
      return signalPassFailure();
    }
    SymbolTable symbols(getOperation());
    Sweeps sweeps(symbols, vectorBytes, prefetchRuns);
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](ClearOp op) { scheduleClear(op, symbols); });
    scheduleMaskLoops(getOperation(), symbols);
    scheduleSearches(getOperation());
    scheduleBroadcasts(getOperation());
    scheduleStrides(getOperation());
    scheduleRowCells(getOperation(), sweeps);
    scheduleLanes(getOperation(), vectorBytes);
    scheduleProducts(getOperation(), vectorBytes);
    for (Operation *loop : findDataLoops(getOperation())) {
      rewriter.setInsertionPoint(loop);
      scf::ForallOp tasks = schedule(rewriter, loop, sweeps);
      if (!tasks)
        continue;
      loop->erase();
      expandLoops(tasks);
      hoistStackMemory(*tasks.getBody());
      outline(llvm::to_vector(llvm::make_pointer_range(tasks.getBody()->without_terminator())),
              "jagged_kernel", symbols);
    }
    expandLoops(getOperation());
  }

  static scf::ForallOp schedule(RewriterBase &rewriter, Operation *loop, Sweeps &sweeps) {
    Emitter emit(rewriter, loop->getLoc());
    if (auto runs = dyn_cast<RunsOp>(loop))
      return isLanewise(runs) ? scheduleRuns(emit, RunLoop(emit, runs), sweeps) : nullptr;
    if (auto tasks = dyn_cast<TasksOp>(loop)) {
      tasks.decompose(emit);
      loop->getPrevNode()->setDiscardableAttr(kTasksAttrName, rewriter.getUnitAttr());
      return cast<scf::ForallOp>(loop->getPrevNode());
    }
    if (auto forall = dyn_cast<scf::ForallOp>(loop))
      return scheduleForall(emit, forall);
    auto op = dyn_cast<linalg::LinalgOp>(loop);
    if (!op)
      return nullptr;
    if (isMaximum(op))
      return scheduleMaximum(emit, op);
    if (op.getNumLoops() == 0 || !linalg::isParallelIterator(op.getIteratorTypesArray().front()))
      return nullptr;
    return scheduleMap(emit, rewriter, op);
  }
};

} // namespace
} // namespace mlir::jagged
