#include "Copies.h"
#include "Lowerings.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {
namespace {

/// An array of positions among `rows` rows.
class RowIndex {
public:
  RowIndex(LinalgEmitter &emit, Value index, Expr rows)
      : emit(emit), index(index), shape(emit.shapeOf(index)), rows(rows) {}

  const Exprs &getShape() const { return shape; }

  Item read(ArrayRef<Expr> at, bool reports) const {
    bool isUnsigned = getElementTypeOrSelf(index).isUnsignedInteger();
    Expr entry = emit.load(index, at);
    Expr row = isUnsigned ? entry : (entry + rows).when(entry < 0, entry);
    Expr valid = row.isBelow(rows);
    if (reports)
      emit.checkData(valid, Fault::IndexOutOfRange, 0, emit.linearize(at, shape),
                     {entry, rows, emit.index(isUnsigned ? 1 : 0)});
    return {{row}, valid};
  }

private:
  LinalgEmitter &emit;
  Value index;
  Exprs shape;
  Expr rows;
};

Value selectDenseRows(LinalgEmitter &emit, Value input, Value index) {
  RowIndex rows(emit, index, emit.dim(input, 0));
  Exprs shape = rows.getShape();
  llvm::append_range(shape, llvm::drop_begin(emit.shapeOf(input)));
  return emitItems(
      emit, {input, shape, emit.zero(getElementTypeOrSelf(input)), /*isScattered=*/true},
      rows.getShape().size(), [&](ArrayRef<Expr> at) { return rows.read(at, /*reports=*/true); });
}

/// Selects from one level after another. The rows that a level selects list the next one's.
Values selectJaggedRows(LinalgEmitter &emit, const Layout &input, Value index, IntegerType type) {
  Values offsets;
  for (unsigned level = 0;; ++level) {
    RowIndex rows(emit, index, input.count(level));
    Span selected = {emit.index(0), rows.getShape().front()};
    offsets.push_back(emitOffsets(emit, selected.length, type, level + 1, [&](Expr position) {
      Item row = rows.read(position, /*reports=*/true);
      return input.span(level, row.source[0], row.present).length;
    }));
    auto sourceOf = [&](Expr position) {
      Item row = rows.read(position, /*reports=*/false);
      return input.quietSpan(level, row.source[0], row.present);
    };
    Expr items = input.getFacts(level).uniform ? selected.length * input.uniformLength(level)
                                               : emit.load(offsets.back(), selected.length);
    Layout result(emit, LayoutType::get(ShapedType::kDynamic, RowLengths(), type), offsets.back());

    if (level + 1 == input.getDepth()) {
      Exprs shape = emit.shapeOf(input.getValues());
      shape.front() = items;
      auto locate = [&](Expr position, Expr length) {
        Span source = sourceOf(position);
        return Run{{source.start}, source.length.min(length), emit.index(0)};
      };
      Copy copy = {input.getValues(), shape, nullptr, /*isScattered=*/true};
      return join(emitPackedRuns(emit, copy, result, selected, locate), offsets);
    }
    index = emit.generate(items, emit.builder.getIndexType(), [&](ArrayRef<Expr> at) {
      Expr position = result.findRow(0, selected, at[0]).min(selected.length - 1);
      return sourceOf(position).start + at[0] - result.offset(0, position);
    });
  }
}

} // namespace

Values lower(LinalgEmitter &emit, GetItemOp op, Storage<GetItemOp> operands) {
  Value index = operands.getIndices().front().front();
  auto type = dyn_cast<JaggedTensorType>(op.getInput().getType());
  if (!type)
    return {selectDenseRows(emit, operands.getInput().front(), index)};
  return selectJaggedRows(emit, Layout(emit, type, operands.getInput()), index,
                          type.getLayout().getOffsetType());
}

} // namespace mlir::jagged
