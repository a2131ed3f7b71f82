#include "Lowering/Loops/Reduce.h"
#include "Lowering/View/Write.h"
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

static Values lower(LinalgEmitter &emit, ReduceOp op, Storage<ReduceOp>) {
  Axes axes = Axes::of(op.getInput().getType());
  unsigned depth = axes.getDepth();
  remarkOnForm(op, "row-by-row", "each row is combined as it is read");
  Numbers numbers(emit, axes.elementType, /*widens=*/true);
  SmallVector<Aligned, 2> factors = {align(emit, op.getInput(), axes.size(), depth)};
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
  if (const Layout *stored = terms.layout.get()) {
    reduction.itemCount = stored->findItems().most;
    reduction.places = {[=](Expr row) { return stored->offset(depth - 1, row); },
                        [=](Expr item) {
                          return stored->findRow(depth - 1, stored->windows(depth - 1).back(),
                                                 item);
                        }};
  }
  if (depth == 1)
    return {emit.target.reduce(emit, terms, reduction)};

  const Layout &layout = *terms.layout;
  if (terms.comparesRows)
    validateRows(emit, terms, depth - 1);
  View rows = {Exprs(ArrayRef(terms.sizes).drop_front(depth - 1)), terms.elementType, nullptr,
               terms.isScattered, terms.comparesRows};
  rows.sizes.front() = layout.count(depth - 1);
  rows.root = [&] {
    return Node::of(rows.getRank(), {rows.sizes.front(), [&](Expr row, Expr) {
                                       return findNode(emit, terms, layout,
                                                       layout.windows(depth - 1), depth - 1, row);
                                     }});
  };
  return join(emit.target.reduce(emit, rows, reduction), layout.getOffsets().drop_back());
}

void attachReduce(MLIRContext &context) { attachLowerings<ReduceOp>(context); }

} // namespace mlir::jagged
