// The rules of the ops that build, take apart and describe jagged tensors.

#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/Facts.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {

/// A layout that knows nothing of its lengths, with a level for each of `lists`.
template <typename Op>
static LogicalResult inferLayout(OptionalLoc loc, ValueRange lists, function_ref<int64_t()> rows,
                                 Types &types) {
  if (lists.empty() || lists.size() >= kMaxRank)
    return Constraints<Op>{loc}.violated(1, "expected 1 to ", kMaxRank - 1,
                                         " jagged axes, but there are ", lists.size());
  if (failed(checkSizes(loc, rows())))
    return failure();
  bool narrow = llvm::all_of(
      lists, [](Value list) { return getElementTypeOrSelf(list).isSignlessInteger(32); });
  return add(types,
             LayoutType::get(rows(), SmallVector<RowLengths>(lists.size()),
                             IntegerType::get(lists.front().getContext(), narrow ? 32 : 64)));
}

template <typename Op>
static LogicalResult checkJaggedAxis(OptionalLoc loc, Value input, uint64_t axis) {
  unsigned depth = getLayoutType(input.getType()).getDepth();
  if (axis < 1 || axis > depth)
    return Constraints<Op>{loc}.violated(1, "expected a jagged axis from 1 to ", depth,
                                         ", but it is ", static_cast<int64_t>(axis));
  return success();
}

static OpFoldResult ifStatic(Operation *op, int64_t size) {
  return ShapedType::isStatic(size) ? getAsIndexOpFoldResult(op->getContext(), size)
                                    : OpFoldResult();
}

static Size plus(Size size, MLIRContext *context, int64_t amount) {
  size.terms.push_back({getAsIndexOpFoldResult(context, amount)});
  return size;
}

std::optional<ConstantRows> findConstantRows(Value rows) {
  Operation *origin = findRowsOrigin(rows).getDefiningOp();
  if (!isa_and_present<FromOffsetsOp, FromLengthsOp>(origin) || origin->getNumOperands() != 1)
    return std::nullopt;
  std::optional<SmallVector<int64_t>> list = findConstantList(origin->getOperand(0));
  if (!list)
    return std::nullopt;
  SmallVector<int64_t> offsets(isa<FromLengthsOp>(origin) ? 1 : 0);
  for (int64_t entry : *list) {
    if (!llvm::isUInt<31>(entry))
      return std::nullopt;
    offsets.push_back(entry + (isa<FromLengthsOp>(origin) ? offsets.back() : 0));
  }
  if (offsets.empty() || !llvm::is_sorted(offsets) || !llvm::isInt<32>(offsets.back()))
    return std::nullopt;
  ConstantRows found = {offsets.front(), offsets.back(), {}};
  for (auto [start, end] : llvm::zip(offsets, llvm::drop_begin(offsets)))
    found.lengths.push_back(end - start);
  return found;
}

LogicalResult FromOffsetsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  for (auto [level, offsets] : llvm::enumerate(op.getOffsets()))
    if (rowsOf(offsets) == 0)
      return Constraints<FromOffsetsOp>{loc}.violated(2, "expected at least 1 offset for axis ",
                                                      level + 1, ", but there are 0");
  auto rows = [&] {
    int64_t count = rowsOf(op.getOffsets().front());
    return ShapedType::isDynamic(count) ? count : count - 1;
  };
  return inferLayout<FromOffsetsOp>(loc, op.getOffsets(), rows, types);
}

Size FromOffsetsOp::describeSize(OpResult, unsigned) {
  return plus(Size::of(getOffsets().front(), 0), getContext(), -1);
}

Size FromOffsetsOp::describeCount(unsigned axis) {
  return axis < getNumOperands() ? plus(Size::of(getOperand(axis), 0), getContext(), -1) : Size();
}

LogicalResult FromLengthsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  return inferLayout<FromLengthsOp>(
      loc, op.getLengths(), [&] { return rowsOf(op.getLengths().front()); }, types);
}

Size FromLengthsOp::describeSize(OpResult, unsigned) { return Size::of(getLengths().front(), 0); }

Size FromLengthsOp::describeCount(unsigned axis) {
  return axis < getNumOperands() ? Size::of(getOperand(axis), 0) : Size();
}

