#include "jagged/Dialect/Jagged/IR/Builders.h"

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

Type widen(Type type) {
  return type.getIntOrFloatBitWidth() < 32 ? Float32Type::get(type.getContext()) : type;
}

Value emitFloat(Emitter &emit, Type type, double number) {
  return emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(type, number));
}

Value emitSigmoid(Emitter &emit, Value x, bool flushes) {
  Expr isPositive = Real(emit, x) > 0.0;
  Real power = (-Real(emit, x)).when(isPositive, x);
  power = flushes ? Real(emit, emitSmallExp(emit, power)) : power.apply<math::ExpOp>();
  return power.unless(isPositive, 1.0) / (power + 1.0);
}

Value emitSmallExp(Emitter &emit, Value x) {
  double least = x.getType().isF32() ? -80 : -700;
  Expr isTiny = Real(emit, x) < least;
  Real power = Real(emit, x).unless(isTiny, least).apply<math::ExpOp>();
  power.getDefiningOp()->setDiscardableAttr(kNormalAttrName, emit.builder.getUnitAttr());
  return power.unless(isTiny, 0.0);
}

Value emitMap(Emitter &emit, ValueRange operands, function_ref<Value(ValueRange)> emitElement,
              Type element) {
  Value result =
      emit.create<MapOp>(operands, [&](Emitter &, ValueRange given) { return emitElement(given); });
  Axes axes = Axes::of(result.getType());
  axes.elementType = element ? element : axes.elementType;
  result.setType(axes.getType());
  return result;
}

Value convertFloats(Emitter &emit, Value value, Type type) {
  if (getElementType(value) == type || !isa<FloatType>(getElementType(value)))
    return value;
  auto round = [&](ValueRange own) -> Value { return Real(emit, own[0]).to(type); };
  return isa<FloatType>(value.getType()) ? round(value) : emitMap(emit, value, round);
}

void emitScalarRegion(Emitter &emit, Region &region, TypeRange types,
                      function_ref<Values(ValueRange)> body) {
  OpBuilder::InsertionGuard guard(emit.builder);
  Block *block = emit.builder.createBlock(&region, {}, types, SmallVector(types.size(), emit.loc));
  emit.create<YieldOp>(body(block->getArguments()));
}

void emitCombiner(Emitter &emit, Region &region, TypeRange types,
                  function_ref<Values(ValueRange, ValueRange)> combine) {
  SmallVector<Type> twice(types);
  llvm::append_range(twice, types);
  emitScalarRegion(emit, region, twice, [&](ValueRange own) {
    return combine(own.take_front(types.size()), own.take_back(types.size()));
  });
}

IntegerAttr nameAxis(Value tensor, unsigned axis) {
  bool isJagged = axis > 0 && axis == depthOf(tensor);
  return isJagged ? nullptr : Builder(tensor.getContext()).getI64IntegerAttr(axis);
}

Value emitGetItem(Emitter &emit, Value tensor, ArrayRef<IndexItem> items, Value capacity) {
  Values operands;
  ArrayAttr encoded = encodeIndexItems(tensor.getContext(), items, operands);
  return emit.create<GetItemOp>(tensor, operands, capacity, encoded);
}

Value sliceAxis(Emitter &emit, Value tensor, unsigned axis, Value start, Value stop,
                Value capacity) {
  SmallVector<IndexItem> items(axis, IndexItem::slice());
  items.push_back(IndexItem::slice(start, stop));
  return emitGetItem(emit, tensor, items, capacity);
}

Value insertAxes(Emitter &emit, Value tensor, unsigned axis, unsigned count) {
  SmallVector<IndexItem> items(axis, IndexItem::slice());
  items.append(count, {IndexItem::NewAxis});
  return count == 0 ? tensor : emitGetItem(emit, tensor, items);
}

Value restoreAxis(Emitter &emit, Value reduced, std::optional<uint64_t> axis) {
  // A map adds the last axis and the jagged ones itself.
  return axis && *axis < rankOf(reduced) ? insertAxes(emit, reduced, *axis) : reduced;
}

Value emitSum(Emitter &emit, Value tensor, std::optional<uint64_t> axis) {
  return emit.create<ReduceOp>(Reduction::Sum, tensor, /*weights=*/Value(),
                               axis ? emit.builder.getI64IntegerAttr(*axis) : IntegerAttr());
}

Value onInnerRows(Emitter &emit, Value rows, unsigned count, function_ref<Value(Value)> change) {
  if (count == 0)
    return change(rows);
  Value inner = onInnerRows(emit, emit.create<FlattenOp>(rows), count - 1, change);
  return emit.create<RegroupOp>(inner, emit.create<LengthsOp>(rows));
}

SmallVector<ReassociationIndices> groupAxes(int64_t rank, int64_t begin, int64_t end) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t axis : llvm::seq(rank))
    (axis > begin && axis < end ? groups.back() : groups.emplace_back()).push_back(axis);
  return groups;
}

Expr countRows(Emitter &emit, Value tensor) {
  return depthOf(tensor) > 0 ? emit.fold<RowCountOp>(tensor) : emit.fold<tensor::DimOp>(tensor, 0);
}

LogicalResult inferFromParts(MLIRContext *context, std::optional<Location> loc, ValueRange operands,
                             SmallVectorImpl<Type> &types,
                             function_ref<Values(Emitter &, ValueRange)> parts) {
  // A part has no way to refuse what is past a limit, and may give a jagged type any dense size.
  for (Value operand : operands) {
    auto dense = dyn_cast<RankedTensorType>(operand.getType());
    if (SmallVector<Type> unused; failed(add(unused, loc, axesOf(operand))) ||
                                  (dense && failed(checkSizes(loc, dense.getShape()))))
      return failure();
  }
  Block scratch;
  OpBuilder builder(context);
  builder.setInsertionPointToEnd(&scratch);
  Emitter emit(builder, builder.getUnknownLoc());
  for (Type type : operands.getTypes())
    scratch.addArgument(type, emit.loc);
  for (Value result : parts(emit, scratch.getArguments()))
    types.push_back(result.getType());
  return success();
}

} // namespace mlir::jagged
