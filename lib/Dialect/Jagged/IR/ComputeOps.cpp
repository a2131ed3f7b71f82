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

FailureOr<Axes> broadcastAxes(ValueRange inputs, Value &culprit) {
  Value rows = findJagged(inputs);
  Axes result = rows ? axesOf(rows) : Axes();
  unsigned depth = result.getDepth(), rank = 0;
  for (Value input : inputs)
    if (depthOf(input) == depth)
      rank = std::max(rank, rankOf(input));
  result.resize(rank, Axis::dense(1));
  for (Value input : inputs) {
    Axes axes = axesOf(culprit = input);
    for (auto [axis, number] : llvm::zip_equal(axes, MapOp::alignAxes(axes, rank, depth))) {
      if (number >= rank)
        return failure();
      int64_t size = result[number].getStaticSize();
      if ((!rows || number > depth) &&
          (size == 1 || (ShapedType::isDynamic(size) && axis.getStaticSize() != 1)))
        result[number] = axis;
    }
  }
  return result;
}

Size describeMapped(ValueRange inputs, unsigned rank, unsigned axis) {
  Value rows = findJagged(inputs);
  if (axis == 0 && rows)
    return Size::of(rows, 0);
  SmallVector<Term> terms;
  for (Value input : llvm::SetVector<Value>(llvm::from_range, inputs))
    for (auto [own, aligned] :
         llvm::enumerate(MapOp::alignAxes(axesOf(input), rank, rows ? depthOf(rows) : 0)))
      if (aligned == axis && axesOf(input)[own].getStaticSize() != 1)
        terms.push_back({input, own});
  return Size::broadcast(terms);
}

OpOperand *findLead(const MutableOperandRange &inputs) {
  OperandRange values = inputs.getAsOperandRange();
  Value rows = findJagged(values);
  return rows ? &inputs[llvm::find(values, rows) - values.begin()] : nullptr;
}

LogicalResult MapOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  FailureOr<Axes> axes = inferMapped(Constraints<MapOp>{loc}, op.getInputs(), op.getBody());
  return failed(axes) ? failure() : add(types, loc, *axes);
}

Size MapOp::describeSize(OpResult, unsigned axis) {
  return describeMapped(getInputs(), rankOf(*this), axis);
}

OpOperand *MapOp::getLayoutOperand() { return findLead(getInputsMutable()); }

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

LogicalResult MultiMapOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                           Types &types) {
  FailureOr<Axes> axes = inferMapped(Constraints<MultiMapOp>{loc}, op.getInputs(), op.getBody());
  return success(succeeded(axes) &&
                 llvm::all_of(op.getBody().front().back().getOperandTypes(), [&](Type element) {
                   axes->elementType = dropSign(element);
                   return succeeded(add(types, loc, *axes));
                 }));
}

Values MultiMapOp::decompose(Emitter &emit) {
  return llvm::map_to_vector(getResults(), [&](OpResult result) {
    return emitMap(emit, getInputs(), [&](ValueRange elements) {
      return emit.cloneBody(getBody(), elements)[result.getResultNumber()];
    });
  });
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
  if (failed(checkWeights(constraints, op.getInput(), op.getWeights())) ||
      failed(checkAxis(constraints, 3, op.getInput(), op.getAxis())))
    return failure();
  if (op.getWeights() && op.getAxis())
    return constraints.violated(3, "expected no weights beside an axis");
  result.erase(result.begin() + op.getAxis().value_or(result.getDepth()));
  return add(types, loc, result);
}

Size ReduceOp::describeSize(OpResult, unsigned axis) {
  uint64_t gone = getAxis().value_or(axesOf(getInput()).getDepth());
  return Size::of(getInput(), axis < gone ? axis : axis + 1);
}

Speculation::Speculatability ReduceOp::getSpeculatability() {
  return speculateOnValidRows(*this, !getWeights());
}

OpOperand *ReduceOp::getLayoutOperand() {
  return getAxis() && depthOf(getInput()) > 0 ? &getInputMutable() : nullptr;
}

bool ReduceOp::takesView(OpOperand &use) {
  return getAxis() || depthOf(getInput()) > 1 ? hasStoredRows(use.get()) : true;
}

} // namespace mlir::jagged
