// The ops that build, take apart and describe jagged tensors.

#include "Lowering/Loops/Scan.h"
#include "Rules.h"
#include "Views.h"

#include "jagged/Dialect/Jagged/IR/Facts.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {

static Values lower(LinalgEmitter &emit, FromOffsetsOp op, Storage<FromOffsetsOp> operands) {
  IntegerType type = op.getType().getOffsetType();
  Values offsets = getPlain(operands.getOffsets());
  for (Value &list : offsets)
    if (getElementTypeOrSelf(list) != type)
      list = emit.generate(emit.shapeOf(list), type,
                           [&](ArrayRef<Expr> at) { return emit.load(list, at).to(type); });
  return offsets;
}

/// The offsets of `rows` that have one length. They are dead code if only that length is used.
static Value emitMultiples(LinalgEmitter &emit, Expr rows, Expr length, IntegerType type) {
  return emit.generate(rows + 1, type,
                       [&](ArrayRef<Expr> at) { return (at[0] * length).to(type); });
}

static Value emitEvenOffsets(LinalgEmitter &emit, Expr rows, OpFoldResult splat, IntegerType type,
                             int64_t axis) {
  auto scalar = dyn_cast<Value>(splat);
  Expr length = (scalar ? emit.toIndex(scalar) : emit.index(splat)).when(rows > 0, 0);
  Expr longest = emit.index(std::min(llvm::maxIntN(type.getWidth()), RowLengths::kUnbounded - 1)) /
                 rows.max(1);
  emit.checkSizes(length >= 0, Fault::BadLength, axis, length);
  emit.checkSizes(length <= longest, Fault::OffsetOverflow, axis, emit.index(type.getWidth()));
  return emitMultiples(emit, rows, length.clamp(0, longest), type);
}

static Values lower(LinalgEmitter &emit, FromLengthsOp op, Storage<FromLengthsOp> operands) {
  Values offsets;
  for (Value lengths : getPlain(operands.getLengths())) {
    auto axis = static_cast<int64_t>(offsets.size()) + 1;
    if (OpFoldResult splat = findSplat(lengths)) {
      offsets.push_back(
          emitEvenOffsets(emit, emit.dim(lengths, 0), splat, op.getType().getOffsetType(), axis));
      continue;
    }
    auto lengthOf = [&](Expr row) {
      Expr length = emit.load(lengths, row);
      emit.checkData(length >= 0, Fault::BadLength, axis, row, length);
      return length.max(0);
    };
    offsets.push_back(
        emitOffsets(emit, emit.dim(lengths, 0), op.getType().getOffsetType(), axis, lengthOf));
  }
  return offsets;
}

static Value emitOffsetsFromRowIds(LinalgEmitter &emit, Value ids, Expr rows, IntegerType type,
                                   int64_t axis) {
  Expr zero = emit.index(0), items = emit.dim(ids, 0);
  emit.checkSizes(rows >= 0, Fault::NegativeSize, axis - 1, rows);
  emit.checkSizes(rows < RowLengths::kUnbounded, Fault::TooLarge, 0);
  emit.checkSizes(items <= llvm::maxIntN(type.getWidth()), Fault::OffsetOverflow, axis,
                  emit.index(type.getWidth()));
  if (emit.checksData())
    emit.maximum(ids, {zero, items}, [&](Expr item) {
      Expr id = emit.load(ids, item), before = emit.load(ids, item.max(1) - 1);
      emit.checkData(id.isBelow(rows) & (before <= id), Fault::BadRowId, axis, item,
                     {id, before, rows});
      return id;
    });
  return emit.target.countEarlierIds(
      emit, items, [&](Expr item) { return emit.load(ids, item); }, rows.max(0) + 1, type);
}

