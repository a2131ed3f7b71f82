// Insertion by a few threads: tasks look all ids up, and then insert the rest in rounds. The table
// is cut into regions, and in a round each task inserts the ids of one, in their order. An id whose
// window reaches into two regions ends the round, and has the next to itself.

#include "Insertion.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Sort.h"

namespace mlir::jagged {
namespace {

class OrderedInsertion : public Insertion {
public:
  using Insertion::Insertion;

  Value emitAll() {
    Expr chunk = emit.index(fitTask(8192)), chunks = count.ceilDiv(chunk);
    Expr regions = (size >> regionBits) + 1, roundSize = count.min(fitTask(kLongestRound));
    Buffer waitingCounts(emit, chunks), shares(emit, regions * roundSize, 16);
    Buffer evicted(emit, evicts ? count : one);
    evictedBits.fill(0);
    forEachChunk(emit, count, chunk,
                 [&](Expr number, Span part) { waitingCounts.store(number, lookUp(part)); });

    Expr total = closeGaps(waitingCounts, chunk);
    auto insertRound = [&](Expr begin) {
      Span round = findRound(begin, total);
      Expr isShared = round.length >= kShortestSharedRound;
      forEachChunk(emit, regions.when(isShared, 1), one, [&](Expr region, Span) {
        insertShare(round, region, isShared, shares, region * roundSize);
      });
      return round.end();
    };
    emit.loopWhile(zero, [&](Expr begin) { return begin < total; }, insertRound);
    Expr evictions = listBits(evictedBits, evicted);
    return emit.slice(evicted.toTensor(), {zero, evictions});
  }

private:
  static constexpr int64_t kLongestRound = 16384, kShortestSharedRound = 128;
  /// A waiting id is its position, and in the low byte its region.
  static constexpr int64_t kRegionByte = 8, kSeveralRegions = 255;

  /// Fewer ids for a task if each may search far, since a call is interrupted only between tasks.
  int64_t fitTask(int64_t wanted) const {
    constexpr int64_t kMostProbes = 1 << 26, kFewestIds = 16;
    return std::clamp<int64_t>(kMostProbes / UpdateHashedOp(op).getTable().getMaxProbe(),
                               kFewestIds, wanted);
  }

  /// More regions keep more threads busy, but make shorter rounds. There are at most 32, and none
  /// shares a word of `evictedBits`.
  Expr chooseRegionBits() {
    Expr slots = countBits(emit, size),
         window = countBits(emit, emit.index(op.getTable().getMaxProbe()));
    return ((slots + window + 7) / 2).max(slots - 5).clamp(6, 63);
  }

  Expr findRegion(const Window &window) const {
    Expr end = window.home + window.length, wraps = end > window.end;
    Expr first = window.start.when(wraps, window.home) >> regionBits;
    return first.when(first.equals((end.min(window.end) - 1) >> regionBits), kSeveralRegions);
  }

  void prefetch(Expr home) const {
    table.prefetch(home);
    if (!evicts)
      return;
    expiry.prefetch(home);
    expiry.prefetch(home + 8);
  }

  /// Lists the ids of `part` that must wait, and counts them. Their results are their home slots.
  Expr lookUp(Span part) {
    emit.loop(part.start, part.end(), one,
              [&](Expr position) { setResult(position, table.locate(idAt(position))); });
    auto ask = [&](Expr position) { prefetch(getResult(position)); };
    auto search = [&](Expr position, ArrayRef<Expr> counts) {
      Expr id = idAt(position);
      Window window = table.getWindow(id, getResult(position));
      Expr steps = table.search(id, window), slot = table.getHit(window, steps);
      auto keep = [&] {
        refresh(slot);
        setResult(position, slot);
        return Values{zero};
      };
      auto defer = [&] {
        Expr waits = evicts ? emit.boolean(true) : steps < window.length;
        emit.ifThen(
            waits,
            [&] {
              waiting.store(part.start + counts[0], (position << kRegionByte) | findRegion(window));
            },
            [&] { setResult(position, refuse(position, id, window)); });
        return Values{one.when(waits, 0)};
      };
      return Values{counts[0] + emit.ifElse(isSafe(slot), keep, defer)[0],
                    counts[1] + one.when(slot >= 0, 0)};
    };
    Exprs counts = visitAhead(emit, part, Values{zero, zero}, ask, search);
    tallies.combine(arith::AtomicRMWKind::addi, emit.index(kHits), counts[1]);
    return counts[0];
  }

