// The schedule for runs: the order in which a task visits its own. Tasks split the cells of the
// result, not its runs, so that one huge row still balances.

#include "RunWriter.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kTaskBytes = 256 << 10;
/// Enough to cover the latency of memory. Many more would be dropped.
constexpr int64_t kScatteredBytesAhead = 2048;
/// The bounds of a batch of small runs, whose addresses are found before any is copied.
constexpr int64_t kLeastBatch = 16, kMostBatch = 8192;

class RunTask : RunWriter {
public:
  using RunWriter::RunWriter;

  void emitBody() {
    Expr first = findRunAt(begin, emit.index(0)), last = findRunAt(end.max(1) - 1, first) + 1;
    // The outer tasks take the empty runs around all cells, which may still have faults to report.
    first = first.when(begin > 0, 0);
    last = last.when(end < cells, runs).min(runs);
    loop.isPacked() ? writeInBatches(*this, first, last) : writeEqual(first, last);
    sweeps.fence(emit, streams);
  }

private:
  /// Runs along the innermost axis of the loop, which end before `last`.
  struct Line {
    ArrayRef<Expr> outer;
    Expr last;
    /// If there are several lines: the one that is prefetched when the end of this one is near.
    ArrayRef<Expr> later = {};

    Line upTo(Expr end) const { return {outer, end, later}; }
  };

  Run readRun(const Line &line, Expr number) const {
    Exprs position(line.outer);
    position.push_back(number);
    return read(position);
  }

  Run readAhead(const Line &line, Expr number) const {
    if (line.later.empty())
      return readRun(line, (number + runsAhead).min(line.last - 1));
    Expr inner = counts.back(), next = number + runsAhead.min(inner), wraps = next >= inner;
    Exprs position;
    for (auto [own, later] : llvm::zip_equal(line.outer, line.later))
      position.push_back(later.when(wraps, own));
    position.push_back((next - inner).when(wraps, next));
    return read(position);
  }

  /// Writes a run if it `exists` and is short, and gives whether it did. Short runs get an inner
  /// loop of this, which has no call and keeps all in registers.
  Expr tryRun(const Line &line, Expr number, Expr exists) const {
    auto write = [&] {
      if (loop.isScattered())
        emit.ifThen(isFar, [&] { prefetch(readAhead(line, number)); });
      Run run = readRun(line, number);
      Expr fits = isShort(run);
      emit.ifThen(emit.create<LLVM::ExpectOp>(fits, emit.boolean(true)),
                  [&] { writeVectors(run); });
      return Values{fits};
    };
    return emit.ifElse(exists, write, [&] { return Values{emit.boolean(false)}; })[0];
  }

  /// Otherwise LLVM steps every address of the exact path along with the short runs.
  Expr freeze(Expr number) const {
    return emit.toIndex(emit.create<LLVM::FreezeOp>(number.to(word)));
  }

  /// Divides only once for each line of runs.
  void writeEqual(Expr first, Expr last) {
    if (loop.isScattered() && !loop.getMap())
      addresses =
          emit.create<LLVM::AllocaOp>(LLVM::LLVMPointerType::get(word.getContext()), word,
                                      emit.constant(word, kMostBatch + Sweeps::kGatherAhead));
    Expr length = meanCells.max(1);
    Expr low = begin.ceilDiv(length), high = (end - getSpillCells()).max(0) / length;
    if (counts.size() == 1)
      return writeLine({{}, last}, first, low, high);
    Expr inner = counts.back().max(1);
    Expr lastLine = last.ceilDiv(inner), linesAhead = runsAhead.ceilDiv(inner);
    auto locate = [&](Expr line) { return emit.delinearize(line, ArrayRef(counts).drop_back()); };
    emit.loop(first / inner, lastLine, emit.index(1), [&](Expr outer) {
      Expr base = outer * inner;
      Exprs later = loop.isScattered() ? locate((outer + linesAhead).min(lastLine - 1)) : Exprs();
      writeLine({locate(outer), (last - base).min(inner), later}, (first - base).max(0), low - base,
                high - base);
    });
  }

