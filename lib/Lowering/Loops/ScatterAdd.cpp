#include "ScatterAdd.h"

#include "Buffer.h"
#include "Parallel.h"
#include "Reduce.h"
#include "RowUpdate.h"
#include "Sort.h"

namespace mlir::jagged {
namespace {

/// The contributions in the order of their rows, and within a row in their own.
class SortedContributions {
public:
  SortedContributions(LinalgEmitter &emit, const Contributions &items, Expr rows)
      : emit(emit), items(items), rows(rows),
        sorted(emitSort(emit, items.count, countBits(emit, rows),
                        [&](Expr number) { return items.rowOf(number).minUnsigned(rows); })) {}

  Expr rowAt(Expr place) const { return emit.load(sorted.keys, place); }
  /// The first place whose row is not before `row`.
  Expr find(Expr row) const {
    return emit.partitionPoint(emit.index(0), items.count,
                               [&](Expr place) { return rowAt(place) < row; });
  }

  /// Adds up `count` groups, each of which ends where the next starts. A `user` takes the sums.
  Value add(Expr count, function_ref<Expr(Expr)> startOf, const Numbers &numbers,
            const RowUser *user = nullptr) const {
    Value starts = emit.generate(count + 1, emit.builder.getIndexType(),
                                 [&](ArrayRef<Expr> at) { return startOf(at[0]); });
    View groups = {{count, Expr()}, items.elementType, nullptr};
    groups.sizes.append(items.itemShape);
    auto listGroup = [&](Expr group, Expr) {
      Expr start = emit.load(starts, group);
      Part all = {emit.load(starts, group + 1) - start,
                  [&, start](Expr place, Expr) { return itemAt(start + place); }};
      all.reach = items.count - start;
      return Node::of(groups.getRank() - 1, all);
    };
    groups.followsStorage = true;
    groups.root = [&] { return Node::of(groups.getRank(), {count, listGroup}); };
    View terms =
        mapAxis(emit, groups, groups.getRank(), groups.sizes, [&](const Node &cell, Expr, Expr) {
          return Node::of(numbers.fromElement(cell.element));
        });
    RowReduction sums = {Reduction::Sum, numbers, /*isInOrder=*/true, items.count};
    sums.places = {[&](Expr group) { return emit.load(starts, group); },
                   [&](Expr place) {
                     return emit.partitionPoint(emit.index(0), count, [&](Expr group) {
                       return emit.load(starts, group + 1) <= place;
                     });
                   }};
    if (user == nullptr)
      return emit.target.reduce(emit, terms, sums);
    emit.target.reduceFor(emit, terms, sums, *user);
    return nullptr;
  }

private:
  Node itemAt(Expr place) const {
    Expr number = emit.load(sorted.order, place);
    // Whatever leads to the item is now read at random too.
    emit.noteMiss(Miss::Lookups, {},
                  [&](Expr) { emit.prefetchFor(Miss::Cells, [&] { items.itemOf(number); }); });
    return items.itemOf(number);
  }

  LinalgEmitter &emit;
  const Contributions &items;
  Expr rows;
  Sorted sorted;
};

/// The runs of sorted contributions that have one row. Those that name none are a last group, even
/// if there are none.
struct Groups {
  Groups(LinalgEmitter &emit, const SortedContributions &sorted, Expr items, Expr rows)
      : starts(emit, items + 1), targets(emit, items + 1) {
    auto rowAt = [&](Expr place) {
      return emit(
          emit.choose(place < items, [&] { return sorted.rowAt(place); }, [&] { return rows; }));
    };
    forEachKept(
        emit, items + 1,
        [&](Expr place) { return place.equals(0) | rowAt(place).differs(rowAt(place.max(1) - 1)); },
        [&](const Count &found) { count = found; },
        [&](Expr place, Expr group) {
          starts.store(group, place);
          targets.store(group, rowAt(place));
        });
  }

  Buffer starts, targets;
  Count count;
};

} // namespace

Value Target::scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows,
                         bool mayRepeat) const {
  Numbers numbers(emit, items.elementType, /*widens=*/mayRepeat);
  SortedContributions sorted(emit, items, rows);
  return sorted.add(rows, [&](Expr row) { return sorted.find(row); }, numbers);
}

Values scatterAddSparsely(LinalgEmitter &emit, const Contributions &items, Expr rows) {
  SortedContributions sorted(emit, items, rows);
  Groups groups(emit, sorted, items.count, rows);
  Expr count = groups.count.load() - 1;
  Type word = emit.builder.getI64Type();
  return {
      emit.generate(count, word, [&](ArrayRef<Expr> at) { return groups.targets[at[0]].to(word); }),
      sorted.add(
          count, [&](Expr group) { return groups.starts[group]; },
          Numbers(emit, items.elementType, /*widens=*/true))};
}

void scatterInto(LinalgEmitter &emit, const Contributions &items, Expr rows,
                 const RowUpdate &update, function_ref<Expr()> isAllowed) {
  SortedContributions sorted(emit, items, rows);
  Groups groups(emit, sorted, items.count, rows);
  auto within = [&](Expr group) { return group.min(groups.count.load() - 1); };
  auto use = [&](const Team &team, Expr group, function_ref<Value(Expr)> sumAt) {
    Expr row = groups.targets[within(group)];
    // A team of threads must keep together, even for a group past the last.
    if (emit.target.tuning.coalesces)
      return update.apply(team, row, (group < groups.count.load() - 1) & isAllowed(), sumAt);
    emit.ifThen(isAllowed(), [&] { update.apply(team, row, emit.boolean(true), sumAt); });
  };
  auto prefetch = [&](Expr group) { update.prefetch(groups.targets[group]); };
  RowUser user = {use, prefetch};
  sorted.add((groups.count.most - 1).min(rows),
             [&](Expr group) { return groups.starts[within(group)]; },
             Numbers(emit, items.elementType, /*widens=*/true), &user);
}

} // namespace mlir::jagged
