// Upstream's idioms as jagged ops.

#include "Raise.h"

#include "Cells.h"

#include "jagged/Dialect/Jagged/Transforms/Passes.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDRAISEPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

using namespace unpad;

Value emitEmbed(Emitter &emit, Value ids, Value table) {
  auto id = dyn_cast<IntegerType>(getElementType(ids));
  if (!id || id.getWidth() < 8 || id.getWidth() > 64 || !isElementType(getElementType(table)))
    return nullptr;
  return emit.create<EmbedOp>(ids, table, ValueRange(), ValueRange());
}

Value raiseGather(Emitter &emit, tensor::GatherOp op) {
  if (op.getGatherDims() != ArrayRef<int64_t>{0} || getElementType(op.getIndices()).isIndex())
    return nullptr;
  AxisLoops loops = llvm::to_vector<6>(llvm::seq<int>(rankOf(op.getIndices())));
  loops.back() = kNoLoop;
  // With the gathered axis, the result has the last of the indices in its place.
  bool keepsAxis = rankOf(op) + 1 == loops.size() + rankOf(op.getSource());
  Value ids = op.getIndices();
  return emitEmbed(emit,
                   keepsAxis ? ids : alignCell(emit, {ids, loops}, ArrayRef(loops).drop_back()),
                   op.getSource());
}

/// `table[ids[i, ...], j, ...]`, as torch-mlir writes an embedding.
Value raiseLookup(Emitter &emit, linalg::GenericOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 || op.getNumDpsInputs() != 1 ||
      !op.getIndexingMapsArray().back().isIdentity() || !isMemoryEffectFree(op))
    return nullptr;
  auto load = op.getBody()->back().getOperand(0).getDefiningOp<tensor::ExtractOp>();
  Value ids = op.getInputs().front();
  unsigned rank = rankOf(ids);
  if (!load || load.getIndices().empty() ||
      op->isAncestor(load.getTensor().getParentRegion()->getParentOp()) ||
      rank + load.getIndices().size() != op.getNumLoops() + 1 ||
      op.getIndexingMapsArray().front() !=
          AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), llvm::to_vector(llvm::seq(rank)),
                                               op.getContext()))
    return nullptr;
  auto row = load.getIndices().front().getDefiningOp<arith::IndexCastOp>();
  if (!row || row.getIn() != op.getBody()->getArgument(0) || !isa<TensorType>(ids.getType()))
    return nullptr;
  for (auto [axis, index] : llvm::drop_begin(llvm::enumerate(load.getIndices())))
    if (auto loop = index.getDefiningOp<linalg::IndexOp>();
        !loop || loop.getDim() + 1 != rank + axis)
      return nullptr;
  Value rows = emitEmbed(emit, ids, load.getTensor());
  // The loops may read only the start of each row.
  for (unsigned axis = rank; rows && axis < op.getNumLoops(); ++axis)
    if (OpFoldResult size = emitDim(emit, op.getOutputs().front(), axis);
        !isEqualConstantIntOrValue(size, emitDim(emit, load.getTensor(), axis + 1 - rank)))
      rows = sliceAxis(emit, rows, axis, nullptr, emit.index(size));
  return rows;
}

/// `position < length`, with the position from `linalg.index`.
Value raiseMask(Emitter &emit, linalg::GenericOp op) {
  auto strip = [](Value number) {
    while (isa_and_present<arith::IndexCastOp, arith::ExtSIOp>(number.getDefiningOp()) &&
           (number.getType().isIndex() || number.getType().isInteger(64)))
      number = number.getDefiningOp()->getOperand(0);
    return number;
  };
  if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 || op.getNumLoops() != 2 ||
      !op.getIndexingMapsArray().back().isIdentity() || !isMemoryEffectFree(op))
    return nullptr;
  auto compare = op.getBody()->back().getOperand(0).getDefiningOp<arith::CmpIOp>();
  bool isLess = compare && compare.getPredicate() == arith::CmpIPredicate::slt;
  if (!compare || (!isLess && compare.getPredicate() != arith::CmpIPredicate::sgt))
    return nullptr;
  auto position = strip(compare->getOperand(isLess ? 0 : 1)).getDefiningOp<linalg::IndexOp>();
  auto length = dyn_cast<BlockArgument>(strip(compare->getOperand(isLess ? 1 : 0)));
  if (!position || position.getDim() != 1 || !length || length.getOwner() != op.getBody())
    return nullptr;
  OpOperand *lengths = op.getMatchingOpOperand(length);
  if (op.getMatchingIndexingMap(lengths) != AffineMap::get(2, 0, emit.builder.getAffineDimExpr(0)))
    return nullptr;
  Expr width = emit.index(emitDim(emit, op.getOutputs().front(), 1));
  Value cut = emitMap(emit, {lengths->get(), width}, [&](ValueRange own) {
    return emit.toIndex(own[0]).clamp(0, own[1]).to(emit.builder.getI64Type());
  });
  // The values are never read.
  Value room = emit.create<tensor::EmptyOp>(OpFoldResult(countRows(emit, cut) * width),
                                            emit.builder.getI1Type());
  return emit.create<MaskOp>(emit.create<PackOp>(room, emit.create<FromLengthsOp>(cut)), width);
}

