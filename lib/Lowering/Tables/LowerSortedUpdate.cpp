// The update of a sorted table: count the history's ids, merge them with an excerpt of the table,
// rank all, and let the candidates that rank high take the slots of the entries that rank low.

#include "Excerpt.h"
#include "Lowering/Loops/Sort.h"
#include "Lowering/Ops/Rules.h"
#include "Power.h"
#include "Table.h"
#include "jagged/Lowering/Layout.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// Flipping it makes signed ids sort as unsigned keys.
constexpr int64_t kSignBit = std::numeric_limits<int64_t>::min();

/// Ids with their counts and the steps of their last use.
struct Usage {
  Usage(LinalgEmitter &emit, Expr size)
      : ids(emit, size), counts(emit, size), lastUse(emit, size) {}
  Usage(LinalgEmitter &emit, Value ids, Value counts, Value lastUse)
      : ids(emit, ids), counts(emit, counts), lastUse(emit, lastUse) {}

  void store(Expr position, Expr id, Expr count, Expr step) const {
    ids.store(position, id);
    counts.store(position, count);
    lastUse.store(position, step);
  }

  Buffer ids, counts, lastUse;
};

/// The distinct ids of the history in ascending order, and then the unused id with a count of 0.
struct Seen {
  Count runs;
  Usage usage;
  Buffer passes;
};

/// The entries and the distinct ids together, in the order of their ids.
struct Merged {
  /// A distinct id that the table holds or the filter refuses is `kNeither`, as is a spare place.
  static constexpr int64_t kEntry = 0, kCandidate = 1, kNeither = 2;

  Expr count;
  Usage usage;
  /// The entry whose slot it has, which for a candidate is at first the entry that follows it.
  Buffer origins;
  Buffer roles;
};

enum Tally : uint8_t { kAllIds, kHitIds, kFilledEntries, kWinners, kTallies };

class SortedUpdate {
public:
  SortedUpdate(LinalgEmitter &emit, UpdateSortedOp op, Storage<UpdateSortedOp> operands)
      : emit(emit), op(op), history(emit, op.getHistory().getType(), operands.getHistory()),
        table(emit, operands.getSortedIds().front(), operands.getCounts().front(),
              operands.getLastUse().front()),
        slots(emit, operands.getSlots().front()), step(emit(operands.getStep().front())),
        random(op.getRandom() ? operands.getRandom().front() : nullptr), zero(emit.index(0)),
        one(emit.index(1)), size(table.ids.size()), tallies(emit, emit.index(kTallies)) {
    emit.checkSizes(size > 0, Fault::EmptyTable, 0);
    for (const Buffer &list : {slots, table.counts, table.lastUse}) {
      emit.checkSizes(list.size().equals(table.ids.size()), Fault::TableListSize, 0,
                      {list.size(), table.ids.size()});
      size = size.min(list.size());
    }
    tallies.fill(0);
  }

