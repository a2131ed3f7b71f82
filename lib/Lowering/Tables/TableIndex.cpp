// How the index of a sorted table is built and read.

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Ops/Rules.h"
#include "Table.h"

namespace mlir::jagged {

static constexpr int64_t kWays = 4, kLineWords = 2 * kWays;
/// The places of the header's words. It takes the first line.
static constexpr int64_t kMissWord = 0, kSeedWord = 1;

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

static Values lower(LinalgEmitter &emit, IndexTableOp, Storage<IndexTableOp> operands) {
  Buffer ids(emit, operands.getSortedIds().front()), slots(emit, operands.getSlots().front());
  Expr miss = emit.toIndex(operands.getMissSlot().front());
  Expr seed = emit.toIndex(operands.getSeed().front());
  emit.checkSizes(slots.size().equals(ids.size()), Fault::SlotCount, 0, {slots.size(), ids.size()});
  // With 1.6 entries a line, one in 50 lies outside its own.
  Expr size = ids.size().min(slots.size()), lines = size * 5 / 8 + 1;
  Buffer words(emit, (lines + 1) * kLineWords), taken(emit, lines + 1, 32);

  forEach(emit, lines + 1, [&](Expr line) {
    taken.store(line, emit.index(0));
    for (int64_t word : llvm::seq(kLineWords)) {
      // An unused entry has the miss slot, so that the id which marks it misses too.
      Expr empty = word < kWays ? emit.index(kUnusedId) : miss;
      words.store(line * kLineWords + word, empty.when(line > 0, word == kSeedWord ? seed : miss));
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
  return {words.toTensor()};
}

void attachTableIndex(MLIRContext &context) { attachLowerings<IndexTableOp>(context); }

} // namespace mlir::jagged