  /// Only the runs in `[low, high)` have room for their vectors within the task.
  void writeLine(const Line &line, Expr first, Expr low, Expr high) const {
    auto writeSome = [&](ArrayRef<Expr> carried) {
      Expr start = carried[0], nextBatch = carried[1];
      Line roomy = line.upTo(high.clamp(start, line.last).when(start >= low, start));
      if (addresses && !loop.isRegular()) {
        // No batch is tried again among the runs of one that has failed.
        Expr mayBatch = start >= nextBatch;
        start = writeBatches(line.upTo(roomy.last.when(mayBatch, start)), start);
        nextBatch = (start + kMostBatch).when(mayBatch, nextBatch);
      }
      Expr stop = freeze(loop.isRegular() ? writeRegular(roomy, start) : writeShort(roomy, start));
      emit.ifThen(stop < line.last, [&] { writeExactly(readRun(line, stop)); });
      return Values{stop + 1, nextBatch};
    };
    emit.loopWhile(
        {first, low}, [&](ArrayRef<Expr> carried) { return carried[0] < line.last; }, writeSome);
  }

  /// Writes the runs from `start` on while they are short, and gives the first that is not.
  Expr writeShort(const Line &line, Expr start) const {
    return emit.loopWhile(
        start, [&](Expr number) { return tryRun(line, number, number < line.last); },
        [](Expr number) { return number + 1; });
  }

  /// The same for regular runs. Those that are short are adjacent, so their loop needs no test.
  Expr writeRegular(const Line &line, Expr start) const {
    auto fits = [&](Expr number) { return isShort(readRun(line, number)); };
    Expr stop = emit.partitionPoint(start, line.last.when(fits(start), start), fits);
    auto write = [&](bool isTiny) {
      emit.loop(start, stop, emit.index(1), [&](Expr number) {
        Run run = readRun(line, number);
        takeOutReports(emit);
        writeVectors(run, isTiny);
      });
    };
    emit.ifThen(areTiny, [&] { write(true); }, [&] { write(false); });
    return stop;
  }

  /// Writes small scattered runs from `start` on while they are plain copies, and gives the next.
  /// The loop that copies them is so short that the processor has dozens of misses under way.
  Expr writeBatches(const Line &line, Expr start) const {
    Expr bytes = meanCells * elementBytes;
    Expr areSmall = (bytes - 1).isBelow(Sweeps::kMostGatheredBytes);
    auto countFrom = [&](Expr number) { return (line.last - number).min(kMostBatch); };
    auto tryBatch = [&](Expr number) {
      Expr found = (line.last - number).min(kMostBatch + Sweeps::kGatherAhead);
      Expr areCopies = findAddresses(line, number, found);
      emit.ifThen(areCopies, [&] {
        sweeps.gather(emit, targetOf(readRun(line, number).at), addresses, countFrom(number), bytes,
                      elementBytes, isFar);
        takeOutReports(emit);
      });
      return Values{areCopies};
    };
    auto goesOn = [&](Expr number) {
      return emit.ifElse(
          areSmall & (countFrom(number) >= kLeastBatch), [&] { return tryBatch(number); },
          [&] { return Values{emit.boolean(false)}; })[0];
    };
    return emit.loopWhile(start, goesOn, [&](Expr number) { return number + countFrom(number); });
  }

  /// Gives whether each of the `count` runs from `first` on is a copy of what is at its address.
  Expr findAddresses(const Line &line, Expr first, Expr count) const {
    auto find = [&](Expr entry, ArrayRef<Expr> before) {
      Segment segment = readRun(line, first + entry).segments.front();
      // This comes first, to be simplified when the reports go.
      Expr isOther = segment.count.differs(meanCells) | segment.lineStride.differs(1);
      isOther = takeOutReports(emit) | isOther;
      emit.create<LLVM::StoreOp>(
          sourceOf(segment, segment.at + segment.before).to(word),
          emit.create<LLVM::GEPOp>(addresses.getType(), word, addresses, Values{entry.to(word)}));
      return Values{before[0] | isOther};
    };
    return ~emit.loop(emit.index(0), count, emit.index(1), emit.boolean(false), find)[0];
  }

  Type word = emit.builder.getI64Type();
  Expr runsAhead =
      (emit.index(kScatteredBytesAhead / elementBytes) / meanCells.max(1)).clamp(8, 24);
  /// Room on the stack for those of a batch, if the runs are scattered copies.
  Value addresses;
};

} // namespace

scf::ForallOp scheduleRuns(Emitter &emit, const RunLoop &loop, Sweeps &sweeps) {
  return emitTasks(
      emit, loop.emitCellCount(emit), emit.index(kTaskBytes / loop.getElementBytes()),
      [&](Expr begin, Expr end) { RunTask(emit, sweeps, loop, begin, end).emitBody(); });
}

} // namespace mlir::jagged
