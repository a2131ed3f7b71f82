// The schedule for runs. Each thread writes 16 aligned bytes of the flat result and finds the runs
// that they belong to, so stores are coalesced and the work is even however the lengths are skewed.

#include "Kernel.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kVectorBytes = 16;

class RunKernel : RunReader {
public:
  RunKernel(Emitter &emit, const RunLoop &loop)
      : RunReader(emit, loop), lanes(kVectorBytes / elementBytes),
        bits(emit.builder.getIntegerType(8 * elementBytes)),
        words(VectorType::get(kVectorBytes / 4, emit.builder.getI32Type())) {}

  void writeVector(Expr number) {
    Expr begin = number * lanes, end = (begin + lanes).min(cells);
    emit.loopWhile(
        begin, [&](Expr cell) { return cell < end; },
        [&](Expr cell) {
          Expr run = findRunAt(cell, emit.index(0));
          // Only packed runs may leave cells over.
          return emit.ifElse(
              loop.isPacked() ? run < runs : emit.boolean(true),
              [&] { return Values{writePiece(run, cell, end)}; },
              [&] { return Values{clear(cell, end)}; })[0];
        });
  }

private:
  /// Zeroes cells that belong to no run, and gives their end.
  Expr clear(Expr begin, Expr end) {
    if (loop.hasGaps())
      emit.loop(begin, end, emit.index(1),
                [&](Expr cell) { store(emit.constant(bits, 0), cell, getAlignment()); });
    return end;
  }

  /// Writes the cells of `run` in `[begin, end)`, and gives the cell to go on from.
  Expr writePiece(Expr run, Expr begin, Expr end) {
    Run found = read(emit.delinearize(run, counts));
    clear(begin, found.at.min(end));
    for (const Segment &segment : found.segments) {
      Expr low = segment.at.max(begin), high = (segment.at + segment.length).min(end);
      emit.ifThen((high - low).equals(lanes),
                  [&] { store(loadVector(segment, low), low, kVectorBytes); },
                  [&] {
                    emit.loop(low, high, emit.index(1), [&](Expr cell) {
                      store(loadElement(segment, cell), cell, getAlignment());
                    });
                  });
    }
    return found.end.clamp(begin + 1, end);
  }

  Value loadVector(const Segment &segment, Expr cell) {
    Expr item = cell - segment.at - segment.before, address = sourceOf(segment, cell);
    Expr isWhole = (item >= 0) & (item + lanes <= segment.count) & segment.lineStride.equals(1) &
                   (address % kVectorBytes).equals(0);
    auto loadWhole = [&] { return Values{load(words, address, kVectorBytes)}; };
    auto loadLanes = [&] {
      Values elements;
      for (int64_t lane : llvm::seq(lanes))
        elements.push_back(loadElement(segment, cell + lane));
      Value vector = emit.create<vector::FromElementsOp>(VectorType::get(lanes, bits), elements);
      return Values{emit.fold<LLVM::BitcastOp>(words, vector)};
    };
    auto loadPart = [&]() -> Values {
      if (!hasFill)
        return loadLanes();
      return toValues(emit.ifElse((item >= segment.count) | (item + lanes <= 0),
                                  [&] { return Values{repeatBits(emit, segment.fill, words)}; },
                                  loadLanes));
    };
    return emit.ifElse(isWhole, loadWhole, loadPart)[0];
  }

  Value loadElement(const Segment &segment, Expr cell) {
    Expr isItem =
        hasFill ? (cell - segment.at - segment.before).isBelow(segment.count) : emit.boolean(true);
    return emit.ifElse(
        isItem, [&] { return Values{load(bits, sourceOf(segment, cell), getAlignment())}; },
        [&] { return Values{segment.fill}; })[0];
  }

  /// A complex number is only aligned as its parts are.
  int64_t getAlignment() const {
    return isa<ComplexType>(loop.getElementType()) ? elementBytes / 2 : elementBytes;
  }

  Value load(Type type, Expr address, int64_t alignment) {
    return emit.create<LLVM::LoadOp>(type, toPointer(emit, address, kGlobalAddressSpace),
                                     alignment);
  }

  void store(Value value, Expr cell, int64_t alignment) {
    emit.create<LLVM::StoreOp>(value, toPointer(emit, targetOf(cell), kGlobalAddressSpace),
                               alignment);
  }

  int64_t lanes;
  IntegerType bits;
  VectorType words;
};

} // namespace

void scheduleRuns(Emitter &emit, const RunLoop &loop) {
  Expr vectors = loop.emitCellCount(emit).ceilDiv(kVectorBytes / loop.getElementBytes());
  // A grid can cover 8 TiB so, and a loop over it would cost the registers of a quarter of the
  // threads.
  gpu::LaunchOp launch = emitLaunch(emit, vectors.ceilDiv(kBlockThreads), [&](Thread &thread) {
    RunKernel(emit, loop).writeVector(thread.block * kBlockThreads + thread.number);
  });
  if (launch)
    launch->setDiscardableAttr(kResidentBlocksAttrName,
                               emit.builder.getIndexAttr(loop.isPlain() ? 8 : 5));
}

} // namespace mlir::jagged
