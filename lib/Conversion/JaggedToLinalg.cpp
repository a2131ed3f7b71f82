// The passes that fuse and lower jagged ops for one of the targets.

#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Lowering.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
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

struct JaggedFuse : impl::JaggedFusePassBase<JaggedFuse> {
  using Base::Base;

  void runOnOperation() override {
    markFusion(getOperation(),
               [&](Operation *op) { return getTarget(form).findReasonToStore(op); });
  }
};

struct ConvertJaggedToLinalg : impl::ConvertJaggedToLinalgPassBase<ConvertJaggedToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(lowerOps(getOperation(), getTarget(form), faults)))
      return signalPassFailure();
    if (loopOps || form == LoopForm::Gather)
      return;
    expandLoops(getOperation());
    (void)applyPatternsGreedily(getOperation(), FrozenRewritePatternSet());
  }
};

} // namespace

} // namespace mlir::jagged
