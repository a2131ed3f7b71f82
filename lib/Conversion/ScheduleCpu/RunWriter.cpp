#include "RunWriter.h"

#include "jagged/Support/Bits.h"
#include "jagged/Support/CacheLine.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

/// Up to this size, reading a whole run costs less than mispredicting where its items end.
constexpr int64_t kShortRunBytes = 1024;
/// Runs of varying length are written in blocks of this size, so most take one step.
constexpr int64_t kPackedStepBytes = 128;
/// An equal run with next to no fill wastes no reads, and up to this size is not worth the exact
/// path's calls.
constexpr int64_t kFullRunBytes = 4096;

RunWriter::RunWriter(Emitter &emit, Sweeps &sweeps, const RunLoop &loop, Expr begin, Expr end)
    : RunReader(emit, loop), sweeps(sweeps), begin(begin), end(end),
      streams(cells >= Sweeps::kStreamedResultBytes / elementBytes), meanCells(cells / runs.max(1)),
      areTiny(meanCells <= kTinyBytes / elementBytes) {}

int64_t RunWriter::getStepBytes() const {
  // In a scattered run, reading further would wait for a cache line that nothing needs.
  return loop.isPacked() && !loop.isScattered() ? kPackedStepBytes : sweeps.getVectorBytes();
}

int64_t RunWriter::getMostShortCells() const {
  // Lanes of one byte can only count that far.
  return fill && elementBytes == 1 ? 256 - getStepBytes() : kShortRunBytes / elementBytes;
}

Expr RunWriter::isShort(const Run &run) const {
  Expr fits = ~takeOutReports(emit);
  for (const Segment &segment : run.segments)
    fits = (loop.isPacked() ? fitsIfPacked(segment) : fitsIfEqual(segment)) & fits;
  return fits;
}

Expr RunWriter::fitsIfPacked(const Segment &segment) const {
  Expr first = segment.first - segment.before;
  Expr limit = (segment.lineLength - getSpillCells()).when(segment.lineStride.equals(1), -1);
  return (segment.length <= getMostShortCells()) & (segment.at >= begin) &
         (segment.at + segment.length <= end - getSpillCells()) & (first >= 0) &
         (first <= limit - segment.length) & segment.hasLine;
}

/// The limits are the same for all runs, and LLVM hoists them.
Expr RunWriter::fitsIfEqual(const Segment &segment) const {
  Expr isShort = segment.length <= getMostShortCells(), isAllowed = isShort;
  Expr suits = emit.boolean(true);
  if (loop.isScattered()) {
    // Full runs are better streamed: fetching the lines of a large result would hold up the misses
    // of the source.
    Expr bytes = segment.length * elementBytes;
    Expr areStreamed = streams & (bytes % kLineBytes).equals(0) & (bytes > kLineBytes);
    suits = segment.count <= (segment.length - 1).when(areStreamed, segment.length);
  } else if (fill && elementBytes > 1) {
    isAllowed = isShort | ((segment.length <= kFullRunBytes / elementBytes) & ~streams);
    suits = segment.count >= (segment.length - getSpillCells()).when(~isShort, 0);
  }
  Expr room = (segment.lineLength - segment.length - getSpillCells() + 1)
                  .max(0)
                  .when(segment.lineStride.equals(1) & isAllowed, 0);
  return (segment.first - segment.before).isBelow(room) & segment.hasLine & suits;
}

void RunWriter::prefetch(const Run &run) const {
  takeOutReports(emit);
  const Segment &segment = run.segments.back();
  Expr address = sourceOf(segment, segment.at + segment.before);
  // Points at most a line apart reach every line.
  int64_t gaps = loop.isPacked() ? 3 : 4;
  Expr lastByte =
      (segment.count * elementBytes - 1).clamp(0, gaps * kLineBytes - 1) | (getStepBytes() - 1);
  for (int64_t point : llvm::seq_inclusive<int64_t>(0, gaps))
    prefetchLine(emit, address + lastByte * (point * kLineBytes / gaps) / kLineBytes);
}

void RunWriter::writeVectors(const Run &run, bool isTiny) const {
  for (const Segment &segment : run.segments)
    writeVectors(segment, isTiny);
}

