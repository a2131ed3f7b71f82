// A `linalg` op that multiplies matrices becomes a `contract`, whatever its name and its axes.

#include "Upstream.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace mlir::jagged {
namespace {

using Loops = SmallVector<int64_t>;

/// The two inputs whose product the body adds to the result, if it does no more.
std::optional<std::array<OpOperand *, 2>> findFactors(linalg::LinalgOp op) {
  auto sum = op.getBlock()->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  Value earlier = op.getRegionOutputArgs().front();
  if (!sum || !llvm::is_contained(sum->getOperands(), earlier) || !isMemoryEffectFree(op))
    return std::nullopt;
  auto product =
      (sum.getLhs() == earlier ? sum.getRhs() : sum.getLhs()).getDefiningOp<arith::MulFOp>();
  if (!product)
    return std::nullopt;
  std::array<OpOperand *, 2> factors = {};
  for (auto [factor, use] : llvm::zip_equal(product->getOperands(), factors)) {
    auto widening = factor.getDefiningOp<arith::ExtFOp>();
    auto element = dyn_cast<BlockArgument>(widening ? widening.getIn() : factor);
    if (!element || element.getOwner() != op.getBlock() || element == earlier ||
        !isWordFloat(element.getType()) || (widening && widen(element.getType()) != sum.getType()))
      return std::nullopt;
    use = op.getMatchingOpOperand(element);
  }
  if (getElementType(factors[0]->get()) != getElementType(factors[1]->get()))
    return std::nullopt;
  return factors;
}

Loops join(ArrayRef<Loops> groups) {
  Loops all;
  for (const Loops &group : groups)
    all.append(group);
  return all;
}

/// A tensor whose axes are `own`, with them in the order of `wanted`.
Value reorder(Emitter &emit, Value tensor, const Loops &own, const Loops &wanted) {
  if (own == wanted)
    return tensor;
  Loops order = llvm::map_to_vector(
      wanted, [&](int64_t loop) -> int64_t { return llvm::find(own, loop) - own.begin(); });
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(emit.builder, emit.loc, tensor);
  Value room = emit.create<tensor::EmptyOp>(applyPermutation(sizes, order), getElementType(tensor));
  return emit.create<linalg::TransposeOp>(tensor, room, order).getResult()[0];
}

/// With an axis for each of `groups`.
Value arrange(Emitter &emit, Value tensor, const Loops &own, ArrayRef<Loops> groups) {
  tensor = reorder(emit, tensor, own, join(groups));
  SmallVector<ReassociationIndices> merged;
  int64_t next = 0;
  for (const Loops &group : groups)
    for (size_t place : llvm::seq(group.size()))
      (place == 0 ? merged.emplace_back() : merged.back()).push_back(next++);
  if (merged.size() < own.size())
    tensor = emit.create<tensor::CollapseShapeOp>(tensor, merged);
  for (auto [axis, group] : llvm::enumerate(groups))
    tensor = insertAxes(emit, tensor, axis, group.empty() ? 1 : 0);
  return tensor;
}

} // namespace

Operation *widenContraction(RewriterBase &rewriter, Operation *any) {
  auto op = cast<linalg::LinalgOp>(any);
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 || op.getNumReductionLoops() == 0)
    return op;
  auto factors = findFactors(op);
  auto type = cast<RankedTensorType>(op->getResult(0).getType());
  if (!factors || !isWordFloat(type.getElementType()) || type.getElementTypeBitWidth() > 16)
    return op;
  rewriter.setInsertionPoint(op);
  Emitter emit(rewriter, op.getLoc());
  Type wide = rewriter.getF32Type();
  Value earlier = emit.create<arith::ExtFOp>(type.clone(wide), op.getDpsInits().front());
  auto sums = emit.create<linalg::GenericOp>(
      earlier.getType(), op.getDpsInputs(), earlier, op.getIndexingMapsArray(),
      op.getIteratorTypesArray(), [&](OpBuilder &, Location, ValueRange own) {
        auto read = [&](OpOperand *use) {
          return Real(emit, own[use->getOperandNumber()]).to(wide);
        };
        Value sum = Real(emit, own.back()) + read((*factors)[0]) * read((*factors)[1]);
        emit.create<linalg::YieldOp>(sum);
      });
  rewriter.replaceOpWithNewOp<arith::TruncFOp>(op, type, sums.getResult(0));
  return sums;
}

