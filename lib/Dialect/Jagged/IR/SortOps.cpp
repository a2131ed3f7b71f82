// The rules of the ops that order values.

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

template <typename Op>
static LogicalResult checkSortable(OptionalLoc loc, Value rows) {
  if (!isWord(getElementType(rows)))
    return Constraints<Op>{loc}.violated(
        1, "expected integers, or floats of 16 to 64 bits, but got ", getElementType(rows));
  if (rankOf(rows) > depthOf(rows) + 1)
    return Constraints<Op>{loc}.violated(1, "expected rows of single numbers, but axis ",
                                         depthOf(rows) + 1, " is an inner axis");
  return success();
}

static Type withIntegers(Value tensor, unsigned width) {
  Axes axes = axesOf(tensor);
  axes.elementType = IntegerType::get(tensor.getContext(), width);
  return axes.getType();
}

LogicalResult SortOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  if (failed(checkSortable<SortOp>(loc, op.getInput())))
    return failure();
  return add(types, op.getPositions() ? withIntegers(op.getInput(), 64) : op.getInput().getType());
}

Size SortOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

bool SortOp::takesView(OpOperand &use) { return hasStoredRows(use.get()); }

LogicalResult MarkFirstsOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  if (failed(checkSortable<MarkFirstsOp>(loc, op.getInput())))
    return failure();
  return add(types, withIntegers(op.getInput(), 1));
}

Size MarkFirstsOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

LogicalResult BucketizeOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                            Types &types) {
  Type element = getElementType(op.getInput());
  if (!isWord(element) || element != getElementType(op.getBoundaries()))
    return Constraints<BucketizeOp>{loc}.violated(
        1, "expected integers or floats of one type, but they are ", element, " and ",
        getElementType(op.getBoundaries()));
  return add(types, withIntegers(op.getInput(), 64));
}

Size BucketizeOp::describeSize(OpResult, unsigned axis) { return Size::of(getInput(), axis); }

bool BucketizeOp::mapsItems(OpOperand &use) { return use == getInputMutable(); }

FusionCost BucketizeOp::getFusionCost() { return {2, /*isExpensive=*/true}; }

static Value findOrder(Emitter &emit, Value rows, bool isDescending = false) {
  return emit.create<SortOp>(rows, isDescending, /*positions=*/true);
}

/// All of a `list` of `count` entries as one row. Any other count is a fault.
static Value asOneRow(Emitter &emit, Value list, Expr count) {
  Value length = emit.create<tensor::FromElementsOp>(Value(count.to(emit.builder.getI64Type())));
  return emit.create<RegroupOp>(list, length);
}

LogicalResult TopKOp::check(OptionalLoc loc, Adaptor op) {
  return checkSortable<TopKOp>(loc, op.getInput());
}

Values TopKOp::emitParts(Emitter &emit, Adaptor op) {
  Value rows = op.getInput();
  Expr count = emit(op.getK()).max(0);
  Value best =
      sliceAxis(emit, findOrder(emit, rows, /*isDescending=*/true), depthOf(rows), nullptr, count);
  return {emit.create<GetItemOp>(rows, best), best};
}

/// Which items of `sorted` rows differ from the one before.
static Value markChanges(Emitter &emit, Value sorted) {
  Value values = emit.create<ValuesOp>(sorted);
  Value shifted = emit.create<PadOp>(values, emit.index(1).fold(), emit.index(0).fold(), Value());
  Value before = emit.create<PackOp>(sliceAxis(emit, shifted, 0, nullptr, countRows(emit, values)),
                                     emit.create<LayoutOp>(sorted));
  return emitMap(emit, {sorted, before, emit.create<PositionsOp>(sorted)}, [&](ValueRange given) {
    if (!isa<FloatType>(given[0].getType()))
      return emit(given[0]).differs(given[1]) | emit(given[2]).equals(0);
    // Only NaNs follow a NaN.
    Real earlier(emit, given[1]);
    return ~(earlier.equals(given[0]) | earlier.isNan()) | emit(given[2]).equals(0);
  });
}

LogicalResult UniqueOp::check(OptionalLoc loc, Adaptor op) {
  return checkSortable<UniqueOp>(loc, op.getInput());
}

Values UniqueOp::emitParts(Emitter &emit, Adaptor op) {
  Value rows = op.getInput();
  if (op.getInOrder())
    return {emit.create<GetItemOp>(rows, emit.create<MarkFirstsOp>(rows).getResult())};
  // The values are shifted as a whole, so none may lie outside the window.
  Value sorted = emit.create<SortOp>(emit.create<CompactOp>(rows));
  return {emit.create<GetItemOp>(sorted, markChanges(emit, sorted))};
}

LogicalResult UniqueIdsOp::check(OptionalLoc loc, Adaptor op) {
  if (Type element = getElementType(op.getIds()); !isWord(element) || isa<FloatType>(element))
    return Constraints<UniqueIdsOp>{loc}.violated(1, "expected integers, but the ids are ",
                                                  element);
  return success();
}

Values UniqueIdsOp::emitParts(Emitter &emit, Adaptor op) {
  Value list = op.getIds();
  while (depthOf(list) > 0)
    list = emit.create<FlattenOp>(list);
  if (llvm::is_contained(denseType(list).getShape(), 0))
    list = emit.create<tensor::EmptyOp>(ArrayRef<int64_t>{0}, getElementType(list));
  if (rankOf(list) == 0)
    list = insertAxes(emit, list, 0);
  if (rankOf(list) > 1)
    list = emit.create<tensor::CollapseShapeOp>(list, groupAxes(rankOf(list), 0, rankOf(list)));
  Value distinct =
      emit.create<ValuesOp>(emit.create<UniqueOp>(asOneRow(emit, list, countRows(emit, list))));
  return {distinct, emit.create<BucketizeOp>(op.getIds(), distinct)};
}

LogicalResult GroupByOp::check(OptionalLoc loc, Adaptor op) {
  if (unsigned rank = rankOf(op.getValues()); rank == 0 || rank >= kMaxRank)
    return Constraints<GroupByOp>{loc}.violated(1, "expected values of 1 to ", kMaxRank - 1,
                                                " axes, but they have ", rank);
  if (!isWord(getElementType(op.getRowIds())))
    return Constraints<GroupByOp>{loc}.violated(2, "expected ids of at most 64 bits");
  return success();
}

Values GroupByOp::emitParts(Emitter &emit, Adaptor op) {
  Value ids = op.getRowIds(), values = op.getValues();
  Value order =
      emit.create<ValuesOp>(findOrder(emit, asOneRow(emit, ids, countRows(emit, values))));
  Value layout = emit.create<FromRowIdsOp>(
      ValueRange(emit.create<GetItemOp>(ids, order).getResult()), ValueRange(op.getRows()));
  Value grouped = emit.create<GetItemOp>(values, order);
  if (depthOf(values) == 0)
    return {emit.create<PackOp>(grouped, layout)};
  return {emit.create<RegroupOp>(grouped, emit.create<LengthsOp>(layout))};
}

} // namespace mlir::jagged
