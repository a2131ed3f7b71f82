// Offsets on a CPU: chunks are summed on their own, and then each is raised by those before it.

#include "CpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Scan.h"
#include "Target/Common/DataLoops.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

/// Stores the sums from 0 on, and gives the total. A block's lengths are listed first, with no
/// fault reports in between, so that LLVM can find them in vectors. One that has a fault or comes
/// near a limit is then done again, row by row.
static Expr sumChunk(const Scan &scan, const Buffer &offsets, Span chunk) {
  constexpr int64_t kBlock = 512, kSafeLength = kLargestSum / kBlock / 2;
  LinalgEmitter &emit = scan.emit;
  Type word = emit.builder.getI64Type();
  Expr zero = emit.index(0), one = emit.index(1);
  Buffer lengths(emit, allocateOnStack(emit, kBlock + kMaskedLanes, word));
  Value flag = allocateOnStack(emit, 1, emit.builder.getI1Type());
  Monoid sum = {{emit.constant(word, 0)}, [&](ValueRange earlier, ValueRange later) {
                  return Values{emit(earlier[0]) + later[0]};
                }};
  auto addRow = [&](Expr row, ArrayRef<Expr> before) {
    Expr length = scan.lengthAt(row);
    offsets.store(row, scan.toOffset(before[0]));
    return Values{addToSum(before[0], length)};
  };
  auto addBlock = [&](Expr first, ArrayRef<Expr> before) {
    Expr count = (chunk.end() - first).min(kBlock), rows = count.min(scan.count - first);
    Expr bits = before[0], passed = first, listed = zero;
    // One loop for several sources would load from beyond each under a mask, which is slow.
    for (const Scan::Stretch &stretch :
         scan.split ? scan.split() : SmallVector<Scan::Stretch, 1>{{scan.count, scan.lengthOf}}) {
      auto list = [&](Expr entry, ArrayRef<Expr> seen) {
        Expr length = stretch.lengthOf(passed + entry);
        lengths.store(entry, length);
        return Values{seen[0] | length.when(~flagReports(emit, [&] { return flag; }), -1)};
      };
      Expr end = (stretch.rows - passed).clamp(listed, rows);
      bits = emit.loop(std::exchange(listed, end), end, one, bits, list)[0];
      passed = passed - stretch.rows;
    }
    emit.loop(listed, count, one, [&](Expr entry) { lengths.store(entry, zero); });
    auto read = [&](Expr entry) {
      return Values{emit.create<memref::LoadOp>(lengths.get(), entry)};
    };
    auto write = [&](Expr entry, ValueRange earlier, ValueRange) {
      offsets.store(first + entry, before[0].to(word) + earlier[0]);
    };
    Expr total = before[0] + emit.toIndex(LaneTeam(emit).scan(count, count, sum, read, write)[0]);
    return toValues(emit.ifElse(
        bits.isBelow(kSafeLength) & emit.toIndex(scan.toOffset(total)).equals(total),
        [&] { return Values{total}; },
        [&] { return toValues(emit.loop(first, first + count, one, before[0], addRow)); }));
  };
  return emit.loop(chunk.start, chunk.end(), emit.index(kBlock), zero, addBlock)[0];
}

Value CpuTarget::scan(const Scan &scan) const {
  // Each chunk adds up all earlier ones, which is cheap only while there are few.
  constexpr int64_t kLeastChunk = 16384, kMostChunks = 128;
  if (scan.isShort)
    return Target::scan(scan);
  LinalgEmitter &emit = scan.emit;
  Expr zero = emit.index(0), one = emit.index(1), size = scan.count + 1;
  Expr chunk = size.ceilDiv(kMostChunks).max(kLeastChunk), chunks = size.ceilDiv(chunk);
  Buffer offsets(emit, size, scan.type.getWidth()), sums(emit, chunks);
  forEachChunk(emit, size, chunk,
               [&](Expr number, Span part) { sums.store(number, sumChunk(scan, offsets, part)); });

  Value bases = emit.generate(chunks, size.getType(), [&](ArrayRef<Expr> at) {
    Expr base = emit.loop(zero, at[0], one, zero, [&](Expr earlier, ArrayRef<Expr> carried) {
      return Values{addToSum(carried[0], sums[earlier])};
    })[0];
    scan.check(addToSum(base, sums[at[0]]), at[0].equals(chunks - 1));
    return base;
  });

  forEachChunk(emit, (size - chunk).max(0), chunk, [&](Expr number, Span part) {
    Expr base = emit.load(bases, number + 1);
    emit.loop(chunk + part.start, chunk + part.end(), one,
              [&](Expr row) { offsets.store(row, scan.toOffset(addToSum(base, offsets[row]))); });
  });
  return *emit.ascending.insert(offsets.toTensor()).first;
}

} // namespace mlir::jagged
