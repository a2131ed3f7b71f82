// Tiles come from memory and go back in vectors, wherever the addresses allow it.

#include "WarpTiles.h"

#include "jagged/Support/Bits.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {

/// All cells outside `extent` become zero, so a product needs no care for its last terms.
void WarpTiles::fill(const Tile &tile, Extent extent, const Source &source) {
  if (std::exchange(filling, emit.builder.getBlock()) != emit.builder.getBlock())
    thread.waitForBlock();
  auto orient = [&](auto down, auto across) {
    return tile.runsDown ? std::pair(across, down) : std::pair(down, across);
  };
  int64_t bytes = getElementBytes(tile.element), lanes = kVectorBytes / bytes;
  std::pair<int64_t, int64_t> room = orient(tile.rows, tile.columns);
  std::pair<Expr, Expr> used = orient(extent.rows, extent.columns);
  // Neighbouring threads take the parts of a line.
  auto forEachPart = [&](int64_t size, function_ref<void(Expr line, Expr cell)> body) {
    int64_t parts = room.second / size, across = std::min(parts & -parts, kWarpThreads);
    int64_t down = threads / across;
    emit.loop(emit.index(0), emit.index(room.first), emit.index(down), [&](Expr first) {
      Expr line = first + thread.number / across;
      emit.ifThen((line < room.first) | emit.boolean(room.first % down == 0), [&] {
        emit.loop(emit.index(0), emit.index(parts), emit.index(across),
                  [&](Expr part) { body(line, (part + thread.number % across) * size); });
      });
    });
  };

  RawBuffer memory(emit, emit.viewMemory(source.list.getCells()));
  Expr isAligned = (memory.address % kVectorBytes).equals(0) & memory.strides.back().equals(1);
  for (Expr step : memory.strides.size() == 1 ? ArrayRef(source.list.inner.back())
                                              : ArrayRef(memory.strides).drop_back())
    isAligned = isAligned & (step % lanes).equals(0);
  auto copyVector = [&](Expr line, Expr cell) {
    Expr address = memory.address;
    for (auto [index, stride] : llvm::zip_equal(source.findCell(line, cell), memory.strides))
      address = address + index * stride * bytes;
    Type narrow = emit.builder.getI32Type();
    Expr count = (used.second.to(narrow) - cell.to(narrow))
                     .clamp(0, lanes)
                     .when(line.to(narrow) < used.first.to(narrow), 0);
    auto [row, column] = orient(line, cell);
    callNvvm(
        emit, "cp.async.cg.shared.global.16.s", nullptr,
        {pointTo(tile, row, column), toPointer(emit, address, kGlobalAddressSpace), count * bytes});
  };
  auto copyCell = [&](Expr line, Expr cell) {
    auto [row, column] = orient(line, cell);
    tile.store(row, column, emit.choose((line < used.first) & (cell < used.second), [&] {
      return source.read(line, cell, tile.element);
    }));
  };
  emit.ifThen(
      isAligned, [&] { forEachPart(lanes, copyVector); }, [&] { forEachPart(1, copyCell); });
}

void WarpTiles::awaitFills() {
  if (std::exchange(filling, nullptr) == nullptr)
    return;
  callNvvm(emit, "cp.async.wait.all", nullptr, {});
  thread.waitForBlock();
}

const Tile &WarpTiles::findStage(const Tile &held, int64_t rows, bool runsDown) {
  Tile &staged = stages[{rows, runsDown}];
  if (!staged.memory)
    staged = allocate(rows, held.columns, held.element, runsDown);
  return staged;
}

void WarpTiles::stage(const Tile &held, int64_t first, const Tile &staged) {
  thread.waitForWarp();
  for (int64_t cell : llvm::seq(countCells(staged)))
    staged.store(rowOf(cell), columnOf(cell), get(held, first / 2 + cell));
  thread.waitForWarp();
}

/// A square at a time passes through shared memory, so that a lane gets neighbouring cells, and the
/// code of `finish` is not repeated for every register.
void WarpTiles::drain(const Tile &tile, Extent extent, bool runsDown,
                      const Destination &destination, Finish finish) {
  const Tile &staged = findStage(tile, kTileStep, runsDown);
  int64_t bytes = getElementBytes(destination.output.getElementType());
  int64_t lanes = std::min(kVectorBytes / bytes, kTileStep / 2);
  // If the line is a column, it is one of the lane's own.
  llvm::SaveAndRestore either(isSecond, place >= 2);
  Expr ownLine = group + place / 2 * 8;
  auto drainPart = [&](Expr first, Expr part) {
    Expr line = (runsDown ? firstColumn : first) + ownLine;
    Expr begin = (runsDown ? first : firstColumn) + part;
    Expr count = ((runsDown ? extent.rows : extent.columns) - begin)
                     .when(line < (runsDown ? extent.columns : extent.rows), 0);
    auto compute = [&](Expr step) {
      return runsDown ? finish(begin + step, line, staged.load(part + step, line))
                      : finish(line, begin + step, staged.load(ownLine, begin + step));
    };
    Expr cell = destination.findCell(line, begin);
    Expr address = RawBuffer(emit, destination.output.getMemory()).address + cell * bytes;
    auto storeVector = [&] {
      Value all = emit.create<LLVM::PoisonOp>(
          VectorType::get(lanes, emit.builder.getIntegerType(8 * bytes)));
      for (int64_t lane : llvm::seq(lanes))
        all = emit.create<LLVM::InsertElementOp>(all, toBits(emit, compute(emit.index(lane))),
                                                 emit.constant(emit.builder.getI32Type(), lane));
      emit.create<LLVM::StoreOp>(all, toPointer(emit, address, kGlobalAddressSpace), lanes * bytes);
    };
    emit.ifThen((count >= lanes) & (address % (lanes * bytes)).equals(0), storeVector, [&] {
      emit.loop(emit.index(0), count.min(lanes), emit.index(1),
                [&](Expr step) { destination.output.store(cell + step, compute(step)); });
    });
  };
  withColumns(extent.columns, [&] {
    emit.loop(emit.index(0), extent.rows, emit.index(kTileStep), [&](Expr first) {
      for (int64_t own = 0; own < tile.rows; own += kTileStep)
        emit.ifThen(first.equals(own), [&] { stage(tile, own, staged); });
      emit.loop(emit.index(0), emit.index(kTileStep), emit.index(2 * lanes),
                [&](Expr pair) { drainPart(first, pair + place % 2 * lanes); });
    });
  });
}

} // namespace mlir::jagged
