// The rules of the ops that compute with the values.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::jagged {

/// The first of those with the most jagged axes, or null if none has any.
static Value findJagged(ValueRange values) {
  Value found;
  for (Value value : values)
    if (axesOf(value).getDepth() > (found ? axesOf(found).getDepth() : 0))
      found = value;
  return found;
}

Value MapOp::getLayoutSource() { return findJagged(getInputs()); }

SmallVector<unsigned> MapOp::alignAxes(const Axes &input, unsigned rank, unsigned depth) {
  unsigned own = input.getDepth(), skipped = input.size() < rank && own < depth ? depth - own : 0;
  return llvm::map_to_vector(llvm::seq<unsigned>(input.size()),
                             [&](unsigned axis) { return axis <= own ? axis : axis + skipped; });
}

void MapOp::build(OpBuilder &builder, OperationState &state, ValueRange inputs,
                  function_ref<Value(Emitter &, ValueRange)> emitElement) {
  OpBuilder::InsertionGuard guard(builder);
  state.addOperands(inputs);
  Block *body = builder.createBlock(state.addRegion());
  for (Value input : inputs)
    body->addArgument(dropSign(getElementType(input)), state.location);
  Emitter emit(builder, state.location);
  emit.create<YieldOp>(emitElement(emit, body->getArguments()));
  if (failed(inferReturnTypes(builder.getContext(), state.location, inputs,
                              builder.getDictionaryAttr({}), nullptr, state.regions, state.types)))
    mlir::detail::reportFatalInferReturnTypesError(state);
}

static LogicalResult checkRegion(OptionalLoc loc, MapOp::Adaptor op) {
  Constraints<MapOp> constraints{loc};
  Block &body = op.getBody().front();
  auto elements = llvm::map_to_vector(op.getInputs(),
                                      [](Value input) { return dropSign(getElementType(input)); });
  if (body.getArgumentTypes() != TypeRange(elements))
    return constraints.violated(2, "expected a region that takes ", TypeRange(elements));
  if (body.empty() || !isa<YieldOp>(body.back()) || body.back().getNumOperands() != 1)
    return constraints.violated(2, "expected a region that ends in 'jagged.yield'");
  auto isOnScalars = [](Operation *inner) {
    return llvm::none_of(inner->getResultTypes(),
                         llvm::IsaPred<TensorType, JaggedTensorType, LayoutType>);
  };
  for (Operation &inner : body)
    if (!isMemoryEffectFree(&inner) || !isOnScalars(&inner))
      return constraints.violated(2, "expected only ops on scalars with no memory effect, but ",
                                  "there is '", inner.getName(), "'");
  return success();
}

LogicalResult MapOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<MapOp> constraints{loc};
  if (llvm::none_of(op.getInputs().getTypes(), llvm::IsaPred<TensorType, JaggedTensorType>))
    return constraints.violated(1, "expected a tensor among the operands");
  if (failed(checkRegion(loc, op)))
    return failure();
  Value rows = findJagged(op.getInputs());
  Axes result = rows ? axesOf(rows) : Axes();
  unsigned depth = result.getDepth(), rank = 0;
  for (Value input : op.getInputs())
    if (axesOf(input).getDepth() == depth)
      rank = std::max<unsigned>(rank, axesOf(input).size());
  result.resize(rank, Axis::dense(1));
  for (Value input : op.getInputs()) {
    Axes axes = axesOf(input);
    for (auto [axis, number] : llvm::zip_equal(axes, alignAxes(axes, rank, depth))) {
      if (number >= rank)
        return constraints.violated(3, "expected no more inner axes than a jagged operand has, ",
                                    "but there is ", input.getType());
      int64_t size = result[number].getStaticSize();
      if ((!rows || number > depth) &&
          (size == 1 || (ShapedType::isDynamic(size) && axis.getStaticSize() != 1)))
        result[number] = axis;
    }
  }
  result.elementType = dropSign(op.getBody().front().back().getOperand(0).getType());
  return add(types, loc, result);
}

