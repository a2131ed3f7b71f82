// The gradient of a structured op that is elementwise or a sum: for each operand a `linalg.generic`
// over the same loops, which writes where the op has read.

#include "Rules.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {
namespace {

/// Whether the body only adds a term to what `init` holds.
bool isSum(linalg::LinalgOp op, OpOperand &init) {
  auto sum = op.getMatchingYieldValue(&init)->get().getDefiningOp<arith::AddFOp>();
  BlockArgument total = op.getMatchingBlockArgument(&init);
  return sum && sum->hasOneUse() && total.hasOneUse() && *total.user_begin() == sum;
}

/// The gradient of an operand, or with no `use` of a float from outside the body. It may be null.
FailureOr<Value> emitLoops(VjpBuilder &vjp, linalg::LinalgOp op, Value value, OpOperand *use) {
  Values inputs = op->getOperands(), outputs;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<unsigned> results;
  for (OpResult result : op->getResults()) {
    if (Value upstream = vjp.getGradient(result)) {
      inputs.push_back(upstream);
      maps.push_back(op.getIndexingMapMatchingResult(result));
      results.push_back(result.getResultNumber());
    }
  }
  AffineMap map = use != nullptr ? op.getMatchingIndexingMap(use)
                                 : AffineMap::get(op.getNumLoops(), 0, op.getContext());
  maps.push_back(map);
  auto iterators = llvm::map_to_vector(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
    return map.isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                     : utils::IteratorType::reduction;
  });
  bool isSummed = !map.isPermutation();
  Type element = getElementType(value), type = isSummed ? widen(element) : element;
  Value init = vjp.create<tensor::EmptyOp>(emitDenseShape(vjp, value), type);
  if (isSummed)
    init = vjp.create<linalg::FillOp>(emitFloat(vjp, type, 0), init).getResult(0);

  auto loops = vjp.create<linalg::GenericOp>(init.getType(), inputs, init, maps, iterators,
                                             [](OpBuilder &, Location, ValueRange) {});
  {
    OpBuilder::InsertionGuard guard(vjp.builder);
    vjp.builder.setInsertionPointToEnd(loops.getBody());
    ValueRange elements = loops.getBody()->getArguments();
    Values yielded = vjp.cloneBody(op->getRegion(0), elements.take_front(op->getNumOperands()));
    for (unsigned result : results)
      outputs.push_back(yielded[result]);
    Value input = use != nullptr ? elements[use->getOperandNumber()] : value;
    VjpBuilder inner(vjp.builder, vjp.loc);
    if (failed(inner.run(input, outputs, elements.slice(op->getNumOperands(), results.size()))))
      return failure();
    Value term = inner.getGradient(input);
    if (term && isSummed)
      term = vjp.create<arith::AddFOp>(elements.back(), convertFloats(vjp, term, type));
    vjp.create<linalg::YieldOp>(term ? term : elements.back());
    eraseDeadOps(*loops.getBody(), nullptr, {});
    if (!term)
      return Value();
  }
  Value gradient = loops.getResult(0);
  if (isa<FloatType>(value.getType()))
    gradient = vjp.create<tensor::ExtractOp>(gradient, ValueRange());
  return convertFloats(vjp, gradient, element);
}

struct LinalgModel : VjpOpInterface::FallbackModel<LinalgModel> {
  static bool hasGradient() { return true; }

  LogicalResult addGradients(Operation *any, VjpBuilder &vjp) const {
    auto op = cast<linalg::LinalgOp>(any);
    if (llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) {
          return !map.isProjectedPermutation(/*allowZeroInResults=*/true);
        }))
      return refuse(op) << "its indexing maps do more than permute and broadcast";
    SmallVector<std::pair<Value, OpOperand *>> targets;
    for (OpOperand &use : op->getOpOperands()) {
      if (op.isDpsInput(&use) || op.getMatchingIndexingMap(&use).isPermutation())
        targets.emplace_back(use.get(), &use);
      else if (isSum(op, use))
        vjp.addGradient(use.get(), [&] { return vjp.getGradient(op.getTiedOpResult(&use)); });
      else
        return refuse(op) << "it has a reduction that is no sum";
    }
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    for (Value value : captured) {
      if (vjp.needsGradient(value) && !isa<FloatType>(value.getType()))
        return refuse(op) << "its body reads a tensor that is no operand";
      targets.emplace_back(value, nullptr);
    }
    for (auto [value, use] : targets) {
      if (!vjp.needsGradient(value))
        continue;
      if (!hasFloats(value.getType()))
        return refuse(op) << "expected floats, but got " << value.getType();
      FailureOr<Value> gradient = emitLoops(vjp, op, value, use);
      if (failed(gradient))
        return failure();
      vjp.addGradient(value, [&] { return *gradient; });
    }
    return success();
  }
};

} // namespace

void registerLinalgRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *dialect) {
    for (RegisteredOperationName name : context->getRegisteredOperations())
      if (&name.getDialect() == dialect && name.hasInterface<linalg::LinalgOp>())
        name.attachInterface<LinalgModel>();
  });
}

} // namespace mlir::jagged
