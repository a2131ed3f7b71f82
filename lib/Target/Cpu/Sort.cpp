// A run is sorted by a bitonic network on vectors of its keys, so nothing branches on the data.
// Every comparison of this form of the network ascends, so those with missing blocks are left out.

#include "CpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/RowSort.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

Value allocateOnStack(LinalgEmitter &emit, int64_t size, Type element) {
  return emit.create<memref::AllocaOp>(MemRefType::get(size, element),
                                       emit.builder.getI64IntegerAttr(64));
}

/// Sorts a list of integers. Those of 64 bits must be the bits of positive doubles, since x86 has a
/// minimum of those, but none of such integers.
class Network {
public:
  Network(LinalgEmitter &emit, IntegerType word, int64_t capacity)
      : lanes(512 * 2 / word.getWidth()), emit(emit), type(VectorType::get(lanes, word)),
        list(allocateOnStack(emit, capacity + lanes, word)) {}

  Expr operator[](Expr place) const { return emit(emit.create<memref::LoadOp>(list, place)); }
  void set(Expr place, Expr entry) const { emit.create<memref::StoreOp>(entry, list, place); }

  /// A block's worth of entries from any place on.
  void fillBlock(Expr place, int64_t entry) const {
    emit.create<vector::StoreOp>(emit.constant(type, entry), list, place);
  }

  void sort(Expr blocks) const {
    Expr zero = emit.index(0), one = emit.index(1);
    emit.loop(zero, blocks, one, [&](Expr block) {
      Value entries = load(block);
      for (int64_t size = 1; size < lanes; size *= 2)
        entries = mergeLanes(exchangeLanes(entries, 2 * size - 1), size / 2);
      store(block, entries);
    });
    auto mergePairs = [&](Expr size) {
      exchangeBlocks(blocks, size, /*isMirrored=*/true);
      emit.loopWhile(
          size / 2, [](Expr distance) { return distance > 0; },
          [&](Expr distance) {
            exchangeBlocks(blocks, distance, /*isMirrored=*/false);
            return distance / 2;
          });
      emit.loop(zero, blocks, one,
                [&](Expr block) { store(block, mergeLanes(load(block), lanes / 2)); });
      return size * 2;
    };
    emit.loopWhile(one, [&](Expr size) { return size < blocks; }, mergePairs);
  }

  /// An entry that at least `some` whole blocks' worth of the `blocks` do not exceed.
  Expr findBound(Expr blocks, Expr some) const {
    auto takeColumns = [&](Expr first, ArrayRef<Expr> bound) {
      auto takeLeast = [&](Expr block, ArrayRef<Expr> least) {
        return Values{compare(least[0], load(block)).first};
      };
      return Values{
          compare(bound[0], emit.loop(first, blocks, some, load(first), takeLeast)[0]).second};
    };
    Value bounds = emit.loop(emit.index(0), some, emit.index(1), Value(emit.constant(type, 0)),
                             takeColumns)[0];
    return emit.fold<vector::ReductionOp>(vector::CombiningKind::MAXSI, bounds);
  }

  /// The entries of a block, which stays in registers.
  const int64_t lanes;

private:
  Value load(Expr block) const { return emit.create<vector::LoadOp>(type, list, block * lanes); }
  void store(Expr block, Value entries) const {
    emit.create<vector::StoreOp>(entries, list, block * lanes);
  }

  /// Lane `n` is lane `pick(n)` of both, taken as one list.
  Value shuffle(Value first, Value second, function_ref<int64_t(int64_t)> pick) const {
    return emit.create<vector::ShuffleOp>(first, second,
                                          llvm::map_to_vector(llvm::seq(lanes), pick));
  }

  /// The lesser and the greater of each pair.
  std::pair<Value, Value> compare(Value first, Value second) const {
    if (type.getElementType().isInteger(32))
      return {emit(first).min(second), emit(first).max(second)};
    Type reals = VectorType::get(lanes, emit.builder.getF64Type());
    Value left = emit.create<arith::BitcastOp>(reals, first);
    Value right = emit.create<arith::BitcastOp>(reals, second);
    // A choice would become a slow masked store, and `arith`'s minimum several comparisons.
    auto flags = LLVM::FastmathFlags::nnan | LLVM::FastmathFlags::nsz;
    return {
        emit.create<arith::BitcastOp>(type, emit.create<LLVM::MinNumOp>(reals, left, right, flags)),
        emit.create<arith::BitcastOp>(type,
                                      emit.create<LLVM::MaxNumOp>(reals, left, right, flags))};
  }

