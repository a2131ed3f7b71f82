// The backward sweep, which calls each op's rule.

#include "Rules.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

#include "jagged/Dialect/Jagged/Transforms/VjpInterface.cpp.inc"

namespace mlir::jagged {

InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "cannot differentiate '" << op->getName() << "': ";
}

void eraseDeadOps(Block &block, Operation *start, ValueRange kept) {
  DenseSet<Operation *> roots;
  for (Value value : kept)
    roots.insert(value.getDefiningOp());
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (&op == start)
      break;
    if (!roots.contains(&op) && isOpTriviallyDead(&op))
      op.erase();
  }
}

/// Any other type may pass floats on, so that an op without a rule is an error and not a zero.
static bool isDiscrete(Type type) {
  if (isa<KeyedType>(type))
    return !hasFloats(type);
  return isa<LayoutType>(type) || getElementTypeOrSelf(Axes::of(type).elementType).isIntOrIndex();
}

LogicalResult VjpBuilder::markActive(Operation *op) {
  bool isActive = false;
  Operation *store = nullptr;
  op->walk([&](Operation *inner) {
    isActive |= llvm::any_of(inner->getOperands(), [&](Value use) { return needsGradient(use); });
    if (llvm::any_of(inner->getOperandTypes(), llvm::IsaPred<BaseMemRefType>) &&
        mightHaveEffect<MemoryEffects::Write>(inner))
      store = inner;
  });
  auto rule = dyn_cast<VjpOpInterface>(op);
  if (!isActive || (rule && !rule.hasGradient()))
    return success();
  if (store != nullptr)
    return refuse(store) << "gradients do not pass through memory";
  for (Value result : op->getResults())
    if (!isDiscrete(result.getType()))
      active.insert(result);
  return success();
}

LogicalResult VjpBuilder::run(ValueRange inputs, ValueRange outputs, ValueRange upstreams) {
  for (auto [number, input] : llvm::enumerate(inputs))
    inputNumbers.try_emplace(input, number);
  active.insert_range(inputs);
  auto ops = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(builder.getBlock()->begin(), builder.getInsertionPoint())));
  for (Operation *op : ops)
    if (failed(markActive(op)))
      return failure();
  for (size_t number : llvm::seq(outputs.size()))
    addGradient(outputs[number], [&] { return upstreams[number]; });

  for (Operation *op : llvm::reverse(ops)) {
    if (hasFailed || llvm::none_of(op->getResults(), [&](Value result) {
          return terms.contains(result) && !isInput(result);
        }))
      continue;
    auto rule = dyn_cast<VjpOpInterface>(op);
    if (!rule)
      return refuse(op) << "it has no gradient rule";
    loc = op->getLoc();
    if (failed(rule.addGradients(*this)))
      return failure();
  }
  return failure(hasFailed);
}

/// In pairs, and with a narrow float rounded only once.
static Value addUp(VjpBuilder &vjp, Values terms) {
  Type type = getElementType(terms.front()), wide = terms.size() > 2 ? widen(type) : type;
  while (terms.size() > 1) {
    auto add = [&](ValueRange pair) {
      Value left = convertFloats(vjp, pair[0], wide), right = convertFloats(vjp, pair[1], wide);
      return convertFloats(vjp, vjp.create<arith::AddFOp>(left, right),
                           terms.size() == 2 ? type : wide);
    };
    Values sums;
    for (size_t first = 0; first + 1 < terms.size(); first += 2)
      sums.push_back(vjp.map(ArrayRef(terms).slice(first, 2), add));
    if (terms.size() % 2 == 1)
      sums.push_back(terms.back());
    terms = sums;
  }
  return terms.front();
}

Value VjpBuilder::getGradient(Value value) {
  auto found = terms.find(value);
  if (found == terms.end())
    return nullptr;
  Values &own = found->second;
  if (own.size() > 1)
    own = {zipParts(*this, own, [&](ValueRange parts) { return addUp(*this, parts); })};
  return own.front();
}

/// Whether a value of one type can be a gradient for one of the other.
static bool haveSameAxes(Type type, Type other) {
  if (auto keyed = dyn_cast<KeyedType>(type))
    return isa<KeyedType>(other) && keyed.getKeys() == cast<KeyedType>(other).getKeys() &&
           llvm::equal(keyed.getPartTypes(), cast<KeyedType>(other).getPartTypes(), haveSameAxes);
  Axes axes = Axes::of(type), others = Axes::of(other);
  return type.getTypeID() == other.getTypeID() && axes.elementType == others.elementType &&
         llvm::equal(axes, others, [](const Axis &axis, const Axis &same) {
           return axis.isJagged == same.isJagged &&
                  (axis.isJagged ||
                   succeeded(verifyCompatibleDims({axis.getStaticSize(), same.getStaticSize()})));
         });
}

