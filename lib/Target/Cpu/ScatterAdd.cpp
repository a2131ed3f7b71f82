// Adds items to their rows in place, with no sort.

#include "CpuTarget.h"
#include "Nests.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Numbers.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/ScatterAdd.h"

namespace mlir::jagged {
namespace {

/// The totals of the rows that get more than one block of items, which are few. A task counts the
/// items of each of its rows, and gives a row a total when its first block is full.
class LongSums {
public:
  LongSums(LinalgEmitter &emit, const Numbers &numbers, const NestOutput &sums, Expr rows,
           Expr items, Expr tasks)
      : emit(emit), numbers(numbers), sums(sums), cells(sums.getItemCells(0)),
        mostTotals(items / kFirstGradientTerms), counts(emit, rows, 16), places(emit, rows),
        owners(emit, tasks * mostTotals), used(emit, tasks),
        totals(emit, {tasks * mostTotals, cells * 2}, numbers.getType()) {}

  void start(Expr task, Span rows) const {
    used.store(task, task * mostTotals);
    emit.loop(rows.start, rows.end(), emit.index(1),
              [&](Expr row) { counts.store(row, emit.index(0)); });
  }

  void prefetch(Expr row) const { counts.prefetch(row); }

  /// Comes before an item is added to `row`.
  void count(Expr task, Expr row) const {
    Expr before = counts[row], isFirst = before.equals(kFirstGradientTerms);
    Expr isFull = isFirst | before.equals(kFirstGradientTerms + kBlockTerms);
    counts.store(row, emit.index(kFirstGradientTerms).when(isFull, before) + 1);
    emit.ifThen(isFull, [&] {
      emit.ifThen(isFirst, [&] {
        Expr place = used[task];
        used.store(task, place + 1);
        places.store(row, place);
        owners.store(place, row);
        totals.fill({place * cells * 2, cells * 2}, numbers.getIdentity(Reduction::Sum));
      });
      forEachCell(row, places[row], &LongSum::carry);
    });
  }

  void finish(Expr task) const {
    emit.loop(task * mostTotals, used[task], emit.index(1),
              [&](Expr place) { forEachCell(owners[place], place, &LongSum::end); });
  }

private:
  void forEachCell(Expr row, Expr place, void (LongSum::*step)() const) const {
    emit.loop(emit.index(0), cells, emit.index(1), [&](Expr cell) {
      (LongSum{numbers, sums, totals, row * cells + cell, place * cells * 2 + cell, cells}.*step)();
    });
  }

  LinalgEmitter &emit;
  const Numbers &numbers;
  const NestOutput &sums;
  Expr cells, mostTotals;
  Buffer counts, places, owners, used;
  NestOutput totals;
};

/// Each task owns some rows, and passes over all contributions, so the order is always theirs.
Value addInPlace(LinalgEmitter &emit, const Contributions &items, Expr rows, const Numbers &numbers,
                 bool mayRepeat) {
  Exprs shape = items.itemShape;
  shape.insert(shape.begin(), rows);
  NestOutput output(emit, shape, items.elementType);
  Expr cells = output.getItemCells(0);
  // A pass costs about as much as adding this many cells.
  constexpr int64_t kPassCells = 16, kMostTasks = 8, kBlockItems = 1024;
  Expr tasks =
      (cells / kPassCells).min(items.count * cells / getChunkSize(emit)).clamp(1, kMostTasks);
  Expr grain = rows.ceilDiv(tasks);
  // A task lists its own among some contributions first: it could not predict which they are, and
  // from a list it can prefetch their rows.
  Expr one = emit.index(1), block = items.count.clamp(1, kBlockItems);
  Buffer listed(emit, tasks * block), targets(emit, tasks * block);
  std::optional<LongSums> longSums;
  if (mayRepeat && numbers.rounds())
    longSums.emplace(emit, numbers, output, rows, items.count, tasks);
  auto ask = [&](Expr entry) {
    output.prefetch({targets[entry] * cells, cells});
    if (longSums)
      longSums->prefetch(targets[entry]);
  };
  forEachChunk(emit, tasks, one, [&](Expr task, Span) {
    auto add = [&](Expr entry, ArrayRef<Expr>) {
      Expr row = targets[entry];
      if (longSums)
        longSums->count(task, row);
      forEachElement(emit, items.itemOf(listed[entry]), items.itemShape, row * cells,
                     [&](Expr cell, Value element) {
                       Value sum = numbers.fromElement(output.load(cell));
                       sum = numbers.combine(Reduction::Sum, sum, numbers.fromElement(element));
                       output.store(cell, numbers.toElement(sum));
                     });
      return Values();
    };
    Expr first = (task * grain).min(rows), own = grain.min(rows - first), list = task * block;
    output.fill({first * cells, own * cells}, emit.zero(items.elementType));
    if (longSums)
      longSums->start(task, {first, own});
    emit.loop(emit.index(0), items.count, block, [&](Expr begin) {
      Expr end = emit.loop(begin, (begin + block).min(items.count), one, list,
                           [&](Expr number, ArrayRef<Expr> next) {
                             Expr row = items.rowOf(number);
                             listed.store(next[0], number);
                             targets.store(next[0], row);
                             return Values{next[0] + one.when((row - first).isBelow(own), 0)};
                           })[0];
      visitAhead(emit, {list, end - list}, {}, ask, add, /*distance=*/12);
    });
    if (longSums)
      longSums->finish(task);
  });
  return output.toTensor();
}

} // namespace

Value CpuTarget::scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows,
                            bool mayRepeat) const {
  Numbers numbers(emit, items.elementType, /*widens=*/mayRepeat);
  return numbers.isWidened() ? Target::scatterAdd(emit, items, rows, mayRepeat)
                             : addInPlace(emit, items, rows, numbers, mayRepeat);
}

} // namespace mlir::jagged
