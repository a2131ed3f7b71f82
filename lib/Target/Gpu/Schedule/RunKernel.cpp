// The schedule for runs. A block takes a tile of the flat result, reads each of its runs once, and
// lists their pieces in shared memory. A thread then puts aligned vectors together from that list,
// so stores fill their sectors, and the work is even however the lengths are skewed.

#include "Kernel.h"

#include "jagged/Lowering/LinalgEmitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

/// The layout of the list. A piece is a copy within its fill, and its cells count from the tile's.
struct Pieces {
  /// Where its fields are. After these come the addresses and any strides of its sources, and then
  /// the values that differ from run to run.
  enum Field : uint8_t { kEnd = 0, kStart = 4, kFirstItem = 8, kItems = 12, kSources = 16 };

  explicit Pieces(const RunLoop &loop)
      : sources(loop.getMap() != nullptr ? loop.countSources() : 1),
        perRun(loop.countSources() / sources), hasStrides(perRun > 1 && loop.hasStridedSource()),
        runValues(loop.getRunValues()), bytes(kSources + 8 * sources * (hasStrides ? 2 : 1)) {
    for (Value value : runValues) {
      places.push_back(bytes);
      bytes += llvm::alignTo(getElementBytes(value.getType()), 8);
    }
    // Eight blocks' lists fit a multiprocessor.
    capacity = std::min<int64_t>(512, llvm::bit_floor<uint64_t>((16 << 10) / bytes));
    mostRuns = (capacity - 1) / perRun;
  }

  int64_t sources, perRun;
  bool hasStrides;
  Values runValues;
  SmallVector<int64_t> places;
  int64_t bytes, capacity, mostRuns;
};

/// A vector has at most 8 elements, since the code for each is repeated.
int64_t countLanes(const RunLoop &loop) {
  return std::min<int64_t>(kVectorBytes / loop.getElementBytes(), 8);
}

/// Among packed runs, each counts as this many cells beside its own, so that empty ones are shared
/// out too.
int64_t weighRun(const RunLoop &loop) { return 6 * countLanes(loop); }

class RunKernel : RunReader {
public:
  RunKernel(Emitter &emit, const RunLoop &loop, Thread &thread, Expr tileCells)
      : RunReader(emit, loop), thread(thread), pieces(loop), lanes(countLanes(loop)),
        narrow(emit.builder.getI32Type()), bits(emit.builder.getIntegerType(8 * elementBytes)),
        vectorType(VectorType::get(lanes, bits)), tileCells(tileCells),
        list(RawBuffer(emit, thread.share(pieces.capacity * pieces.bytes / 8).memory).address) {}

  void writeTile() {
    loop.isPacked() ? findPackedTile() : findEqualTile();
    origin = begin & -lanes;
    listPieces();
    thread.waitForBlock();
    Expr low = (begin - origin).to(narrow), high = (end - origin).to(narrow);
    emit.loop((thread.number * lanes).to(narrow), high,
              emit.constant(narrow, kBlockThreads * lanes),
              [&](Expr cell) { store(readVector(cell), cell, low, high); });
  }

private:
  Expr getRunLength() const { return (cells / runs.max(1)).max(1); }

  void findEqualTile() {
    begin = thread.block * tileCells;
    end = (begin + tileCells).min(cells);
    firstRun = begin / getRunLength();
    endRun = (end - 1) / getRunLength() + 1;
  }

  /// Two threads search for the two ends, in a line of all cells with each run's weight after it.
  void findPackedTile() {
    List bounds = thread.share(4);
    int64_t weight = weighRun(loop);
    emit.ifThen(thread.number < 2, [&] {
      Expr place = (thread.block + thread.number) * tileCells;
      auto halve = [&](ArrayRef<Expr> range) {
        Expr middle = (range[0] + range[1]) / 2, runEnd = readEnd(middle).minUnsigned(cells);
        Expr isBefore = runEnd + (middle + 1) * weight <= place;
        return Values{(middle + 1).when(isBefore, range[0]), range[1].when(isBefore, middle),
                      range[2].when(isBefore, runEnd)};
      };
      Exprs found = emit.loopWhile(
          {emit.index(0), runs, cells}, [](ArrayRef<Expr> range) { return range[0] < range[1]; },
          halve);
      bounds.store(thread.number, found[0]);
      bounds.store(thread.number + 2, (place - found[0] * weight).clamp(0, found[2]));
    });
    thread.waitForBlock();
    firstRun = bounds[emit.index(0)];
    endRun = (bounds[emit.index(1)] + 1).min(runs).max(firstRun);
    begin = bounds[emit.index(2)];
    end = bounds[emit.index(3)].min(begin + tileCells);
  }

