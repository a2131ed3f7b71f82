#include "RowSort.h"

#include "Merge.h"
#include "Parallel.h"

#include "Lowering/View/Write.h"

namespace mlir::jagged {

RowSort::RowSort(const AxisRows &rows, bool isDescending, bool givesPositions)
    : emit(rows.emit), rows(rows), order(emit, rows.view.elementType, isDescending),
      runItems(emit.target.tuning.runItems),
      mayMerge(rows.view.layout->getFacts(rows.depth - 1).max > runItems),
      values(emit, givesPositions ? rows.items.when(rows.longest > runItems, 0) : rows.items,
             order.element) {
  if (givesPositions)
    positions.emplace(emit, rows.items, emit.builder.getI64Type());
  if (mayMerge) {
    longest.emplace(emit, emit.index(1));
    forEach(emit, emit.index(1).when(rows.longest > runItems, 0),
            [&](Expr only) { longest->store(only, emit.index(0)); });
  }
}

std::pair<Node, Span> RowSort::findRow(Expr row, Expr present) const {
  Node node = rows.find(rows.view, row, present);
  llvm::SaveAndRestore quiet(emit.isQuiet, true);
  Span items = rows.locate(row, present);
  items.length = items.length.min(node.length).min(rows.longest);
  if (leastItems > 0)
    items.length = items.length.when(items.length >= leastItems, 0);
  if (mayMerge)
    emit.ifThen(items.length > runItems,
                [&] { longest->combine(arith::AtomicRMWKind::maxs, emit.index(0), items.length); });
  return {node, items};
}

Value RowSort::read(const Node &row, Expr position) const {
  return descend(emit, row, position, emit.boolean(true)).element;
}

/// Each item counts those of its run that go before it.
void Target::sortRuns(const RowSort &sort) const {
  LinalgEmitter &emit = sort.emit;
  const AxisRows &rows = sort.rows;
  forEach(emit, rows.items.max(rows.mostRows), [&](Expr item) {
    Span window = rows.findWindow(), used = rows.findItems();
    // No item leads to an empty row, or to a bad one.
    rows.find(rows.view, window.start + item, item < window.length);
    Expr isUsed = (item - used.start).isBelow(used.length);
    const Output &result = sort.positions ? *sort.positions : sort.values;
    emit.ifThen(~isUsed & (item < rows.items),
                [&] { result.store(item, emit.zero(result.getElementType())); });
    Expr number = rows.rowOf(item);
    auto [row, items] = sort.findRow(number, isUsed & (number < window.end()));
    Expr own = item - items.start, first = own - own % sort.runItems;
    emit.ifThen(own.isBelow(items.length), [&, &row = row, &items = items] {
      Value element = sort.read(row, own);
      Expr rank = sort.order.toRank(element);
      auto count = [&](Expr other, ArrayRef<Expr> place) {
        Expr its = sort.order.toRank(sort.read(row, other));
        return Values{place[0] +
                      emit.index(1).when((its < rank) | (its.equals(rank) & (other < own)), 0)};
      };
      Expr place = emit.loop(first, (first + sort.runItems).min(items.length), emit.index(1),
                             items.start + first, count)[0];
      if (sort.positions)
        sort.positions->store(place, own.to(emit.builder.getI64Type()));
      emit.ifThen(sort.positions ? items.length > sort.runItems : emit.boolean(true),
                  [&] { sort.values.store(place, element); });
    });
  });
}

void RowSort::mergeRuns() const {
  Expr one = emit.index(1);
  // The host of a GPU launches for the longest row that there can be.
  Expr most = emit.target.tuning.avoidsHostReads
                  ? rows.longest
                  : emit.ifElse(
                        rows.longest > runItems, [&] { return Values{(*longest)[0]}; },
                        [&] { return Values{emit.index(0)}; })[0];
  SmallVector<Output, 2> sorted = {values}, spare;
  if (positions)
    sorted.push_back(*positions);
  for (const Output &list : sorted)
    spare.emplace_back(emit, rows.items.when(most > runItems, 0), list.getElementType());
  Pieces pieces(rows, emit.index(emit.target.tuning.mergedItems));

  // Two passes bring a row back, whether or not it needs the second.
  auto mergeAll = [&](Expr pass) {
    Expr isBack = (pass % 2).equals(1), width = emit.index(runItems) << (pass & -2);
    SmallVector<Output, 2> from, to;
    for (auto [first, second] : llvm::zip_equal(sorted, spare)) {
      from.push_back(second.when(isBack, first));
      to.push_back(first.when(isBack, second));
    }
    forEachChunk(emit, pieces.slots, one, [&](Expr slot, Span) {
      emit.ifThen((*longest)[0] > width, [&] {
        Pieces::Found piece = pieces.find(slot);
        Expr run = width << (pass % 2);
        // The head of two merged runs comes of their heads.
        if (head)
          piece.part.length = (head - piece.part.start % (run * 2)).min(piece.part.length);
        emit.ifThen(piece.exists & (piece.items.length > width) & (piece.part.length > 0),
                    [&] { mergePiece(*this, from, to, piece, run); });
      });
    });
    return pass + 1;
  };
  emit.loopWhile(
      emit.index(0), [&](Expr pass) { return (emit.index(runItems) << (pass & -2)) < most; },
      mergeAll);
}

Value RowSort::emitResult() const {
  emit.target.sortRuns(*this);
  if (mayMerge)
    mergeRuns();
  Value result = (positions ? *positions : values).toTensor();
  const Layout &layout = *rows.view.layout;
  return emit.target.tuning.clearsGaps && !layout.isCompact()
             ? clearOutside(emit, result, layout.findUsedItems())
             : result;
}

} // namespace mlir::jagged
