// How the index of a sorted table is built, patched and read.

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Ops/Rules.h"
#include "Table.h"
#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

static constexpr int64_t kWays = 4, kLineWords = 2 * kWays;
/// The places of the header's words. It takes the first line, and counts the ids that patches
/// added.
static constexpr int64_t kMissWord = 0, kSeedWord = 1, kAddedWord = 2;

/// The first word of the line for `id`.
static Expr hashToLine(Expr id, Expr seed, Expr lines) {
  Expr mixed = (id ^ seed) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
  return (mixed.timesHigh(lines) + 1) * kLineWords;
}

static Expr nextLine(Expr place, Expr lines) {
  return (place + kLineWords).when(place < lines * kLineWords, kLineWords);
}

Values TableIndex::getFields(LinalgEmitter &emit, Value index) {
  Expr size = emit.dim(index, 0);
  emit.checkSizes(size >= 2 * kLineWords, Fault::BadIndex, 0, size);
  return {Buffer::view(emit, index).get()};
}

TableIndex::TableIndex(LinalgEmitter &emit, ArrayRef<Expr> fields)
    : emit(emit), words(emit, Value(fields[0])), lines(words.size() / kLineWords - 1),
      isWhole(emit.afterCheck(lines > 0)),
      seed(emit.ifElse(
          isWhole, [&] { return Values{words[kSeedWord]}; }, [&] { return Values{lines}; })[0]) {}

Expr TableIndex::locate(Expr id) const { return hashToLine(id, seed, lines); }

Expr TableIndex::find(Expr id, Expr place) const {
  auto search = [&] {
    // One branch, seldom taken, asks whether the id is absent from a full line.
    Exprs found = emit.loopWhile(
        {place, words.findAmong(place, kWays, id), lines},
        [&](ArrayRef<Expr> state) {
          Expr isFull = words[state[0] + (kWays - 1)].differs(kUnusedId);
          return state[1].equals(kWays) & isFull & (state[2] > 1);
        },
        [&](ArrayRef<Expr> state) {
          Expr next = nextLine(state[0], lines);
          return Values{next, words.findAmong(next, kWays, id), state[2] - 1};
        });
    // LLVM would make a branch of a choice between loaded values, but not of one between places.
    return Values{words[(found[0] + kWays + found[1]).when(found[1].differs(kWays), kMissWord)]};
  };
  return emit.ifElse(isWhole, search, [&] { return Values{emit.index(-1)}; })[0];
}

static void buildIndex(LinalgEmitter &emit, const Buffer &words, const Buffer &ids,
                       const Buffer &slots, Expr size, Expr miss, Expr seed) {
  Expr lines = words.size() / kLineWords - 1;
  Buffer taken(emit, lines + 1, 32);
  forEach(emit, lines + 1, [&](Expr line) {
    taken.store(line, emit.index(0));
    for (int64_t word : llvm::seq(kLineWords)) {
      // An unused entry has the miss slot, so that the id which marks it misses too.
      Expr empty = word < kWays ? emit.index(kUnusedId) : miss;
      Expr header = word == kSeedWord ? seed : word == kAddedWord ? emit.index(0) : miss;
      words.store(line * kLineWords + word, empty.when(line > 0, header));
    }
  });

  auto prefetch = [&](Expr entry) {
    Expr place = hashToLine(ids[entry], seed, lines);
    words.prefetch(place);
    taken.prefetch(place / kLineWords);
  };
  auto take = [&](Expr place) {
    return Values{place,
                  taken.combine(arith::AtomicRMWKind::addi, place / kLineWords, emit.index(1))};
  };
  auto insert = [&](Expr entry, ArrayRef<Expr>) {
    Expr id = ids[entry];
    emit.ifThen(id.differs(kUnusedId), [&] {
      Exprs won = emit.loopWhile(
          emit.wrap(take(hashToLine(id, seed, lines))),
          [](ArrayRef<Expr> state) { return ~state[1].isBelow(kWays); },
          [&](ArrayRef<Expr> state) { return take(nextLine(state[0], lines)); });
      words.store(won[0] + won[1], id);
      words.store(won[0] + won[1] + kWays, slots[entry]);
    });
    return Values();
  };
  forEachChunk(emit, size, getChunkSize(emit),
               [&](Expr, Span part) { visitAhead(emit, part, {}, prefetch, insert); });
}