void RunWriter::writeVectors(const Segment &segment, bool isTiny) const {
  int64_t vectorBytes = isTiny ? kTinyBytes : sweeps.getVectorBytes();
  int64_t laneBytes = std::min<int64_t>(elementBytes, 4);
  auto type = VectorType::get(vectorBytes / laneBytes, emit.builder.getIntegerType(8 * laneBytes));
  auto splat = [&](Expr number) {
    return emit(emit.create<vector::BroadcastOp>(type, number.to(type.getElementType())));
  };
  // Each lane knows which item of the run it holds.
  auto numbers = llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t lane) {
    return APInt(8 * laneBytes, lane * laneBytes / elementBytes);
  });
  Expr firstItems = emit(emit.create<arith::ConstantOp>(DenseElementsAttr::get(type, numbers))) -
                    splat(segment.before);
  Expr count = splat(segment.count);
  bool mayBeNegative = laneBytes == 1 || segment.before.getConstant() != 0;
  Value fills = fill ? repeatBits(emit, fill, type) : nullptr;

  Expr from = segment.lineAddress + (segment.first - segment.before) * elementBytes;
  Expr to = targetOf(segment.at);
  auto prefetchStreams = [&](Expr offset) {
    sweeps.prefetch(emit, to + offset);
    if (!loop.isScattered())
      sweeps.prefetch(emit, from + offset);
  };
  auto move = [&](Expr start, int64_t bytes, Expr items) {
    for (int64_t number : llvm::seq(bytes / vectorBytes)) {
      Expr offset = start + number * vectorBytes;
      Expr vector = emit(emit.create<LLVM::LoadOp>(type, toPointer(emit, from + offset), 1));
      if (fill)
        vector = vector.when(mayBeNegative ? items.isBelow(count) : items < count, fills);
      emit.create<LLVM::StoreOp>(vector, toPointer(emit, to + offset), 1);
      items = items + vectorBytes / elementBytes;
    }
    return Values{items};
  };
  prefetchStreams(emit.index(0));
  // A vector for an empty run costs less than mispredicting that it is empty.
  Values items = move(emit.index(0), vectorBytes, firstItems);
  if (isTiny && !loop.isPacked())
    return;
  Expr bytes = segment.length * elementBytes;
  int64_t stepBytes = std::max(getStepBytes() - vectorBytes, vectorBytes);
  // Unless most runs are tiny, all take a whole step.
  if (getStepBytes() > vectorBytes)
    bytes = bytes.max(emit.index(0).when(areTiny, getStepBytes()));
  emit.loop(emit.index(vectorBytes), bytes, emit.index(stepBytes), items,
            [&](Expr start, ArrayRef<Expr> before) {
              // Steps of less than a line would ask for each line several times.
              for (int64_t line : llvm::seq(stepBytes / kLineBytes))
                prefetchStreams(start + line * kLineBytes);
              return move(start, stepBytes, before[0]);
            });
}

void RunWriter::writeExactly(const Run &run) const {
  for (const Segment &segment : run.segments)
    writeExactly(segment);
}

void RunWriter::writeExactly(const Segment &segment) const {
  Expr itemsAt = segment.at + segment.before;
  Expr low = segment.at.clamp(begin, end), high = (segment.at + segment.length).clamp(low, end);
  Expr itemsLow = itemsAt.clamp(low, high),
       itemsHigh = (itemsAt + segment.count).clamp(itemsLow, high);
  auto ifAny = [&](Expr from, Expr to, function_ref<void(Expr)> sweep) {
    emit.ifThen(from < to, [&] { sweep((to - from) * elementBytes); });
  };
  auto writeFills = [&](Expr from, Expr to) {
    ifAny(from, to, [&](Expr bytes) { sweeps.fill(emit, targetOf(from), fill, bytes, streams); });
  };
  auto copyEach = [&] {
    Type bits = emit.builder.getIntegerType(8 * elementBytes);
    emit.loop(itemsLow, itemsHigh, emit.index(1), [&](Expr cell) {
      Value element = emit.create<LLVM::LoadOp>(bits, toPointer(emit, sourceOf(segment, cell)), 1);
      emit.create<LLVM::StoreOp>(element, toPointer(emit, targetOf(cell)), 1);
    });
  };

  if (segment.before.getConstant() != 0)
    writeFills(low, itemsLow);
  ifAny(itemsLow, itemsHigh, [&](Expr bytes) {
    emit.ifThen(
        segment.lineStride.equals(1),
        [&] { sweeps.copy(emit, targetOf(itemsLow), sourceOf(segment, itemsLow), bytes, streams); },
        copyEach);
  });
  if (fill)
    writeFills(itemsHigh, high);
}

} // namespace mlir::jagged
