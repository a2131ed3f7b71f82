// The pass that takes whatever a front end writes, and its rules for modules and control flow.

#include "Upstream.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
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

LogicalResult flattenModules(ModuleOp module) {
  for (auto inner : llvm::make_early_inc_range(module.getOps<ModuleOp>())) {
    if (failed(flattenModules(inner)))
      return failure();
    if (inner.getSymName() && !SymbolTable::symbolKnownUseEmpty(inner, module))
      return emitError(inner.getLoc(), "a nested module is not supported if others refer to it");
    inner.removeSymNameAttr();
    SymbolTable outside(module), inside(inner);
    for (auto symbol : inner.getOps<SymbolOpInterface>()) {
      auto other = outside.lookup<SymbolOpInterface>(symbol.getNameAttr());
      if (other && other.isPublic() && symbol.isPublic())
        return emitError(symbol.getLoc()) << "two modules have a public @" << symbol.getName();
      if (other && failed(symbol.isPublic() || symbol.isDeclaration()
                              ? outside.renameToUnique(other, {&inside})
                              : inside.renameToUnique(symbol, {&outside})))
        return emitError(symbol.getLoc()) << "cannot tell this symbol from another of its name";
    }
    IRRewriter(inner).inlineBlockBefore(inner.getBody(), inner);
    inner.erase();
  }
  return success();
}

namespace {

LogicalResult inlineGlobal(RewriterBase &rewriter, Operation *load, ml_program::GlobalOp global) {
  auto value = dyn_cast_if_present<ElementsAttr>(global.getValueAttr());
  auto scalar = dyn_cast_if_present<TypedAttr>(global.getValueAttr());
  if (global.getIsMutable() || !scalar || !arith::ConstantOp::isBuildableWith(scalar, scalar.getType()))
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
    if (failed(flattenModules(module)) || failed(structureControlFlow()))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    SymbolTableCollection symbols;
    auto expand = [&](Operation *op) -> WalkResult {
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
    module.walk([&](linalg::LinalgOp op) { splitReduction(rewriter, op, forGpu); });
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
