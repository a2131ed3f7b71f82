// The passes that fuse and lower jagged ops for one of the targets.

#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Lowering.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDFUSEPASS
#define GEN_PASS_DEF_CONVERTJAGGEDTOLINALGPASS
#include "jagged/Conversion/Passes.h.inc"

const Target &getTarget(LoopForm form) {
  return form == LoopForm::Gather ? getLinalgTarget()
         : form == LoopForm::Rows ? getCpuTarget()
                                  : getGpuTarget();
}

namespace {

bool hasJaggedIr(func::FuncOp function) {
  auto isOurs = [](Type type) { return isa<JaggedDialect>(type.getDialect()); };
  auto isJagged = [&](Operation *op) {
    return isa<LoweringOpInterface, DecomposableOpInterface>(op) ||
           llvm::any_of(op->getResultTypes(), isOurs);
  };
  return llvm::any_of(function.getArgumentTypes(), isOurs) || containsOp(function, isJagged);
}

struct JaggedFuse : impl::JaggedFusePassBase<JaggedFuse> {
  using Base::Base;

  void runOnOperation() override {
    // Another compiler fuses upstream's ops itself.
    markFusion(
        getOperation(), [&](Operation *op) { return getTarget(form).findReasonToStore(op); },
        /*liftsChains=*/form != LoopForm::Gather);
  }
};

struct ConvertJaggedToLinalg : impl::ConvertJaggedToLinalgPassBase<ConvertJaggedToLinalg> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    if (form == LoopForm::GpuRows)
      registry.insert<gpu::GPUDialect, LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    // What is handed over keeps the functions that have nothing of ours as they are.
    std::vector<std::pair<func::FuncOp, std::unique_ptr<Region>>> foreign;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!loopOps && faults == FaultReports::None && !hasJaggedIr(function))
        foreign.emplace_back(function, std::make_unique<Region>())
            .second->takeBody(function.getBody());
    LogicalResult lowered = lower();
    for (auto &[function, body] : foreign)
      function.getBody().takeBody(*body);
    if (failed(lowered))
      signalPassFailure();
  }

  LogicalResult lower() {
    if (failed(lowerOps(getOperation(), getTarget(form), faults)))
      return failure();
    if (!loopOps && form == LoopForm::Gather)
      getOperation().walk([](Operation *op) {
        for (StringRef hint : {kNormalAttrName, kDecayAttrName})
          op->removeDiscardableAttr(hint);
      });
    if (!loopOps && form != LoopForm::Gather) {
      expandLoops(getOperation());
      (void)applyPatternsGreedily(getOperation(), FrozenRewritePatternSet());
    }
    return success();
  }
};

} // namespace

} // namespace mlir::jagged
