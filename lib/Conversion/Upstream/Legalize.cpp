// The pass that takes whatever a front end writes, and its rules for control flow.

#include "Upstream.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDLEGALIZEPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

LogicalResult checkType(Operation *op, Type type, bool isForGpu) {
  auto shaped = dyn_cast<ShapedType>(type);
  bool holdsVectors = shaped && isa<VectorType>(shaped.getElementType());
  auto lanes = dyn_cast<VectorType>(holdsVectors ? shaped.getElementType() : type);
  if (lanes && lanes.isScalable())
    return op->emitOpError("has a scalable vector, which no target has");
  if (holdsVectors && isForGpu)
    return op->emitOpError("keeps vectors in memory, which a GPU does not; give them an axis");
  return success();
}

LogicalResult inlineGlobal(RewriterBase &rewriter, Operation *load, ml_program::GlobalOp global) {
  auto value = dyn_cast_if_present<ElementsAttr>(global.getValueAttr());
  auto scalar = dyn_cast_if_present<TypedAttr>(global.getValueAttr());
  if (global.getIsMutable() || !scalar ||
      !arith::ConstantOp::isBuildableWith(scalar, scalar.getType()))
    return load->emitOpError("needs a global that is not mutable, and has its value in the IR; ")
           << "pass @" << global.getSymName() << " as an argument instead";
  Value constant = arith::ConstantOp::create(rewriter, load->getLoc(), scalar);
  if (value && constant.getType() != global.getType())
    constant = tensor::CastOp::create(rewriter, load->getLoc(), global.getType(), constant);
  rewriter.replaceOp(load, constant);
  return success();
}

struct JaggedLegalize : impl::JaggedLegalizePassBase<JaggedLegalize> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(flattenModules(module)) || failed(embedResources(module, /*all=*/false)) ||
        failed(structureControlFlow()))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    SymbolTableCollection symbols;
    auto expand = [&](Operation *op) -> WalkResult {
      for (Type type : op->getResultTypes())
        if (failed(checkType(op, type, forGpu)))
          return failure();
      // LLVM takes a mode for a promise about the CPU's state, and rounds as usual.
      if (auto cast = dyn_cast<arith::TruncFOp>(op))
        if (auto mode = cast.getRoundingmode();
            mode && *mode != arith::RoundingMode::to_nearest_even)
          return op->emitOpError("can round only to_nearest_even");
      rewriter.setInsertionPoint(op);
      if (auto load = dyn_cast<ml_program::GlobalLoadOp>(op))
        return inlineGlobal(rewriter, op, load.getGlobalOp(symbols));
      if (auto load = dyn_cast<ml_program::GlobalLoadConstOp>(op))
        return inlineGlobal(rewriter, op, load.getGlobalOp(symbols));
      return expandTensorOp(rewriter, op);
    };
    if (module.walk(expand).wasInterrupted())
      return signalPassFailure();
    for (auto global : llvm::make_early_inc_range(module.getOps<ml_program::GlobalOp>()))
      if (global.symbolKnownUseEmpty(module))
        global.erase();
    module.walk([&](linalg::LinalgOp op) {
      if (failed(raiseContraction(rewriter, op)))
        splitReduction(rewriter, widenContraction(rewriter, op), forGpu);
    });
  }

  /// Upstream's passes would take their time even where they have nothing to do.
  LogicalResult structureControlFlow() {
    bool hasAffine = false, hasBranches = false;
    getOperation().walk([&](Operation *op) {
      hasAffine |= isa_and_present<affine::AffineDialect>(op->getDialect());
      hasBranches |= op->getNumSuccessors() > 0;
    });
    OpPassManager passes(ModuleOp::getOperationName());
    if (hasAffine)
      passes.addPass(createLowerAffinePass());
    if (hasBranches) {
      IRRewriter rewriter(&getContext());
      (void)eraseUnreachableBlocks(rewriter, getOperation()->getRegions());
      passes.addPass(createLiftControlFlowToSCFPass());
    }
    return passes.empty() ? success() : runPipeline(passes, getOperation());
  }
};

} // namespace
} // namespace mlir::jagged
