// Selection by a mask. A block gathers its kept elements in shared memory, and writes whole
// sectors.

#include "GpuTarget.h"
#include "Launch.h"

#include "Lowering/Loops/Mask.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

Expr GpuTarget::packBits(LinalgEmitter &emit, Value list, Span entries) const {
  return emit(emit.create<PackBitsOp>(emit.builder.getIndexType(), emit.slice(list, entries)));
}

Value GpuTarget::compress(const Mask &mask, const View &source, size_t axis, Expr room,
                          bool fillsRest) const {
  LinalgEmitter &emit = mask.emit;
  Compression all(emit, source, axis, room);
  Output output(emit, all.shape, source.elementType);
  if (fillsRest)
    all.clear(output);
  int64_t bytes = getElementBytes(source.elementType);
  // A block has a tile of the entries of one line, or all entries of several short lines.
  const int64_t tileEntries = (16 << 10) / std::max<int64_t>(bytes, 4);
  Expr tiles = mask.size.ceilDiv(tileEntries);
  Expr blockLines = (emit.index(tileEntries) / mask.size.max(1)).max(1);
  emitLaunch(emit, all.lines.ceilDiv(blockLines) * tiles, [&](Thread &thread) {
    List kept = thread.share(tileEntries, source.elementType);
    Expr firstLine = axis == 0 ? emit.index(0) : thread.block / tiles * blockLines;
    Expr lines = axis == 0 ? emit.index(1) : blockLines.min(all.lines - firstLine);
    Expr begin = (axis == 0 ? thread.block : thread.block % tiles) * tileEntries;
    Expr entries = (mask.size - begin).min(tileEntries);
    Expr first = emit.load(mask.ranks, begin / kWordBits).min(room);
    Expr count = mask.rank(begin + entries).min(room) - first;
    auto split = [&](Expr cell, Expr size) {
      return axis == 0 ? Exprs{emit.index(0), cell} : emit.delinearize(cell, {lines, size});
    };
    thread.strideInBlock(emit.index(0), lines * entries, [&](Expr cell) {
      Exprs at = split(cell, entries);
      Expr entry = begin + at[1], place = mask.rank(entry) - first;
      emit.ifThen(mask.isSet(entry) & place.isBelow(count), [&] {
        Node line = all.findLine(firstLine + at[0]);
        kept.store(at[0] * count + place, descendWithin(emit, line, entry, mask.size).element);
      });
    });
    thread.waitForBlock();
    Expr skew = (firstLine * room + first) % std::max<int64_t>(kSectorBytes / bytes, 1);
    thread.strideInBlock(emit.index(0) - skew, lines * count, [&](Expr cell) {
      emit.ifThen(cell >= 0, [&] {
        Exprs at = split(cell, count);
        output.store((firstLine + at[0]) * room + first + at[1], kept[cell]);
      });
    });
  });
  return output.toTensor();
}

} // namespace mlir::jagged