Size MapOp::describeSize(OpResult, unsigned axis) {
  if (axis == 0 && getLayoutSource())
    return Size::of(getLayoutSource(), 0);
  Axes result = axesOf(*this);
  SmallVector<Term> terms;
  for (Value input : llvm::SetVector<Value>(llvm::from_range, getInputs()))
    for (auto [own, aligned] :
         llvm::enumerate(MapOp::alignAxes(axesOf(input), result.size(), result.getDepth())))
      if (aligned == axis && axesOf(input)[own].getStaticSize() != 1)
        terms.push_back({input, own});
  return Size::broadcast(terms);
}

OpOperand *MapOp::getLayoutOperand() {
  Value source = getLayoutSource();
  return source ? &getInputsMutable()[llvm::find(getInputs(), source) - getInputs().begin()]
                : nullptr;
}

bool MapOp::readsElements(OpOperand &use) {
  return !getBody().getArgument(use.getOperandNumber()).use_empty();
}

bool MapOp::mapsItems(OpOperand &) { return true; }

/// Only one tensor has no other to disagree with.
static bool cannotFault(MapOp op) {
  auto tensors =
      llvm::make_filter_range(op.getInputs(), [](Value input) { return !axesOf(input).empty(); });
  auto isSameStatic = [&](Value input) {
    auto dense = dyn_cast<RankedTensorType>(input.getType());
    return dense && dense.hasStaticShape() && isa<TensorType>(op.getType()) &&
           dense.getShape() == denseType(op).getShape();
  };
  return llvm::all_equal(tensors) || llvm::all_of(tensors, isSameStatic);
}

Speculation::Speculatability MapOp::getSpeculatability() {
  return speculateOnValidRows(*this, cannotFault(*this));
}

bool MapOp::takesView(OpOperand &) { return true; }

bool MapOp::broadcasts(OpOperand &use) {
  Axes own = axesOf(use.get()), result = axesOf(*this);
  return own.size() < result.size() || own.getDepth() < result.getDepth();
}

FusionCost MapOp::getFusionCost() {
  constexpr size_t kCheapSteps = 8;
  auto isSlow = [](Operation &step) {
    return isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemFOp, arith::RemSIOp,
               arith::RemUIOp>(step) ||
           (isa_and_present<math::MathDialect>(step.getDialect()) &&
            !isa<math::AbsFOp, math::AbsIOp>(step));
  };
  Block &body = getBody().front();
  return {1, body.getOperations().size() > kCheapSteps || llvm::any_of(body, isSlow)};
}

LogicalResult ReduceOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<ReduceOp> constraints{loc};
  Axes result = axesOf(op.getInput());
  Type type = result.elementType;
  bool isOrdered = op.getKind() == Reduction::Max || op.getKind() == Reduction::Min;
  if (!isNumberType(type) || (isOrdered && isa<ComplexType>(type)) ||
      (op.getKind() == Reduction::Mean && type.isIntOrIndex()))
    return constraints.violated(1, "expected elements that have a ", stringifyEnum(op.getKind()),
                                ", but they are ", type);
  unsigned depth = result.getDepth();
  if (Value weights = op.getWeights();
      weights && (getElementType(weights) != type || jaggedType(weights).getDepth() != depth ||
                  !jaggedType(weights).getInnerShape().empty()))
    return constraints.violated(2, "expected one weight of type ", type, " for each item, but ",
                                "they are ", weights.getType());
  if (op.getAxis().has_value() != (depth == 0) || op.getAxis().value_or(0) >= result.size())
    return constraints.violated(3, "expected an axis of the input just if that is dense");
  result.erase(result.begin() + op.getAxis().value_or(depth));
  return add(types, loc, result);
}

Size ReduceOp::describeSize(OpResult, unsigned axis) {
  uint64_t gone = getAxis().value_or(axesOf(getInput()).getDepth());
  return Size::of(getInput(), axis < gone ? axis : axis + 1);
}

Speculation::Speculatability ReduceOp::getSpeculatability() {
  return speculateOnValidRows(*this, !getWeights());
}

bool ReduceOp::takesView(OpOperand &) { return axesOf(getInput()).getDepth() <= 1; }

} // namespace mlir::jagged
