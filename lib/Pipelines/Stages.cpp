#include "Stages.h"

#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Quant/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::jagged {
namespace {

class Refusal : public PassWrapper<Refusal, OperationPass<>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Refusal)
  explicit Refusal(std::string message) : message(std::move(message)) {}

  void runOnOperation() override {
    emitError(UnknownLoc::get(&getContext()), message);
    signalPassFailure();
  }

private:
  std::string message;
};

} // namespace

void addRefusal(OpPassManager &passes, const Twine &message) {
  passes.addPass(std::make_unique<Refusal>(message.str()));
}

void buildJaggedOptimizePipeline(OpPassManager &passes, const LoweringOptions &options,
                                 LoopForm form, bool legalizes) {
  passes.addPass(createJaggedInlinePass());
  // It comes early, since the axes of a product are then not yet merged.
  if (options.canonicalize)
    passes.addPass(createJaggedUnpadPass());
  if (legalizes) {
    passes.addPass(createJaggedLegalizePass({form == LoopForm::GpuRows}));
    // A callee whose branches were not structured could not be inlined before.
    passes.addPass(createJaggedInlinePass());
  }
  passes.addPass(createJaggedDecomposePass());
  if (options.canonicalize) {
    passes.addPass(createJaggedRefineFactsPass());
    passes.addPass(createCanonicalizerPass());
    passes.addPass(createCSEPass());
    passes.addPass(createJaggedDispatchPass());
  }
  if (options.fuse)
    passes.addPass(createJaggedFusePass({form}));
}

void addStagesToBuffers(OpPassManager &passes, const LoweringOptions &options, LoopForm form,
                        FaultReports faults) {
  bool isForGpu = form == LoopForm::GpuRows;
  buildJaggedOptimizePipeline(passes, options, form, /*legalizes=*/true);
  passes.addPass(createConvertJaggedToLinalgPass({form, faults, /*loopOps=*/true}));
  passes.addNestedPass<func::FuncOp>(quant::createLowerQuantOps());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createJaggedBufferizePass());
  passes.addPass(createJaggedNoteFaultsPass({options.locations}));
  passes.addPass(createJaggedLowerVectorsPass({isForGpu}));
  passes.addPass(createJaggedPortableMathPass({isForGpu}));
}

/// Upstream's verifier refuses a view of an axis whose static size is 0, and yet one of its
/// patterns makes such views.
static std::unique_ptr<Pass> createBufferCanonicalizer() {
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal);
  return createCanonicalizerPass(config, {"(anonymous namespace)::SubViewOpMemRefCastFolder"});
}

void addStagesToLoops(OpPassManager &passes) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createJaggedDeallocatePass());
  passes.addPass(createBufferCanonicalizer());
  passes.addPass(bufferization::createBufferDeallocationSimplificationPass());
  passes.addPass(bufferization::createLowerDeallocationsPass());
  passes.addPass(createCSEPass());
  passes.addPass(createBufferCanonicalizer());
  passes.addNestedPass<func::FuncOp>(bufferization::createOptimizeAllocationLivenessPass());
  passes.addPass(createConvertBufferizationToMemRefPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
}

void addStagesToLlvm(OpPassManager &passes, const LoweringOptions &options, bool isForGpu) {
  passes.addNestedPass<func::FuncOp>(arith::createArithExpandOpsPass());
  passes.addPass(createJaggedHostToLlvmPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  // With line tables, PTX would count as a debug build, which `ptxas` refuses to optimize.
  if (options.lineInfo)
    passes.addPass(
        LLVM::createDIScopeForLLVMFuncOpPass({isForGpu ? LLVM::DIEmissionKind::DebugDirectivesOnly
                                                       : LLVM::DIEmissionKind::LineTablesOnly}));
}

} // namespace mlir::jagged
