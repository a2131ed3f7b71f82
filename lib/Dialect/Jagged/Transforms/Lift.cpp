// Brings the work around jagged ops into the dialect, where it can be fused.

#include "Unpad/Raise.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {
namespace {

bool isElementwise(Operation *op) {
  auto loops = dyn_cast<linalg::LinalgOp>(op);
  return loops ? loops.getNumReductionLoops() == 0 && !isa<linalg::FillOp>(op)
               : op->hasTrait<OpTrait::Scalarizable>() && op->getNumResults() == 1 &&
                     isa<TensorType>(op->getResult(0).getType());
}

/// Whether `op` has a neighbour that it could be fused with.
bool isWorthLifting(Operation *op, bool liftsChains) {
  auto fuses = [&](Operation *other) {
    return other != nullptr && (isa_and_present<JaggedDialect>(other->getDialect()) ||
                                (liftsChains && isElementwise(other)));
  };
  auto throughCast = [](Value value) {
    auto cast = value.getDefiningOp<tensor::CastOp>();
    return (cast ? cast.getSource() : value).getDefiningOp();
  };
  return llvm::any_of(llvm::map_range(op->getOperands(), throughCast), fuses) ||
         llvm::any_of(op->getUsers(), fuses);
}

/// Whether a region takes elements of this type as they are.
bool isPlain(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  Type element = tensor ? tensor.getElementType() : type;
  return isElementType(element) && dropSign(element) == element &&
         !(tensor && tensor.getEncoding());
}

/// Replaces `op` by a map whose region `emitBody` fills, given the elements of `inputs`.
LogicalResult replaceByMap(PatternRewriter &rewriter, Operation *op, ArrayRef<Value> inputs,
                           function_ref<Value(OpBuilder &, IRMapping &, ValueRange)> emitBody) {
  Type type = op->getResult(0).getType();
  if (!isPlain(type) || !llvm::all_of(ValueRange(inputs).getTypes(), isPlain))
    return failure();
  OperationState state(op->getLoc(), MapOp::getOperationName(), inputs, {});
  Block &body = state.addRegion()->emplaceBlock();
  IRMapping mapping;
  for (Value input : inputs)
    mapping.map(input, body.addArgument(getElementType(input), op->getLoc()));
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&body);
  YieldOp::create(builder, op->getLoc(), emitBody(builder, mapping, body.getArguments()));
  if (failed(MapOp::inferReturnTypes(op->getContext(), std::nullopt, inputs,
                                     rewriter.getDictionaryAttr({}), nullptr, state.regions,
                                     state.types)) ||
      !tensor::CastOp::areCastCompatible(state.types.front(), type))
    return failure();
  replaceWithRefined(rewriter, op, rewriter.create(state)->getResult(0));
  return success();
}

/// The items of a `getitem` that put the axes of an input where `map` has them, with new axes for
/// the loops that it lacks. Nothing if it does more than broadcast.
std::optional<SmallVector<IndexItem>> findAlignment(AffineMap map) {
  IndexItem first = {IndexItem::Position, getAsIndexOpFoldResult(map.getContext(), 0)};
  SmallVector<IndexItem> items;
  unsigned next = 0;
  for (AffineExpr axis : map.getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(axis);
    if (loop ? loop.getPosition() < next : axis != 0)
      return std::nullopt;
    for (; loop && next < loop.getPosition(); ++next)
      items.push_back({IndexItem::NewAxis});
    items.push_back(loop ? IndexItem::slice() : first);
    next += loop ? 1 : 0;
  }
  return items;
}

struct LiftLinalg : OpInterfaceRewritePattern<linalg::LinalgOp> {
  LiftLinalg(MLIRContext *context, bool liftsChains)
      : OpInterfaceRewritePattern(context), liftsChains(liftsChains) {}

  LogicalResult matchAndRewrite(linalg::LinalgOp op, PatternRewriter &rewriter) const override {
    auto isAligned = [&](OpOperand *input) {
      auto type = dyn_cast<ShapedType>(input->get().getType());
      return isPlain(input->get().getType()) && findAlignment(op.getMatchingIndexingMap(input)) &&
             (!type || !llvm::is_contained(type.getShape(), 0));
    };
    auto isOnScalars = [](Operation &step) {
      return isMemoryEffectFree(&step) &&
             llvm::none_of(step.getResultTypes(), llvm::IsaPred<ShapedType>);
    };
    if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 || op.hasIndexSemantics() ||
        isa<linalg::FillOp>(op) ||
        !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isIdentity() ||
        op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)) ||
        !isPlain(op->getResultTypes()[0]) || !llvm::all_of(op.getDpsInputOperands(), isAligned) ||
        !llvm::all_of(*op.getBlock(), isOnScalars) || !isWorthLifting(op, liftsChains))
      return failure();
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    if (llvm::any_of(captured, [](Value own) {
          return isa<ShapedType>(own.getType()) || !isPlain(own.getType());
        }))
      return failure();
    // A map aligns its operands at axis 0, and has the sizes that they have.
    Emitter emit(rewriter, op.getLoc());
    Values inputs;
    llvm::SmallBitVector covered(op.getNumLoops());
    for (OpOperand *input : op.getDpsInputOperands()) {
      AffineMap map = op.getMatchingIndexingMap(input);
      covered |= ~getUnusedDimsBitVector(map);
      bool isPrefix =
          map.getNumResults() == 0 ||
          map ==
              rewriter.getMultiDimIdentityMap(op.getNumLoops()).getMajorSubMap(map.getNumResults());
      inputs.push_back(isPrefix ? input->get()
                                : emitGetItem(emit, input->get(), *findAlignment(map)));
    }
    if (!covered.all() || op.getNumLoops() == 0) {
      Value init = op.getDpsInits().front();
      inputs.push_back(emit.create<tensor::EmptyOp>(tensor::getMixedSizes(rewriter, emit.loc, init),
                                                    getElementType(init)));
    }
    llvm::append_range(inputs, captured);
    return replaceByMap(rewriter, op, inputs,
                        [&](OpBuilder &builder, IRMapping &mapping, ValueRange elements) {
                          mapping.map(op.getRegionInputArgs(), elements);
                          for (Operation &step : op.getBlock()->without_terminator())
                            builder.clone(step, mapping);
                          return mapping.lookup(op.getBlock()->getTerminator()->getOperand(0));
                        });
  }

  bool liftsChains;
};

