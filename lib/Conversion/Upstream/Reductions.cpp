// The parts depend on the sizes alone, so a result is the same at any number of threads.

#include "Upstream.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/Transforms/TileUsingInterface.h"

namespace mlir::jagged {

/// Whether each result joins its terms by one op, in any order, from a known start.
static bool hasPlainCombiners(linalg::LinalgOp op) {
  return llvm::all_of(llvm::seq(op.getNumDpsInits()), [&](int64_t number) {
    SmallVector<Operation *> steps;
    return op.getMatchingIndexingMap(op.getDpsInitOperand(number)).isProjectedPermutation() &&
           matchReduction(op.getRegionOutputArgs(), number, steps) && steps.size() == 1 &&
           arith::getNeutralElement(steps.front());
  });
}

static int64_t multiplyStatic(ArrayRef<int64_t> sizes) {
  return ShapedType::isStaticShape(sizes) ? ShapedType::getNumElements(sizes) : INT64_MAX;
}

void assertSizesAgree(RewriterBase &rewriter, Operation *any) {
  auto op = cast<linalg::LinalgOp>(any);
  rewriter.setInsertionPoint(op);
  Emitter emit(rewriter, op.getLoc());
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    SmallVector<std::pair<Value, unsigned>> axes;
    op.mapIterationSpaceDimToAllOperandDims(loop, axes);
    auto sizeOf = [&](auto axis) {
      return emit(linalg::createOrFoldDimOp(rewriter, emit.loc, axis.first, axis.second));
    };
    for (auto axis : llvm::drop_begin(axes, axes.empty() ? 0 : 1))
      if (Expr agree = sizeOf(axis).equals(sizeOf(axes.front()));
          agree.getConstant().value_or(0) == 0)
        emit.create<cf::AssertOp>(agree, "the operands differ in the size of loop " +
                                             std::to_string(loop));
  }
}

void splitReduction(RewriterBase &rewriter, Operation *any, bool isForGpu, bool isJoin) {
  // The terms that are worth a task or a thread, the most parts, and the results that keep all
  // busy.
  const int64_t leastTerms = isForGpu ? 64 : 32768, mostParts = isForGpu ? 8192 : 64,
                manyResults = isForGpu ? 256 : 2;
  auto op = cast<linalg::LinalgOp>(any);
  SmallVector<unsigned> reduced, kept;
  op.getReductionDims(reduced);
  op.getParallelDims(kept);
  if (reduced.empty() || !op.hasPureTensorSemantics() || !hasPlainCombiners(op) ||
      op->getParentOfType<scf::ForallOp>() || op->getParentOfType<linalg::LinalgOp>() ||
      llvm::any_of(op.getIndexingMapsArray(),
                   [](AffineMap map) { return !map.isProjectedPermutation(true); }))
    return;
  SmallVector<int64_t> known = op.getStaticLoopRanges();
  // A CPU splits only the outermost loop, and a GPU all that are parallel.
  if (!isForGpu)
    kept.truncate(reduced.front() > 0 ? 1 : 0);
  auto pick = [&](ArrayRef<unsigned> loops) {
    return llvm::map_to_vector(loops, [&](unsigned loop) { return known[loop]; });
  };
  if (multiplyStatic(pick(kept)) >= manyResults || multiplyStatic(known) <= 2 * leastTerms)
    return;

  unsigned split = *llvm::max_element(reduced, [&](unsigned left, unsigned right) {
    return multiplyStatic(known[left]) < multiplyStatic(known[right]);
  });
  rewriter.setInsertionPoint(op);
  Emitter emit(rewriter, op.getLoc());
  Exprs sizes = llvm::map_to_vector(op.createLoopRanges(rewriter, emit.loc),
                                    [&](mlir::Range range) { return emit.index(range.size); });
  // Upstream's tiling takes a size of 0 for a loop that it is not to tile, and crashes.
  if (llvm::any_of(sizes, [](Expr size) { return size.getConstant() == 0; }))
    return;
  // The parts will agree in any case.
  if (!isJoin)
    assertSizesAgree(rewriter, op);
  Expr parts = ((isForGpu ? sizes[split] : emit.product(sizes)) / leastTerms)
                   .min(sizes[split] / 8)
                   .clamp(1, mostParts);
  SmallVector<OpFoldResult> tiles(sizes.size(), rewriter.getIndexAttr(0));
  tiles[split] = sizes[split].ceilDiv(parts).max(1).fold();
  scf::SCFTilingOptions options;
  options.setLoopType(scf::SCFTilingOptions::LoopType::ForallOp)
      .setReductionTilingStrategy(ReductionTilingStrategy::PartialReductionOuterParallel)
      .setReductionDims(split)
      .setTileSizes(tiles);
  FailureOr<scf::SCFTilingResult> tiled =
      scf::tileUsingSCF(rewriter, cast<TilingInterface>(any), options);
  if (failed(tiled))
    return;
  // Upstream leaves `linalg.index` counting from the start of each part.
  SmallVector<OpFoldResult> starts(sizes.size());
  starts[split] = tiled->loops.front().getSingleInductionVar().value();
  for (Operation *part : tiled->tiledOps)
    linalg::offsetIndices(rewriter, cast<linalg::LinalgOp>(part), starts);
  // Only -0 leaves every sum as it is.
  for (Value start : tiled->initialValues)
    if (auto fill = start.getDefiningOp<linalg::FillOp>();
        fill && matchPattern(fill.value(), m_PosZeroFloat())) {
      rewriter.setInsertionPoint(fill);
      fill->setOperand(0, emit.fold<arith::NegFOp>(fill.value()));
    }
  rewriter.replaceOp(op, tiled->replacements);
  // One thread would take too long over thousands of parts.
  if (isForGpu && !isJoin)
    for (Operation *join : tiled->mergeOps)
      splitReduction(rewriter, join, isForGpu, /*isJoin=*/true);
}

} // namespace mlir::jagged
