// The passes that use the analysis of row facts.

#include "jagged/Analysis/RowFacts.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Remarks.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDPRINTFACTSPASS
#define GEN_PASS_DEF_JAGGEDREFINEFACTSPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

/// Every jagged tensor and layout in `root`, each before its uses.
SmallVector<Value> collectRows(Operation *root) {
  SmallVector<Value> values;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    llvm::append_range(values, op->getResults());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(values, block.getArguments());
  });
  llvm::erase_if(values, [](Value value) { return !getLayoutType(value.getType()); });
  return values;
}

/// States, after `value`, what inference cannot find again from the op that made it.
void stateFacts(Value value, const RowFacts &facts, const DominanceInfo &dominance) {
  auto type = dyn_cast<JaggedTensorType>(value.getType());
  Operation *producer = value.getDefiningOp();
  if (!type || (carriesFacts(producer) && !isa<PackOp>(producer)))
    return;
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  Location loc = value.getLoc();
  Value known = value, origin = facts.origin;
  auto functionOf = [](Value inner) {
    return inner.getParentRegion()->getParentOfType<FunctionOpInterface>();
  };
  if (origin && origin != value && !carriesFacts(producer) &&
      functionOf(origin) == functionOf(value) &&
      dominance.properlyDominates(origin, &*builder.getInsertionPoint()) &&
      getLayoutType(origin.getType()) == type.getLayout()) {
    Value layout =
        isa<LayoutType>(origin.getType()) ? origin : LayoutOp::create(builder, loc, origin);
    known = PackOp::create(builder, loc, ValuesOp::create(builder, loc, value), layout);
  }
  if (facts.layout != type.getLayout())
    known = CastOp::create(builder, loc, type,
                           AssumeOp::create(builder, loc, type.withLayout(facts.layout), known,
                                            ValueRange(), /*proved=*/true));
  for (OpOperand *use : uses)
    use->set(known);
}

/// Says which fact would give `op` a cheaper form.
void remarkOnMissingFact(Operation *op) {
  auto fusable = dyn_cast<FusableOpInterface>(op);
  auto *rows = llvm::find_if(op->getOpOperands(),
                             [](OpOperand &use) { return getLayoutType(use.get().getType()); });
  if (!fusable || rows == op->getOpOperands().end() || op->hasTrait<ReadsOnlyRows>())
    return;
  for (auto [level, lengths] : llvm::enumerate(getLayoutType(rows->get().getType()).getLevels()))
    if (!lengths.uniform)
      return (
          void)(remark::missed(op->getLoc(), remark::RemarkOpts::name("uniform").category("jagged"))
                << remark::add("{0} has no uniform form: nothing says that the rows of axis {1} "
                               "have one length",
                               op->getName().stripDialect(), level + 1));
}

/// Whether the facts of its input leave `op` nothing to do.
bool isProved(Operation *op, const RowFactsAnalysis &analysis) {
  if (auto assume = dyn_cast<AssumeOp>(op)) {
    RowFacts facts = analysis.get(assume.getInput());
    return facts.isChecked && refines(facts.layout, assume.getType().getLayout());
  }
  return isa<CompactOp>(op) && analysis.get(op->getOperand(0)).isCompact;
}

struct JaggedRefineFacts : impl::JaggedRefineFactsPassBase<JaggedRefineFacts> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](PackOp op) { (void)stateEvenRows(op, rewriter); });
    RowFactsAnalysis analysis(getOperation());
    auto &dominance = getAnalysis<DominanceInfo>();
    SmallVector<Operation *> needless;
    getOperation().walk([&](Operation *op) {
      if (isProved(op, analysis))
        needless.push_back(op);
    });
    // `SymbolUserMap` cannot take an unregistered op with a region.
    DenseSet<StringAttr> called;
    getOperation().walk([&](Operation *op) {
      op->getAttrDictionary().walk(
          [&](SymbolRefAttr symbol) { called.insert(symbol.getLeafReference()); });
    });
    for (Value value : collectRows(getOperation())) {
      RowFacts facts = analysis.get(value);
      // In a function that is called, an origin may be the value that it had in another call.
      auto function = value.getParentRegion()->getParentOfType<FunctionOpInterface>();
      if (function && called.contains(function.getNameAttr()))
        facts.origin = nullptr;
      stateFacts(value, facts, dominance);
    }
    for (Operation *op : needless) {
      remarkOn(op, "proved", "is proved by what comes before it, and so does nothing");
      if (auto assume = dyn_cast<AssumeOp>(op)) {
        assume.setProved(true);
      } else {
        rewriter.setInsertionPoint(op);
        replaceWithRefined(rewriter, op, op->getOperand(0));
      }
    }
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      (void)absorbCasts(op, rewriter);
      remarkOnMissingFact(op);
    });
  }
};

struct JaggedPrintFacts : impl::JaggedPrintFactsPassBase<JaggedPrintFacts> {
  void runOnOperation() override {
    RowFactsAnalysis analysis(getOperation());
    std::optional<AsmState> names;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      names.emplace(function);
      for (Value value : collectRows(function)) {
        RowFacts facts = analysis.get(value);
        std::string text;
        llvm::raw_string_ostream stream(text);
        value.printAsOperand(stream, *names);
        facts.print(stream << ": ");
        if (facts.origin && facts.origin != value &&
            function->isAncestor(facts.origin.getParentRegion()->getParentOp()))
          facts.origin.printAsOperand(stream << ", rows of ", *names);
        emitRemark(value.getLoc(), text);
      }
    }
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace mlir::jagged
