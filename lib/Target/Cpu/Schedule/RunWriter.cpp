#include "RunWriter.h"

#include "Lanes.h"

#include "jagged/Support/Bits.h"
#include "jagged/Support/CacheLine.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {

/// Up to this size, reading a whole run costs less than mispredicting where its items end.
constexpr int64_t kShortRunBytes = 2048;
/// Runs of varying length are written in blocks of this size, so most take one step.
constexpr int64_t kPackedStepBytes = 128;
/// An equal run with next to no fill wastes no reads, and up to this size is not worth the exact
/// path's calls.
constexpr int64_t kFullRunBytes = 16384;

RunWriter::RunWriter(Emitter &emit, Sweeps &sweeps, const RunLoop &loop, Expr begin, Expr end)
    : RunReader(emit, loop), sweeps(sweeps), begin(begin), end(end),
      streams(cells >= Sweeps::kStreamedResultBytes / elementBytes), meanCells(cells / runs.max(1)),
      areTiny(meanCells <= kTinyBytes / elementBytes), isFar(emitSourceBytes() > kNearBytes) {}

int64_t RunWriter::getStepBytes() const {
  // In a scattered run, reading further would wait for a cache line that nothing needs.
  return loop.isPacked() && !loop.isScattered() ? kPackedStepBytes : sweeps.getVectorBytes();
}

int64_t RunWriter::getMostShortCells() const {
  // Lanes of one byte can only count that far.
  return hasFill && elementBytes == 1 ? 256 - getStepBytes() : kShortRunBytes / elementBytes;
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
    // of the source. That takes a call for each, and so pays only from twice the usual size.
    Expr bytes = segment.length * elementBytes;
    Expr isHuge = cells >= 2 * Sweeps::kStreamedResultBytes / elementBytes;
    Expr areStreamed = isHuge & (bytes % kLineBytes).equals(0) & (bytes > kLineBytes);
    suits = segment.count <= (segment.length - 1).when(areStreamed, segment.length);
  } else if (hasFill && elementBytes > 1) {
    isAllowed = segment.length <= kFullRunBytes / elementBytes;
    suits = segment.count >= (segment.length - getSpillCells()).when(~isShort, 0);
  }
  Expr room = (segment.lineLength - segment.length - getSpillCells() + 1)
                  .max(0)
                  .when(segment.lineStride.equals(1) & isAllowed, 0);
  return (segment.first - segment.before).isBelow(room) & segment.hasLine & suits;
}

void RunWriter::prefetch(const Run &run) const {
  takeOutReports(emit);
  ArrayRef<Segment> group = groupSegments(run).back();
  for (const Segment &segment : group) {
    Expr address = sourceOf(segment, segment.at + segment.before);
    // Points at most a line apart reach every line.
    int64_t gaps = loop.isPacked() ? 3 : 4;
    Expr lastByte = (segment.count * segment.sourceBytes - 1).clamp(0, gaps * kLineBytes - 1) |
                    (getStepBytes() - 1);
    for (int64_t point : llvm::seq_inclusive<int64_t>(0, gaps))
      prefetchLine(emit, address + lastByte * (point * kLineBytes / gaps) / kLineBytes);
  }
}

SmallVector<ArrayRef<Segment>, 2> RunWriter::groupSegments(const Run &run) const {
  if (loop.getMap())
    return {run.segments};
  return {run.segments.begin(), run.segments.end()};
}

Value RunWriter::emitItems(const Run &run, ArrayRef<Segment> group, int64_t bytes,
                           function_ref<Expr(const Segment &)> locate) const {
  auto load = [&](Type type, const Segment &segment) -> Value {
    return emit.create<LLVM::LoadOp>(type, toPointer(emit, locate(segment)), 1);
  };
  int64_t laneBytes = std::min<int64_t>(elementBytes, 4);
  auto type = VectorType::get(bytes / laneBytes, emit.builder.getIntegerType(8 * laneBytes));
  if (!loop.getMap())
    return load(type, group.front());
  Block &body = *loop.getMap();
  Lanes lanes(emit, bytes / elementBytes, run.values);
  VectorType flagBytes = lanes.typeOf(emit.builder.getI8Type());
  for (auto [argument, segment] : llvm::zip(body.getArguments(), group))
    lanes.set(argument, argument.getType().isInteger(1)
                            ? emit(load(flagBytes, segment)).differs(0)
                            : load(lanes.typeOf(argument.getType()), segment));
  for (Operation &op : body.without_terminator())
    lanes.add(&op);
  Value result = body.getTerminator()->getOperand(0);
  if (result.getType().isInteger(1))
    return emit.create<arith::ExtUIOp>(type, lanes.get(result));
  return emit.fold<LLVM::BitcastOp>(type, lanes.get(result));
}

