// Folds: the answer is an existing value or a constant.

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

/// `value`, if it can stand in for the result of `op`.
static OpFoldResult ifSameType(Operation *op, Value value) {
  return value && value.getType() == op->getResult(0).getType() ? value : OpFoldResult();
}

static OpFoldResult ifStatic(Operation *op, int64_t size) {
  return ShapedType::isStatic(size) ? getAsIndexOpFoldResult(op->getContext(), size)
                                    : OpFoldResult();
}

OpOperand *findLayoutOperand(Operation *op) {
  if (auto map = dyn_cast_if_present<MapOp>(op); map && map.getLayoutSource())
    return &*llvm::find_if(op->getOpOperands(),
                           [&](OpOperand &use) { return use.is(map.getLayoutSource()); });
  if (isa_and_present<PackOp, FromDenseOp>(op))
    return &op->getOpOperand(1);
  bool keepsRows = isa_and_present<CastOp, EmbedOp, LayoutOp, PositionsOp, RemapOp>(op);
  return keepsRows && getLayoutType(op->getOperand(0).getType()) ? &op->getOpOperand(0) : nullptr;
}

Value findRowsOrigin(Value rows) {
  // A long chain would be walked again for each of its ops.
  constexpr int kMostSteps = 64;
  for (int steps = 0; steps < kMostSteps; ++steps) {
    OpOperand *earlier = findLayoutOperand(rows.getDefiningOp());
    if (earlier == nullptr)
      break;
    rows = earlier->get();
  }
  return rows;
}

std::optional<ConstantRows> findConstantRows(Value rows) {
  Operation *origin = findRowsOrigin(rows).getDefiningOp();
  DenseIntElementsAttr list;
  if (!isa_and_present<FromOffsetsOp, FromLengthsOp>(origin) || origin->getNumOperands() != 1 ||
      !matchPattern(origin->getOperand(0), m_Constant(&list)))
    return std::nullopt;
  SmallVector<int64_t> offsets(isa<FromLengthsOp>(origin) ? 1 : 0);
  for (const APInt &entry : list) {
    if (entry.isNegative() || entry.getActiveBits() > 31)
      return std::nullopt;
    offsets.push_back(entry.getSExtValue() + (isa<FromLengthsOp>(origin) ? offsets.back() : 0));
  }
  if (!llvm::is_sorted(offsets) || !llvm::isInt<32>(offsets.back()))
    return std::nullopt;
  ConstantRows found = {offsets.front(), offsets.back(), {}};
  for (auto [start, end] : llvm::zip(offsets, llvm::drop_begin(offsets)))
    found.lengths.push_back(end - start);
  return found;
}

static bool comparesShapes(MapOp map) {
  return llvm::any_of(map.getInputs(), [&](Value input) {
    return input != map.getLayoutSource() && !Axes::of(input.getType()).empty();
  });
}

/// An op on the rows alone takes them from before the ops that only change values.
template <typename Op>
static OpFoldResult skipValueChanges(Op op) {
  Operation *producer = op.getInput().getDefiningOp();
  if (!isa_and_present<EmbedOp, MapOp, PositionsOp, RemapOp>(producer))
    return {};
  // A map that nothing else uses would go, and with it the check that its operands agree.
  if (auto map = dyn_cast<MapOp>(producer); map && map->hasOneUse() && comparesShapes(map))
    return {};
  op.getInputMutable().assign(findLayoutOperand(producer)->get());
  return op.getResult();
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
  return skipValueChanges(*this);
}

OpFoldResult OffsetsOp::fold(FoldAdaptor) {
  auto origin = findRowsOrigin(getInput()).getDefiningOp<FromOffsetsOp>();
  return origin ? ifSameType(*this, origin.getOffsets()[getAxis() - 1]) : skipValueChanges(*this);
}