  /// Orders each lane with the one whose number differs by the bits of `flip`.
  Value exchangeLanes(Value entries, int64_t flip) const {
    auto [low, high] =
        compare(entries, shuffle(entries, entries, [&](int64_t n) { return n ^ flip; }));
    return shuffle(low, high, [&](int64_t n) { return (n ^ flip) < n ? n + lanes : n; });
  }

  Value mergeLanes(Value entries, int64_t distance) const {
    for (; distance > 0; distance /= 2)
      entries = exchangeLanes(entries, distance);
    return entries;
  }

  void exchangeBlocks(Expr blocks, Expr distance, bool isMirrored) const {
    auto mirror = [&](Value entries) {
      return isMirrored ? shuffle(entries, entries, [&](int64_t n) { return lanes - 1 - n; })
                        : entries;
    };
    emit.loopWhile(
        distance, [&](Expr upper) { return upper < blocks; },
        [&](Expr upper) {
          Expr lower = upper ^ (isMirrored ? distance * 2 - 1 : distance);
          auto [low, high] = compare(load(lower), mirror(load(upper)));
          store(lower, low);
          store(upper, mirror(high));
          return (upper + 1) | distance;
        });
  }

  LinalgEmitter &emit;
  VectorType type;
  Value list;
};

/// Values of up to 32 bits are sorted by their keys alone. Any other entry is a digit of the rank
/// above the item's place, which makes the sort stable.
class RunSorter {
public:
  explicit RunSorter(const RowSort &sort)
      : sort(sort), emit(sort.emit), order(sort.order), team(emit), word(emit.builder.getI64Type()),
        isWide(order.keyType == word), hasPlaces(sort.positions || isWide),
        network(emit, hasPlaces ? word : order.keyType, sort.runItems),
        ranks(isWide ? allocateOnStack(emit, sort.runItems, word) : nullptr) {}