  Value fieldOf(Expr piece, int64_t place) const {
    return toPointer(emit, piece + place, kSharedAddressSpace);
  }
  Expr get(Expr piece, int64_t place, Type type) const {
    return emit(emit.create<LLVM::LoadOp>(type, fieldOf(piece, place), place % 8 == 0 ? 8 : 4));
  }
  void set(Expr piece, int64_t place, Value value) const {
    emit.create<LLVM::StoreOp>(toBits(emit, value), fieldOf(piece, place), place % 8 == 0 ? 8 : 4);
  }

  void listPieces() {
    auto inTile = [&](Expr cell) { return (cell - origin).clamp(0, 1 << 30).to(narrow); };
    // Bad offsets may give a tile more runs than it has room for. All are read for their faults.
    thread.strideInBlock(firstRun, endRun, [&](Expr number) {
      Run run = read(emit.delinearize(number, counts));
      emit.ifThen(number - firstRun < pieces.mostRuns, [&] {
        for (int64_t own : llvm::seq(pieces.perRun)) {
          Expr piece = list + ((number - firstRun) * pieces.perRun + own) * pieces.bytes;
          const Segment &copy = run.segments[own];
          Expr firstItem = copy.at + copy.before;
          set(piece, Pieces::kEnd,
              inTile(own + 1 < pieces.perRun ? copy.at + copy.length : run.end));
          if (hasFill && loop.hasGaps())
            set(piece, Pieces::kStart, inTile(run.at));
          set(piece, Pieces::kFirstItem, inTile(firstItem));
          set(piece, Pieces::kItems, (inTile(firstItem + copy.count) - inTile(firstItem)).max(0));
          for (int64_t source : llvm::seq(pieces.sources))
            set(piece, Pieces::kSources + 8 * source, sourceOf(run.segments[own + source], origin));
          if (pieces.hasStrides)
            set(piece, Pieces::kSources + 8, copy.lineStride);
          for (auto [value, place] : llvm::zip_equal(pieces.runValues, pieces.places))
            set(piece, place, run.values.lookup(value));
        }
      });
    });
    // The rest of the list is pieces that never start or end.
    Expr used = (endRun - firstRun).min(pieces.mostRuns) * pieces.perRun;
    thread.strideInBlock(
        used, loop.isPacked() ? emit.index(pieces.capacity) : used + 1, [&](Expr own) {
          Expr piece = list + own * pieces.bytes;
          set(piece, Pieces::kEnd, emit.index(0x7fffffff7fffffff));
          set(piece, Pieces::kFirstItem, emit.index(0));
          for (auto [value, place] : llvm::zip_equal(pieces.runValues, pieces.places))
            set(piece, place, emit.zero(value.getType()));
        });
  }

  /// The piece that holds `cell`, or one that is not far before it.
  Expr guessPiece(Expr cell) const {
    if (!loop.isPacked()) {
      Expr length = getRunLength(), inRuns = begin - firstRun * length + widen(cell);
      Expr run = (inRuns * (emit.index(int64_t{1} << 32) / length)) >> 32;
      return list + run * (pieces.perRun * pieces.bytes);
    }
    Expr piece = list;
    for (int64_t step = pieces.capacity / 2; step > 0; step /= 2)
      piece =
          (piece + step * pieces.bytes)
              .when(get(piece, (step - 1) * pieces.bytes + Pieces::kEnd, narrow) <= cell, piece);
    return piece;
  }

  /// The first piece from `piece` on that ends after `cell`. It is seldom more than a step away.
  Expr advance(Expr piece, Expr cell) const {
    auto isPast = [&](Expr own) { return get(own, Pieces::kEnd, narrow) <= cell; };
    piece = (piece + pieces.bytes).when(isPast(piece), piece);
    auto skip = [&] {
      return Values{emit.loopWhile(piece, isPast, [&](Expr own) { return own + pieces.bytes; })};
    };
    return emit.ifElse(isPast(piece), skip, [&] { return Values{piece}; })[0];
  }

