// The ops that order values.

#include "Lowering/Loops/RowLoops.h"
#include "Lowering/Loops/RowSort.h"
#include "Lowering/Loops/Sort.h"
#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"

namespace mlir::jagged {

/// One row may have any length, so it is sorted by its digits.
static Value sortOneRow(LinalgEmitter &emit, SortOp op, const AxisRows &rows) {
  SortOrder order(emit, rows.view.elementType, op.getDescending());
  Type word = emit.builder.getI64Type();
  auto read = [&](const Node &row, Expr position) {
    return descendWithin(emit, row, position, Expr()).element;
  };
  auto findRow = [&] { return rows.find(rows.view, emit.index(0), rows.rows > 0); };
  int64_t bits = order.keyType.getWidth();
  Sorted sorted = emitSort(emit, rows.mostItems, emit.index(bits), [&](Expr position) {
    Node row = findRow();
    Expr key = emit.toIndex(order.toRank(read(row, position))) - llvm::minIntN(bits);
    return key.when(position < row.length, -1);
  });
  return emit.generate(rows.items, op.getType().getElementType(), [&](ArrayRef<Expr> at) {
    Span items = rows.locate(emit.index(0), rows.rows > 0);
    return emit.choose((at[0] - items.start).isBelow(items.length.min(rows.mostItems)), [&] {
      Expr position = emit.load(sorted.order, at[0] - items.start);
      return op.getPositions() ? position.to(word) : read(findRow(), position);
    });
  });
}

/// If all that is read of the result is `[:, :k]`, that `k`. Otherwise it is null.
static Expr findHead(LinalgEmitter &emit, SortOp op) {
  auto user = op->hasOneUse() ? dyn_cast<GetItemOp>(*op->user_begin()) : nullptr;
  if (!user || user.getInput() != op.getResult())
    return {};
  IndexItem last = user.getIndexing().items.back();
  if (last.kind != IndexItem::Slice || last.start || !last.stop || !last.hasUnitStep() ||
      last.hasBoundsForEachRow())
    return {};
  if (auto stop = dyn_cast<Value>(last.stop); stop && !DominanceInfo().properlyDominates(stop, op))
    return {};
  Expr head = Bounds(emit, last).stop;
  return head.when(head >= 0, INT64_MAX);
}

static Values lower(LinalgEmitter &emit, SortOp op, Storage<SortOp>) {
  View view = viewWithLayout(emit, op.getInput());
  AxisRows rows(emit, view, op.getType().getDepth());
  if (rows.depth == 1 && op.getType().getLayout().getRows() == 1) {
    remarkOnForm(op, "radix", "there is one row, so all items are sorted together");
    return join(sortOneRow(emit, op, rows), view.layout->getOffsets());
  }
  remarkOnForm(op, "row-by-row", "short rows are sorted whole, and the runs of long ones merged");
  RowSort sort(rows, op.getDescending(), op.getPositions());
  sort.head = findHead(emit, op);
  return join(sort.emitResult(), view.layout->getOffsets());
}

/// An item of a short row is held against all before it. In a long one, sorting brings them
/// together.
static Values lower(LinalgEmitter &emit, MarkFirstsOp op, Storage<MarkFirstsOp>) {
  View view = viewWithLayout(emit, op.getInput());
  AxisRows rows(emit, view, op.getType().getDepth());
  RowSort sort(rows, /*isDescending=*/false, /*givesPositions=*/true);
  sort.leastItems = 64;
  Value order = sort.emitResult();
  RowLoops loops(rows, view, emit.builder.getI1Type(), /*givesItems=*/true);
  auto mark = [&](const RowLoops::Row &row) {
    auto rankAt = [&](Expr position) { return sort.order.toRank(row.read(0, position)); };
    auto compareAll = [&](Expr position) {
      Expr rank = rankAt(position), own = position.to(rank.getType());
      auto findEarlier = [&](Expr step, ArrayRef<Expr> first) {
        Expr other = row.items.length - 1 - step;
        return Values{other.to(rank.getType()).when(rankAt(other).equals(rank), first[0])};
      };
      Expr first = emit.loop(emit.index(0), row.items.length, emit.index(1), own, findEarlier)[0];
      loops.outputs[0].store(row.placeOf(position), first.equals(own));
    };
    auto compareSorted = [&](Expr step) {
      auto positionAt = [&](Expr place) {
        return emit.load(order, row.items.start + place).minUnsigned(row.items.length - 1);
      };
      Expr place = row.part.start + step, own = positionAt(place);
      Expr differs = rankAt(own).differs(rankAt(positionAt((place - 1).max(0))));
      loops.outputs[0].store(row.placeOf(own), differs | place.equals(0));
    };
    emit.ifThen(
        row.items.length < sort.leastItems,
        [&] { row.team.visit(row.part.length, row.room, compareAll); },
        [&] { row.team.visit(row.part.length, emit.index(0), compareSorted); });
  };
  return join(loops.visit(mark)[0], view.layout->getOffsets());
}

static View makeView(LinalgEmitter &emit, BucketizeOp op) {
  View input = viewOf(emit, op.getInput());
  Value boundaries = op.getBoundaries();
  Type word = emit.builder.getI64Type();
  SortOrder order(emit, input.elementType, /*isDescending=*/false);
  Expr count = emit.dim(boundaries, 0), steps = countBits(emit, count);
  // Lanes compare with a short list sooner than they gather from it.
  constexpr int64_t kFewBoundaries = 32;
  Expr areFew = emit.target.tuning.usesVectors ? count <= kFewBoundaries : emit.boolean(false);
  auto search = [=, &emit](const Node &node, Expr, Expr) {
    Expr rank = order.toRank(node.element), zero = emit.index(0), one = emit.index(1);
    auto isPassed = [&](Expr place) {
      return order.toRank(emit.create<tensor::ExtractOp>(boundaries, place)) < rank;
    };
    auto addOne = [&](Expr place, ArrayRef<Expr> found) {
      return Values{(found[0] + 1).when(isPassed(place), found[0])};
    };
    // Every search takes as many steps, so none is mispredicted, and lanes can keep in step.
    auto halve = [&](Expr step, ArrayRef<Expr> found) {
      Expr next = found[0] + (count >> step).ceilDiv(2);
      return Values{next.when(isPassed(next - 1), found[0])};
    };
    auto compareAll = [&] {
      return Values{emit.loop(zero, count, one, emit.zero(order.keyType), addOne)[0].to(word)};
    };
    auto bisect = [&] { return Values{emit.loop(zero, steps, one, zero, halve)[0].to(word)}; };
    return Node::of(emit.ifElse(areFew, compareAll, bisect)[0]);
  };
  return mapInnerAxis(emit, input, input.getRank(), input.sizes, word, search);
}

void attachSort(MLIRContext &context) {
  attachLowerings<SortOp, MarkFirstsOp, BucketizeOp>(context);
}

} // namespace mlir::jagged
