// Runs of varying length, in batches. One loop works out where each run of a batch lies, which LLVM
// can do in vectors. The loop that copies them then has little else to do.

#include "RunWriter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

/// With few, the prefetches of one batch are still under way while the next is listed.
constexpr int64_t kBatchRuns = 128;

class PackedBatch {
public:
  /// Lists the runs from `first` on, and after them those that are only to be prefetched.
  PackedBatch(const RunWriter &writer, Expr first, Expr last)
      : writer(writer), emit(writer.emit), batch(emit.builder.getBlock()), first(first),
        count((last - first).min(kBatchRuns)),
        listed(writer.loop.isScattered() ? (last - first).min(kRoom) : count),
        prefetches(writer.loop.isScattered() ? writer.isFar : emit.boolean(false)),
        kinds(allocateList(emit.builder.getI8Type())) {
    emit.loop(emit.index(0), listed, emit.index(1), [&](Expr entry) { list(entry); });
  }

  void write() const {
    emit.loop(emit.index(0), count, emit.index(kWordBits), [&](Expr block) { writeBlock(block); });
  }

private:
  static constexpr int64_t kRoom = kBatchRuns + kWordBits;
  /// A run that has cells or a fault, and one that cannot be written in whole vectors.
  static constexpr int64_t kBusy = 1, kExact = 2;

  /// It comes before the loop that fills it.
  Value allocateList(Type element) const {
    OpBuilder::InsertionGuard guard(emit.builder);
    emit.builder.setInsertionPointToStart(batch);
    return allocateOnStack(emit, kRoom, element);
  }

  /// The numbers that place a short run, once each source is made to start at its first cell.
  SmallVector<Expr *> findPlaces(RunReader::Run &run) const {
    SmallVector<Expr *> places;
    for (Segment &own : run.segments) {
      own.lineAddress = own.lineAddress + (own.first - own.before) * own.sourceBytes;
      own.lineStride = emit.index(1);
      places.append({&own.at, &own.length, &own.before, &own.count, &own.lineAddress});
    }
    llvm::erase_if(places, [](Expr *number) { return number->getConstant().has_value(); });
    return places;
  }

  void list(Expr entry) {
    RunReader::Run run = writer.read(first + entry);
    Expr isFaulty = takeOutReports(emit), zero = emit.constant(emit.builder.getI8Type(), 0);
    Expr busy = (zero + kBusy).when(run.end.differs(run.at) | isFaulty, 0);
    Expr exact = zero.when(writer.isShort(run) & ~isFaulty, kExact);
    emit.create<memref::StoreOp>(busy | exact, kinds, entry);
    DenseMap<Value, Value> stored;
    for (Expr *number : findPlaces(run)) {
      Value &own = stored[*number];
      if (!own) {
        own = allocateList(number->getType());
        emit.create<memref::StoreOp>(*number, own, entry);
      }
      lists.push_back(own);
    }
  }

  /// Its fill and the scalars of its map are read only now, since most runs may be empty.
  RunReader::Run fetch(Expr entry) const {
    RunReader::Run run = writer.read(first + entry);
    takeOutReports(emit);
    for (auto [number, own] : llvm::zip_equal(findPlaces(run), lists))
      *number = emit(emit.create<memref::LoadOp>(own, entry));
    for (Segment &own : run.segments)
      own.first = own.before;
    return run;
  }

  /// A bit for each listed run of a block that is of `kind`.
  Expr findBits(Expr block, int64_t kind) const {
    auto load = [&] {
      Expr own = emit(emit.create<vector::LoadOp>(
          VectorType::get(kWordBits, emit.builder.getI8Type()), kinds, block));
      // What lies past the last entry may be anything.
      Value isOfKind = emit.create<LLVM::FreezeOp>((own & kind).differs(0));
      Expr bits = emit.toIndex(emit.create<LLVM::BitcastOp>(emit.builder.getI64Type(), isOfKind));
      return Values{bits & (emit.index(-1) >> (block + kWordBits - listed).max(0))};
    };
    return emit.ifElse(block < listed, load, [&] { return Values{emit.index(0)}; })[0];
  }

  /// Empty runs cost no branch, and short ones get an inner loop that has no call. Each of those
  /// asks for a run of the next block, since a burst of prefetches would be dropped.
  void writeBlock(Expr block) const {
    auto isAny = [](Expr bits) { return bits.differs(0); };
    auto hasRuns = [&](ArrayRef<Expr> bits) { return isAny(bits[0]); };
    auto dropLowest = [](Expr bits) { return bits & (bits - 1); };
    Expr next = block + kWordBits, exact = findBits(block, kExact);
    auto ask = [&](Expr later) {
      emit.ifThen(prefetches,
                  [&] { writer.prefetch(fetch((next + later.lowestBit()).min(listed - 1))); });
      return dropLowest(later);
    };
    auto takeShort = [&](ArrayRef<Expr> bits) {
      Expr later = ask(bits[1]);
      writeShort(fetch(block + bits[0].lowestBit()));
      return Values{dropLowest(bits[0]), later};
    };
    auto takeSome = [&](ArrayRef<Expr> bits) {
      Expr others = bits[0] & exact, before = (others - 1) & ~others;
      Expr later = emit.loopWhile({bits[0] & before, bits[1]}, hasRuns, takeShort)[1];
      emit.ifThen(isAny(others),
                  [&] { writer.writeExactly(writer.read(first + block + others.lowestBit())); });
      return Values{dropLowest(bits[0] & ~before), later};
    };
    Exprs bits = {findBits(block, kBusy), findBits(next, kBusy).when(prefetches, 0)};
    emit.loopWhile(emit.loopWhile(bits, hasRuns, takeSome)[1], isAny, ask);
  }

  /// For a tiny scattered run, a whole vector would nearly always read a second cache line.
  void writeShort(const RunReader::Run &run) const {
    if (!writer.loop.isScattered())
      return writer.writeVectors(run);
    emit.ifThen(
        writer.meanCells <= RunWriter::kTinyBytes / 2 / writer.elementBytes,
        [&] { writer.writeVectors(run, /*isTiny=*/true); }, [&] { writer.writeVectors(run); });
  }

  const RunWriter &writer;
  Emitter &emit;
  Block *batch;
  Expr first, count, listed, prefetches;
  Value kinds;
  /// One for each of the places of a run. LLVM drops those that nothing reads.
  Values lists;
};

} // namespace

void writeInBatches(const RunWriter &writer, Expr first, Expr last) {
  writer.emit.loop(first, last, writer.emit.index(kBatchRuns),
                   [&](Expr start) { PackedBatch(writer, start, last).write(); });
}

} // namespace mlir::jagged
