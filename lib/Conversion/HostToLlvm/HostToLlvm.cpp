#include "RuntimeCalls.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Runtime/Abi.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Rewrite/PatternApplicator.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDHOSTTOLLVMPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

struct Entry {
  StringAttr name, wrapper;
  DenseI64ArrayAttr signature;
};

bool isTaskLoop(scf::ForallOp loop) {
  auto call = dyn_cast<func::CallOp>(loop.getBody()->front());
  return loop->hasAttr(kTasksAttrName) && loop.getRank() == 1 && loop.isNormalized() && call &&
         call.getNumResults() == 0 && call->getNextNode() == loop.getTerminator();
}

/// Each loop splits its block. From the front, as upstream's pass goes, that takes quadratic time.
void lowerToBranches(ModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  PatternApplicator applicator(frozen);
  applicator.applyDefaultCostModel();
  SmallVector<Operation *> structured;
  module.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    if (isa_and_present<scf::SCFDialect>(op->getDialect()) &&
        !op->hasTrait<OpTrait::IsTerminator>())
      structured.push_back(op);
  });
  PatternRewriter rewriter(module.getContext());
  for (Operation *op : structured) {
    rewriter.setInsertionPoint(op);
    (void)applicator.matchAndRewrite(op, rewriter);
  }
}

/// LLVM vectorizes no access to an i1. As bytes, any entry but 0 is true, as it is for NumPy.
void accessBoolsAsBytes(ModuleOp module) {
  IRRewriter rewriter(module.getContext());
  Type byte = rewriter.getI8Type();
  module.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    Location loc = op->getLoc();
    if (auto load = dyn_cast<LLVM::LoadOp>(op); load && load.getType().isInteger(1))
      rewriter.replaceOpWithNewOp<LLVM::ICmpOp>(
          op, LLVM::ICmpPredicate::ne, LLVM::LoadOp::create(rewriter, loc, byte, load.getAddr()),
          LLVM::ConstantOp::create(rewriter, loc, byte, 0));
    else if (auto store = dyn_cast<LLVM::StoreOp>(op);
             store && store.getValue().getType().isInteger(1))
      store.getValueMutable().assign(LLVM::ZExtOp::create(rewriter, loc, byte, store.getValue()));
  });
}

/// A parallel loop of one block names a group of accesses, which a `memref.load` cannot join.
void groupParallelAccesses(LLVM::BrOp latch) {
  LLVM::LoopAnnotationAttr loop = latch.getLoopAnnotationAttr();
  if (!loop || loop.getParallelAccesses().empty())
    return;
  for (auto access : latch->getBlock()->getOps<LLVM::AccessGroupOpInterface>())
    access.setAccessGroups(Builder(latch).getArrayAttr(loop.getParallelAccesses().front()));
}

/// Otherwise a loop would load all again after each check. The call may still leave the function.
void describeFaultReport(LLVM::LLVMFuncOp report) {
  using LLVM::ModRefInfo;
  ModRefInfo none = ModRefInfo::NoModRef;
  report.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
      report.getContext(), none, none, /*inaccessibleMem=*/ModRefInfo::ModRef, none, none, none));
  report.setPassthroughAttr(Builder(report).getStrArrayAttr({"cold"}));
}

struct JaggedHostToLlvm : impl::JaggedHostToLlvmPassBase<JaggedHostToLlvm> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    LowerToLLVMOptions options(&getContext());
    options.useGenericFunctions = true;
    LLVMTypeConverter converter(&getContext(), options);
    // On x86 LLVM carries a bf16 as a float, and quiets its NaNs on the way back. By now it is only
    // moved, never computed with.
    converter.addConversion(
        [](BFloat16Type type) { return IntegerType::get(type.getContext(), 16); });
    SmallVector<Entry> entries = connectToRuntime(converter);
    lowerToBranches(module);
    if (failed(convert(converter)) || failed(fitKernelParameters(module)))
      return signalPassFailure();
    accessBoolsAsBytes(module);
    module.walk(groupParallelAccesses);

    SymbolTable symbols(module);
    for (auto [generic, ours] : {std::pair("_mlir_memref_to_llvm_alloc", ::jagged::abi::kAllocate),
                                 std::pair("_mlir_memref_to_llvm_free", ::jagged::abi::kFree)})
      if (Operation *function = symbols.lookup(generic);
          function && failed(symbols.rename(function, ours)))
        return signalPassFailure();
    if (auto report = symbols.lookup<LLVM::LLVMFuncOp>(::jagged::abi::kFault))
      describeFaultReport(report);
    for (const Entry &entry : entries)
      emitFunctionRecord(module, entry.name, entry.wrapper, entry.signature);
    module->removeAttr(kNotesAttrName);
  }

  SmallVector<Entry> connectToRuntime(const LLVMTypeConverter &converter) {
    ModuleOp module = getOperation();
    SymbolTable symbols(module);
    SmallVector<Entry> entries;
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      function.walk([&](scf::ForallOp loop) {
        if (isTaskLoop(loop))
          return lowerTasks(loop, converter, symbols);
        IRRewriter rewriter(loop);
        (void)scf::forallToForLoop(rewriter, loop);
      });
      if (auto signature = function->getAttrOfType<DenseI64ArrayAttr>(kEntryAttrName)) {
        function->removeAttr(kEntryAttrName);
        function.setPublic();
        func::FuncOp wrapper = emitEntry(function, signature, converter, symbols);
        entries.push_back({function.getSymNameAttr(), wrapper.getSymNameAttr(), signature});
      }
    }
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.isPrivate() && !function.isExternal())
        function->setAttr("llvm.linkage",
                          LLVM::LinkageAttr::get(&getContext(), LLVM::Linkage::Internal));
      // Upstream's conversion drops `no_inline`.
      if (function.getNoInline())
        function->setAttr("passthrough", Builder(function).getStrArrayAttr({"noinline"}));
    }
    return entries;
  }

  LogicalResult convert(LLVMTypeConverter &converter) {
    SymbolTableCollection symbols;
    RewritePatternSet patterns(&getContext());
    // For the loops that the lowering of an `scf.parallel` leaves.
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    index::populateIndexToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);
    populateComplexToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns, &symbols);
    populateFuncToLLVMConversionPatterns(converter, patterns, &symbols);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);

    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    addGpuCalls(converter, patterns, target);
    ConversionConfig config;
    config.allowPatternRollback = false;
    return applyFullConversion(getOperation(), target, std::move(patterns), config);
  }
};

} // namespace
} // namespace mlir::jagged
