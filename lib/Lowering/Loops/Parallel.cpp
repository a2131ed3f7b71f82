#include "Parallel.h"

#include "Buffer.h"
#include "Mask.h"
#include "Scan.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

void forEachChunk(LinalgEmitter &emit, Expr size, Expr chunk, function_ref<void(Expr, Span)> body) {
  auto tasks = emit.create<TasksOp>(size.ceilDiv(chunk));
  emitRegion(emit, tasks.getBody(), size.getType(), [&](ArrayRef<Expr> at) {
    Expr start = at[0] * chunk;
    body(at[0], {start, chunk.getConstant() == 1 ? chunk : chunk.min(size - start)});
    return Values();
  });
}

Expr getChunkSize(LinalgEmitter &emit, bool isCounted) {
  return emit.index(isCounted ? emit.target.tuning.countedCells : emit.target.tuning.taskCells);
}

void forEach(LinalgEmitter &emit, Expr size, function_ref<void(Expr)> body) {
  forEachChunk(emit, size, getChunkSize(emit), [&](Expr, Span part) {
    if (part.length.getConstant() == 1)
      return body(part.start);
    emit.loop(part.start, part.end(), emit.index(1), body);
  });
}

void addUp(LinalgEmitter &emit, Expr size, const Buffer &totals, int64_t total,
           function_ref<Expr(Expr)> body) {
  forEachChunk(emit, size, getChunkSize(emit, /*isCounted=*/true), [&](Expr, Span part) {
    Expr sum = emit.loop(part.start, part.end(), emit.index(1), emit.index(0),
                         [&](Expr position, ArrayRef<Expr> carried) {
                           return Values{carried[0] + body(position)};
                         })[0];
    emit.ifThen(sum.differs(0),
                [&] { totals.combine(arith::AtomicRMWKind::addi, emit.index(total), sum); });
  });
}

Exprs visitAhead(LinalgEmitter &emit, Span part, ValueRange initial, function_ref<void(Expr)> ahead,
                 function_ref<Values(Expr, ArrayRef<Expr>)> body, int64_t distance) {
  if (part.length.getConstant() == 1) {
    ahead(part.start);
    return emit.wrap(body(part.start, emit.wrap(initial)));
  }
  Expr one = emit.index(1), end = part.end();
  emit.loop(part.start, (part.start + distance).min(end), one, ahead);
  return emit.loop(part.start, end, one, initial, [&](Expr position, ArrayRef<Expr> carried) {
    emit.ifThen(position + distance < end, [&] { ahead(position + distance); });
    return body(position, carried);
  });
}

void checkOnce(LinalgEmitter &emit, function_ref<void()> check) {
  if (!emit.checksData())
    return;
  emit.target.tuning.avoidsHostReads ? forEach(emit, emit.index(1), [&](Expr) { check(); })
                                     : check();
}

Count::Count(LinalgEmitter &emit, const Buffer &list, Expr position, Expr bound)
    : most(bound), load([=] { return list[position]; }) {
  if (!emit.target.tuning.avoidsHostReads) {
    most = load();
    load = [exact = most] { return exact; };
  }
}

void forEachKept(LinalgEmitter &emit, Expr size, function_ref<Expr(Expr)> isKept,
                 function_ref<void(const Count &)> prepare, function_ref<void(Expr, Expr)> body) {
  Expr chunk = getChunkSize(emit, /*isCounted=*/true), chunks = size.ceilDiv(chunk),
       one = emit.index(1);
  auto countIn = [&](Expr number) {
    Expr first = number * chunk;
    return emit.loop(first, (first + chunk).min(size), one, emit.index(0),
                     [&](Expr position, ArrayRef<Expr> rank) {
                       return Values{rank[0] + one.when(isKept(position), 0)};
                     })[0];
  };
  // The scan of a GPU has threads enough to count as it goes.
  std::optional<Buffer> counts;
  if (!emit.target.tuning.coalesces) {
    counts.emplace(emit, chunks);
    forEachChunk(emit, size, chunk,
                 [&](Expr number, Span) { counts->store(number, countIn(number)); });
  }
  Buffer starts(emit, emitShortScan(emit, chunks, [&](Expr number) {
                  return counts ? (*counts)[number] : countIn(number);
                }));
  prepare({emit, starts, chunks, size});
  // A branch on each position would be mispredicted, so a word of bits lists the kept ones.
  forEachChunk(emit, size, chunk, [&](Expr number, Span part) {
    auto visitWord = [&](Expr first, ArrayRef<Expr> rank) {
      Expr bits = packWord(emit, (part.end() - first).min(kWordBits),
                           [&](Expr bit) { return isKept(first + bit); });
      Expr count = countOnes(emit, bits);
      forEachBit(emit, bits, count, [&](Expr own, Expr bit) { body(first + bit, rank[0] + own); });
      return Values{rank[0] + count};
    };
    emit.loop(part.start, part.end(), emit.index(kWordBits), starts[number], visitWord);
  });
}

} // namespace mlir::jagged
