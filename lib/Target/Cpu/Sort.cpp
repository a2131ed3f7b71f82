// A run is sorted by a bitonic network on vectors of its keys, so nothing branches on the data.
// Every comparison of this form of the network ascends, so those with missing blocks are left out.

#include "CpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/RowSort.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

/// Sorts entries in memory. An entry is a word in each list, and the first list decides first.
class Network {
public:
  Network(LinalgEmitter &emit, ArrayRef<Type> words, int64_t capacity)
      : lanes(words.front().isInteger(32) ? 32 : 16), emit(emit) {
    for (Type word : words)
      lists.push_back(emit.create<memref::AllocaOp>(MemRefType::get(capacity, word),
                                                    emit.builder.getI64IntegerAttr(64)));
  }

  void sort(Expr blocks) const {
    Expr zero = emit.index(0), one = emit.index(1);
    emit.loop(zero, blocks, one, [&](Expr block) {
      Values entries = load(block);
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

  Values lists;
  /// The entries of a block, which stays in registers.
  const int64_t lanes;

private:
  Values load(Expr block) const {
    return llvm::map_to_vector(lists, [&](Value list) -> Value {
      Type word = cast<MemRefType>(list.getType()).getElementType();
      return emit.create<vector::LoadOp>(VectorType::get(lanes, word), list, block * lanes);
    });
  }

  void store(Expr block, ValueRange entries) const {
    for (auto [list, words] : llvm::zip_equal(lists, entries))
      emit.create<vector::StoreOp>(words, list, block * lanes);
  }

  /// Lane `n` is lane `pick(n)` of both, taken as one list.
  Values shuffle(ValueRange first, ValueRange second, function_ref<int64_t(int64_t)> pick) const {
    auto picks = llvm::map_to_vector(llvm::seq(lanes), pick);
    return llvm::map_to_vector(llvm::seq(first.size()), [&](size_t word) -> Value {
      return emit.create<vector::ShuffleOp>(first[word], second[word], picks);
    });
  }

  /// The lesser and the greater of each pair.
  std::pair<Values, Values> compare(ValueRange first, ValueRange second) const {
    if (isa<FloatType>(getElementTypeOrSelf(first[0]))) {
      Real left(emit, first[0]);
      return {{left.when(left < second[0], second[0])}, {left.when(left > second[0], second[0])}};
    }
    Expr left = emit(first[0]), isLess = left < second[0];
    if (first.size() > 1)
      isLess = isLess | (left.equals(second[0]) & (emit(first[1]) < second[1]));
    std::pair<Values, Values> both;
    for (auto [own, other] : llvm::zip_equal(first, second)) {
      both.first.push_back(emit(own).when(isLess, other));
      both.second.push_back(emit(other).when(isLess, own));
    }
    return both;
  }

  /// Orders each lane with the one whose number differs by the bits of `flip`.
  Values exchangeLanes(ValueRange entries, int64_t flip) const {
    auto [low, high] =
        compare(entries, shuffle(entries, entries, [&](int64_t n) { return n ^ flip; }));
    return shuffle(low, high, [&](int64_t n) { return (n ^ flip) < n ? n + lanes : n; });
  }

  Values mergeLanes(Values entries, int64_t distance) const {
    for (; distance > 0; distance /= 2)
      entries = exchangeLanes(entries, distance);
    return entries;
  }

  void exchangeBlocks(Expr blocks, Expr distance, bool isMirrored) const {
    auto mirror = [&](const Values &entries) {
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
};

class RunSorter {
public:
  explicit RunSorter(const RowSort &sort)
      : sort(sort), emit(sort.emit), order(sort.order), team(emit), word(emit.builder.getI64Type()),
        isPacked(sort.positions && order.keyType.isInteger(32)),
        network(emit,
                isPacked         ? SmallVector<Type>{emit.builder.getF64Type()}
                : sort.positions ? SmallVector<Type>{word, word}
                                 : SmallVector<Type>{order.keyType},
                sort.runItems) {}

  /// Sorts the `run` of a row with these `items`. The cells before `limit` are yet to be written.
  void emitRun(const Node &row, Span items, Span run, Expr limit) const {
    Expr blocks = run.length.ceilDiv(network.lanes), first = items.start + run.start;
    Expr hasTies = listEntries(row, run, blocks * network.lanes);
    network.sort(blocks);
    auto write = [&](const Output &output, function_ref<Value(Expr)> element) {
      team.visit(run.length, limit - first,
                 [&](Expr place) { output.store(first + place, element(place)); });
    };
    if (!sort.positions) {
      write(sort.values, [&](Expr place) { return order.fromKey(load(0, place)); });
      return emit.ifThen(hasTies, [&] { orderTies(row, run, first); });
    }
    auto positionAt = [&](Expr place) {
      Expr own =
          isPacked ? Real(emit, load(0, place)).getBits() & (sort.runItems - 1) : load(1, place);
      return own + run.start.to(word);
    };
    write(*sort.positions, positionAt);
    emit.loop(emit.index(0), run.length.when(items.length > sort.runItems, 0), emit.index(1),
              [&](Expr place) {
                sort.values.store(first + place, sort.read(row, emit.toIndex(positionAt(place))));
              });
  }

private:
  Expr load(size_t list, Expr place) const {
    return emit(emit.create<memref::LoadOp>(network.lists[list], place));
  }

  /// Fills `count` entries, those past the run with the greatest key. It gives whether some keys
  /// differ though their elements are equal.
  Expr listEntries(const Node &row, Span run, Expr count) const {
    bool mayTie = !sort.positions && isa<FloatType>(order.element);
    auto either = [&](ValueRange some, ValueRange others) {
      return mayTie ? Values{emit(some[0]) | others[0]} : Values();
    };
    auto list = [&](Expr place) {
      Value element = descend(emit, row, run.start + place, place < run.length).element;
      Expr key = sort.positions ? order.toRank(element) : order.toKey(element);
      Values entry = {key.when(place < run.length, llvm::maxIntN(order.keyType.getWidth()))};
      // x86 has a minimum of doubles, but none of 64-bit integers. These are whole and positive.
      constexpr int64_t kOrigin = 0x4338000000000000;
      if (isPacked)
        entry[0] = emit.create<arith::BitcastOp>(emit.builder.getF64Type(),
                                                 emit(entry[0]).to(word) * sort.runItems +
                                                     place.to(word) + kOrigin);
      else if (sort.positions)
        entry.push_back(place.to(word));
      for (auto [own, memory] : llvm::zip_equal(entry, network.lists))
        emit.create<memref::StoreOp>(own, memory, place);
      return mayTie ? Values{key ^ order.toRank(element)} : Values();
    };
    Values ties = team.combine(count, count,
                               {Values(mayTie ? 1 : 0, emit.zero(order.keyType)), either}, list);
    return mayTie ? emit(ties[0]).differs(0) : emit.boolean(false);
  }

  /// Writes the zeros and the NaNs again, in the order in which they came.
  void orderTies(const Node &row, Span run, Expr first) const {
    Expr zero = emit.index(0);
    for (double number : {0.0, kNan}) {
      Expr rank = order.toRank(
          emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(order.element, number)));
      Expr start = emit.partitionPoint(zero, run.length, [&](Expr place) {
        return order.toRank(order.fromKey(load(0, place))) < rank;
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
  Type word;
  /// Whether a key and its position share a word.
  bool isPacked;
  Network network;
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
    emit.loop(first, last, emit.index(1), [&](Expr number) {
      auto [row, items] = sort.findRow(number, emit.boolean(true));
      Expr skipped = (begin - items.start).max(0).ceilDiv(sort.runItems) * sort.runItems;
      emit.loop(skipped, items.length.min(end - items.start), emit.index(sort.runItems),
                [&, &row = row, &items = items](Expr start) {
                  sorter.emitRun(row, items, {start, (items.length - start).min(sort.runItems)},
                                 end);
                });
    });
  });
}

} // namespace mlir::jagged
