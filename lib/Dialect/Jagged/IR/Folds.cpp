// Folds: the answer is an existing value or a constant.

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

/// `value`, if it can stand in for the result of `op`.
static OpFoldResult ifSameType(Operation *op, Value value) {
  return value && value.getType() == op->getResult(0).getType() ? value : OpFoldResult();
}

static OpFoldResult ifStatic(Operation *op, int64_t size) {
  return ShapedType::isStatic(size) ? getAsIndexOpFoldResult(op->getContext(), size)
                                    : OpFoldResult();
}

/// The earliest value that has the same row structure as the jagged tensor or layout `rows`.
static Value findRowsOrigin(Value rows) {
  while (Operation *producer = rows.getDefiningOp()) {
    if (auto pack = dyn_cast<PackOp>(producer))
      rows = pack.getLayout();
    else if (auto packed = dyn_cast<FromDenseOp>(producer))
      rows = packed.getLayout();
    else if (isa<LayoutOp, CastOp, RemapOp>(producer))
      rows = producer->getOperand(0);
    else
      break;
  }
  return rows;
}

OpFoldResult PackOp::fold(FoldAdaptor) {
  auto values = getValues().getDefiningOp<ValuesOp>();
  if (!values || findRowsOrigin(values.getInput()) != findRowsOrigin(getLayout()))
    return {};
  return ifSameType(*this, values.getInput());
}

OpFoldResult ValuesOp::fold(FoldAdaptor) {
  auto pack = getInput().getDefiningOp<PackOp>();
  return pack ? ifSameType(*this, pack.getValues()) : OpFoldResult();
}

OpFoldResult LayoutOp::fold(FoldAdaptor) {
  if (auto pack = getInput().getDefiningOp<PackOp>())
    return ifSameType(*this, pack.getLayout());
  if (auto packed = getInput().getDefiningOp<FromDenseOp>())
    return ifSameType(*this, packed.getLayout());
  if (auto remap = getInput().getDefiningOp<RemapOp>()) {
    getInputMutable().assign(remap.getInput());
    return getResult();
  }
  return {};
}

OpFoldResult OffsetsOp::fold(FoldAdaptor) {
  auto origin = findRowsOrigin(getInput()).getDefiningOp<FromOffsetsOp>();
  return origin ? ifSameType(*this, origin.getOffsets()[getAxis() - 1]) : OpFoldResult();
}

OpFoldResult LengthsOp::fold(FoldAdaptor) {
  if (auto origin = findRowsOrigin(getInput()).getDefiningOp<FromLengthsOp>())
    return ifSameType(*this, origin.getLengths().front());
  LayoutType layout = getLayoutType(getInput().getType());
  std::optional<int64_t> length = layout.getLevels().front().getFixed();
  unsigned width = layout.getOffsetType().getWidth();
  if (!length || !getType().hasStaticShape() || !llvm::isIntN(width, *length))
    return {};
  return DenseElementsAttr::get(getType(), APInt(width, *length));
}

OpFoldResult RowCountOp::fold(FoldAdaptor) {
  return ifStatic(*this, getLayoutType(getInput().getType()).getRows());
}

OpFoldResult MaxLengthOp::fold(FoldAdaptor) {
  return ifStatic(*this, getLayoutType(getInput().getType()).getStaticMaxLength(getAxis() - 1));
}

OpFoldResult AssumeOp::fold(FoldAdaptor) {
  // An equal type is not enough: only an earlier `assume` has checked every row.
  return getInput().getDefiningOp<AssumeOp>() ? ifSameType(*this, getInput()) : OpFoldResult();
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  if (auto earlier = getInput().getDefiningOp<CastOp>()) {
    getInputMutable().assign(earlier.getInput());
    return getResult();
  }
  return ifSameType(*this, getInput());
}

OpFoldResult CompactOp::fold(FoldAdaptor) {
  bool hasNoWindow = getInput().getType().getLayout().isUniform() ||
                     isa_and_present<CompactOp, GetItemOp>(getInput().getDefiningOp());
  return hasNoWindow ? ifSameType(*this, getInput()) : OpFoldResult();
}

/// Whether `op` certainly keeps every item, and the row count and inner shape too.
static bool cutsNothing(ToDenseOp op) {
  JaggedTensorType input = op.getInput().getType();
  SmallVector<int64_t> natural = input.getNaturalShape();
  for (auto [axis, size] : llvm::enumerate(op.getRequestedShape())) {
    if (!size)
      continue;
    std::optional<int64_t> constant = getConstantIntValue(size);
    if (axis == 0 || axis > input.getDepth()) {
      if (constant != natural[axis])
        return false;
    } else if (constant) {
      if (*constant < input.getLayout().getLevels()[axis - 1].max)
        return false;
    } else {
      auto longest = cast<Value>(size).getDefiningOp<MaxLengthOp>();
      if (!longest || longest.getAxis() != axis || longest.getInput() != op.getInput())
        return false;
    }
  }
  return true;
}

OpFoldResult FromDenseOp::fold(FoldAdaptor) {
  auto dense = getDense().getDefiningOp<ToDenseOp>();
  if (!dense || dense.getPadSide() != getPadSide() || !cutsNothing(dense) ||
      findRowsOrigin(dense.getInput()) != findRowsOrigin(getLayout()))
    return {};
  return ifSameType(*this, dense.getInput());
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  if (!areAllConstantIntValue(getMixedLow(), 0) || !areAllConstantIntValue(getMixedHigh(), 0))
    return {};
  return ifSameType(*this, getInput());
}

} // namespace mlir::jagged
