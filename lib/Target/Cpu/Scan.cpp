// Offsets on a CPU: chunks are summed on their own, and then each is raised by those before it.

#include "CpuTarget.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Scan.h"
#include "jagged/Dialect/Loop/LoopOps.h"

namespace mlir::jagged {

Value CpuTarget::scan(const Scan &scan) const {
  // Each chunk adds up all earlier ones, which is cheap only while there are few.
  constexpr int64_t kLeastChunk = 16384, kMostChunks = 128;
  if (scan.isShort)
    return Target::scan(scan);
  LinalgEmitter &emit = scan.emit;
  Expr zero = emit.index(0), one = emit.index(1), size = scan.count + 1;
  Expr chunk = size.ceilDiv(kMostChunks).max(kLeastChunk), chunks = size.ceilDiv(chunk);
  Buffer offsets(emit, size, scan.type.getWidth()), sums(emit, chunks);
  forEachChunk(emit, size, chunk, [&](Expr number, Span part) {
    auto add = [&](Expr row, ArrayRef<Expr> before) {
      Expr length = scan.lengthAt(row);
      offsets.store(row, scan.toOffset(before[0]));
      return Values{addToSum(before[0], length)};
    };
    sums.store(number, emit.loop(part.start, part.end(), one, zero, add)[0]);
  });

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
