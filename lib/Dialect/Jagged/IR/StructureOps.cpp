// The rules of the ops that join, group and number rows.

#include "Rules.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// The axis that `axis` and `other` make, `distance` axes after the joined one.
static Axis joinAxes(Axis axis, Axis other, int64_t distance) {
  RowLengths own = axis.lengths, more = other.lengths;
  bool isJagged = axis.isJagged || other.isJagged;
  if (distance == 0) {
    auto add = [](uint64_t length, uint64_t other) {
      return static_cast<int64_t>(
          std::min<uint64_t>(length + other, static_cast<uint64_t>(RowLengths::kUnbounded)));
    };
    return {{std::min(add(own.min, more.min), RowLengths::kUnbounded - 1), add(own.max, more.max),
             own.uniform && more.uniform},
            isJagged};
  }
  if (distance < 0 || !isJagged)
    return {isJagged || own.getFixed() ? own : more, isJagged};
  return {RowLengths{std::min(own.min, more.min), std::max(own.max, more.max)}.meet({}), true};
}

LogicalResult ConcatOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<ConcatOp> constraints{loc};
  if (op.getInputs().empty())
    return constraints.violated(1, "expected at least 1 operand");
  Axes result = axesOf(op.getInputs().front());
  if (op.getAxis() >= result.size())
    return constraints.violated(2, "expected an axis below the rank ", result.size(),
                                ", but it is ", static_cast<int64_t>(op.getAxis()));
  // Dense operands may differ on a later axis that is jagged in another operand.
  for (Value input : op.getInputs())
    for (size_t axis = op.getAxis() + 1; axis <= depthOf(input) && axis < result.size(); ++axis)
      result[axis].isJagged = true;
  for (Value input : op.getInputs().drop_front()) {
    Axes axes = axesOf(input);
    if (axes.size() != result.size() || axes.elementType != result.elementType)
      return constraints.violated(1, "expected operands of rank ", result.size(), " and type ",
                                  result.elementType, ", but one has rank ", axes.size(),
                                  " and type ", axes.elementType);
    for (auto [number, axis] : llvm::enumerate(result))
      axis = joinAxes(axis, axes[number], static_cast<int64_t>(number - op.getAxis()));
    if (!result.offsetType || (axes.offsetType && axes.offsetType.getWidth() == 64))
      result.offsetType = axes.offsetType;
  }
  return add(types, loc, result);
}

Size ConcatOp::describeSize(OpResult, unsigned axis) {
  if (axis != getAxis())
    return Size::of(getInputs().front(), axis);
  return {llvm::map_to_vector(getInputs(), [&](Value input) { return Term{input, axis}; })};
}

Size ConcatOp::describeCount(unsigned) { return describeCapacity(*this, getCapacity()); }

NewOffsets ConcatOp::getNewOffsets() { return writesOffsets(getCapacity()); }

bool ConcatOp::givesView() { return !getCapacity(); }

bool ConcatOp::takesView(OpOperand &) { return true; }

/// Each part of a row is a copy of the code that takes the row.
FusionCost ConcatOp::getFusionCost() { return {2 * static_cast<int>(getNumOperands())}; }

LogicalResult RegroupOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Axes axes = axesOf(op.getInput());
  if (axes.empty())
    return Constraints<RegroupOp>{loc}.violated(1, "expected an input of at least 1 axis");
  if (Type lengths = getElementType(op.getLengths());
      !axes.offsetType && lengths.isSignlessInteger(32))
    axes.offsetType = cast<IntegerType>(lengths);
  axes.front() = {RowLengths(), /*isJagged=*/true};
  axes.insert(axes.begin(), Axis::dense(rowsOf(op.getLengths())));
  return add(types, loc, axes);
}

Size RegroupOp::describeSize(OpResult result, unsigned axis) {
  return axis == 0 ? Size::of(getLengths(), 0) : Size::ofInner(getInput(), result, axis);
}

Size RegroupOp::describeCount(unsigned axis) { return Size::of(getInput(), axis - 1); }

KeptValues RegroupOp::getKeptValues() { return {&getInputMutable()}; }

LogicalResult FlattenOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  Axes axes = axesOf(op.getInput());
  axes.erase(axes.begin());
  axes.front() = Axis::dense(jaggedType(op.getInput()).getLayout().getStaticCount(1));
  return add(types, loc, axes);
}

Size FlattenOp::describeSize(OpResult, unsigned axis) {
  return axis == 0 ? Size() : Size::of(getInput(), axis + 1);
}

KeptValues FlattenOp::getKeptValues() { return {&getInputMutable(), /*areAll=*/false}; }

LogicalResult SelectKeysOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  Constraints<SelectKeysOp> constraints{loc};
  Axes result = axesOf(op.getInput());
  if (result.empty())
    return constraints.violated(1, "expected an input of at least 1 axis, but it has 0");
  if (op.getOrder().empty())
    return constraints.violated(2, "expected at least 1 group in the order, but there are 0");
  if (failed(checkNames<SelectKeysOp>(loc, 2, "group", op.getOrder(), op.getKeyRows().size())))
    return failure();
  if (op.getSamples() && !llvm::is_contained({1, 2}, denseType(op.getSamples()).getRank()))
    return constraints.violated(3, "expected samples of 1 or 2 axes, but they have ",
                                denseType(op.getSamples()).getRank());
  result.front() = Axis::dense(ShapedType::kDynamic);
  return add(types, loc, result);
}

