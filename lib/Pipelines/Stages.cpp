#include "Stages.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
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

void addStagesToBuffers(OpPassManager &passes, bool canonicalize, LoopForm form,
                        FaultReports faults) {
  // By default the inliner would canonicalize.
  passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  passes.addPass(createSymbolDCEPass());
  if (canonicalize) {
    passes.addPass(createCanonicalizerPass());
    passes.addPass(createCSEPass());
  }
  passes.addPass(createConvertJaggedToLinalgPass({form, faults}));
  passes.addNestedPass<func::FuncOp>(quant::createLowerQuantOps());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(createJaggedBufferizePass());
}

void addStagesToLoops(OpPassManager &passes) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createJaggedDeallocatePass());
  passes.addPass(createCanonicalizerPass());
  passes.addPass(bufferization::createBufferDeallocationSimplificationPass());
  passes.addPass(bufferization::createLowerDeallocationsPass());
  passes.addPass(createCSEPass());
  passes.addPass(createCanonicalizerPass());
  passes.addNestedPass<func::FuncOp>(bufferization::createOptimizeAllocationLivenessPass());
  passes.addPass(createConvertBufferizationToMemRefPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
}

void addStagesToLlvm(OpPassManager &passes) {
  // Arithmetic on bf16 is done in f32, between conversions that are integer code.
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(math::createMathExtendToSupportedTypes({{"f16"}, "f32"}));
  functions.addPass(arith::createArithEmulateUnsupportedFloats({{"bf16"}, "f32"}));
  functions.addPass(arith::createArithExpandOpsPass({/*includeBf16=*/true}));
  passes.addPass(createJaggedHostToLlvmPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

} // namespace mlir::jagged
