#include "Lowering/Loops/AxisRows.h"
#include "Lowering/Loops/Reduce.h"
#include "Rules.h"
#include "Views.h"

namespace mlir::jagged {

/// The axes before `axis` are taken as one of rows.
static Value reduceDense(LinalgEmitter &emit, const View &terms, unsigned axis,
                         const RowReduction &reduction) {
  ArrayRef<Expr> outer = ArrayRef(terms.sizes).take_front(axis);
  View rows = {{emit.product(outer)}, terms.elementType, [&] {
                 return mergeAxes(emit, terms.root(), outer);
               }};
  rows.sizes.append(terms.sizes.begin() + axis, terms.sizes.end());
  Exprs shape = terms.sizes;
  shape.erase(shape.begin() + axis);
  return emit.unflatten(emit.flatten(emit.target.reduce(emit, rows, reduction)), shape);
}

/// For an axis that lies below a jagged one. The rows outside the window count as empty.
static Values reduceWithinRows(const AxisRows &rows, RowReduction reduction) {
  LinalgEmitter &emit = rows.emit;
  const View &terms = rows.view;
  View list = {{rows.rows}, terms.elementType, nullptr, terms.isScattered, terms.comparesRows};
  list.sizes.append(terms.sizes.begin() + rows.axis, terms.sizes.end());
  if (!terms.layout->isCompact())
    list.sizes[1] = {};
  auto find = [&](Expr row, Expr present) {
    Span window = rows.findWindow();
    return rows.find(terms, row, (row - window.start).isBelow(window.length) & present);
  };
  list.root = [&] { return Node::of(list.getRank(), {rows.rows, find}); };
  reduction.itemCount = rows.items;
  reduction.places = {[&](Expr row) { return rows.startOf(row); },
                      [&](Expr item) { return rows.rowOf(item); }};
  Value totals = emit.flatten(emit.target.reduce(emit, list, reduction));
  return join(emit.unflatten(totals, rows.getShape(/*hasAxis=*/false)),
              terms.layout->getOffsets().drop_back(rows.isJagged ? 1 : 0));
}

static Values lower(LinalgEmitter &emit, ReduceOp op, Storage<ReduceOp>) {
  Axes axes = Axes::of(op.getInput().getType());
  unsigned depth = axes.getDepth();
  remarkOnForm(op, "row-by-row", "each row is combined as it is read");
  Numbers numbers(emit, axes.elementType, /*widens=*/true);
  bool needsLayout = depth > 1 || op.getAxis();
  SmallVector<Aligned, 2> factors = {{(needsLayout ? viewWithLayout : viewOf)(emit, op.getInput()),
                                      llvm::to_vector(llvm::seq<unsigned>(axes.size())),
                                      depth > 0}};
  if (op.getWeights())
    factors.push_back(align(emit, op.getWeights(), axes.size(), depth));
  View terms =
      zipViews(emit, factors, axes.size(), depth, numbers.getType(), [&](ValueRange elements) {
        Value term = numbers.fromElement(elements.front());
        return op.getWeights() ? numbers.multiply(term, numbers.fromElement(elements.back()))
                               : term;
      });
  RowReduction reduction = {op.getKind(), numbers, /*isInOrder=*/false};
  if (auto groups = op.getInput().getDefiningOp<SelectKeysOp>();
      groups && groups.getInterleaved() && depth == 1)
    reduction.turns = static_cast<int64_t>(groups.getOrder().size());
  if (depth == 0) {
    reduction.itemCount = emit.product(ArrayRef(terms.sizes).take_front(*op.getAxis() + 1));
    Expr length = terms.sizes[*op.getAxis()];
    reduction.places = {[=](Expr row) { return row * length; },
                        [=](Expr item) { return item / length.max(1); }};
    return {reduceDense(emit, terms, *op.getAxis(), reduction)};
  }
  if (needsLayout)
    return reduceWithinRows(AxisRows(emit, terms, op.getAxis().value_or(depth)), reduction);
  if (const Layout *stored = terms.layout.get()) {
    reduction.itemCount = stored->findItems().most;
    reduction.places = {[=](Expr row) { return stored->offset(0, row); },
                        [=](Expr item) { return stored->findRow(0, stored->windows(0)[0], item); }};
  }
  return {emit.target.reduce(emit, terms, reduction)};
}

void attachReduce(MLIRContext &context) { attachLowerings<ReduceOp>(context); }

} // namespace mlir::jagged