LogicalResult raiseContraction(RewriterBase &rewriter, Operation *any) {
  auto op = cast<linalg::LinalgOp>(any);
  auto isPlain = [](AffineMap map) { return map.isProjectedPermutation(); };
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 ||
      op->getParentOfType<scf::ForallOp>() || op->getParentOfType<linalg::LinalgOp>() ||
      !llvm::all_of(op.getIndexingMapsArray(), isPlain))
    return failure();
  auto factors = findFactors(op);
  if (!factors)
    return failure();
  auto loopsOf = [&](OpOperand *use) {
    AffineMap map = op.getMatchingIndexingMap(use);
    return llvm::map_to_vector(llvm::seq(map.getNumResults()),
                               [&](unsigned axis) -> int64_t { return map.getDimPosition(axis); });
  };
  // The right factor has the result's last axis, along which the vectors lie.
  Loops result = loopsOf(op.getDpsInitOperand(0));
  auto [lhs, rhs] = *factors;
  if (!result.empty() && !llvm::is_contained(loopsOf(rhs), result.back()))
    std::swap(lhs, rhs);
  Loops left = loopsOf(lhs), right = loopsOf(rhs), batch, rows, columns, terms;
  for (int64_t loop : result)
    (!llvm::is_contained(left, loop)   ? columns
     : llvm::is_contained(right, loop) ? batch
                                       : rows)
        .push_back(loop);
  llvm::copy_if(left, std::back_inserter(terms),
                [&](int64_t n) { return !llvm::is_contained(result, n); });
  Loops known = op.getStaticLoopRanges();
  // For matrices this small, loops are faster than tiles.
  constexpr double kFewProducts = 256;
  double products = 1;
  for (int64_t loop : join({rows, columns, terms}))
    products *= ShapedType::isStatic(known[loop]) ? static_cast<double>(known[loop]) : kFewProducts;
  if (terms.empty() || columns.empty() || products < kFewProducts || llvm::is_contained(known, 0) ||
      result.size() + terms.size() != known.size() ||
      !std::is_permutation(right.begin(), right.end(), join({batch, terms, columns}).begin()) ||
      right.size() + rows.size() != known.size())
    return failure();

  rewriter.setInsertionPoint(op);
  Emitter emit(rewriter, op.getLoc());
  // A `contract` names the shapes that do not fit, but cannot see them once axes are merged.
  bool mergesAxes = std::max({batch.size(), rows.size(), columns.size(), terms.size()}) > 1;
  if (mergesAxes)
    assertSizesAgree(rewriter, op);
  bool transposesLhs = !rows.empty() && left == join({batch, terms, rows});
  bool transposesRhs = !transposesLhs && right == join({batch, columns, terms});
  auto arrangeFactor = [&](OpOperand *use, const Loops &first, const Loops &second,
                           bool isTransposed) {
    SmallVector<Loops, 3> groups = {batch, isTransposed ? second : first,
                                    isTransposed ? first : second};
    return arrange(emit, use->get(), loopsOf(use),
                   ArrayRef(groups).drop_front(batch.empty() ? 1 : 0));
  };
  Value earlier = op.getDpsInits().front(),
        lhsMatrix = arrangeFactor(lhs, rows, terms, transposesLhs);
  Value sums = emit.create<ContractOp>(lhsMatrix, arrangeFactor(rhs, terms, columns, transposesRhs),
                                       transposesLhs, transposesRhs, !batch.empty(),
                                       getElementType(earlier) != getElementType(lhsMatrix));
  if (!mergesAxes)
    assertSizesAgree(rewriter, op);
  Loops found = join({batch, rows, columns});
  if (mergesAxes || rows.empty()) {
    SmallVector<mlir::Range> ranges = op.createLoopRanges(rewriter, emit.loc);
    Values shape =
        llvm::map_to_vector(found, [&](int64_t n) -> Value { return emit.index(ranges[n].size); });
    sums = emit.create<tensor::ReshapeOp>(
        RankedTensorType::get(llvm::map_to_vector(found, [&](int64_t n) { return known[n]; }),
                              getElementType(sums)),
        sums, emit.create<tensor::FromElementsOp>(shape));
  }
  sums = reorder(emit, sums, found, result);
  Operation *fill = earlier.getDefiningOp();
  bool isFilled = isa_and_present<linalg::FillOp, tensor::SplatOp>(fill);
  if (!matchPattern(isFilled ? fill->getOperand(0) : earlier, m_AnyZeroFloat()))
    sums = emitMap(emit, {sums, earlier},
                   [&](ValueRange own) { return emit.create<arith::AddFOp>(own[1], own[0]); });
  rewriter.replaceOp(op, emit.fold<tensor::CastOp>(earlier.getType(), sums));
  return success();
}

} // namespace mlir::jagged