static Values lower(LinalgEmitter &emit, FromRowIdsOp op, Storage<FromRowIdsOp> operands) {
  Values ids = getPlain(operands.getIds()), offsets;
  for (auto [level, rows] : llvm::enumerate(emit.wrap(getPlain(operands.getRows())))) {
    auto axis = static_cast<int64_t>(level) + 1;
    if (level > 0) {
      Expr above = emit.dim(ids[level - 1], 0);
      emit.checkSizes(rows.equals(above), Fault::RowIdCount, axis, {rows, above});
    }
    offsets.push_back(
        emitOffsetsFromRowIds(emit, ids[level], rows, op.getType().getOffsetType(), axis));
  }
  return offsets;
}

static Values lower(LinalgEmitter &emit, PackOp op, Storage<PackOp> operands) {
  Values storage = join(operands.getValues().front(), operands.getLayout());
  LayoutType type = op.getLayout().getType();
  if (type.getLevels().back().uniform && emit.faults != FaultReports::None) {
    // Afterwards a uniform length is taken from the values, so they must be those of the offsets.
    Layout layout(emit, type, operands.getLayout());
    unsigned last = type.getDepth() - 1;
    Expr items = emit.dim(storage.front(), 0);
    emit.checkSizes(items.equals(layout.count(last + 1)), Fault::NotCovered, last + 1,
                    {layout.count(last), layout.uniformLength(last), items});
  }
  return storage;
}

static Values lower(LinalgEmitter &, ValuesOp, Storage<ValuesOp> operands) {
  return {operands.getInput().front()};
}

static Values lower(LinalgEmitter &, LayoutOp, Storage<LayoutOp> operands) {
  return operands.getInput().drop_front();
}

static Values lower(LinalgEmitter &, OffsetsOp op, Storage<OffsetsOp> operands) {
  unsigned depth = getLayoutType(op.getInput().getType()).getDepth();
  return {operands.getInput().take_back(depth)[op.getAxis() - 1]};
}

/// The view of a jagged tensor, or of a layout as if it had no values.
static View viewRows(LinalgEmitter &emit, Value rows, ValueRange storage) {
  if (isa<JaggedTensorType>(rows.getType()))
    return viewOf(emit, rows);
  Layout layout(emit, rows.getType(), storage);
  return viewJagged(emit, layout,
                    viewFunction(emit, layout.count(layout.getDepth()), emit.builder.getIndexType(),
                                 [](ArrayRef<Expr> at) { return at[0]; }));
}

static Values lower(LinalgEmitter &emit, LengthsOp op, Storage<LengthsOp> operands) {
  View rows = viewRows(emit, op.getInput(), operands.getInput());
  Type type = op.getType().getElementType();
  return {emit.generate(rows.sizes[0], type, [&](ArrayRef<Expr> at) {
    Expr length = descendWithin(emit, rows.root(), at[0], rows.sizes[0]).length;
    // A row that is never stored has met no offsets that would have bounded it.
    if (unsigned bits = type.getIntOrFloatBitWidth(); bits < 64 && isFused(op.getInput()))
      emit.checkData(length <= llvm::maxIntN(bits), Fault::OffsetOverflow, 1, at[0],
                     emit.index(bits));
    return length.to(type);
  })};
}

static Values lower(LinalgEmitter &emit, RowCountOp op, Storage<RowCountOp> operands) {
  if (isFused(op.getInput()))
    return {viewOf(emit, op.getInput()).sizes[0]};
  Layout layout(emit, op.getInput().getType(), operands.getInput());
  Expr rows = layout.count(0);
  if (emit.stopsAtFault())
    return {rows};
  // A reshape relies on this count. With no fault to stop it, rows that lack values must not exist.
  for (unsigned level : llvm::seq(layout.getDepth()))
    if (std::optional<int64_t> length = layout.getFacts(level).getFixed())
      rows = rows.when(layout.count(level) * *length <= layout.count(level + 1), 0);
  return {rows};
}

static Values lower(LinalgEmitter &emit, MaxLengthOp op, Storage<MaxLengthOp> operands) {
  return {emitMaxLength(emit, viewRows(emit, op.getInput(), operands.getInput()), op.getAxis())};
}