LogicalResult FromRowIdsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  if (op.getIds().size() != op.getRows().size())
    return Constraints<FromRowIdsOp>{loc}.violated(1, "expected ", op.getIds().size(),
                                                   " row counts, one for each list of ids, but "
                                                   "there are ",
                                                   op.getRows().size());
  return inferLayout<FromRowIdsOp>(loc, op.getIds(), [] { return ShapedType::kDynamic; }, types);
}

Size FromRowIdsOp::describeSize(OpResult, unsigned) { return Size::of(getRows().front()); }

Size FromRowIdsOp::describeCount(unsigned axis) { return Size::of(getIds()[axis - 1], 0); }

LogicalResult PackOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<PackOp> constraints{loc};
  RankedTensorType values = denseType(op.getValues());
  auto layout = cast<LayoutType>(op.getLayout().getType());
  if (int64_t most = kMaxRank - layout.getDepth(); values.getRank() < 1 || values.getRank() > most)
    return constraints.violated(1, "expected values of 1 to ", most, " axes, but they have ",
                                values.getRank());
  if (int64_t items = layout.getStaticCount(layout.getDepth()); differ(items, values.getDimSize(0)))
    return constraints.violated(2, "expected ", items, " values, which the layout covers, but ",
                                "there are ", values.getDimSize(0));
  if (failed(checkSizes(loc, values.getShape().drop_front())))
    return failure();
  return add(types, JaggedTensorType::get(layout, values.getShape().drop_front(),
                                          values.getElementType()));
}

Size PackOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size::of(getLayout(), 0) : Size::ofInner(getValues(), result, axis);
}

OpOperand *PackOp::getLayoutOperand() { return &getLayoutMutable(); }

KeptValues PackOp::getKeptValues() { return {&getValuesMutable()}; }

/// Whichever op reads the rows checks them. Only uniform rows are held against the values here.
Speculation::Speculatability PackOp::getSpeculatability() {
  return getLayout().getType().getLevels().back().uniform ? Speculation::NotSpeculatable
                                                          : Speculation::RecursivelySpeculatable;
}

OpFoldResult PackOp::fold(FoldAdaptor) {
  auto values = getValues().getDefiningOp<ValuesOp>();
  if (!values || findRowsOrigin(values.getInput()) != findRowsOrigin(getLayout()))
    return {};
  return ifSameType(*this, values.getInput());
}

LogicalResult ValuesOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, jaggedType(op.getInput()).getValuesType());
}

/// The size of any other jagged tensor's inner axis is asked of its values.
Size ValuesOp::describeSize(OpResult, unsigned axis) {
  return axis == 0 ? Size()
                   : jagged::describeSize(getInput(), axis + getInput().getType().getDepth());
}

KeptValues ValuesOp::getKeptValues() { return {&getInputMutable()}; }

OpFoldResult ValuesOp::fold(FoldAdaptor) {
  auto pack = getInput().getDefiningOp<PackOp>();
  return pack ? ifSameType(*this, pack.getValues()) : OpFoldResult();
}

/// The fold of `values` and `pack`, past a proof, or where the types differ in what is static.
LogicalResult ValuesOp::canonicalize(ValuesOp op, PatternRewriter &rewriter) {
  auto proof = op.getInput().getDefiningOp<AssumeOp>();
  auto pack =
      (proof && proof.getProved() ? proof.getInput() : op.getInput()).getDefiningOp<PackOp>();
  if (!pack || !refines(pack.getValues().getType(), op.getType()))
    return failure();
  replaceWithRefined(rewriter, op, pack.getValues());
  return success();
}

LogicalResult LayoutOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, jaggedType(op.getInput()).getLayout());
}

Size LayoutOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

OpFoldResult LayoutOp::fold(FoldAdaptor) {
  OpOperand *given = findLayoutOperand(getInput().getDefiningOp());
  if (given != nullptr && isa<LayoutType>(given->get().getType()))
    return ifSameType(*this, given->get());
  return skipValueChanges(*this);
}

LogicalResult OffsetsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  if (failed(checkJaggedAxis<OffsetsOp>(loc, op.getInput(), op.getAxis())))
    return failure();
  return add(types, getLayoutType(op.getInput().getType()).getOffsetsType(op.getAxis() - 1));
}

