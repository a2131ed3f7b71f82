// Runs of rows are sorted, and then merged, by a network on their keys.

#include "CpuTarget.h"
#include "Network.h"
#include "Teams.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/RowSort.h"
#include "Lowering/Loops/Sort.h"
#include "jagged/Support/Bits.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {
namespace {

using Read = function_ref<Value(Expr place)>;

/// Visits the items, and gives whether `list` has given any bit.
Expr listItems(const RowSort &sort, Expr count, function_ref<Expr(Expr)> list, Type bits) {
  LinalgEmitter &emit = sort.emit;
  auto either = [&](ValueRange some, ValueRange others) {
    return Values{emit(some[0]) | others[0]};
  };
  auto terms = [&](Expr place) { return Values{list(place)}; };
  Values found =
      LaneTeam(emit).combine(count, emit.index(sort.runItems), {{emit.zero(bits)}, either}, terms);
  return emit(found[0]).differs(0);
}

/// Lists them from `first` on, and gives whether some keys differ though their elements are equal.
Expr listKeys(const RowSort &sort, const Network &network, Expr first, Expr count, Read read) {
  auto list = [&](Expr place) {
    Value element = read(place);
    Expr key = sort.order.toKey(element);
    network.set(first + place, key);
    return key ^ sort.order.toRank(element);
  };
  Expr hasTies = listItems(sort, count, list, sort.order.keyType);
  return isa<FloatType>(sort.order.element) ? hasTies : sort.emit.boolean(false);
}

/// Writes the zeros and the NaNs again, in the order in which they came.
void orderTies(const RowSort &sort, const Network &network, Expr count, Read read,
               const Output &output, Expr first) {
  LinalgEmitter &emit = sort.emit;
  const SortOrder &order = sort.order;
  Expr zero = emit.index(0);
  for (double number : {0.0, kNan}) {
    Expr rank = order.toRank(
        emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(order.element, number)));
    Expr start = emit.partitionPoint(zero, count, [&](Expr place) {
      return order.toRank(order.fromKey(network[place])) < rank;
    });
    emit.loop(zero, count, emit.index(1), start, [&](Expr place, ArrayRef<Expr> next) {
      Value element = read(place);
      Expr ties = order.toRank(element).equals(rank) & (next[0] < count);
      emit.ifThen(ties, [&] { output.store(first + next[0], element); });
      return Values{next[0] + emit.index(1).when(ties, 0)};
    });
  }
}

/// Values of up to 32 bits are sorted by their keys alone. Any other entry is a digit of the rank
/// above the item's place, which makes the sort stable.
class RunSorter {
public:
  explicit RunSorter(const RowSort &sort)
      : sort(sort), emit(sort.emit), order(sort.order), team(emit), word(emit.builder.getI64Type()),
        isWide(order.keyType == word), hasPlaces(sort.positions || isWide),
        network(emit, hasPlaces ? word : order.keyType, sort.runItems, /*areDoubles=*/hasPlaces),
        ranks(isWide ? allocateOnStack(emit, sort.runItems, word) : nullptr) {}

