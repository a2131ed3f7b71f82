// The form for other compilers: the defaults of `Target`, with no loop that carries a tensor.

#include "Lowering/Loops/Scan.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Target/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// The `terms + 1` running sums of `list`. Each adds part of a group to the sum of the groups
/// before, which is found in the same way.
Value gatherSums(LinalgEmitter &emit, Value list, Expr terms, ArrayRef<int64_t> groupSizes,
                 Type resultType, function_ref<Expr(Expr, Expr)> finish) {
  Expr zero = emit.index(0), one = emit.index(1);
  Type word = emit.builder.getI64Type();
  auto add = [&](Expr base, Expr begin, Expr end) {
    return emit.loop(begin, end, one, base, [&](Expr term, ArrayRef<Expr> sum) {
      return Values{addToSum(sum[0], emit.load(list, term))};
    })[0];
  };
  if (groupSizes.empty())
    return emit.generate(terms + 1, resultType,
                         [&](ArrayRef<Expr> at) { return finish(at[0], add(zero, zero, at[0])); });
  int64_t group = groupSizes.front();
  Value totals = emit.generate(terms / group, word, [&](ArrayRef<Expr> at) {
    return add(zero, at[0] * group, (at[0] + 1) * group).to(word);
  });
  Value bases = gatherSums(emit, totals, terms / group, groupSizes.drop_front(), word,
                           [&](Expr, Expr sum) { return sum.to(word); });
  return emit.generate(terms + 1, resultType, [&](ArrayRef<Expr> at) {
    Expr own = at[0] / group;
    return finish(at[0], add(emit.load(bases, own), own * group, at[0]));
  });
}

/// Moves a guarded read outside all loops into a kernel. IREE 3.14 would take a size that comes of
/// it for the constant of the other branch, and let two tensors share their memory.
LogicalResult readInKernel(scf::IfOp op, PatternRewriter &rewriter) {
  auto isOnScalars = [](Operation *inner) {
    return llvm::any_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (op->getParentOfType<linalg::LinalgOp>() || op->getParentOfType<LoopLikeOpInterface>() ||
      op.thenBlock()->getOps<tensor::ExtractOp>().empty() ||
      !llvm::all_of(op.getResultTypes(), llvm::IsaPred<IndexType>) || !isMemoryEffectFree(op) ||
      op->walk(isOnScalars).wasInterrupted())
    return failure();
  LinalgEmitter emit(rewriter, op.getLoc(), getLinalgTarget(), FaultReports::None);
  Type word = rewriter.getI64Type();
  rewriter.replaceOp(op, llvm::map_to_vector(op->getResults(), [&](OpResult result) -> Value {
                       auto read = [&](ArrayRef<Expr>) {
                         Value own = rewriter.clone(*op)->getResult(result.getResultNumber());
                         return emit(own).to(word);
                       };
                       return emit.load(emit.generate({}, word, read), {});
                     }));
  return success();
}

struct LinalgTarget : Target {
  LinalgTarget() : Target(Tuning()) {}

  /// Other compilers run a loop that carries a tensor on their host, an element at a time.
  Value scan(const Scan &scan) const override {
    LinalgEmitter &emit = scan.emit;
    Type word = emit.builder.getI64Type();
    Value lengths = emit.generate(scan.count, word,
                                  [&](ArrayRef<Expr> at) { return scan.lengthOf(at[0]).to(word); });
    return gatherSums(emit, lengths, scan.count, {32, 128}, scan.type, [&](Expr row, Expr sum) {
      scan.check(sum, row.equals(scan.count));
      return scan.toOffset(sum);
    });
  }

  void finish(ModuleOp module, RewritePatternSet patterns) const override {
    expandLoops(module);
    patterns.add(readInKernel);
    Target::finish(module, std::move(patterns));
  }
};

} // namespace

const Target &getLinalgTarget() {
  static const LinalgTarget kTarget;
  return kTarget;
}

} // namespace mlir::jagged
