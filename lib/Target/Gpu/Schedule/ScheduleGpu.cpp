// The pass, and the schedule for element maps.

#include "Kernel.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Runtime/Abi.h"
#include "jagged/Target/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDSCHEDULEGPUPASS
#include "jagged/Target/Passes.h.inc"

namespace {

namespace abi = ::jagged::abi;

/// A thread for each point of the parallel loops.
void scheduleMap(Emitter &emit, RewriterBase &rewriter, linalg::LinalgOp op) {
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  SmallVector<mlir::Range> ranges = op.createLoopRanges(rewriter, emit.loc);
  Exprs sizes =
      llvm::map_to_vector(parallel, [&](unsigned loop) { return emit.index(ranges[loop].size); });
  emitForEach(emit, emit.product(sizes), [&](Expr position) {
    Exprs begins = emit.delinearize(position, sizes);
    Exprs ends = llvm::map_to_vector(begins, [](Expr begin) { return begin + 1; });
    linalg::LinalgLoops loops = *linalg::linalgOpToLoops(rewriter, op);
    for (auto [loop, begin, end] : llvm::zip_equal(parallel, begins, ends)) {
      cast<scf::ForOp>(loops[loop]).setLowerBound(begin);
      cast<scf::ForOp>(loops[loop]).setUpperBound(end);
    }
  });
}

/// A thread for each iteration.
void scheduleForall(Emitter &emit, scf::ForallOp loop) {
  Iterations all(emit, loop);
  emitForEach(emit, emit.product(all.counts), [&](Expr position) { all.emitOne(emit, position); });
}

void schedule(RewriterBase &rewriter, Operation *loop) {
  rewriter.setInsertionPoint(loop);
  Emitter emit(rewriter, loop->getLoc());
  llvm::TypeSwitch<Operation *>(loop)
      .Case([&](scf::ForallOp op) { scheduleForall(emit, op); })
      .Case([&](RunsOp op) { scheduleRuns(emit, RunLoop(emit, op)); })
      .Case([&](PrefixSumOp op) { scheduleScan(emit, op); })
      .Case([&](linalg::LinalgOp op) {
        isMaximum(op) ? scheduleMaximum(emit, op) : scheduleMap(emit, rewriter, op);
      });
  loop->erase();
}

struct JaggedScheduleGpu : impl::JaggedScheduleGpuPassBase<JaggedScheduleGpu> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
    IRRewriter rewriter(&getContext());
    // Any other loop op is best taken as what it is made of.
    module.walk([](DecomposableOpInterface op) {
      if (!isa<RunsOp, PrefixSumOp, PackBitsOp>(op))
        expandLoop(op);
    });
    keepHostWorkOutOfKernels(rewriter, module);
    for (Operation *loop : findDataLoops(module))
      schedule(rewriter, loop);
    module.walk([&](PackBitsOp op) {
      rewriter.setInsertionPoint(op);
      Emitter emit(rewriter, op.getLoc());
      if (op->getParentOfType<gpu::LaunchOp>())
        schedulePackBits(emit, op);
    });
    expandLoops(module);
    if (failed(keepDeviceWorkOffHost(rewriter, module)))
      return signalPassFailure();

    SymbolTable symbols(module);
    outlineKernels(module, symbols);
    for (func::FuncOp function : functions) {
      moveBuffersToDevice(function, symbols);
      if (auto signature = function->getAttrOfType<DenseI64ArrayAttr>(kEntryAttrName)) {
        SmallVector<int64_t> words(signature.asArrayRef());
        words[abi::kTargetWord] =
            static_cast<int64_t>(simulated ? abi::Target::CudaSim : abi::Target::Cuda);
        function->setAttr(kEntryAttrName, rewriter.getDenseI64ArrayAttr(words));
      }
    }
  }
};

} // namespace
} // namespace mlir::jagged