  /// Sorts the `run` of a row with these `items`. The cells before `limit` are yet to be written.
  void emitRun(const Node &row, Span items, Span run, Expr limit) {
    Expr first = items.start + run.start, count = run.length;
    auto write = [&](const Output &output, function_ref<Value(Expr)> element) {
      team.visit(count, limit - first,
                 [&](Expr place) { output.store(first + place, element(place)); });
    };
    network.start(count);
    if (!hasPlaces) {
      auto read = [&](Expr place) { return sort.read(row, run.start + place); };
      Expr hasTies = listKeys(sort, network, emit.index(0), count, read);
      network.sort(count);
      write(sort.values, [&](Expr place) { return order.fromKey(network[place]); });
      return emit.ifThen(hasTies,
                         [&] { orderTies(sort, network, count, read, sort.values, first); });
    }
    // The shorter the run, the more bits are left for a wide rank.
    placeBits = countBits(emit, isWide ? count : emit.index(sort.runItems)).to(word);
    Expr isCoarse = listDigits(row, run);
    if (sort.head)
      count = dropLateEntries(count, sort.head);
    // It goes round again if the low bits of the ranks change the order.
    emit.loopWhile(
        {emit.boolean(true), isCoarse}, [](ArrayRef<Expr> now) { return now[0]; },
        [&](ArrayRef<Expr> now) {
          network.sort(count);
          return Values{refineDigits(count.when(now[1], 0)), emit.boolean(false)};
        });
    auto positionAt = [&](Expr place) { return emit.toIndex(placeIn(network[place])) + run.start; };
    if (sort.positions)
      write(*sort.positions, [&](Expr place) { return positionAt(place).to(word); });
    emit.loop(emit.index(0), sort.positions ? count.when(items.length > sort.runItems, 0) : count,
              emit.index(1), [&](Expr place) {
                sort.values.store(first + place, sort.read(row, positionAt(place)));
              });
  }

private:
  /// Those of a digit and a place together. The next makes an entry a normal double.
  static constexpr int64_t kEntryBits = 61;

  Expr getDigitBits() const { return emit.constant(word, kEntryBits) - placeBits; }
  /// Those of a wide rank that a digit has no room for.
  Expr getLowBits() const { return placeBits + (64 - kEntryBits); }
  Expr maskOf(Expr bits) const { return (emit.constant(word, 1) << bits) - 1; }

  Expr countBlocks(Expr entries) const { return entries.ceilDiv(network.lanes); }
  Expr toEntry(Expr digit, Expr place) const {
    return (digit << placeBits) | place.to(word) | (int64_t{1} << kEntryBits);
  }
  Expr placeIn(Expr entry) const { return entry & maskOf(placeBits); }

  /// Ranks that lie near the first fit a digit. Otherwise it is their high bits, and this is true.
  Expr listDigits(const Node &row, Span run) const {
    Expr origin = isWide ? order.toRank(sort.read(row, run.start)) : emit.constant(word, 0);
    // The two ends of the integers are not near each other.
    Expr reach = emit.constant(word, 1) << (getDigitBits() - 1), least = reach + INT64_MIN;
    origin = origin.clamp(least, ~least);
    auto set = [&](Expr place, Expr digit) { network.set(place, toEntry(digit, place)); };
    auto list = [&](Expr place) {
      Expr rank = order.toRank(sort.read(row, run.start + place));
      Expr digit = rank.to(word) - origin + reach;
      set(place, digit);
      if (!isWide)
        return emit.constant(word, 0);
      emit.create<memref::StoreOp>(rank, ranks, place);
      return digit >> getDigitBits();
    };
    Expr isCoarse = listItems(sort, run.length, list, word);
    if (isWide)
      team.visit(run.length.when(isCoarse, 0), emit.index(sort.runItems),
                 [&](Expr place) { set(place, (rankAt(place) ^ INT64_MIN) >> getLowBits()); });
    return isWide ? isCoarse : emit.boolean(false);
  }

  Expr rankAt(Expr place) const { return emit(emit.create<memref::LoadOp>(ranks, place)); }

  /// Of sorted entries, makes each digit the place of the first with its high bits, above its low
  /// bits. It gives whether they are then out of order.
  Expr refineDigits(Expr count) const {
    Expr zero = emit.constant(word, 0);
    auto refine = [&](Expr place, ArrayRef<Expr> before) {
      Expr own = placeIn(network[place]), digit = network[place] >> placeBits;
      Expr group = before[1].when(digit.equals(before[0]), place.to(word));
      Expr low = rankAt(emit.toIndex(own)) & maskOf(getLowBits());
      Expr entry = toEntry((group << getLowBits()) | low, own);
      network.set(place, entry);
      return Values{digit, group, entry, before[3] | (entry < before[2])};
    };
    return isWide ? emit.loop(emit.index(0), count, emit.index(1),
                              Values{zero, zero, zero, emit.boolean(false)}, refine)[3]
                  : emit.boolean(false);
  }

