// Positions and slices, and the indexing that needs nothing else and so copies nothing.

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"
#include "Rules.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {
namespace {

Value toScalar(LinalgEmitter &emit, OpFoldResult number) {
  auto value = dyn_cast<Value>(number);
  if (value && isa<TensorType>(value.getType()))
    return emit.create<tensor::ExtractOp>(value, ValueRange());
  return emit.index(number);
}

/// Applies `items` to the positions `first` of axis 0, and to all of the other axes.
Value sliceDense(LinalgEmitter &emit, Value tensor, ArrayRef<IndexItem> items,
                 std::optional<Span> first = std::nullopt, Expr row = {}) {
  auto type = cast<RankedTensorType>(tensor.getType());
  OpFoldResult one = emit.builder.getIndexAttr(1);
  SmallVector<OpFoldResult> starts, sizes, steps, kept, shape;
  SmallVector<ReassociationIndices> groups(1);
  auto addUnitAxis = [&] {
    groups.back().push_back(static_cast<int64_t>(shape.size()));
    shape.push_back(one);
  };
  bool dropsAxes =
      llvm::any_of(items, [](const IndexItem &item) { return item.kind == IndexItem::Position; });
  for (const IndexItem &item : items) {
    if (item.kind == IndexItem::NewAxis) {
      addUnitAxis();
      continue;
    }
    bool isFirst = starts.empty() && first;
    Span axis = isFirst ? *first : Span{emit.index(0), emit.dim(tensor, starts.size())};
    if (item.kind == IndexItem::Position) {
      starts.push_back(axis.start + checkPosition(emit, item, axis.length, isFirst ? row : Expr()));
      sizes.push_back(one);
      steps.push_back(one);
      continue;
    }
    Range range = Bounds(emit, item).resolve(emit, axis.length);
    starts.push_back(axis.start + range.start.when(range.count > 0, 0));
    sizes.push_back(range.count.fold());
    steps.push_back(item.hasUnitStep() ? one : Value(range.step));
    // Upstream guesses which axes of size 1 a slice drops, so all go, and this one comes back.
    if (dropsAxes && range.count.getConstant() == 1) {
      addUnitAxis();
      continue;
    }
    if (!kept.empty())
      groups.emplace_back();
    groups.back().push_back(static_cast<int64_t>(shape.size()));
    kept.push_back(sizes.back());
    shape.push_back(sizes.back());
  }

  // Upstream has no slice of an empty axis.
  if (llvm::any_of(emit.shapeOf(tensor), [](Expr size) { return size.getConstant() == 0; }))
    return emit.create<tensor::EmptyOp>(shape, type.getElementType());
  Value part = tensor;
  if (!starts.empty())
    part = emit.create<tensor::ExtractSliceOp>(type.clone(decomposeMixedValues(kept).first), tensor,
                                               starts, sizes, steps);
  if (shape.size() == kept.size())
    return part;
  groups.resize(kept.size());
  return emit.create<tensor::ExpandShapeOp>(type.clone(decomposeMixedValues(shape).first), part,
                                            groups, shape);
}

/// With no fault to stop it, a view must be in bounds whatever the numbers are.
bool isAlwaysInBounds(const IndexItem &item, const Axes &input) {
  if (item.kind == IndexItem::Slice)
    return !item.step || getConstantIntValue(item.step).value_or(0) > 0;
  if (item.kind != IndexItem::Position)
    return true;
  std::optional<int64_t> position = getConstantIntValue(item.value);
  int64_t size = input[item.axis].isJagged ? 0 : input[item.axis].lengths.min;
  return position && *position >= -size && *position < size;
}

/// What lies in the row that `positions` lead to, and the last one's place.
std::pair<Span, Expr> follow(LinalgEmitter &emit, const Layout &layout,
                             ArrayRef<IndexItem> positions) {
  Span rows = {emit.index(0), layout.count(0)};
  Expr row;
  for (auto [level, item] : llvm::enumerate(positions)) {
    row = checkPosition(emit, item, rows.length, row);
    rows = layout.span(level, rows.start + row);
    // The start of an empty or a bad row may be anywhere.
    rows.start = rows.start.when(rows.length > 0, 0);
  }
  return {rows, row};
}

/// The same in a kernel, since the host would wait for each level in turn.
std::pair<Span, Expr> followOnDevice(LinalgEmitter &emit, const Layout &layout,
                                     ArrayRef<IndexItem> positions) {
  if (llvm::count_if(llvm::seq(positions.size()),
                     [&](size_t level) { return !layout.uniformLength(level); }) < 2)
    return follow(emit, layout, positions);
  Expr first = checkPosition(emit, positions.front(), layout.count(0));
  auto later = llvm::map_to_vector(positions.drop_front(),
                                   [&](const IndexItem &item) { return Position(emit, item); });
  Buffer found(emit, emit.index(3));
  forEach(emit, emit.index(1), [&](Expr) {
    Expr row = first;
    Span rows = layout.span(0, row);
    for (auto [above, position] : llvm::enumerate(later)) {
      auto [place, valid] = position.resolve(rows.length);
      emit.checkData(valid, Fault::IndexOutsideRow, positions[above + 1].axis,
                     std::exchange(row, place), position.listNumbers(rows.length));
      rows = layout.span(above + 1, rows.start + place, valid);
    }
    for (auto [word, value] :
         llvm::enumerate(Exprs{rows.start.when(rows.length > 0, 0), rows.length, row}))
      found.store(emit.index(static_cast<int64_t>(word)), value);
  });
  Buffer read(emit, found.toTensor());
  return {{read[0], read[1]}, read[2]};
}

} // namespace

