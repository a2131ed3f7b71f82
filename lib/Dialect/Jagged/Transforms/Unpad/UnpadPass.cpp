// Finds the sinks of a function, and packs from each until the covers no longer change.

#include "Packer.h"
#include "Raise.h"

#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDUNPADPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

using namespace unpad;

/// Whether the order of its ops is free, and one of them could gain.
bool isWorthTrying(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return false;
  bool hasWork = false;
  for (Operation &op : function.front()) {
    if (!isMemoryEffectFree(&op) && !isa<cf::AssertOp>(op))
      return false;
    auto loops = dyn_cast<linalg::LinalgOp>(op);
    hasWork |= op.getNumResults() == 1 && isa<RankedTensorType>(op.getResultTypes()[0]) &&
               rankOf(op.getResult(0)) >= 2 &&
               (loops ? loops.getNumReductionLoops() > 0 || loops.hasIndexSemantics()
                      : isa<ContractOp, LinearOp, EmbedOp, NormalizeOp, SoftmaxOp,
                            linalg::SoftmaxOp, ReduceOp, ToDenseOp, RepadOp>(op));
  }
  // A sink is another op.
  return hasWork && function.front().getOperations().size() > 2;
}

/// No tensor is then computed only for its sizes.
void resolveAllSizes(func::FuncOp function) {
  for (Operation *op = &function.front().back(); op != nullptr; op = op->getPrevNode())
    for (OpResult result : op->getResults())
      resolveSizes(result, isa<SoftmaxOp, tensor::CastOp>(op) ? op->getOperand(0) : Value());
  IRRewriter rewriter(function);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  (void)applyPatternsGreedily(function, {});
}

class Unpadder {
public:
  Unpadder(func::FuncOp function, FloatMasks floatMasks)
      : function(function), block(function.front()), builder(block.getTerminator()),
        emit(builder, function.getLoc()), packer(emit, block, floatMasks),
        originals(llvm::from_range, llvm::make_pointer_range(block)) {}

  /// Whether it has changed the function. If not, that is of no more use.
  bool run(bool countsCells) {
    // Each round joins covers or gives an op up, and a model takes two or three.
    constexpr int kMostRounds = 16;
    bool isSettled = false;
    for (int round = 0; round < kMostRounds && !isSettled; ++round) {
      packer.renew();
      findLiveOps();
      isSettled = !packer.covers.renew() && !addBarriers();
    }
    if (!isSettled)
      sinks.clear();
    explainMisses();
    if (sinks.empty())
      return false;
    SmallVector<Packing> used =
        packer.covers.finish([&](Value value) { return live.contains(value.getDefiningOp()); });
    if (countsCells)
      returnCounts(used);
    SmallVector<std::pair<Location, StringRef>> done;
    for (Operation *op : llvm::make_first_range(sinks))
      done.emplace_back(op->getLoc(), op->getName().stripDialect());
    if (!replaceSinks())
      return false;
    for (auto [loc, name] : done)
      (void)(remark::passed(loc, remark::RemarkOpts::name("unpad").category("jagged"))
             << remark::add(
                    "{0} drops the padded cells, so the ops before it compute only the others",
                    name));
    return true;
  }

private:
  bool replaceSinks() {
    // The new ops ask the old ones for sizes. Both are held while those are found elsewhere.
    Operation *end = block.getTerminator();
    unsigned count = end->getNumOperands();
    for (auto [op, replacement] : sinks)
      end->insertOperands(end->getNumOperands(), {op->getResult(0), replacement});
    resolveAllSizes(function);
    Values pairs = end->getOperands().drop_front(count);
    end->eraseOperands(count, pairs.size());
    for (size_t place = 0; place < pairs.size(); place += 2)
      pairs[place].replaceUsesWithIf(
          pairs[place + 1], [](OpOperand &use) { return !isa<tensor::DimOp>(use.getOwner()); });
    // A mask may be computed from the result of a sink that shares its cover.
    return sortTopologically(&block, block.without_terminator());
  }

