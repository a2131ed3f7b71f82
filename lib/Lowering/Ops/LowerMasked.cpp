// Packing and unpacking by an attention mask.

#include "Lowering/Loops/Mask.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// A mask that numbers several sequences in a row would silently merge them, so it is a fault.
static Mask readAttentionMask(LinalgEmitter &emit, Value mask) {
  if (getElementType(mask).isInteger(1) || !emit.checksData())
    return {emit, mask};
  Exprs shape = emit.shapeOf(mask);
  Expr size = emit.product(shape);
  auto check = [&](Value element, ArrayRef<Expr> at) {
    Position entry(emit, element);
    emit.checkData(entry.number.isUpTo(1), Fault::MaskEntry, 1, at[0], entry.listNumbers(at[1]));
    return entry.number;
  };
  if (!emit.target.tuning.usesVectors || !isContiguous(mask))
    return {emit, size, [&](Expr cell) {
              Exprs at = emit.delinearize(cell, shape);
              return check(emit.create<tensor::ExtractOp>(mask, toValues(at)), at).differs(0);
            }};
  // The bits are packed in vectors, which a check in the same loop would prevent.
  Value flat = emit.flatten(mask);
  emit.maximum(flat, {emit.index(0), size}, [&](Expr cell) {
    return check(emit.create<tensor::ExtractOp>(flat, cell), emit.delinearize(cell, shape));
  });
  return {emit, mask};
}

static View makeView(LinalgEmitter &emit, UnpadOp op) {
  View dense = viewOf(emit, op.getDense());
  Exprs shape = emit.shapeOf(op.getMask());
  emit.checkShapes(Fault::AttentionMaskShape, 0, shape, ArrayRef(dense.sizes).take_front(2));
  Mask mask = readAttentionMask(emit, op.getMask());
  Expr width = shape[1];

  Exprs sizes = dense.sizes;
  sizes[1] = {};
  View view = mapAxis(emit, dense, 1, sizes, [=, &emit](const Node &line, Expr row, Expr present) {
    Expr first = (row * width).when((row < shape[0]) & present, 0), before = mask.rank(first);
    Expr length = mask.rank(first + width.when((row < shape[0]) & present, 0)) - before;
    return Node::of(line.rank, {length, [=, &emit](Expr position, Expr present) {
                                  return descendWithin(emit, line,
                                                       mask.select(before + position) - first,
                                                       Expr(), present);
                                }});
  });
  if (emit.target.compressesWell(dense.getRank() > 2))
    view.writeValues = [=, &emit, hasSpare = op.getCapacity() != nullptr](Expr items) {
      ArrayRef<Expr> sizes = dense.sizes;
      View cells = {Exprs(sizes.drop_front()), dense.elementType,
                    [&] { return mergeAxes(emit, dense.root(), sizes.take_front(2)); }};
      return emit.target.compress(mask, cells, 0, items,
                                  hasSpare && !emit.target.tuning.clearsGaps);
    };
  return view;
}

static View makeView(LinalgEmitter &emit, RepadOp op) {
  View rows = viewOf(emit, op.getInput());
  Exprs shape = emit.shapeOf(op.getMask());
  emit.checkSizes(shape[0].equals(rows.sizes[0]), Fault::RowCounts, 0, {rows.sizes[0], shape[0]});
  Mask mask = readAttentionMask(emit, op.getMask());
  Expr width = shape[1];
  llvm::append_range(shape, llvm::drop_begin(rows.sizes, 2));
  Filler filler = makeFiller(emit, op.getFill(), rows.elementType, shape, shape.size() - 2);

  View view = mapAxis(emit, rows, 1, shape, [=, &emit](const Node &items, Expr row, Expr present) {
    present = (row < shape[0]) & present;
    Expr first = (row * width).when(present, 0), cells = width.when(present, 0);
    Expr before = mask.rank(first), marked = mask.rank(first + cells) - before;
    emit.checkData(marked.equals(items.length), Fault::MarkedCells, 1, row, {items.length, marked});
    auto at = [=, &emit](Expr column, Expr present) {
      Expr cell = (first + column).when(present, 0), item = mask.rank(cell) - before;
      Expr isItem = mask.isSet(cell) & (item < items.length);
      // The cell is either the one item of a row, or the one fill after it.
      Expr count = emit.index(1).when(isItem, 0);
      Node either = slice(emit, items, {item.when(isItem, 0), count});
      either.parts.push_back(filler(emit.index(1) - count, ArrayRef(shape).drop_front(2)));
      return descend(emit, either, emit.index(0), present);
    };
    return Node::of(items.rank, {cells, at});
  });
  // With no cell to write, no row would be looked at.
  emit.ifThen(emit.product(shape).equals(0), [&] { validateRows(emit, view, 1); });
  return view;
}

void attachMasked(MLIRContext &context) { attachLowerings<UnpadOp, RepadOp>(context); }

} // namespace mlir::jagged
