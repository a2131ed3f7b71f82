// Gives the loops that a view has been written as the shape that upstream tiles and vectorizes.

#include "Structure.h"

#include "jagged/Dialect/Jagged/IR/Facts.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

/// The loop of `op` that `index` is the position in, if that runs over exactly an `axis` of
/// `tensor`.
static std::optional<unsigned> findLoop(linalg::GenericOp op, Value index, Value tensor,
                                        unsigned axis) {
  auto position = index.getDefiningOp<linalg::IndexOp>();
  SmallVector<std::pair<Value, unsigned>> ranges;
  if (position)
    op.mapIterationSpaceDimToAllOperandDims(position.getDim(), ranges);
  auto isEqual = [&](auto range) {
    return isSizeOf(findSize(range.first, range.second), tensor, axis);
  };
  return llvm::any_of(ranges, isEqual) ? std::optional<unsigned>(position.getDim()) : std::nullopt;
}

LogicalResult foldBoundsCheck(arith::CmpIOp test, PatternRewriter &rewriter) {
  auto position = test.getLhs().getDefiningOp<linalg::IndexOp>();
  auto op = position ? dyn_cast<linalg::GenericOp>(position->getParentOp()) : nullptr;
  if (!op || test.getPredicate() != arith::CmpIPredicate::ult)
    return failure();
  // A row that is absent has the length 0.
  Values conditions;
  Value size = test.getRhs();
  for (arith::SelectOp choice; (choice = size.getDefiningOp<arith::SelectOp>()) &&
                               matchPattern(choice.getFalseValue(), m_Zero());) {
    conditions.push_back(choice.getCondition());
    size = choice.getTrueValue();
  }
  SmallVector<std::pair<Value, unsigned>> ranges;
  op.mapIterationSpaceDimToAllOperandDims(position.getDim(), ranges);
  if (llvm::none_of(ranges, [&](auto own) { return isSizeOf(size, own.first, own.second); }))
    return failure();
  Emitter emit(rewriter, test.getLoc());
  Expr isPresent = emit.boolean(true);
  for (Value condition : conditions)
    isPresent = emit(condition) & isPresent;
  rewriter.replaceOp(test, isPresent);
  return success();
}

static bool isDivision(Operation *op) { return isa<arith::DivUIOp, arith::RemUIOp>(op); }

/// `tensor`, or if that is empty, one whose first element can be read. That stays unwritten, since
/// IREE 3.14 takes the result of a branch with work in it for its own, and would free `tensor`.
static Value makeReadable(Emitter &emit, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Expr hasCells = emit.boolean(true);
  Values sizes;
  for (int64_t axis : llvm::seq(type.getRank())) {
    if (!type.isDynamicDim(axis))
      continue;
    Expr size = emit.fold<tensor::DimOp>(tensor, axis);
    hasCells = (size > 0) & hasCells;
    sizes.push_back(size.max(1));
  }
  return emit.ifElse(
      hasCells, [&] { return Values{tensor}; },
      [&] { return Values{emit.create<tensor::EmptyOp>(type, sizes)}; })[0];
}

void removeBranches(linalg::GenericOp op) {
  auto isObstacle = [](Operation *step) {
    if (auto read = dyn_cast<tensor::ExtractOp>(step))
      return llvm::is_contained(read.getTensor().getType().getShape(), 0) ||
             !read.getType().isSignlessIntOrIndexOrFloat();
    if (isa<scf::IfOp>(step) || isDivision(step) || step->hasTrait<OpTrait::IsTerminator>())
      return false;
    return step->getNumRegions() > 0 || !isPure(step) || isa<arith::RemSIOp, arith::DivSIOp>(step);
  };
  if (containsOp(op.getBody(), isObstacle))
    return;

  IRRewriter rewriter(op);
  Emitter emit(rewriter, op.getLoc());
  DenseMap<Value, Value> readable;
  // The ops of a branch that is not taken still run, on first elements and with divisors of 1.
  std::function<void(Block &, Value)> flatten = [&](Block &block, Value isTaken) {
    for (Operation &step : llvm::make_early_inc_range(block.without_terminator())) {
      rewriter.setInsertionPoint(&step);
      if (auto branch = dyn_cast<scf::IfOp>(step)) {
        Expr condition = emit(branch.getCondition());
        SmallVector<Values, 2> sides;
        for (Region &side : branch->getRegions()) {
          if (side.empty())
            continue;
          rewriter.setInsertionPoint(branch);
          Expr own = sides.empty() ? condition : ~condition;
          flatten(side.front(), isTaken ? own & isTaken : own);
          rewriter.setInsertionPoint(branch);
          sides.push_back(emit.moveBody(side, {}));
        }
        rewriter.replaceOp(
            branch, llvm::map_to_vector(branch.getResults(), [&](OpResult result) -> Value {
              unsigned number = result.getResultNumber();
              return emit.create<arith::SelectOp>(condition, sides[0][number], sides[1][number]);
            }));
      } else if (isTaken && isDivision(&step)) {
        step.setOperand(1, emit(step.getOperand(1)).when(isTaken, 1));
      } else if (auto read = dyn_cast<tensor::ExtractOp>(step); read && isTaken) {
        Value tensor = read.getTensor();
        for (auto [axis, index] : llvm::enumerate(read.getIndicesMutable()))
          if (!findLoop(op, index.get(), tensor, axis))
            index.set(emit(index.get()).when(isTaken, 0));
        rewriter.setInsertionPoint(op);
        Value &safe = readable[tensor];
        read.getTensorMutable().set(safe = safe ? safe : makeReadable(emit, tensor));
      }
    }
  };
  flatten(*op.getBody(), nullptr);
}

void promoteReads(linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  op.walk([&](tensor::ExtractOp read) {
    Value tensor = read.getTensor();
    SmallVector<AffineExpr> axes;
    for (auto [axis, index] : llvm::enumerate(read.getIndices())) {
      if (std::optional<unsigned> loop = findLoop(op, index, tensor, axis))
        axes.push_back(getAffineDimExpr(*loop, op.getContext()));
      else if (matchPattern(index, m_Zero()) && read.getTensor().getType().getDimSize(axis) == 1)
        axes.push_back(getAffineConstantExpr(0, op.getContext()));
    }
    if (axes.size() < read.getIndices().size() ||
        op.getRegion().isAncestor(tensor.getParentRegion()))
      return;
    unsigned place = op.getNumDpsInputs();
    maps.insert(maps.begin() + place, AffineMap::get(op.getNumLoops(), 0, axes, op.getContext()));
    op.getInputsMutable().append(tensor);
    op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
    read.replaceAllUsesWith(op.getBody()->insertArgument(place, read.getType(), read.getLoc()));
    read.erase();
  });
}

} // namespace mlir::jagged