/// `exp(x - m) / sum(exp(x - m))`, where `m` is the maximum along the same axis.
Value raiseSoftmax(Emitter &emit, Operation *op) {
  Value result = op->getResult(0);
  if (!isElementwiseOp(op) || rankOf(result) > 15 || !containsOp(op, llvm::IsaPred<arith::DivFOp>))
    return nullptr;
  // The scores end the formula: they are what the maximum reads.
  Value scores;
  Cells cells(emit.loc, [&](const Cell &cell) { return cell.tensor != scores; });
  auto readFoldOf = [](Cells &own, Value scalar, Reduction kind) {
    const Cell *cell = own.findCell(scalar);
    std::optional<Fold> fold = cell != nullptr ? own.readFold(*cell) : std::nullopt;
    return fold && fold->kind == kind && fold->loops.size() == 1 ? fold : std::nullopt;
  };
  auto findShift = [](Value power) {
    auto exp = power.getDefiningOp<math::ExpOp>();
    return exp ? exp.getOperand().getDefiningOp<arith::SubFOp>() : nullptr;
  };
  {
    Cells whole(emit.loc, cells.opens);
    auto quotient = whole.read(whole.addLoops(result)).getDefiningOp<arith::DivFOp>();
    arith::SubFOp shift = quotient ? findShift(quotient.getLhs()) : nullptr;
    if (!shift || !readFoldOf(whole, shift.getRhs(), Reduction::Max))
      return nullptr;
    scores = whole.findCell(shift.getRhs())->tensor.getDefiningOp()->getOperand(0);
  }
  Cell cell = cells.addLoops(result);
  auto quotient = cells.read(cell).getDefiningOp<arith::DivFOp>();
  arith::SubFOp shift = quotient ? findShift(quotient.getLhs()) : nullptr;
  const Cell *score = shift ? cells.findCell(shift.getLhs()) : nullptr;
  if (score == nullptr || score->loops != cell.loops || !cells.findCell(shift.getRhs()))
    return nullptr;
  std::optional<Fold> most = readFoldOf(cells, shift.getRhs(), Reduction::Max),
                      sum = readFoldOf(cells, quotient.getRhs(), Reduction::Sum);
  arith::SubFOp summed = sum ? findShift(sum->term) : nullptr;
  if (!most || !summed || summed.getRhs() != shift.getRhs() || !isWordFloat(shift.getType()))
    return nullptr;
  for (size_t axis : llvm::seq(cell.loops.size())) {
    auto readAlong = [&](int loop) {
      Cell own = *score;
      own.loops[axis] = loop;
      return cells.read(own);
    };
    if (cell.loops[axis] != kNoLoop && most->term == readAlong(most->loops[0]) &&
        summed.getLhs() == readAlong(sum->loops[0]))
      return emit.create<SoftmaxOp>(score->tensor, emit.builder.getI64IntegerAttr(axis));
  }
  return nullptr;
}

struct RaiseIdiom : RewritePattern {
  explicit RaiseIdiom(MLIRContext *context) : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResultTypes()[0]) ||
        llvm::any_of(op->getOperandTypes(),
                     [](Type type) { return isa<UnrankedTensorType, MemRefType>(type); }))
      return failure();
    Emitter emit(rewriter, op->getLoc());
    Value raised;
    if (auto gather = dyn_cast<tensor::GatherOp>(op))
      raised = raiseGather(emit, gather);
    if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op);
        softmax && isWordFloat(getElementType(op->getResult(0))))
      raised = emit.create<SoftmaxOp>(softmax.getInput(), softmax.getDimensionAttr());
    if (auto loops = dyn_cast<linalg::GenericOp>(op)) {
      raised = raiseLookup(emit, loops);
      raised = raised ? raised : raiseMask(emit, loops);
    }
    raised = raised ? raised : raiseSoftmax(emit, op);
    if (!raised)
      return failure();
    rewriter.replaceOp(op, emit.fold<tensor::CastOp>(op->getResultTypes()[0], raised));
    return success();
  }
};

struct JaggedRaise : impl::JaggedRaisePassBase<JaggedRaise> {
  void runOnOperation() override { raiseIdioms(getOperation()); }
};

} // namespace

LogicalResult liftPad(tensor::PadOp op, PatternRewriter &rewriter) {
  Value fill = op.getConstantPaddingValue();
  if (!fill || op.getNofold() || op.getType().getEncoding() || op.getSourceType().getEncoding() ||
      !isElementType(fill.getType()) || op.getType().getRank() == 0 ||
      op.getType().getRank() > kMaxRank)
    return failure();
  if (op->isAncestor(fill.getParentRegion()->getParentOp()))
    fill = rewriter.clone(*fill.getDefiningOp())->getResult(0);
  Emitter emit(rewriter, op.getLoc());
  // As operands, amounts that do not fit are a fault, where static ones would be invalid IR.
  auto emitAmounts = [&](SmallVector<OpFoldResult> amounts) {
    for (OpFoldResult &amount : amounts)
      if (!llvm::isUInt<31>(getConstantIntValue(amount).value_or(-1)))
        amount = emit.index(amount);
    return amounts;
  };
  SmallVector<OpFoldResult> low = emitAmounts(op.getMixedLowPad());
  replaceWithRefined(
      rewriter, op,
      emit.create<PadOp>(op.getSource(), low, emitAmounts(op.getMixedHighPad()), fill));
  return success();
}

void raiseIdioms(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  patterns.add<RaiseIdiom>(root->getContext()).add(liftPad);
  (void)applyPatternsGreedily(root, std::move(patterns));
}

} // namespace mlir::jagged