OpFoldResult LengthsOp::fold(FoldAdaptor) {
  if (auto origin = findRowsOrigin(getInput()).getDefiningOp<FromLengthsOp>())
    return ifSameType(*this, origin.getLengths().front());
  LayoutType layout = getLayoutType(getInput().getType());
  std::optional<int64_t> length = layout.getLevels().front().getFixed();
  unsigned width = layout.getOffsetType().getWidth();
  if (std::optional<ConstantRows> rows = findConstantRows(getInput());
      rows && getType().hasStaticShape())
    return DenseElementsAttr::get(getType(), llvm::map_to_vector(rows->lengths, [&](int64_t own) {
                                    return APInt(width, own);
                                  }));
  if (!length || !getType().hasStaticShape() || !llvm::isIntN(width, *length))
    return skipValueChanges(*this);
  return DenseElementsAttr::get(getType(), APInt(width, *length));
}

OpFoldResult RowCountOp::fold(FoldAdaptor) {
  OpFoldResult rows = ifStatic(*this, getLayoutType(getInput().getType()).getRows());
  return rows ? rows : skipValueChanges(*this);
}

OpFoldResult MaxLengthOp::fold(FoldAdaptor) {
  if (std::optional<ConstantRows> rows = findConstantRows(getInput()))
    return ifStatic(*this, rows->lengths.empty() ? 0 : *llvm::max_element(rows->lengths));
  OpFoldResult longest =
      ifStatic(*this, getLayoutType(getInput().getType()).getStaticMaxLength(getAxis() - 1));
  return longest ? longest : skipValueChanges(*this);
}

OpFoldResult PositionsOp::fold(FoldAdaptor) { return skipValueChanges(*this); }

OpFoldResult MaskOp::fold(FoldAdaptor) { return skipValueChanges(*this); }

OpFoldResult GetItemOp::fold(FoldAdaptor) {
  bool takesAll = llvm::all_of(getIndexing().items, std::mem_fn(&IndexItem::isWhole));
  return takesAll ? ifSameType(*this, getInput()) : OpFoldResult();
}

OpFoldResult AssumeOp::fold(FoldAdaptor) {
  // An equal type is not enough: only an earlier `assume` has checked every row.
  auto earlier = getInput().getDefiningOp<AssumeOp>();
  return getProved() || (earlier && !earlier.getProved()) ? ifSameType(*this, getInput())
                                                          : OpFoldResult();
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  if (auto earlier = getInput().getDefiningOp<CastOp>()) {
    getInputMutable().assign(earlier.getInput());
    return getResult();
  }
  return ifSameType(*this, getInput());
}

OpFoldResult CompactOp::fold(FoldAdaptor) {
  bool hasNoWindow =
      getInput().getType().getLayout().isUniform() || getInput().getDefiningOp<CompactOp>();
  return hasNoWindow ? ifSameType(*this, getInput()) : OpFoldResult();
}

bool ToDenseOp::keepsAllOf(unsigned axis) {
  OpFoldResult size = getRequestedShape()[axis];
  if (!size)
    return true;
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return *constant >= Axes::of(getInput().getType())[axis].lengths.max;
  auto longest = cast<Value>(size).getDefiningOp<MaxLengthOp>();
  return longest && longest.getAxis() == axis &&
         findRowsOrigin(longest.getInput()) == findRowsOrigin(getInput());
}

/// Whether `op` certainly keeps every item, and the row count and inner shape too.
static bool cutsNothing(ToDenseOp op) {
  Axes axes = Axes::of(op.getInput().getType());
  return llvm::all_of(llvm::enumerate(op.getRequestedShape()), [&](auto entry) {
    auto [axis, size] = entry;
    return axes[axis].isJagged ? op.keepsAllOf(axis)
                               : !size || getConstantIntValue(size) == axes[axis].getStaticSize();
  });
}

OpFoldResult FromDenseOp::fold(FoldAdaptor) {
  auto dense = getDense().getDefiningOp<ToDenseOp>();
  if (!dense || getCapacity() || dense.getPadSide() != getPadSide() || !cutsNothing(dense) ||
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