void VjpBuilder::addGradient(Value value, function_ref<Value()> emitTerm) {
  Value term = needsGradient(value) && !hasFailed ? emitTerm() : nullptr;
  if (!term)
    return;
  hasFailed = !haveSameAxes(term.getType(), value.getType());
  if (hasFailed)
    emitError(loc) << "a value of type " << value.getType() << " cannot have a gradient of type "
                   << term.getType();
  terms[value].push_back(term);
}

Operation *VjpBuilder::getProducer(Value value) const {
  return needsGradient(value) && !isInput(value) ? value.getDefiningOp() : nullptr;
}

std::optional<bool> VjpBuilder::isOne(Value value, unsigned axis) const {
  if (int64_t known = getStaticSize(value, axis); ShapedType::isStatic(known))
    return known == 1;
  return isOneOfInput && isInput(value) ? isOneOfInput(inputNumbers.at(value), axis) : std::nullopt;
}

LogicalResult addBranches(VjpBuilder &vjp, Value condition, ValueRange inputs, ValueRange results,
                          function_ref<Values(bool)> emitBranch) {
  Values upstreams = llvm::map_to_vector(results, [&](Value own) { return vjp.getGradient(own); });
  auto choice = vjp.create<scf::IfOp>(inputs.getTypes(), condition, /*addThenBlock=*/true,
                                      /*addElseBlock=*/true);
  for (Block *block : {choice.thenBlock(), choice.elseBlock()}) {
    OpBuilder builder = OpBuilder::atBlockEnd(block);
    VjpBuilder inner(builder, vjp.loc);
    OpBuilder::InsertionGuard guard(vjp.builder);
    vjp.builder.setInsertionPointToEnd(block);
    if (failed(inner.run(inputs, emitBranch(block == choice.thenBlock()), upstreams)))
      return failure();
    inner.create<scf::YieldOp>(llvm::map_to_vector(
        inputs, [&](Value input) { return conform(inner, inner.getGradient(input), input); }));
    eraseDeadOps(*block, nullptr, {});
  }
  for (OpResult gradient : choice.getResults())
    vjp.addGradient(inputs[gradient.getResultNumber()], [&] { return gradient; });
  return success();
}

FailureOr<Values> differentiate(OpBuilder &builder, Location loc, ValueRange inputs,
                                ValueRange outputs, ValueRange upstreams, IsOne isOne) {
  for (Value value : llvm::concat<Value>(inputs, outputs))
    if (!hasFloats(value.getType()))
      return emitError(loc) << "only floats have a gradient, but there is " << value.getType();
  VjpBuilder vjp(builder, loc, isOne);
  if (failed(vjp.run(inputs, outputs, upstreams)))
    return failure();
  return llvm::map_to_vector(inputs, [&](Value input) {
    Value gradient = vjp.getGradient(input);
    return gradient ? gradient : vjp.zerosLike(input);
  });
}

/// `getitem_grad` faults unless its upstream has its shape. As only a size of its result is used,
/// it moves no data. This gives that size, or null if the types leave no doubt.
static Value emitShapeCheck(VjpBuilder &vjp, Value upstream, Value output) {
  SmallVector<OpFoldResult> given = emitDenseShape(vjp, upstream);
  SmallVector<OpFoldResult> wanted = emitDenseShape(vjp, output);
  if (given == wanted)
    return nullptr;
  Values sizes = getValueOrCreateConstantIndexOp(vjp.builder, vjp.loc, wanted);
  Value check = vjp.create<GetItemGradOp>(
      vjp.create<tensor::EmptyOp>(given, vjp.builder.getI8Type()), ValueRange(), /*like=*/Value(),
      sizes, vjp.builder.getDenseI64ArrayAttr(SmallVector(sizes.size(), ShapedType::kDynamic)),
      vjp.builder.getArrayAttr({}));
  return vjp.create<tensor::DimOp>(check, 0);
}

FailureOr<Value> checkUpstream(OpBuilder &builder, Location loc, Value upstream, Value output) {
  if (!haveSameAxes(upstream.getType(), output.getType()))
    return emitError(loc) << "upstream must have the shape of its result " << output.getType()
                          << ", but it is " << upstream.getType();
  VjpBuilder vjp(builder, loc);
  return zipParts(vjp, {upstream, output}, [&](ValueRange parts) {
    // A map keeps the checks of the operands that it does not read, and compares their rows.
    Values operands = {parts[0]};
    if (depthOf(parts[1]) > 0 || isFusable(parts[1]))
      operands.push_back(parts[1]);
    if (Value check = emitShapeCheck(vjp, parts[0], parts[1]))
      operands.push_back(check);
    return vjp.map(operands, [](ValueRange elements) { return elements[0]; });
  });
}

void registerVjpExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, JaggedDialect *) {
    attachLayoutRules(*context);
    attachGatherRules(*context);
    attachComputeRules(*context);
    attachRowRules(*context);
    attachProductRules(*context);
  });
  registerScalarRules(registry);
  registerLinalgRules(registry);
  registerTensorRules(registry);
}

} // namespace mlir::jagged
