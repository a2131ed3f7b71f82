// A kernel cannot allocate or call, and the host cannot touch the device's memory. Our own
// lowerings keep to that. These functions make the ops of other dialects keep to it too.

#include "Kernel.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"

namespace mlir::jagged {
namespace {

template <typename Op>
SmallVector<Op> collect(Operation *root) {
  SmallVector<Op> ops;
  root->walk([&](Op op) { ops.push_back(op); });
  return ops;
}

bool needsHost(Operation *op) {
  return isa<memref::AllocOp, memref::DeallocOp, gpu::LaunchOp>(op) ||
         (isa<CallOpInterface>(op) && !isFaultReport(op) && !isAbandonment(op));
}

/// The bytes of a buffer that is small enough for each iteration of a loop to have one, or else 0.
int64_t getScratchBytes(Operation *op) {
  constexpr int64_t kMostElements = 4096;
  auto alloc = dyn_cast<memref::AllocOp>(op);
  MemRefType type = alloc ? alloc.getType() : nullptr;
  if (!type || !type.hasStaticShape() || !type.getLayout().isIdentity() || type.getMemorySpace() ||
      !isElementType(type.getElementType()) || type.getNumElements() > kMostElements)
    return 0;
  return llvm::alignTo(type.getNumElements() * getElementBytes(type.getElementType()), 16);
}

/// Replaces each allocation in `loop` by the iteration's own part of one before it, if all allow
/// it.
bool hoistScratch(RewriterBase &rewriter, scf::ForallOp loop) {
  // A buffer that an inner loop carries is still in use when its allocation comes round again.
  auto prevents = [](Operation *op) {
    return needsHost(op) ? getScratchBytes(op) == 0
                         : isa<LoopLikeOpInterface>(op) &&
                               llvm::any_of(op->getResultTypes(), llvm::IsaPred<BaseMemRefType>);
  };
  if (containsOp(loop, prevents))
    return false;
  rewriter.setInsertionPoint(loop);
  Emitter emit(rewriter, loop.getLoc());
  Iterations iterations(emit, loop);
  for (memref::AllocOp alloc : collect<memref::AllocOp>(loop)) {
    int64_t bytes = getScratchBytes(alloc);
    rewriter.setInsertionPoint(loop);
    Value all =
        emit.create<memref::AllocOp>(MemRefType::get(ShapedType::kDynamic, rewriter.getI8Type()),
                                     Value(emit.product(iterations.counts) * bytes));
    rewriter.setInsertionPoint(alloc);
    Expr number = emit.index(0);
    for (auto [variable, begin, step, count] : llvm::zip_equal(
             loop.getInductionVars(), iterations.begins, iterations.steps, iterations.counts))
      number = number * count + (emit(variable) - begin) / step;
    rewriter.replaceOpWithNewOp<memref::ViewOp>(alloc, alloc.getType(), all, number * bytes,
                                                ValueRange());
  }
  return true;
}

/// Leaves only loops over data in `root` that can be kernels. Any other becomes a loop of the host.
void freeLoopsOfHostWork(RewriterBase &rewriter, Operation *root) {
  for (Operation *loop : findDataLoops(root)) {
    auto forall = dyn_cast<scf::ForallOp>(loop);
    if (!containsOp(loop, needsHost) || (forall && hoistScratch(rewriter, forall)))
      continue;
    rewriter.setInsertionPoint(loop);
    if (forall) {
      (void)scf::forallToForLoop(rewriter, forall);
    } else if (auto op = dyn_cast<linalg::LinalgOp>(loop)) {
      (void)linalg::linalgOpToLoops(rewriter, op);
      rewriter.eraseOp(op);
    } else {
      expandLoops(loop);
    }
    // The loops that it held are outermost now.
    return freeLoopsOfHostWork(rewriter, root);
  }
}

bool touchesBuffer(Operation *op) {
  auto effects = dyn_cast<MemoryEffectOpInterface>(op);
  return effects && llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>) &&
         (effects.hasEffect<MemoryEffects::Read>() || effects.hasEffect<MemoryEffects::Write>());
}

/// One thread runs `op`, and its results come back through memory.
void moveToKernel(RewriterBase &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  Emitter emit(rewriter, op->getLoc());
  Values slots = llvm::map_to_vector(op->getResultTypes(), [&](Type type) -> Value {
    return emit.create<memref::AllocOp>(MemRefType::get({}, type));
  });
  emitForEach(emit, emit.index(1), [&](Expr) {
    for (auto [result, slot] : llvm::zip_equal(rewriter.clone(*op)->getResults(), slots))
      emit.create<memref::StoreOp>(result, slot);
  });
  rewriter.replaceOp(op, llvm::map_to_vector(slots, [&](Value slot) -> Value {
                       return emit.create<memref::LoadOp>(slot, ValueRange());
                     }));
}

} // namespace

void keepHostWorkOutOfKernels(RewriterBase &rewriter, Operation *root) {
  for (memref::AllocaOp stack : collect<memref::AllocaOp>(root)) {
    rewriter.setInsertionPoint(stack);
    rewriter.replaceOpWithNewOp<memref::AllocOp>(stack, stack.getType(), stack.getDynamicSizes(),
                                                 stack.getSymbolOperands());
  }
  for (memref::GetGlobalOp constant : collect<memref::GetGlobalOp>(root))
    constant->moveBefore(&constant->getParentOfType<func::FuncOp>().front().front());
  freeLoopsOfHostWork(rewriter, root);
}

LogicalResult keepDeviceWorkOffHost(RewriterBase &rewriter, Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<gpu::LaunchOp, gpu::GPUModuleOp, memref::LoadOp, memref::StoreOp>(op))
      return WalkResult::skip();
    if (!touchesBuffer(op))
      return WalkResult::advance();
    ops.push_back(op);
    return WalkResult::skip();
  });
  for (Operation *op : ops) {
    if (!llvm::all_of(op->getResultTypes(), isElementType))
      return op->emitOpError("cannot run on a GPU target: the host would read the device's memory");
    moveToKernel(rewriter, op);
  }
  return success();
}

} // namespace mlir::jagged