/// The ops of `arith` and `math` on whole tensors.
struct LiftElementwise : OpTraitRewritePattern<OpTrait::Scalarizable> {
  LiftElementwise(MLIRContext *context, bool liftsChains)
      : OpTraitRewritePattern(context), liftsChains(liftsChains) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    // A select by one condition may choose between tensors of different sizes.
    if (op->getNumResults() != 1 || !OpTrait::hasElementwiseMappableTraits(op) ||
        !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) ||
        !isWorthLifting(op, liftsChains))
      return failure();
    return replaceByMap(rewriter, op, llvm::to_vector(op->getOperands()),
                        [&](OpBuilder &builder, IRMapping &mapping, ValueRange) {
                          Operation *step = builder.clone(*op, mapping);
                          step->getResult(0).setType(getElementType(op->getResult(0)));
                          return step->getResult(0);
                        });
  }

  bool liftsChains;
};

/// The tensor that is `values` by the layout of `pack`, by the same ops on tensors, or null. With
/// no `rewriter` it only tells whether there is one.
Value liftValues(Value values, PackOp pack, PatternRewriter *rewriter, int stepsLeft = 16) {
  Value layout = pack.getLayout();
  Operation *producer = values.getDefiningOp();
  if (auto source = dyn_cast_if_present<ValuesOp>(producer)) {
    Value rows = source.getInput();
    bool isSame = findRowsOrigin(rows) == findRowsOrigin(layout) &&
                  refines(getLayoutType(rows.getType()), layout.getType());
    // The ops on values compute those outside the window too, where the ops on rows leave zeros.
    return isSame && !(showsAllValues(pack) && mayHaveGaps(rows)) ? rows : nullptr;
  }
  auto op = dyn_cast_if_present<RowsOpInterface>(producer);
  if (!op || !op->hasOneUse() || stepsLeft == 0 || Axes::of(values.getType()).empty())
    return nullptr;
  SmallVector<Value> operands = op->getOperands();
  bool mapsItems = false;
  for (auto [use, operand] : llvm::zip_equal(op->getOpOperands(), operands))
    if (op.mapsItems(use) && !Axes::of(operand.getType()).empty()) {
      operand = liftValues(operand, pack, rewriter, stepsLeft - 1);
      mapsItems = true;
    }
  if (!mapsItems || llvm::is_contained(operands, nullptr))
    return nullptr;
  if (rewriter == nullptr)
    return values;
  Operation *lifted = rewriter->clone(*producer);
  lifted->setOperands(operands);
  auto dense = cast<RankedTensorType>(values.getType());
  lifted->getResult(0).setType(JaggedTensorType::get(
      cast<LayoutType>(layout.getType()), dense.getShape().drop_front(), dense.getElementType()));
  return lifted->getResult(0);
}

LogicalResult liftPack(PackOp op, PatternRewriter &rewriter) {
  if (op.getValues().getDefiningOp<ValuesOp>() || !liftValues(op.getValues(), op, nullptr))
    return failure();
  replaceWithRefined(rewriter, op, liftValues(op.getValues(), op, &rewriter));
  return success();
}

/// A constant operand of a map is copied into its region, where it can fold.
LogicalResult sinkConstants(MapOp op, PatternRewriter &rewriter) {
  Block &body = op.getBody().front();
  for (auto [input, argument] : llvm::zip_equal(op.getInputs(), body.getArguments())) {
    auto constant = input.getDefiningOp<arith::ConstantOp>();
    if (!constant || input.getType() != argument.getType() || argument.use_empty())
      continue;
    rewriter.setInsertionPointToStart(&body);
    rewriter.replaceAllUsesWith(argument, rewriter.clone(*constant)->getResult(0));
    return success();
  }
  return failure();
}

} // namespace

void populateLiftingPatterns(RewritePatternSet &patterns, bool liftsChains) {
  patterns.add<LiftLinalg, LiftElementwise>(patterns.getContext(), liftsChains)
      .add(liftPack)
      .add(sinkConstants);
  if (liftsChains)
    patterns.add(liftPad);
}

} // namespace mlir::jagged