  /// The first item of `piece`, and the number of its items.
  Span getItems(Expr piece) const {
    Value both = get(piece, Pieces::kFirstItem, VectorType::get(2, narrow));
    return {emit.fold<vector::ExtractOp>(both, 0), emit.fold<vector::ExtractOp>(both, 1)};
  }

  Expr widen(Expr cell) const { return emit.fold<arith::IndexCastUIOp>(cells.getType(), cell); }

  Expr strideOf(Expr piece, int64_t source) const {
    return pieces.hasStrides
               ? emit.toIndex(get(piece, Pieces::kSources + 8, emit.builder.getI64Type()))
               : sources[source].strides.back();
  }

  /// Where a source has what goes to `cell + lane`.
  Expr locate(Expr piece, int64_t source, Expr cell, int64_t lane) const {
    Expr first = emit.toIndex(get(piece, Pieces::kSources + 8 * source, emit.builder.getI64Type()));
    Expr step = strideOf(piece, source) * loop.getSourceBytes(source);
    return first + widen(cell) * step + step * lane;
  }

  /// A value of the loop's body, as it is in the run of `piece`.
  Value recall(Expr piece, Value value) const {
    const auto *found = llvm::find(pieces.runValues, value);
    if (found == pieces.runValues.end())
      return value;
    Type stored = emit.builder.getIntegerType(8 * getElementBytes(value.getType()));
    return fromBits(emit, get(piece, pieces.places[found - pieces.runValues.begin()], stored),
                    value.getType());
  }

  /// The bits of an item, given those of each source.
  Value compute(Expr piece, ValueRange given) const {
    Block *map = loop.getMap();
    if (map == nullptr)
      return given.front();
    IRMapping values;
    for (Value value : pieces.runValues)
      values.map(value, recall(piece, value));
    for (auto [argument, own] : llvm::zip_equal(map->getArguments(), given))
      values.map(argument, fromBits(emit, emit(own), argument.getType()));
    for (Operation &op : map->without_terminator())
      emit.builder.clone(op, values);
    return toBits(emit, values.lookupOrDefault(map->back().getOperand(0)));
  }

  Value readItem(Expr piece, Expr cell, int64_t lane) const {
    return compute(piece, llvm::map_to_vector(llvm::seq(pieces.sources), [&](int64_t source) {
                     int64_t bytes = loop.getSourceBytes(source);
                     return load(emit.builder.getIntegerType(8 * bytes),
                                 locate(piece, source, cell, lane), getAlignment(bytes));
                   }));
  }

  Value readFill(Expr piece, Expr cell) const {
    if (!hasFill)
      return emit.constant(bits, 0);
    Expr fill = emit(recall(piece, loop.getFill()));
    return loop.hasGaps() ? fill.when(cell >= get(piece, Pieces::kStart, narrow), 0) : fill;
  }

  Values makeVector(function_ref<Value(int64_t)> elementOf) const {
    return {emit.create<vector::FromElementsOp>(vectorType,
                                                llvm::map_to_vector(llvm::seq(lanes), elementOf))};
  }

  /// All cells are items of one piece.
  Values readItems(Expr piece, Expr cell) const {
    Expr isAligned = emit.boolean(true);
    auto alignmentOf = [&](int64_t source) {
      return std::min(kVectorBytes, lanes * loop.getSourceBytes(source));
    };
    for (int64_t source : llvm::seq(pieces.sources))
      isAligned = (locate(piece, source, cell, 0) % alignmentOf(source)).equals(0) &
                  strideOf(piece, source).equals(1) & isAligned;
    auto loadVectors = [&] {
      Values vectors = llvm::map_to_vector(llvm::seq(pieces.sources), [&](int64_t source) {
        Type element = emit.builder.getIntegerType(8 * loop.getSourceBytes(source));
        return load(VectorType::get(lanes, element), locate(piece, source, cell, 0),
                    alignmentOf(source));
      });
      return loop.getMap() == nullptr ? vectors : makeVector([&](int64_t lane) {
        return compute(piece, llvm::map_to_vector(vectors, [&](Value all) -> Value {
                         return emit.create<vector::ExtractOp>(all, lane);
                       }));
      });
    };
    auto loadLanes = [&] {
      return makeVector([&](int64_t lane) { return readItem(piece, cell, lane); });
    };
    return toValues(emit.ifElse(isAligned, loadVectors, loadLanes));
  }