  /// Follows the results back, through what replaces each sink.
  void findLiveOps() {
    live.clear();
    sinks.clear();
    for (Operation *op : llvm::reverse(originals))
      if (op == block.getTerminator() || isa<cf::AssertOp>(op))
        live.insert(op);
    auto follow = [&](Value value) {
      if (Operation *op = value.getDefiningOp(); op != nullptr && op->getBlock() == &block)
        live.insert(op);
    };
    for (size_t next = 0; next < live.size(); ++next) {
      Operation *op = live[next];
      bool mayBeSink = originals.contains(op) && !packer.barriers.contains(op);
      if (Value replacement = mayBeSink ? rewriteSink(packer, op) : nullptr)
        follow(sinks[op] = replacement);
      else if (!isa<tensor::DimOp>(op))
        op->walk([&](Operation *inner) { llvm::for_each(inner->getOperands(), follow); });
    }
  }

  bool addBarriers() {
    size_t before = packer.barriers.size();
    auto stop = [&](Operation *op, StringRef reason) {
      if (packer.barriers.insert(op).second && isa<FloatType>(getElementType(op->getResult(0))))
        packer.refuse(op, reason);
    };
    for (auto [op, keys, queries] : packer.selfAttention)
      if (packer.covers.findLeader(keys) != packer.covers.findLeader(queries))
        stop(op, "may have a query whose keys are all hidden, and a finite mask then shows them");
    if (packer.barriers.size() > before)
      return true;
    for (Operation *op : packer.gainers)
      if (live.contains(op) && !sinks.contains(op))
        stop(op, "is used in its padded cells too");
    return packer.barriers.size() > before;
  }

  void explainMisses() {
    auto options = remark::RemarkOpts::name("unpad").category("jagged");
    auto complain = [&](Operation *op, StringRef reason) {
      (void)(remark::missed(op->getLoc(), options)
             << remark::add("{0} stays padded: it {1}", op->getName().stripDialect(), reason));
    };
    for (auto &[op, reason] : packer.refusals)
      if (live.contains(op) && !sinks.contains(op))
        complain(op, reason);
    for (Operation *op : originals)
      if (isa<SoftmaxOp>(op) && depthOf(op->getResult(0)) == 0 && live.contains(op) &&
          packer.refusals.empty() && isMasked(op))
        complain(op, "has a mask, but nothing after it drops the padded cells");
  }

  bool isMasked(Operation *softmax) {
    Cells cells(emit.loc, [](const Cell &) { return true; });
    Value score = cells.read(cells.addLoops(softmax->getOperand(0)));
    return !findVeilOfScore(cells, score, kNoLoop, packer.floatMasks).conditions.empty();
  }

  void returnCounts(ArrayRef<Packing> used) {
    Expr kept = emit.index(0), all = kept;
    for (const Packing &packing : used) {
      kept = kept + packing.count;
      all = all +
            emit.index(emitDim(emit, packing.mask, 0)) * emit.index(emitDim(emit, packing.mask, 1));
    }
    Operation *end = block.getTerminator();
    end->insertOperands(end->getNumOperands(), Values{kept, all});
    function.setType(builder.getFunctionType(function.getArgumentTypes(), end->getOperandTypes()));
    function.removeResAttrsAttr();
  }

  func::FuncOp function;
  Block &block;
  OpBuilder builder;
  Emitter emit;
  Packer packer;
  SetVector<Operation *> originals, live;
  llvm::MapVector<Operation *, Value> sinks;
};

struct JaggedUnpad : impl::JaggedUnpadPassBase<JaggedUnpad> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    registry.insert<linalg::LinalgDialect>();
  }

  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (!isWorthTrying(function))
        continue;
      // It works on a copy, which only has to be whole if something gains.
      OwningOpRef<func::FuncOp> copy = function.clone();
      raiseIdioms(*copy);
      decomposeComposites(*copy, [](Operation *op) {
        return !isa<SoftmaxOp>(op) && llvm::all_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
      });
      listPositions(*copy);
      resolveAllSizes(*copy);
      bool mayCount = countCells && function.symbolKnownUseEmpty(getOperation());
      if (!Unpadder(*copy, *floatMasks).run(mayCount))
        continue;
      (void)applyPatternsGreedily(*copy, {});
      function.getBody().takeBody(copy->getBody());
      function->setAttrs(copy.get()->getAttrDictionary());
    }
  }
};

} // namespace
} // namespace mlir::jagged