Expr RunWriter::locateAdjacent(const Segment &segment, Expr cell, Expr offset) const {
  int64_t bytes = segment.sourceBytes;
  Expr item = segment.first - segment.before + (cell - segment.at);
  return segment.lineAddress + item * bytes +
         (bytes >= elementBytes ? offset * (bytes / elementBytes)
                                : offset / (elementBytes / bytes));
}

void RunWriter::writeVectors(const Run &run, bool isTiny) const {
  for (ArrayRef<Segment> group : groupSegments(run))
    writeVectors(run, group, isTiny);
}

void RunWriter::writeVectors(const Run &run, ArrayRef<Segment> group, bool isTiny) const {
  const Segment &segment = group.front();
  int64_t vectorBytes = isTiny ? kTinyBytes : sweeps.getVectorBytes();
  int64_t laneBytes = std::min<int64_t>(elementBytes, 4);
  Lanes lanes(emit, vectorBytes / laneBytes);
  Type lane = emit.builder.getIntegerType(8 * laneBytes);
  // Each lane knows which item of the run it holds.
  Expr firstItems =
      lanes.emitNumbers(lane, elementBytes / laneBytes) - lanes.splat(segment.before.to(lane));
  Expr count = lanes.splat(segment.count.to(lane));
  bool mayBeNegative = laneBytes == 1 || segment.before.getConstant() != 0;
  Value fills = hasFill ? repeatBits(emit, segment.fill, lanes.typeOf(lane)) : nullptr;

  Expr to = targetOf(segment.at);
  auto prefetchStreams = [&](Expr offset) {
    sweeps.prefetch(emit, to + offset);
    for (const Segment &source : group.take_front(loop.isScattered() ? 0 : group.size()))
      sweeps.prefetch(emit, locateAdjacent(source, source.at, offset), /*isBlended=*/hasFill);
  };
  auto move = [&](Expr start, int64_t bytes, Expr items) {
    for (int64_t number : llvm::seq(bytes / vectorBytes)) {
      Expr offset = start + number * vectorBytes;
      Expr vector = emit(emitItems(run, group, vectorBytes, [&](const Segment &source) {
        return locateAdjacent(source, source.at, offset);
      }));
      if (hasFill)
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
  for (ArrayRef<Segment> group : groupSegments(run))
    writeExactly(run, group);
}

void RunWriter::writeExactly(const Run &run, ArrayRef<Segment> group) const {
  const Segment &segment = group.front();
  Expr itemsAt = segment.at + segment.before;
  Expr low = segment.at.clamp(begin, end), high = (segment.at + segment.length).clamp(low, end);
  Expr itemsLow = itemsAt.clamp(low, high),
       itemsHigh = (itemsAt + segment.count).clamp(itemsLow, high);
  auto ifAny = [&](Expr from, Expr to, function_ref<void(Expr)> sweep) {
    emit.ifThen(from < to, [&] { sweep((to - from) * elementBytes); });
  };
  auto writeFills = [&](Expr from, Expr to) {
    ifAny(from, to,
          [&](Expr bytes) { sweeps.fill(emit, targetOf(from), segment.fill, bytes, streams); });
  };
  auto writeEach = [&] {
    emit.loop(itemsLow, itemsHigh, emit.index(1), [&](Expr cell) {
      Value element = emitItems(run, group, elementBytes,
                                [&](const Segment &source) { return sourceOf(source, cell); });
      emit.create<LLVM::StoreOp>(element, toPointer(emit, targetOf(cell)), 1);
    });
  };
  auto writeAll = [&](Expr bytes) {
    if (!loop.getMap())
      return sweeps.copy(emit, targetOf(itemsLow), sourceOf(segment, itemsLow), bytes, streams);
    sweeps.emitVectors(emit, targetOf(itemsLow), bytes, streams, [&](Expr offset) {
      return emitItems(run, group, sweeps.getVectorBytes(), [&](const Segment &source) {
        return locateAdjacent(source, itemsLow, offset);
      });
    });
  };

  if (segment.before.getConstant() != 0)
    writeFills(low, itemsLow);
  ifAny(itemsLow, itemsHigh, [&](Expr bytes) {
    Expr takesVectors = loop.getMap() ? bytes >= sweeps.getVectorBytes() : emit.boolean(true);
    for (const Segment &source : group)
      takesVectors = source.lineStride.equals(1) & takesVectors;
    emit.ifThen(takesVectors, [&] { writeAll(bytes); }, writeEach);
  });
  if (hasFill)
    writeFills(itemsHigh, high);
}

} // namespace mlir::jagged