Size SelectKeysOp::describeSize(OpResult, unsigned axis) {
  if (axis > 0)
    return Size::of(getInput(), axis);
  return {llvm::map_to_vector(getOrder(), [&](int64_t key) {
    Value samples = getSamples();
    return samples ? Term{samples, axesOf(samples).size() - 1} : Term{getKeyRows()[key]};
  })};
}

LogicalResult PositionsOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor op,
                                            Types &types) {
  return add(types, JaggedTensorType::get(jaggedType(op.getInput()).getLayout(), {},
                                          IntegerType::get(context, 64)));
}

Size PositionsOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

OpFoldResult PositionsOp::fold(FoldAdaptor) { return skipValueChanges(*this); }

LogicalResult IotaOp::inferReturnTypes(MLIRContext *context, OptionalLoc, Adaptor, Types &types) {
  return add(types, RankedTensorType::get(ShapedType::kDynamic, IntegerType::get(context, 64)));
}

Size IotaOp::describeSize(OpResult, unsigned) { return Size::of(getCount()); }

/// The sizes of a `reshape` without a -1, or nothing if they do not fit.
static std::optional<SmallVector<int64_t>> resolveShape(ReshapeOp::Adaptor op) {
  SmallVector<int64_t> shape(op.getInnerShape());
  int64_t cells = 1, known = 1;
  ArrayRef<int64_t> inner = jaggedType(op.getInput()).getInnerShape();
  bool isKnown = ShapedType::isStaticShape(inner);
  for (int64_t size : inner)
    if (isKnown && llvm::MulOverflow(cells, size, cells) != 0)
      return std::nullopt;
  for (int64_t size : shape)
    if (size < -1 || (size >= 0 && llvm::MulOverflow(known, size, known) != 0))
      return std::nullopt;
  if (llvm::count(shape, -1) == 1 && known > 0 && (!isKnown || cells % known == 0))
    *llvm::find(shape, -1) = isKnown ? cells / known : ShapedType::kDynamic;
  else if (llvm::is_contained(shape, -1) || (isKnown && known != cells))
    return std::nullopt;
  return shape;
}

LogicalResult ReshapeOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<ReshapeOp> constraints{loc};
  ArrayRef<int64_t> inner = jaggedType(op.getInput()).getInnerShape();
  if (!resolveShape(op) || depthOf(op.getInput()) + op.getInnerShape().size() >= kMaxRank)
    return constraints.violated(1, "expected a shape that fits items of ",
                                RankedTensorType::get(inner, getElementType(op.getInput())),
                                ", but it is [", op.getInnerShape(), "]");
  return checkSizes(loc, op.getInnerShape());
}

Values ReshapeOp::emitParts(Emitter &emit, Adaptor op) {
  Value values = emit.create<ValuesOp>(op.getInput());
  SmallVector<OpFoldResult> sizes = {countRows(emit, values).fold()};
  Expr cells = emit.index(1), known = cells;
  for (unsigned axis : llvm::seq(1U, rankOf(values)))
    cells = cells * emit.fold<tensor::DimOp>(values, axis);
  for (int64_t size : op.getInnerShape())
    known = size < 0 ? known : known * size;
  Expr rest = llvm::is_contained(op.getInnerShape(), -1) ? cells / known : emit.index(1);
  for (int64_t size : op.getInnerShape())
    sizes.push_back((size < 0 ? rest : emit.index(size)).fold());
  if (Expr fits = cells.equals(known * rest); fits.getConstant().value_or(0) == 0)
    emit.create<cf::AssertOp>(fits, "the shape of a reshape does not fit the items");
  RankedTensorType type = denseType(values).clone(decomposeMixedValues(sizes).first);
  auto groupInner = [](int64_t rank) { return groupAxes(rank, 1, rank); };
  if (llvm::is_contained(type.getShape(), 0)) {
    values = emit.create<tensor::EmptyOp>(sizes, type.getElementType());
  } else if (rankOf(values) == 1) {
    values = insertAxes(emit, values, 1, type.getRank() - 1);
  } else if (type.getRank() == 1) {
    values =
        emit.create<tensor::CollapseShapeOp>(values, groupAxes(rankOf(values), 0, rankOf(values)));
  } else {
    values = emit.fold<tensor::CollapseShapeOp>(values, groupInner(rankOf(values)));
    // Upstream wants a product to be dynamic just if one of its factors is.
    bool isOpen = ShapedType::isDynamicShape(type.getShape().drop_front());
    values = emit.fold<tensor::CastOp>(
        type.clone(
            {type.getDimSize(0), isOpen ? ShapedType::kDynamic : *(known * rest).getConstant()}),
        values);
    values = emit.fold<tensor::ExpandShapeOp>(type, values, groupInner(type.getRank()), sizes);
  }
  return {emit.create<PackOp>(values, emit.create<LayoutOp>(op.getInput()))};
}

LogicalResult RepeatOp::check(OptionalLoc loc, Adaptor op) {
  unsigned rank = rankOf(op.getDense()), most = kMaxRank - depthOf(op.getLike());
  if (rank == 0 || rank > most)
    return Constraints<RepeatOp>{loc}.violated(1, "expected a dense tensor of 1 to ", most,
                                               " axes, but it has ", rank);
  return checkSizes(loc, denseType(op.getDense()).getShape());
}

Values RepeatOp::emitParts(Emitter &emit, Adaptor op) {
  Value rows = emit.create<PositionsOp>(op.getLike()), dense = op.getDense();
  return {emitMap(
      emit, {insertAxes(emit, rows, rankOf(rows), rankOf(dense) - 1), dense},
      [](ValueRange elements) { return elements[1]; }, getElementType(dense))};
}

} // namespace mlir::jagged
