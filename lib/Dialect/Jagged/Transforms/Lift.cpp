// Brings the work around jagged ops into the dialect, where it can be fused.

#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {
namespace {

bool isBesideJaggedOp(Operation *op) {
  auto isOurs = [](Operation *other) {
    return other != nullptr && isa_and_present<JaggedDialect>(other->getDialect());
  };
  auto throughCast = [](Value value) {
    auto cast = value.getDefiningOp<tensor::CastOp>();
    return (cast ? cast.getSource() : value).getDefiningOp();
  };
  return llvm::any_of(llvm::map_range(op->getOperands(), throughCast), isOurs) ||
         llvm::any_of(op->getUsers(), isOurs);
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

struct LiftLinalg : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(linalg::LinalgOp op, PatternRewriter &rewriter) const override {
    // A map aligns its operands at axis 0, so an input may lack the last axes.
    auto isPrefix = [&](OpOperand *input) {
      AffineMap map = op.getMatchingIndexingMap(input);
      return map == AffineMap::getMultiDimIdentityMap(map.getNumDims(), getContext())
                        .getMajorSubMap(map.getNumResults()) ||
             map.getNumResults() == 0;
    };
    if (!op.hasPureTensorSemantics() || op->getNumResults() != 1 || op.hasIndexSemantics() ||
        !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isIdentity() ||
        op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)) ||
        !llvm::all_of(op.getDpsInputOperands(), isPrefix) || !isBesideJaggedOp(op))
      return failure();
    SmallVector<Value> inputs = op.getDpsInputs();
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    if (llvm::any_of(captured, [](Value value) { return isa<ShapedType>(value.getType()); }))
      return failure();
    llvm::append_range(inputs, captured);
    return replaceByMap(rewriter, op, inputs,
                        [&](OpBuilder &builder, IRMapping &mapping, ValueRange elements) {
                          mapping.map(op.getRegionInputArgs(), elements);
                          for (Operation &step : op.getBlock()->without_terminator())
                            builder.clone(step, mapping);
                          return mapping.lookup(op.getBlock()->getTerminator()->getOperand(0));
                        });
  }
};

/// The ops of `arith` and `math` on whole tensors.
struct LiftElementwise : OpTraitRewritePattern<OpTrait::Scalarizable> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    // A select by one condition may choose between tensors of different sizes.
    if (op->getNumResults() != 1 || !OpTrait::hasElementwiseMappableTraits(op) ||
        !llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>) ||
        !isBesideJaggedOp(op))
      return failure();
    return replaceByMap(rewriter, op, llvm::to_vector(op->getOperands()),
                        [&](OpBuilder &builder, IRMapping &mapping, ValueRange) {
                          Operation *step = builder.clone(*op, mapping);
                          step->getResult(0).setType(getElementType(op->getResult(0)));
                          return step->getResult(0);
                        });
  }
};

/// The tensor that is `values` by `layout`, by the same ops on tensors, or null. With no
/// `rewriter` it only tells whether there is one.
Value liftValues(Value values, Value layout, PatternRewriter *rewriter, int stepsLeft = 16) {
  Operation *producer = values.getDefiningOp();
  if (auto source = dyn_cast_if_present<ValuesOp>(producer)) {
    Value rows = source.getInput();
    bool isSame = findRowsOrigin(rows) == findRowsOrigin(layout) &&
                  refines(getLayoutType(rows.getType()), layout.getType());
    return isSame ? rows : nullptr;
  }
  auto op = dyn_cast_if_present<RowsOpInterface>(producer);
  if (!op || !op->hasOneUse() || stepsLeft == 0 || Axes::of(values.getType()).empty())
    return nullptr;
  SmallVector<Value> operands = op->getOperands();
  bool mapsItems = false;
  for (auto [use, operand] : llvm::zip_equal(op->getOpOperands(), operands))
    if (op.mapsItems(use) && !Axes::of(operand.getType()).empty()) {
      operand = liftValues(operand, layout, rewriter, stepsLeft - 1);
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

/// Whether the values of `rows` that lie in no row can be seen.
bool showsAllValues(Value rows) {
  return llvm::any_of(rows.getUses(), [](OpOperand &use) {
    auto user = dyn_cast<RowsOpInterface>(use.getOwner());
    if (!user || llvm::any_of(user->getResultTypes(), llvm::IsaPred<KeyedType>))
      return true;
    KeptValues kept = user.getKeptValues();
    if (kept.operand != &use || isa<CompactOp>(user))
      return false;
    Value result = user->getResult(0);
    return isa<TensorType>(result.getType()) ? kept.areAll : showsAllValues(result);
  });
}

bool mayHaveGaps(Value rows) {
  auto origin = findRowsOrigin(rows).getDefiningOp<RowsOpInterface>();
  return !origin || (origin.getNewOffsets() != NewOffsets::Compact && !isa<CompactOp>(origin));
}

LogicalResult liftPack(PackOp op, PatternRewriter &rewriter) {
  // The ops on values compute those outside the window too, where the ops on rows leave zeros.
  if (op.getValues().getDefiningOp<ValuesOp>() ||
      (showsAllValues(op) && mayHaveGaps(op.getLayout())) ||
      !liftValues(op.getValues(), op.getLayout(), nullptr))
    return failure();
  replaceWithRefined(rewriter, op, liftValues(op.getValues(), op.getLayout(), &rewriter));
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

void populateLiftingPatterns(RewritePatternSet &patterns) {
  patterns.add<LiftLinalg, LiftElementwise>(patterns.getContext()).add(liftPack).add(sinkConstants);
}

} // namespace mlir::jagged
