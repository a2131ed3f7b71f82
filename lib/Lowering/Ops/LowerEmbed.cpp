// Ids as rows of weights.

#include "Keys.h"
#include "Views.h"

namespace mlir::jagged {

/// Each row picks the weights of its key, and its items then share one copy of the code.
static View embedByKey(LinalgEmitter &emit, EmbedOp op) {
  View ids = viewOf(emit, op.getIds());
  Keys keys(emit, op.getKeyRows());
  keys.checkRowCount(ids.sizes[0]);
  Exprs rowShape(ArrayRef(emit.shapeOf(op.getWeights())).drop_front());
  SmallVector<Values> tables;
  for (Value weights : op->getOperands().slice(1, op.getMoreWeights().size() + 1)) {
    tables.push_back({weights});
    if (ShapedType::isStaticShape(op.getWeights().getType().getShape().drop_front()))
      continue;
    Exprs shape = emit.shapeOf(weights);
    Expr rows = shape[0];
    for (auto [axis, size, first] : llvm::enumerate(ArrayRef(shape).drop_front(), rowShape)) {
      emit.checkSizes(size.equals(first), Fault::BroadcastSizes, static_cast<int64_t>(axis) + 1,
                      {first, size});
      rows = rows.when(size.equals(first), 0);
    }
    tables.back().push_back(rows);
  }
  auto choices = llvm::map_to_vector(op.getKeys(), [&](int64_t choice) { return tables[choice]; });

  Exprs sizes = ids.sizes;
  sizes.append(rowShape);
  auto lookUp = [&emit, keys, choices, rank = sizes.size() - 1](const Node &items, Expr row, Expr) {
    Exprs table = pick(emit, keys.keyOf(row), choices);
    View weights = viewDense(emit, table[0]);
    Expr rows = table.size() > 1 ? table[1] : weights.sizes[0];
    return mapItems(emit, items, rank, [&emit, weights, rows](const Node &id, Expr, Expr present) {
      Expr row = checkId(emit, id.element, rows, present);
      Node found = descend(emit, weights.root(), row, row.isBelow(rows) & present);
      noteRow(emit, found, ArrayRef(weights.sizes).drop_front());
      return found;
    });
  };
  View view = mapAxis(emit, ids, 1, sizes, lookUp);
  view.elementType = op.getWeights().getType().getElementType();
  view.layout = ids.layout;
  view.isScattered = true;
  return view;
}

static View makeView(LinalgEmitter &emit, EmbedOp op) {
  if (!op.getKeys().empty())
    return embedByKey(emit, op);
  View ids = viewOf(emit, op.getIds()), weights = viewOf(emit, op.getWeights());
  Exprs sizes = ids.sizes;
  llvm::append_range(sizes, llvm::drop_begin(weights.sizes));
  auto lookUp = [&emit, weights](const Node &id, Expr, Expr present) {
    Expr row = checkId(emit, id.element, weights.sizes[0], present);
    Node found = descendWithin(emit, weights.root(), row, Expr(), present);
    noteRow(emit, found, ArrayRef(weights.sizes).drop_front());
    return found;
  };
  View view = mapInnerAxis(emit, ids, ids.getRank(), sizes, weights.elementType, lookUp);
  view.isScattered = true;
  return view;
}

Expr checkId(LinalgEmitter &emit, Value id, Expr rows, Expr present) {
  Position row(emit, id);
  emit.checkData(row.number.isBelow(rows) | ~present, Fault::IdOutOfRange, 0, emit.index(0),
                 row.listNumbers(rows));
  return row.number;
}

void attachEmbed(MLIRContext &context) { attachLowerings<EmbedOp>(context); }

} // namespace mlir::jagged
