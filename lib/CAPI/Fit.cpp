#include "Fit.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::jagged {

Type getPlainElement(Type element) {
  if (!element.isIndex() && !element.isSignedInteger())
    return element;
  return IntegerType::get(element.getContext(),
                          element.isIndex() ? 64 : element.getIntOrFloatBitWidth());
}

/// Between an element type and its plain one.
static Value convertElements(Emitter &emit, Value tensor, Type element) {
  Axes axes = Axes::of(tensor.getType());
  Type own = std::exchange(axes.elementType, element);
  if (own == element)
    return tensor;
  auto map = emit.create<MapOp>(axes.getType(), tensor);
  OpBuilder::InsertionGuard guard(emit.builder);
  auto inRegion = [](Type type) { return type.isIndex() ? type : getPlainElement(type); };
  Block *body = emit.builder.createBlock(&map.getBody(), {}, inRegion(own), emit.loc);
  emit.create<YieldOp>(emit(body->getArgument(0)).to(inRegion(element)));
  return map;
}

/// Checks the sizes of `shape` that `tensor` lacks. It is the values below `depth` jagged axes.
static Value castChecked(Emitter &emit, Value tensor, ArrayRef<int64_t> shape, unsigned number,
                         unsigned depth) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> sizes(type.getShape());
  for (auto [axis, size, wanted] : llvm::enumerate(sizes, shape)) {
    if (ShapedType::isDynamic(wanted) || ShapedType::isStatic(size))
      continue;
    size = wanted;
    emit.create<cf::AssertOp>(
        emit.fold<tensor::DimOp>(tensor, axis).equals(wanted),
        llvm::formatv("argument {0} must have size {1} on axis {2}", number, wanted, axis + depth)
            .str());
  }
  return emit.fold<tensor::CastOp>(type.clone(sizes), tensor);
}

static Value fit(Emitter &emit, Value value, Type type, unsigned number) {
  if (refines(value.getType(), type))
    return value;
  if (auto keyed = dyn_cast<KeyedType>(type)) {
    auto own = dyn_cast<KeyedType>(value.getType());
    auto getKinds = [](KeyedType of) {
      return std::tuple(of.getKeys(), of.getVariable(), !of.getWeights(), !of.getRankStrides(),
                        !of.getInverse());
    };
    if (!own || getKinds(own) != getKinds(keyed))
      return nullptr;
    Values parts = unpackKeyed(emit, value);
    for (auto [part, wanted] : llvm::zip_equal(parts, keyed.getPartTypes()))
      if (part = fit(emit, part, wanted, number); !part)
        return nullptr;
    return packKeyed(emit, keyed, parts);
  }
  Axes own = Axes::of(value.getType()), wanted = Axes::of(type);
  auto mayAgree = [](const Axis &first, const Axis &second) {
    RowLengths both = first.lengths.meet(second.lengths);
    return first.isJagged == second.isJagged && (first.isJagged || both.min <= both.max);
  };
  if (!isa<RankedTensorType, JaggedTensorType>(type) ||
      type.getTypeID() != value.getType().getTypeID() || own.offsetType != wanted.offsetType ||
      own.elementType != getPlainElement(wanted.elementType) || !llvm::equal(own, wanted, mayAgree))
    return nullptr;
  value = convertElements(emit, value, wanted.elementType);
  auto jagged = dyn_cast<JaggedTensorType>(type);
  if (!jagged)
    return castChecked(emit, value, cast<ShapedType>(type).getShape(), number, 0);
  auto given = cast<JaggedTensorType>(value.getType());
  if (!refines(given.withLayout(jagged.getLayout()), type)) {
    auto shape = llvm::to_vector(cast<ShapedType>(getStorageTypes(type).front()).getShape());
    shape.front() = ShapedType::kDynamic;
    Value values =
        castChecked(emit, emit.create<ValuesOp>(value), shape, number, jagged.getDepth());
    value = emit.create<PackOp>(values, emit.create<LayoutOp>(value));
    given = cast<JaggedTensorType>(value.getType());
  }
  if (refines(given, type))
    return value;
  // What is known may clash with what is claimed. The check then names a row.
  LayoutType claim = jagged.getLayout();
  if (!refines(claim, given.getLayout()))
    value = emit.create<CastOp>(
        given.withLayout(LayoutType::get(
            ShapedType::kDynamic, SmallVector<RowLengths>(claim.getDepth()), own.offsetType)),
        value);
  return emit.create<AssumeOp>(given.withLayout(claim), value, ValueRange());
}

Value fitArgument(Emitter &emit, Value value, BlockArgument argument) {
  emit.loc.getContext()->loadDialect<cf::ControlFlowDialect, tensor::TensorDialect>();
  Value fitted = fit(emit, value, argument.getType(), argument.getArgNumber());
  if (!fitted)
    emitError(emit.loc) << "argument " << argument.getArgNumber() << " must be a "
                        << argument.getType() << ", but it is a " << value.getType();
  return fitted;
}

Value fitResult(Emitter &emit, Value value) {
  return isa<RankedTensorType, JaggedTensorType>(value.getType())
             ? convertElements(emit, value, getPlainElement(getElementType(value)))
             : value;
}

} // namespace mlir::jagged