/// Brings an index of `oldIds` up to date, and gives whether it is still roomy. An id that has left
/// keeps its place, with the miss slot, since the search for another may pass through it.
static Expr patchIndex(LinalgEmitter &emit, const Buffer &words, const Buffer &oldIds,
                       const Buffer &ids, const Buffer &slots, Expr size) {
  constexpr int64_t kMostWays = 256;
  Expr lines = words.size() / kLineWords - 1, seed = words[kSeedWord], miss = words[kMissWord];
  Expr zero = emit.index(0), one = emit.index(1);
  auto set = [&](Expr id, Expr slot, Expr weight) {
    Exprs found = emit.loopWhile(
        {hashToLine(id, seed, lines), zero},
        [&](ArrayRef<Expr> at) {
          return (at[1] < kMostWays) & ~words.occupy(at[0] + at[1] % kWays, kUnusedId, id);
        },
        [&](ArrayRef<Expr> at) {
          return Values{nextLine(at[0], lines).when((at[1] % kWays).equals(kWays - 1), at[0]),
                        at[1] + 1};
        });
    words.store(found[0] + kWays + found[1] % kWays, slot);
    words.combine(arith::AtomicRMWKind::addi, emit.index(kAddedWord),
                  weight.when(found[1] < kMostWays, size));
  };
  auto search = [&](const Buffer &list, Expr id) {
    return emit.partitionPoint(zero, size, [&](Expr entry) { return list[entry] < id; });
  };
  Expr unused = emit.index(kUnusedId), used = (search(ids, unused) + 1).min(size);
  forEachChunk(emit, used, getChunkSize(emit), [&](Expr, Span part) {
    auto findOld = [&](Expr entry) {
      return search(oldIds, ids[entry.min(size - 1)].when(entry < used, unused));
    };
    Expr oldEnd = findOld(part.end());
    auto compare = [&](ArrayRef<Expr> at) {
      Expr most = (oldEnd - at[0]).min(part.end() - at[1]);
      auto idAt = [&](const Buffer &list, Expr entry, Expr end) {
        return list[entry.min(size - 1)].when(entry < end, kUnusedId);
      };
      Expr same = emit.loopWhile(
          zero,
          [&](Expr step) {
            return emit.ifElse(
                step < most, [&] { return Values{oldIds[at[0] + step].equals(ids[at[1] + step])}; },
                [&] { return Values{emit.boolean(false)}; })[0];
          },
          [](Expr step) { return step + 1; });
      Expr old = at[0] + same, entry = at[1] + same;
      Expr left = idAt(oldIds, old, oldEnd), come = idAt(ids, entry, part.end());
      emit.ifThen(left.differs(come), [&] {
        set(left.min(come), miss.when(left < come, slots[entry.min(size - 1)]),
            zero.when(left < come, 1));
      });
      return Values{old + one.when(left <= come, 0), entry + one.when(come <= left, 0)};
    };
    emit.loopWhile(
        {findOld(part.start).when(part.start > 0, 0), part.start},
        [&](ArrayRef<Expr> at) { return (at[0] < oldEnd) | (at[1] < part.end()); }, compare);
  });
  return words[kAddedWord].isBelow(size / 8);
}

static Values lower(LinalgEmitter &emit, IndexTableOp op, Storage<IndexTableOp> operands) {
  Buffer ids(emit, operands.getSortedIds().front()), slots(emit, operands.getSlots().front());
  emit.checkSizes(slots.size().equals(ids.size()), Fault::SlotCount, 0, {slots.size(), ids.size()});
  // With 1.6 entries a line, one in 50 lies outside its own.
  Expr size = ids.size().min(slots.size()), lines = size * 5 / 8 + 1;
  Buffer words(emit, (lines + 1) * kLineWords);
  Expr isPatched = emit.boolean(false);
  // Whether a patch did is read by the host, and other compilers lack its atomic op.
  const Tuning &tuning = emit.target.tuning;
  if (!op.getEarlier().empty() && !tuning.avoidsHostReads && !tuning.updatesCopies) {
    Buffer index(emit, operands.getEarlier()[0].front()),
        oldIds(emit, operands.getEarlier()[1].front());
    auto patch = [&] {
      forEach(emit, lines + 1, [&](Expr line) {
        for (int64_t word : llvm::seq(kLineWords))
          words.store(line * kLineWords + word, index[line * kLineWords + word]);
      });
      return Values{patchIndex(emit, words, oldIds, ids, slots, size)};
    };
    isPatched = emit.ifElse(index.size().equals(words.size()) & oldIds.size().equals(size), patch,
                            [&] { return Values{isPatched}; })[0];
  }
  emit.ifThen(~isPatched, [&] {
    buildIndex(emit, words, ids, slots, size, emit.toIndex(operands.getMissSlot().front()),
               emit.toIndex(operands.getSeed().front()));
  });
  return {words.toTensor()};
}

void attachTableIndex(MLIRContext &context) { attachLowerings<IndexTableOp>(context); }

} // namespace mlir::jagged