static Value sliceValues(LinalgEmitter &emit, const Layout &layout, Span items) {
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(toValues(emit.shapeOf(layout.getValues())));
  // A static start would be refused on an axis of size 0.
  SmallVector<OpFoldResult> starts(sizes.size(), emit.index(0));
  SmallVector<OpFoldResult> steps(sizes.size(), emit.builder.getIndexAttr(1));
  starts.front() = items.start;
  sizes.front() = items.length;
  return emit.create<tensor::ExtractSliceOp>(layout.getValues(), starts, sizes, steps);
}

/// The storage of only what `layout` reaches.
static Values emitCompact(LinalgEmitter &emit, const Layout &layout, Type offsetType) {
  SmallVector<Span> windows = layout.windows(layout.getDepth());
  Values storage = {sliceValues(emit, layout, windows.back())};
  for (unsigned level : llvm::seq(layout.getDepth()))
    storage.push_back(emit.generate(windows[level].length + 1, offsetType, [&](ArrayRef<Expr> at) {
      Expr offset = layout.offset(level, windows[level].start + at[0]);
      return (offset - windows[level + 1].start).to(offsetType);
    }));
  return storage;
}

/// The same for rows whose `lengths` are known, which reads nothing.
static Values emitEvenRows(LinalgEmitter &emit, const Layout &layout, ValueRange lengths) {
  Values offsets;
  Expr rows = layout.count(0);
  for (auto [level, given] : llvm::enumerate(emit.wrap(lengths))) {
    Expr items = layout.count(level + 1), length = given.when(rows > 0, 0);
    Expr room = items.min(llvm::maxIntN(layout.getOffsetType().getWidth()));
    Expr longest = room / rows.max(1), badRow = (room / length.max(1)).when(length > 0, 0);
    emit.checkSizes(length.isUpTo(longest), Fault::BadSpan, level + 1,
                    {badRow * length, (badRow + 1) * length, items}, badRow);
    length = length.clamp(0, longest);
    offsets.push_back(emitMultiples(emit, rows, length, layout.getOffsetType()));
    rows = rows * length;
  }
  return join(sliceValues(emit, layout, {emit.index(0), rows}), offsets);
}

static Values lower(LinalgEmitter &emit, AssumeOp op, Storage<AssumeOp> operands) {
  if (op.getProved())
    return operands.getInput();
  Layout layout(emit, op.getInput().getType(), operands.getInput());
  LayoutType claimed = op.getType().getLayout();
  if (ShapedType::isStatic(claimed.getRows()))
    emit.checkSizes(layout.count(0).equals(claimed.getRows()), Fault::FalseRowCount, 0,
                    {layout.count(0), emit.index(claimed.getRows())});
  if (!op.getLengths().empty())
    return emitEvenRows(emit, layout, op.getLengths());
  layout.validate(claimed);
  if (!op.getKeptValues().areAll)
    return emitCompact(emit, layout, claimed.getOffsetType());
  return operands.getInput();
}

static Values lower(LinalgEmitter &, CastOp, Storage<CastOp> operands) {
  return operands.getInput();
}

static Values lower(LinalgEmitter &emit, CompactOp op, Storage<CompactOp> operands) {
  return emitCompact(emit, Layout(emit, op.getInput().getType(), operands.getInput()),
                     op.getType().getLayout().getOffsetType());
}

static StringRef explainRead(MaxLengthOp) { return kReadsLongestRow; }
static StringRef explainRead(AssumeOp) { return kReadsWindow; }
static StringRef explainRead(CompactOp) { return kReadsWindow; }

void attachLayouts(MLIRContext &context) {
  attachLowerings<FromOffsetsOp, FromLengthsOp, FromRowIdsOp, PackOp, ValuesOp, LayoutOp, OffsetsOp,
                  LengthsOp, RowCountOp, MaxLengthOp, AssumeOp, CastOp, CompactOp>(context);
}

} // namespace mlir::jagged