Size OffsetsOp::describeSize(OpResult, unsigned) {
  return getAxis() == 1 ? plus(Size::of(getInput(), 0), getContext(), 1) : Size();
}

OpFoldResult OffsetsOp::fold(FoldAdaptor) {
  auto origin = findRowsOrigin(getInput()).getDefiningOp<FromOffsetsOp>();
  return origin ? ifSameType(*this, origin.getOffsets()[getAxis() - 1]) : skipValueChanges(*this);
}

LogicalResult LengthsOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  LayoutType layout = getLayoutType(op.getInput().getType());
  return add(types, RankedTensorType::get(layout.getRows(), layout.getOffsetType()));
}

Size LengthsOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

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

LogicalResult MaxLengthOp::verify() {
  return checkJaggedAxis<MaxLengthOp>(getLoc(), getInput(), getAxis());
}

OpFoldResult MaxLengthOp::fold(FoldAdaptor) {
  if (std::optional<ConstantRows> rows = findConstantRows(getInput()))
    return ifStatic(*this, rows->lengths.empty() ? 0 : *llvm::max_element(rows->lengths));
  OpFoldResult longest =
      ifStatic(*this, getLayoutType(getInput().getType()).getStaticMaxLength(getAxis() - 1));
  return longest ? longest : skipValueChanges(*this);
}

LogicalResult AssumeOp::verify() {
  JaggedTensorType input = getInput().getType();
  if (!refines(getType(), input) || getType().getInnerShape() != input.getInnerShape())
    return emitOpError("expected a result type that only adds facts about the rows to ")
           << input << ", but it is " << getType() << " (C1)";
  if (!getLengths().empty() &&
      (getLengths().size() != getType().getDepth() || !getType().getLayout().isUniform()))
    return emitOpError("expected uniform rows, and a length for each jagged axis (C3)");
  return success();
}

Size AssumeOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

Size AssumeOp::describeCount(unsigned axis) {
  return getKeptValues().areAll ? Size::of(getInput(), axis) : Size();
}

/// Rows that become uniform lose their window.
KeptValues AssumeOp::getKeptValues() {
  LayoutType claimed = getType().getLayout();
  bool trims = false;
  for (auto [level, claim] : llvm::enumerate(claimed.getLevels())) {
    RowLengths known = getInput().getType().getLayout().getLevels()[level];
    // A uniform length also binds the rows outside a window, which have not been checked.
    bool mayHaveWindow = !known.uniform || (level > 0 && !claimed.isUniform());
    trims |= claim.uniform && mayHaveWindow && !known.implies(claim);
  }
  return {&getInputMutable(), getProved() || !trims};
}

OpFoldResult AssumeOp::fold(FoldAdaptor) {
  // An equal type is not enough: only an earlier `assume` has checked every row.
  auto earlier = getInput().getDefiningOp<AssumeOp>();
  return getProved() || !getLengths().empty() || (earlier && !earlier.getProved())
             ? ifSameType(*this, getInput())
             : OpFoldResult();
}

LogicalResult CastOp::verify() {
  if (!refines(getInput().getType(), getType()))
    return emitOpError("expected a result type that only forgets facts of ")
           << getInput().getType() << ", but it is " << getType() << " (C1)";
  return success();
}

Size CastOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

KeptValues CastOp::getKeptValues() {
  return {isa<JaggedTensorType>(getType()) ? &getInputMutable() : nullptr};
}

OpFoldResult CastOp::fold(FoldAdaptor) {
  if (auto earlier = getInput().getDefiningOp<CastOp>()) {
    getInputMutable().assign(earlier.getInput());
    return getResult();
  }
  return ifSameType(*this, getInput());
}

LogicalResult CompactOp::inferReturnTypes(MLIRContext *, OptionalLoc, Adaptor op, Types &types) {
  return add(types, op.getInput().getType());
}

Size CompactOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

KeptValues CompactOp::getKeptValues() { return {&getInputMutable(), /*areAll=*/false}; }

OpFoldResult CompactOp::fold(FoldAdaptor) {
  bool hasNoWindow =
      getInput().getType().getLayout().isUniform() || getInput().getDefiningOp<CompactOp>();
  return hasNoWindow ? ifSameType(*this, getInput()) : OpFoldResult();
}

} // namespace mlir::jagged