  /// Each cell looks for its own piece.
  Values readCells(Expr piece, Expr cell) const {
    return makeVector([&](int64_t lane) -> Value {
      piece = lane == 0 ? piece : advance(piece, cell + lane);
      Span items = getItems(piece);
      return emit.ifElse((cell + lane - items.start).isBelow(items.length),
                         [&] { return Values{readItem(piece, cell, lane)}; },
                         [&] { return Values{readFill(piece, cell + lane)}; })[0];
    });
  }

  Value readVector(Expr cell) const {
    Expr piece = guessPiece(cell);
    piece = loop.isPacked() ? piece : advance(piece, cell);
    auto holds = [&](function_ref<Expr(Span)> test) {
      // Among short runs a warp would take every branch, so it takes only the last.
      return emit.ifElse(
          getRunLength() >= 8 * lanes, [&] { return Values{test(getItems(piece))}; },
          [&] { return Values{emit.boolean(false)}; })[0];
    };
    auto areItems = [&](Span items) {
      return (cell >= items.start) & (cell + lanes <= items.end());
    };
    auto areFills = [&](Span items) {
      return ((cell >= items.end()) | (cell + lanes <= items.start)) &
             (cell + lanes <= get(piece, Pieces::kEnd, narrow));
    };
    auto readOthers = [&] {
      return toValues(emit.ifElse(
          hasFill && !loop.isPacked() ? holds(areFills) : emit.boolean(false),
          [&] { return Values{repeatBits(emit, readFill(piece, cell), vectorType)}; },
          [&] { return readCells(piece, cell); }));
    };
    return emit.ifElse(holds(areItems), [&] { return readItems(piece, cell); }, readOthers)[0];
  }

  /// Only the cells in `[low, high)` are the tile's.
  void store(Value all, Expr cell, Expr low, Expr high) const {
    Expr address = targetOf(origin) + widen(cell) * elementBytes;
    auto put = [&](Value value, Expr at, int64_t alignment) {
      emit.create<LLVM::StoreOp>(value, toPointer(emit, at, kGlobalAddressSpace), alignment);
    };
    auto storeLanes = [&] {
      for (int64_t lane : llvm::seq(lanes))
        emit.ifThen((cell + lane >= low) & (cell + lane < high), [&] {
          put(emit.create<vector::ExtractOp>(all, lane), address + lane * elementBytes,
              getAlignment(elementBytes));
        });
    };
    emit.ifThen((cell - low).isBelow((high - low - lanes + 1).max(0)),
                [&] { put(all, address, lanes * elementBytes); }, storeLanes);
  }

  /// A complex number is only aligned as its parts are.
  int64_t getAlignment(int64_t bytes) const {
    return isa<ComplexType>(loop.getElementType()) ? bytes / 2 : bytes;
  }

  Value load(Type type, Expr address, int64_t alignment) const {
    return emit.create<LLVM::LoadOp>(type, toPointer(emit, address, kGlobalAddressSpace),
                                     alignment);
  }

  Thread &thread;
  const Pieces pieces;
  const int64_t lanes;
  const IntegerType narrow, bits;
  const VectorType vectorType;
  const Expr tileCells, list;
  /// The cells and the runs of the tile, and the aligned cell that its pieces count from.
  Expr begin, end, firstRun, endRun, origin;
};

} // namespace

void scheduleRuns(Emitter &emit, const RunLoop &loop) {
  Expr cells = loop.emitCellCount(emit), runs = loop.emitRunCount(emit);
  int64_t lanes = countLanes(loop), mostRuns = Pieces(loop).mostRuns;
  Expr tileCells = emit.index((mostRuns - 1) * weighRun(loop)),
       work = cells + runs * weighRun(loop);
  if (!loop.isPacked()) {
    // Four vectors for each thread, if the runs of so many fit the list.
    Expr most = emit.index(4 * kBlockThreads * lanes);
    tileCells = ((cells / runs.max(1)).clamp(1, most) * (mostRuns - 1) & -lanes).min(most);
    work = cells;
  }
  gpu::LaunchOp launch =
      emitLaunch(emit, work.ceilDiv(tileCells).when(cells > 0, 0),
                 [&](Thread &thread) { RunKernel(emit, loop, thread, tileCells).writeTile(); });
  if (launch)
    launch->setDiscardableAttr(kResidentBlocksAttrName,
                               emit.builder.getIndexAttr(loop.isPlain() ? (lanes < 8 ? 8 : 6) : 5));
}

} // namespace mlir::jagged