Position::Position(LinalgEmitter &emit, Value integer)
    : emit(&emit), number(emit.toIndex(integer)),
      isUnsigned(integer.getType().isUnsignedInteger()) {}

Position::Position(LinalgEmitter &emit, const IndexItem &item)
    : Position(emit, toScalar(emit, item.value)) {}

std::pair<Expr, Expr> Position::resolve(Expr length) const {
  Expr place = isUnsigned ? number : (number + length).when(number < 0, number);
  return {place, place.isBelow(length)};
}

Exprs Position::listNumbers(Expr length) const {
  return {number, length, emit->index(isUnsigned ? 1 : 0)};
}

Expr Position::toBound() const {
  return isUnsigned ? number.minUnsigned(RowLengths::kUnbounded) : number;
}

Expr checkPosition(LinalgEmitter &emit, const IndexItem &item, Expr length, Expr row) {
  Position position(emit, item);
  auto [place, valid] = position.resolve(length);
  emit.checkSizes(valid, row ? Fault::IndexOutsideRow : Fault::IndexOutOfRange, item.axis,
                  position.listNumbers(length), row ? row : emit.index(-1));
  return place;
}

Bounds::Bounds(LinalgEmitter &emit, const IndexItem &slice) {
  auto read = [&](OpFoldResult part) {
    auto value = dyn_cast_if_present<Value>(part);
    bool isNumber = part && (!value || Axes::of(value.getType()).empty());
    return isNumber ? Position(emit, toScalar(emit, part)).toBound() : Expr();
  };
  start = read(slice.start);
  stop = read(slice.stop);
  if (slice.hasUnitStep())
    return;
  step = read(slice.step);
  emit.checkSizes(step.differs(0), Fault::ZeroStep, slice.axis);
  step = step.when(emit.afterCheck(step.differs(0)), 1);
}

std::optional<Values> sliceStorage(LinalgEmitter &emit, const Indexing &indexing, Value input) {
  ArrayRef<IndexItem> items = indexing.items;
  if (!indexing.isView() ||
      (!emit.stopsAtFault() && !llvm::all_of(items, [&](const IndexItem &item) {
        return isAlwaysInBounds(item, indexing.input);
      })))
    return std::nullopt;
  Values storage = getStorage(emit, input);
  if (storage.size() == 1)
    return Values{sliceDense(emit, input, items)};

  Layout layout(emit, input.getType(), storage);
  unsigned depth = layout.getDepth();
  ArrayRef<IndexItem> positions = items.take_front(depth).take_while(
      [](const IndexItem &item) { return item.kind == IndexItem::Position; });
  unsigned level = positions.size();
  auto [rows, row] = emit.target.tuning.avoidsHostReads ? followOnDevice(emit, layout, positions)
                                                        : follow(emit, layout, positions);
  if (level == depth)
    return Values{sliceDense(emit, storage.front(), items.drop_front(depth), rows, row)};

  Range range = Bounds(emit, items[level]).resolve(emit, rows.length);
  return sliceRows(emit, layout, level, {rows.start + range.start, range.count},
                   items.drop_front(depth + 1));
}

Values sliceRows(LinalgEmitter &emit, const Layout &layout, unsigned level, Span rows,
                 ArrayRef<IndexItem> inner) {
  std::optional<Span> used = rows;
  Values offsets = layout.getOffsets().drop_front(level);
  // Below a window all stays as it is, but uniform rows must cover the next level exactly.
  for (auto *list = offsets.begin(); used && list != offsets.end(); ++list, ++level) {
    Expr length = layout.uniformLength(level);
    *list = emit.slice(*list, {length ? emit.index(0) : used->start, used->length + 1});
    used = length ? std::optional(Span{used->start * length, used->length * length}) : std::nullopt;
  }
  SmallVector<IndexItem> items = {{IndexItem::Slice}};
  llvm::append_range(items, inner);
  if (inner.empty())
    items.resize(Axes::of(layout.getValues().getType()).size(), items.front());
  return join(sliceDense(emit, layout.getValues(), items, used), offsets);
}

} // namespace mlir::jagged