  /// Joins the lists of the chunks, and gives the length.
  Expr closeGaps(const Buffer &counts, Expr chunk) const {
    return emit.loop(zero, counts.size(), one, zero, [&](Expr number, ArrayRef<Expr> before) {
      Expr length = counts[number];
      emit.loop(zero, length, one, [&](Expr entry) {
        waiting.store(before[0] + entry, waiting[number * chunk + entry]);
      });
      return Values{before[0] + length};
    })[0];
  }

  Expr regionOf(Expr entry) const { return waiting[entry] & kSeveralRegions; }

  Span findRound(Expr begin, Expr total) const {
    Expr last = (begin + fitTask(kLongestRound)).min(total);
    auto isLocal = [&](Expr entry) {
      return (entry < last) & regionOf(entry.min(last - 1)).differs(kSeveralRegions);
    };
    Expr end = emit.loopWhile(begin, isLocal, [](Expr entry) { return entry + 1; });
    return {begin, (end - begin).max(1)};
  }

  /// Inserts the ids of `round` or, if that `isShared`, those of `region`. They are listed first,
  /// in `shares` from `first` on, so that their slots can be prefetched.
  void insertShare(Span round, Expr region, Expr isShared, const Buffer &shares, Expr first) {
    Expr end = emit.loop(zero, round.length, one, first, [&](Expr entry, ArrayRef<Expr> next) {
      shares.store(next[0], entry);
      return Values{next[0] +
                    one.when(regionOf(round.start + entry).equals(region) | ~isShared, 0)};
    })[0];
    auto positionOf = [&](Expr entry) {
      return waiting[round.start + shares[entry]] >> kRegionByte;
    };
    // A share is too sparse for the hardware to follow, even among the ids and their home slots.
    auto ask = [&](Expr entry) {
      Expr later = input.window.start + positionOf((entry + 16).min(end - 1));
      slots.prefetch(later);
      emit.prefetch(input.flat, {later, one});
      prefetch(getResult(positionOf(entry)));
    };
    Expr filled =
        visitAhead(emit, {first, end - first}, zero, ask, [&](Expr entry, ArrayRef<Expr> sum) {
          return Values{sum[0] + insert(positionOf(entry))};
        })[0];
    tallies.combine(arith::AtomicRMWKind::addi, emit.index(kFilled), filled);
  }

  /// Gives 1 if an empty slot was filled, and otherwise 0.
  Expr insert(Expr position) {
    Expr id = idAt(position);
    Window window = table.getWindow(id, getResult(position));
    Expr steps = table.search(id, window), own = table.getHit(window, steps);
    Expr slot = choose((own < 0) & id.differs(kNoId) & optsIn(position),
                       [&] { return findRoom(window, steps); }, own);
    auto store = [&] {
      Expr old = ids[slot];
      if (evicts)
        evictedBits.store(slot / 64,
                          evictedBits[slot / 64] |
                              (one << slot % 64).when(old.differs(kNoId) & (own < 0), 0));
      ids.store(slot, id);
      refresh(slot);
      return Values{slot, one.when(old.equals(kNoId), 0)};
    };
    Exprs outcome =
        emit.ifElse(slot >= 0, store, [&] { return Values{refuse(position, id, window), zero}; });
    setResult(position, outcome[0]);
    return outcome[1];
  }

  /// Lists the positions of the bits that are set, and counts them.
  Expr listBits(const Buffer &words, const Buffer &list) {
    return emit.loop(zero, words.size(), one, zero, [&](Expr word, ArrayRef<Expr> before) {
      auto takeLowest = [&](ArrayRef<Expr> state) {
        list.store(state[1], word * 64 + state[0].lowestBit());
        return Values{state[0] & (state[0] - 1), state[1] + 1};
      };
      return Values{emit.loopWhile(
          {words[word], before[0]}, [](ArrayRef<Expr> state) { return state[0].differs(0); },
          takeLowest)[1]};
    })[0];
  }

  Expr regionBits = chooseRegionBits();
  Buffer waiting{emit, count}, evictedBits{emit, evicts ? size.ceilDiv(64) : zero};
};

} // namespace

Values Target::insert(LinalgEmitter &emit, UpdateHashedOp op) const {
  OrderedInsertion insertion(emit, op, StorageOf(emit, op).get());
  return insertion.getResults(insertion.emitAll());
}

static Values lower(LinalgEmitter &emit, UpdateHashedOp op, Storage<UpdateHashedOp>) {
  return emit.target.insert(emit, op);
}

void attachHashedUpdate(MLIRContext &context) { attachLowerings<UpdateHashedOp>(context); }

} // namespace mlir::jagged