  /// Sorts the `run` of a row with these `items`. The cells before `limit` are yet to be written.
  void emitRun(const Node &row, Span items, Span run, Expr limit) const {
    Expr first = items.start + run.start, count = run.length;
    auto write = [&](const Output &output, function_ref<Value(Expr)> element) {
      team.visit(count, limit - first,
                 [&](Expr place) { output.store(first + place, element(place)); });
    };
    if (!hasPlaces) {
      Expr hasTies = listKeys(row, run);
      network.sort(countBlocks(count));
      write(sort.values, [&](Expr place) { return order.fromKey(network[place]); });
      return emit.ifThen(hasTies, [&] { orderTies(row, run, first); });
    }
    Expr isCoarse = listDigits(row, run);
    if (sort.head)
      count = dropLateEntries(count, sort.head.when(items.length <= sort.runItems, count));
    // It goes round again if the low bits of the ranks change the order.
    emit.loopWhile(
        {emit.boolean(true), isCoarse}, [](ArrayRef<Expr> now) { return now[0]; },
        [&](ArrayRef<Expr> now) {
          network.sort(countBlocks(count));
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
  static constexpr int64_t kPlaceBits = 11, kDigitBits = 50, kLowBits = 64 - kDigitBits;
  static constexpr int64_t kLeastEntry = int64_t{1} << (kPlaceBits + kDigitBits);

  Expr countBlocks(Expr entries) const { return entries.ceilDiv(network.lanes); }
  Expr toEntry(Expr digit, Expr place) const {
    return (digit << kPlaceBits) | place.to(word) | kLeastEntry;
  }
  static Expr placeIn(Expr entry) { return entry & llvm::maxUIntN(kPlaceBits); }

  /// Visits the items, and gives whether `list` has given any bit.
  Expr listItems(Span run, function_ref<Expr(Expr)> list, Type bits) const {
    auto either = [&](ValueRange some, ValueRange others) {
      return Values{emit(some[0]) | others[0]};
    };
    auto terms = [&](Expr place) { return Values{list(place)}; };
    Values found =
        team.combine(run.length, emit.index(sort.runItems), {{emit.zero(bits)}, either}, terms);
    return emit(found[0]).differs(0);
  }

  /// Gives whether some keys differ though their elements are equal.
  Expr listKeys(const Node &row, Span run) const {
    auto list = [&](Expr place) {
      Value element = sort.read(row, run.start + place);
      Expr key = order.toKey(element);
      network.set(place, key);
      return key ^ order.toRank(element);
    };
    Expr hasTies = listItems(run, list, order.keyType);
    network.fillBlock(run.length, INT32_MAX);
    return isa<FloatType>(order.element) ? hasTies : emit.boolean(false);
  }

  /// Ranks that lie near the first fit a digit. Otherwise it is their high bits, and this is true.
  Expr listDigits(const Node &row, Span run) const {
    Expr origin = isWide ? order.toRank(sort.read(row, run.start)) : emit.constant(word, 0);
    // The two ends of the integers are not near each other.
    constexpr int64_t kReach = int64_t{1} << (kDigitBits - 1);
    origin = origin.clamp(INT64_MIN + kReach, INT64_MAX - kReach);
    auto set = [&](Expr place, Expr digit) { network.set(place, toEntry(digit, place)); };
    auto list = [&](Expr place) {
      Expr rank = order.toRank(sort.read(row, run.start + place));
      Expr digit = rank.to(word) - origin + kReach;
      set(place, digit);
      if (!isWide)
        return emit.constant(word, 0);
      emit.create<memref::StoreOp>(rank, ranks, place);
      return digit >> kDigitBits;
    };
    Expr isCoarse = listItems(run, list, word);
    if (isWide)
      team.visit(run.length.when(isCoarse, 0), emit.index(sort.runItems),
                 [&](Expr place) { set(place, (rankAt(place) ^ INT64_MIN) >> kLowBits); });
    network.fillBlock(run.length, 2 * kLeastEntry);
    return isWide ? isCoarse : emit.boolean(false);
  }

  Expr rankAt(Expr place) const { return emit(emit.create<memref::LoadOp>(ranks, place)); }

  /// Of sorted entries, makes each digit the place of the first with its high bits, above its low
  /// bits. It gives whether they are then out of order.
  Expr refineDigits(Expr count) const {
    Expr zero = emit.constant(word, 0);
    auto refine = [&](Expr place, ArrayRef<Expr> before) {
      Expr own = placeIn(network[place]), digit = network[place] >> kPlaceBits;
      Expr group = before[1].when(digit.equals(before[0]), place.to(word));
      Expr low = rankAt(emit.toIndex(own)) & llvm::maxUIntN(kLowBits);
      Expr entry = toEntry((group << kLowBits) | low, own);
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
      Expr bound = network.findBound(countBlocks(count), some) | llvm::maxUIntN(kPlaceBits);
      Expr kept = emit.loop(zero, count, one, Value(zero), [&](Expr place, ArrayRef<Expr> next) {
        Expr entry = network[place];
        network.set(next[0], entry);
        return Values{next[0] + one.when(entry <= bound, 0)};
      })[0];
      network.fillBlock(kept, 2 * kLeastEntry);
      return Values{kept};
    };
    return emit.ifElse(countBlocks(count) > some * 4, drop, [&] { return Values{count}; })[0];
  }

  /// Writes the zeros and the NaNs again, in the order in which they came.
  void orderTies(const Node &row, Span run, Expr first) const {
    Expr zero = emit.index(0);
    for (double number : {0.0, kNan}) {
      Expr rank = order.toRank(
          emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(order.element, number)));
      Expr start = emit.partitionPoint(zero, run.length, [&](Expr place) {
        return order.toRank(order.fromKey(network[place])) < rank;
      });
      emit.loop(zero, run.length, emit.index(1), start, [&](Expr place, ArrayRef<Expr> next) {
        Value element = sort.read(row, run.start + place);
        Expr ties = order.toRank(element).equals(rank) & (next[0] < run.length);
        emit.ifThen(ties, [&] { sort.values.store(first + next[0], element); });
        return Values{next[0] + emit.index(1).when(ties, 0)};
      });
    }
  }

  const RowSort &sort;
  LinalgEmitter &emit;
  const SortOrder &order;
  LaneTeam team;
  IntegerType word;
  bool isWide, hasPlaces;
  Network network;
  Value ranks;
};

} // namespace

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