  /// Drops most of the entries that are not among the `wanted` least, and counts the others.
  Expr dropLateEntries(Expr count, Expr wanted) const {
    Expr some = countBlocks(wanted.clamp(1, count)), zero = emit.index(0), one = emit.index(1);
    auto drop = [&] {
      Expr bound = network.findBound(count, some) | maskOf(placeBits);
      Expr kept = emit.loop(zero, count, one, Value(zero), [&](Expr place, ArrayRef<Expr> next) {
        Expr entry = network[place];
        network.set(next[0], entry);
        return Values{next[0] + one.when(entry <= bound, 0)};
      })[0];
      return Values{kept};
    };
    return emit.ifElse(countBlocks(count) > some * 4, drop, [&] { return Values{count}; })[0];
  }

  const RowSort &sort;
  LinalgEmitter &emit;
  const SortOrder &order;
  LaneTeam team;
  IntegerType word;
  bool isWide, hasPlaces;
  Network network;
  Value ranks;
  Expr placeBits;
};

} // namespace

void CpuTarget::merge(const RowSort &sort, const Output &from, Span left, Span right,
                      const Output &to, Expr first) const {
  LinalgEmitter &emit = sort.emit;
  const SortOrder &order = sort.order;
  Network network(emit, order.keyType, 2 * sort.runItems, /*areDoubles=*/false);
  Expr count = left.length + right.length;
  Expr half = (emit.index(1) << countBits(emit, count - 1)).max(network.lanes);
  auto read = [&](Expr place) {
    return from.load(place + left.start.when(place < left.length, right.start - left.length));
  };
  auto list = [&](Expr place, Span part) {
    return listKeys(sort, network, place, part.length,
                    [&](Expr own) { return from.load(part.start + own); });
  };
  Expr hasTies = list(emit.index(0), left);
  hasTies = list(half, right) | hasTies;
  network.mergeHalves(half, left.length, right.length);
  LaneTeam(emit).visit(count, count,
                       [&](Expr place) { to.store(first + place, order.fromKey(network[place])); });
  if (isa<FloatType>(order.element))
    emit.ifThen(hasTies, [&] { orderTies(sort, network, count, read, to, first); });
}

/// A task takes the runs that start in its part of the items. Together the tasks look at all rows.
void CpuTarget::sortRuns(const RowSort &sort) const {
  LinalgEmitter &emit = sort.emit;
  Span rows = sort.rows.findWindow(), all = sort.rows.findItems();
  forEachChunk(emit, all.length.max(1), getChunkSize(emit), [&](Expr task, Span own) {
    RunSorter sorter(sort);
    Expr begin = all.start + own.start, end = (begin + own.length).min(all.end());
    Expr first = rows.start.when(task.equals(0), sort.rows.rowOf(begin));
    Expr last = (sort.rows.rowOf(end) + 1).min(rows.end()).when(end < all.end(), rows.end());
    auto isEmpty = [&](Expr number) { return sort.rows.isEmpty(number); };
    forEachBusyRow(
        emit, {first, last - first}, all.length < rows.length * kSparseLength,
        sort.rows.hasEmptyRows() ? isEmpty : function_ref<Expr(Expr)>(), [&](Expr number) {
          auto [row, items] = sort.findRow(number, emit.boolean(true));
          Expr skipped =
              (begin - items.start).clamp(0, items.length).ceilDiv(sort.runItems) * sort.runItems;
          emit.loop(skipped, items.length.min(end - items.start), emit.index(sort.runItems),
                    [&, &row = row, &items = items](Expr start) {
                      sorter.emitRun(row, items, {start, (items.length - start).min(sort.runItems)},
                                     end);
                    });
        });
  });
}

} // namespace mlir::jagged
