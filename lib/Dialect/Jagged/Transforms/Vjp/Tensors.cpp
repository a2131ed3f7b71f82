// The small programs on dense, jagged and keyed tensors that the rules are made of.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

bool hasFloats(Type type) {
  if (auto keyed = dyn_cast<KeyedType>(type))
    return llvm::any_of(keyed.getPartTypes(), hasFloats);
  return isa<FloatType>(Axes::of(type).elementType);
}

Value toTerm(VjpBuilder &vjp, Value gradient) {
  while (auto rounded = gradient.getDefiningOp<arith::TruncFOp>())
    gradient = rounded.getIn();
  return convertFloats(vjp, gradient, widen(getElementType(gradient)));
}

Value VjpBuilder::map(ValueRange operands, function_ref<Value(ValueRange)> emitBody, size_t kept) {
  if (llvm::none_of(operands.getTypes(), llvm::IsaPred<TensorType, JaggedTensorType>))
    return emitBody(operands);
  OperationState state(loc, MapOp::getOperationName(), operands, {});
  // A rule that runs in the body may look at the regions around it.
  state.addRegion(std::make_unique<Region>(builder.getBlock()->getParentOp()));
  Block &body = state.regions.front()->emplaceBlock();
  for (Value operand : operands)
    body.addArgument(dropSign(getElementType(operand)), loc);
  Value element;
  {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(&body);
    if (element = emitBody(body.getArguments()); !element)
      return nullptr;
    create<YieldOp>(element);
  }
  eraseDeadOps(body, nullptr, {});
  for (size_t number = operands.size(); number-- > kept;) {
    if (body.getArgument(number).use_empty()) {
      body.eraseArgument(number);
      state.operands.erase(state.operands.begin() + number);
    }
  }
  if (body.getNumArguments() == 1 && element == body.getArgument(0))
    return operands[0];
  if (failed(MapOp::inferReturnTypes(loc.getContext(), loc, state.operands,
                                     builder.getDictionaryAttr({}), nullptr, state.regions,
                                     state.types)))
    llvm::report_fatal_error("a gradient rule has built a map that has no type");
  return builder.create(state)->getResult(0);
}

SmallVector<OpFoldResult> emitDenseShape(VjpBuilder &vjp, Value tensor) {
  SmallVector<OpFoldResult> shape;
  for (unsigned axis = depthOf(tensor) > 0 ? depthOf(tensor) + 1 : 0; axis < rankOf(tensor);
       ++axis) {
    Expr size = vjp.size(tensor, axis);
    // A negative size stays an operand, and so stays a fault.
    shape.push_back(size.getConstant().value_or(-1) < 0 ? OpFoldResult(size) : size.fold());
  }
  return shape;
}

Value emitShapeOperand(VjpBuilder &vjp, Value tensor) {
  if (!isa<TensorType>(tensor.getType()))
    return tensor;
  return vjp.create<tensor::EmptyOp>(emitDenseShape(vjp, tensor), getElementType(tensor));
}

Value VjpBuilder::zerosLike(Value value) {
  return zipParts(*this, value, [&](ValueRange parts) {
    return map(emitShapeOperand(*this, parts[0]),
               [&](ValueRange elements) { return emitFloat(*this, elements[0].getType(), 0); });
  });
}

Value emitRectangle(Emitter &emit, Value rows, ValueRange widths, PadSide side, Keep keep) {
  SmallVector<int64_t> axes;
  Values sizes;
  for (auto [level, width] : llvm::enumerate(widths)) {
    if (width) {
      axes.push_back(level + 1);
      sizes.push_back(width);
    }
  }
  return emit.create<ToDenseOp>(rows, /*fill=*/Value(), sizes, axes, side, keep);
}

Value zipParts(Emitter &emit, ValueRange values, function_ref<Value(ValueRange)> combine) {
  auto type = dyn_cast<KeyedType>(values[0].getType());
  if (!type)
    return combine(values);
  auto all = llvm::map_to_vector(values, [&](Value keyed) { return unpackKeyed(emit, keyed); });
  Values parts = all.front();
  for (size_t number : llvm::seq(parts.size()))
    if (hasFloats(parts[number].getType()))
      parts[number] = combine(llvm::map_to_vector(all, [&](Values &own) { return own[number]; }));
  return packKeyed(emit, type, parts);
}

} // namespace mlir::jagged
