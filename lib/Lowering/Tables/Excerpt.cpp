#include "Excerpt.h"

#include "Lowering/Loops/Scan.h"
#include "Lowering/Loops/Sort.h"
#include "Lowering/Loops/Team.h"
#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

Excerpt::Excerpt(LinalgEmitter &emit, const Buffer &ids, Expr size, const Buffer &wanted,
                 const Count &count, function_ref<Expr(Expr)> keyOf)
    : emit(emit), tableSize(size) {
  Expr zero = emit.index(0), one = emit.index(1);
  // Each id takes up to two chunks. With this length, there are about as many chunks to rank as
  // there are entries in those. If that would save little, there are no chunks.
  Expr most = count.most * 2 + 1, sparseness = countBits(emit, size / most);
  isPart = sparseness > 4;
  shift = sparseness / 2;
  Expr length = one << shift;
  chunks = size.ceilDiv(length).when(isPart, 0);
  taken = chunks.min(most);
  this->size = size - (chunks - taken) * length;

  Buffer keys(emit, chunks);
  auto findWorst = [&](const Team &team, Expr chunk, Expr, Expr) {
    Expr first = chunk << shift, own = (size - first).clamp(0, length);
    auto worse = [&](ValueRange some, ValueRange others) {
      return Values{emit.fold<arith::MaxUIOp>(some[0], others[0])};
    };
    Value worst = team.combine(own, zero, {{zero}, worse},
                               [&](Expr entry) { return Values{keyOf(first + entry)}; })[0];
    team.once(chunk < chunks, [&] { keys.store(chunk, emit(worst).when(chunk + 1 < chunks, -1)); });
  };
  emit.target.runTeams(emit, {chunks, {}, length, findWorst});
  forEach(emit, count.most.when(isPart, 0), [&](Expr number) {
    emit.ifThen(number < count.load(), [&] {
      Expr id = wanted[number];
      Expr place = emit.partitionPoint(zero, size - 1, [&](Expr entry) { return ids[entry] < id; });
      keys.store(place >> shift, emit.index(-1));
    });
  });

  Sorted ranked = emitSort(emit, chunks, emit.index(64), [&](Expr chunk) { return keys[chunk]; });
  Buffer isTaken(emit, chunks, 8);
  forEach(emit, chunks, [&](Expr rank) {
    isTaken.store(emit.load(ranked.order, rank), one.when(rank >= chunks - taken, 0));
  });
  ranks.emplace(emit, emitShortScan(emit, chunks, [&](Expr chunk) { return isTaken[chunk]; }));
  numbers.emplace(emit, taken);
  lengths.emplace(emit, taken);
  forEach(emit, chunks, [&](Expr chunk) {
    emit.ifThen(isTaken[chunk].differs(0), [&] {
      numbers->store((*ranks)[chunk], chunk);
      lengths->store((*ranks)[chunk], (size - (chunk << shift)).min(length));
    });
  });
}

Buffer Excerpt::take(const Buffer &list) const {
  auto gather = [&] {
    Buffer part(emit, size);
    forEach(emit, size, [&](Expr position) {
      Expr rank = position >> shift;
      part.store(position, list[position + (((*numbers)[rank] - rank) << shift)]);
    });
    return part.toTensor();
  };
  return {emit, emit.chooseTensor(isPart, gather, [&] { return list.get(); })};
}

void Excerpt::resize(Expr position, int64_t change) const {
  emit.ifThen(isPart, [&] {
    lengths->combine(arith::AtomicRMWKind::addi, position >> shift, emit.index(change));
  });
}

static Values toTensors(ArrayRef<Buffer> lists) {
  return llvm::map_to_vector(lists, [](const Buffer &list) { return list.toTensor(); });
}

Values Excerpt::splice(ArrayRef<Buffer> lists, ArrayRef<Buffer> updated) const {
  return toValues(emit.ifElse(
      isPart, [&] { return toTensors(join(lists, updated)); }, [&] { return toTensors(updated); }));
}

SmallVector<Buffer> Excerpt::join(ArrayRef<Buffer> lists, ArrayRef<Buffer> updated) const {
  Expr one = emit.index(1);
  auto isTaken = [&](Expr chunk) { return (*ranks)[chunk + 1] > (*ranks)[chunk]; };
  // If the table is out of order, the lengths may add up to more than its size, but not to less.
  Buffer starts(emit, emitShortScan(emit, chunks, [&](Expr chunk) {
                  return (*lengths)[(*ranks)[chunk].min(taken - 1)].max(0).when(isTaken(chunk),
                                                                                one << shift);
                }));
  SmallVector<Buffer> results;
  for ([[maybe_unused]] const Buffer &list : lists)
    results.emplace_back(emit, tableSize);
  forEachChunk(emit, tableSize, getChunkSize(emit), [&](Expr, Span part) {
    auto copyChunk = [&](Expr chunk) {
      Expr start = starts[chunk], begin = start.max(part.start);
      auto copy = [&](ArrayRef<Buffer> sources, Expr first, Expr end) {
        Expr count = (starts[chunk + 1].min(part.end()) - begin).max(0);
        Expr from = first + begin - start;
        emit.loop(emit.index(0), count, one, [&](Expr step) {
          for (auto [result, source] : llvm::zip_equal(results, sources))
            result.store(begin + step, source[(from + step).min(end - 1)]);
        });
      };
      emit.ifThen(
          isTaken(chunk),
          [&] { copy(updated, start - ((chunk - (*ranks)[chunk]) << shift), size); },
          [&] { copy(lists, chunk << shift, tableSize); });
      return chunk + 1;
    };
    emit.loopWhile(
        emit.partitionPoint(emit.index(0), chunks - 1,
                            [&](Expr chunk) { return starts[chunk + 1] <= part.start; }),
        [&](Expr chunk) { return (chunk < chunks) & (starts[chunk] < part.end()); }, copyChunk);
  });
  return results;
}

} // namespace mlir::jagged