  Values emitAll() {
    Seen seen = countHistory();
    Excerpt excerpt(emit, table.ids, size, seen.usage.ids, seen.runs, [&](Expr entry) {
      return getRankKey(table, entry, emit.index(Merged::kEntry));
    });
    SmallVector<Buffer> whole = {table.ids, slots, table.counts, table.lastUse};
    for (Buffer *list : {&table.ids, &slots, &table.counts, &table.lastUse})
      *list = excerpt.take(*list);
    size = excerpt.size;
    entries = size.max(1) - 1;
    Merged merged = merge(seen);
    Value evicted = replace(merged, seen.runs.most.min(entries), excerpt);
    Values results = excerpt.splice(whole, emitTable(merged));
    // A GPU is read only here.
    Expr all = tallies[kAllIds], hits = tallies[kHitIds], filled = tallies[kFilledEntries];
    results.append({emit.slice(evicted, {zero, tallies[kWinners]}), hits, all - hits, filled});
    return results;
  }

private:
  Value toReal(Expr number, Type type) {
    return emit.create<arith::SIToFPOp>(type, number.to(emit.builder.getI64Type()));
  }
  Value toFloat(Expr number) { return toReal(number, emit.builder.getF32Type()); }
  Value round(Value wide) { return emit.create<arith::TruncFOp>(emit.builder.getF32Type(), wide); }
  Value constant(Type type, double number) {
    return emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(type, number));
  }

  /// Whether the id of this `rank` among `distinct` ones, which came `count` times, is considered.
  Expr passesFilter(Expr rank, Expr count, Expr distinct, Expr total) {
    Type f32 = emit.builder.getF32Type(), f64 = emit.builder.getF64Type();
    double parameter = op.getFilterParameter().convertToDouble();
    auto exceeds = [&](Value left, Value right) {
      return emit.fold<arith::CmpFOp>(arith::CmpFPredicate::OGT, left, right);
    };
    switch (op.getFilter()) {
    case Filter::None:
      return emit.boolean(true);
    case Filter::AboveMean:
      return exceeds(toFloat(count), emit.create<arith::DivFOp>(toFloat(total), toFloat(distinct)));
    case Filter::AboveShare: {
      Value share = emit.create<arith::MulFOp>(
          emit.create<arith::DivFOp>(constant(f64, 1), toReal(distinct, f64)),
          constant(f64, parameter));
      return exceeds(toFloat(count), emit.create<arith::MulFOp>(round(share), toFloat(total)));
    }
    case Filter::Chance:
      break;
    }
    auto draw = [&] {
      Value base = constant(f64, static_cast<float>(1 - parameter));
      Value chance =
          emit.create<arith::SubFOp>(constant(f32, 1), round(emitPower(emit, base, count)));
      return Values{exceeds(chance, emit.create<tensor::ExtractOp>(random, rank))};
    };
    return emit.ifElse(rank < emit.dim(random, 0), draw,
                       [&] { return Values{emit.boolean(false)}; })[0];
  }

  Seen countHistory() {
    history.validate(op.getHistory().getType().getLayout());
    ItemWindow items = history.findItems();
    Span steps = {zero, history.count(0)};
    if (random) {
      Expr given = items.find().length;
      emit.checkSizes(emit.dim(random, 0) >= given, Fault::RandomCount, 0,
                      {emit.dim(random, 0), given});
    }
    auto idIn = [&](Span window, Expr position, function_ref<Expr()> load) {
      return emit.ifElse(
          position.isBelow(window.length), [&] { return Values{load()}; },
          [&] { return Values{emit.index(kUnusedId)}; })[0];
    };
    Sorted sorted = emitSort(emit, items.most, emit.index(64), [&](Expr position) {
      Span window = items.find();
      return idIn(window, position,
                  [&] { return emit.load(history.getValues(), window.start + position); }) ^
             kSignBit;
    });
    auto idAt = [&](Expr position) {
      return idIn({zero, items.most}, position,
                  [&] { return emit.load(sorted.keys, position) ^ kSignBit; });
    };

    // The unused id follows the history, so the last run is of that id alone.
    Count runs;
    std::optional<Buffer> starts;
    forEachKept(
        emit, items.most + 1,
        [&](Expr position) {
          return position.equals(0) | idAt(position).differs(idAt(position - 1));
        },
        [&](const Count &count) { starts.emplace(emit, (runs = count).most); },
        [&](Expr position, Expr run) { starts->store(run, position); });

    Seen seen = {runs, {emit, runs.most}, {emit, runs.most, 8}};
    auto describe = [&](Expr run, Expr distinct) {
      Expr start = (*starts)[run], count = (*starts)[(run + 1).min(distinct)] - start;
      // The sort is stable, so the last of a run is the latest.
      auto findStep = [&] {
        Expr item = items.find().start + emit.load(sorted.order, start + count - 1);
        return Values{step - (steps.length - 1 - history.findRow(0, steps, item))};
      };
      Expr lastUse =
          emit.ifElse((count > 0) & (steps.length > 1), findStep, [&] { return Values{step}; })[0];
      seen.usage.store(run, idAt(start), count, lastUse);
      Expr passes = (count > 0) & passesFilter(run, count, distinct, (*starts)[distinct]);
      seen.passes.store(run, one.when(passes, 0));
      emit.ifThen(run.equals(distinct), [&] { tallies.store(emit.index(kAllIds), start); });
    };
    forEach(emit, runs.most, [&](Expr run) {
      Expr distinct = runs.load() - 1;
      emit.ifThen(run <= distinct, [&] { describe(run, distinct); });
    });
    return seen;
  }

  /// Each chunk of the result finds where it starts in both lists, and then merges with no branch.
  Merged merge(const Seen &seen) {
    Expr count = (entries + seen.runs.most - 1).when(size > 0, 0);
    Merged merged = {count, {emit, count}, {emit, count}, {emit, count, 8}};
    Expr distinct;
    auto mergeOne = [&](Expr position, ArrayRef<Expr> carried) {
      Expr entry = carried[0], run = position - entry;
      Expr held = table.ids[entry], id = seen.usage.ids[run], times = seen.usage.counts[run];
      Expr isEntry = run.equals(distinct) | ((entry < entries) & (held <= id));
      Expr passes = seen.passes[run].differs(0), isHit = isEntry & held.equals(id);
      Expr usesRun = ~isEntry | (isHit & passes);
      merged.usage.store(position, held.when(isEntry, id),
                         table.counts[entry].when(isEntry, 0) + times.when(usesRun, 0),
                         seen.usage.lastUse[run].when(usesRun, table.lastUse[entry]));
      merged.origins.store(position, entry);
      Expr isHeld = (entry > 0) & table.ids[entry.max(1) - 1].equals(id);
      Expr role = emit.index(Merged::kCandidate).when(passes & ~isHeld, Merged::kNeither);
      merged.roles.store(position, emit.index(Merged::kEntry).when(isEntry, role));
      return Values{entry + one.when(isEntry, 0), carried[1] + times.when(isHit, 0)};
    };
    forEachChunk(emit, count, getChunkSize(emit, /*isCounted=*/true), [&](Expr, Span part) {
      distinct = seen.runs.load() - 1;
      Expr begin = part.start.min(entries + distinct), end = part.end().min(entries + distinct);
      Expr first =
          emit.partitionPoint((begin - distinct).max(0), begin.min(entries), [&](Expr entry) {
            return table.ids[entry] <= seen.usage.ids[begin - entry - 1];
          });
      Expr hits = emit.loop(begin, end, one, Values{first, zero}, mergeOne)[1];
      emit.ifThen(hits > 0,
                  [&] { tallies.combine(arith::AtomicRMWKind::addi, emit.index(kHitIds), hits); });
      emit.loop(end.max(part.start), part.end(), one, [&](Expr spare) {
        merged.usage.store(spare, zero, zero, step);
        merged.roles.store(spare, emit.index(Merged::kNeither));
      });
    });
    return merged;
  }

  /// The bit of a rank's key that is clear for an entry. Bit 0 is set for `kNeither`.
  int64_t getOutsiderBit() { return op.getPolicy() == Ranking::Lfu ? 2 : int64_t{1} << 31; }

  /// A better score has a lower key. On a tie entries come first, and then higher counts.
  Expr getRankKey(const Usage &usage, Expr position, Expr role) {
    Expr count = usage.counts[position];
    Expr isEntry = role.equals(Merged::kEntry);
    Expr flags = zero.when(isEntry, role - 1 + getOutsiderBit());
    if (op.getPolicy() == Ranking::Lfu)
      return (~count.minUnsigned(llvm::maxUIntN(62)) << 2) | flags;

    Expr age = (step - usage.lastUse[position] + 1).max(1);
    Value score =
        round(emitPower(emit, emit.create<arith::ExtFOp>(emit.builder.getF64Type(), toFloat(age)),
                        op.getDecay().convertToDouble()));
    bool isLru = op.getPolicy() == Ranking::Lru;
    if (!isLru)
      score = emit.create<arith::DivFOp>(toFloat(count), score);
    // Floats that are not negative have the order of their bits.
    Expr bits = emit.toIndex(emit.create<arith::BitcastOp>(emit.builder.getI32Type(), score));
    Expr most = emit.index(llvm::maxUIntN(30));
    Expr rarity = most - zero.when(isEntry, count.min(most));
    return ((isLru ? bits : ~bits) << 32) | (rarity << 1) | flags;
  }

  /// Swaps the roles of winners and losers, and lists the slots that change hands.
  Value replace(const Merged &merged, Expr mostWinners, const Excerpt &excerpt) {
    Sorted ranked = emitSort(emit, merged.count, emit.index(64), [&](Expr position) {
      return getRankKey(merged.usage, position, merged.roles[position]);
    });
    auto listRanks = [&](int64_t flags, Count &listed) {
      std::optional<Buffer> ranks;
      forEachKept(
          emit, merged.count,
          [&](Expr rank) {
            return (emit.load(ranked.keys, rank) & (getOutsiderBit() | 1)).equals(flags);
          },
          [&](const Count &count) { ranks.emplace(emit, (listed = count).most); },
          [&](Expr rank, Expr number) { ranks->store(number, rank); });
      return *ranks;
    };
    Count inside, outside;
    Buffer insiders = listRanks(0, inside), candidates = listRanks(getOutsiderBit(), outside);

    // Candidate k wins if it beats the entry that is k from the bottom.
    forEach(emit, one, [&](Expr) {
      Expr last = inside.load() - 1, most = mostWinners.min(last + 1).min(outside.load());
      tallies.store(emit.index(kWinners), emit.partitionPoint(zero, most, [&](Expr k) {
        return candidates[k] < insiders[last - k];
      }));
    });
    Count winners(emit, tallies, emit.index(kWinners), mostWinners);
    Buffer evicted(emit, winners.most);
    auto swap = [&](Expr k) {
      Expr winner = emit.load(ranked.order, candidates[k]);
      Expr loser = emit.load(ranked.order, insiders[inside.load() - winners.load() + k]);
      Expr origin = merged.origins[loser];
      evicted.store(k, slots[origin]);
      excerpt.resize(origin, -1);
      excerpt.resize(merged.origins[winner], 1);
      merged.origins.store(winner, origin);
      merged.roles.store(winner, emit.index(Merged::kEntry));
      merged.roles.store(loser, emit.index(Merged::kNeither));
      return Values{one.when(merged.usage.ids[loser].equals(kUnusedId), 0)};
    };
    addUp(emit, winners.most, tallies, kFilledEntries, [&](Expr k) {
      return emit.ifElse(
          k < winners.load(), [&] { return swap(k); }, [&] { return Values{zero}; })[0];
    });
    return evicted.toTensor();
  }

  /// Only a table that is out of order has more or fewer entries than before.
  SmallVector<Buffer> emitTable(const Merged &merged) {
    Usage usage(emit, size);
    Buffer newSlots(emit, size);
    forEachKept(
        emit, merged.count,
        [&](Expr position) { return merged.roles[position].equals(Merged::kEntry); },
        [&](const Count &count) {
          forEach(emit, one, [&](Expr) {
            emit.loop(count.load().min(entries), size, one, [&](Expr unused) {
              usage.store(unused, emit.index(kUnusedId), emit.index(kUnusedId), step);
              newSlots.store(unused, slots[entries]);
            });
          });
        },
        [&](Expr position, Expr entry) {
          const Usage &from = merged.usage;
          emit.ifThen(entry < entries, [&] {
            usage.store(entry, from.ids[position], from.counts[position], from.lastUse[position]);
            newSlots.store(entry, slots[merged.origins[position]]);
          });
        });
    return {usage.ids, newSlots, usage.counts, usage.lastUse};
  }

  LinalgEmitter &emit;
  UpdateSortedOp op;
  Layout history;
  /// These become those of the excerpt.
  Usage table;
  Buffer slots;
  Expr step;
  Value random;
  /// `entries` leaves out the last.
  Expr zero, one, size, entries;
  Buffer tallies;
};

} // namespace

static Values lower(LinalgEmitter &emit, UpdateSortedOp op, Storage<UpdateSortedOp> operands) {
  return SortedUpdate(emit, op, operands).emitAll();
}

void attachSortedUpdate(MLIRContext &context) { attachLowerings<UpdateSortedOp>(context); }

} // namespace mlir::jagged
