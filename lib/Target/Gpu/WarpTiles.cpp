// Where the cells of tiles lie, and the steps over those in registers, which are unrolled.

#include "WarpTiles.h"

#include "GpuTarget.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/Bits.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

static int64_t countThreads(int64_t columns) { return columns / kTileStep * kWarpThreads; }

/// `position`, or the last of `count` if it lies past that, and whether it does not.
static std::pair<Expr, Expr> keepWithin(Emitter &emit, Expr position, Expr count) {
  Type narrow = emit.builder.getI32Type();
  Expr own = position.to(narrow), end = count.to(narrow);
  return {own.min(end - 1).to(position.getType()), own < end};
}

/// The four lanes that have a column.
class WarpTiles::Quad : public Team {
public:
  Quad(WarpTiles &tiles, int64_t rows) : Team(tiles.emit), tiles(tiles), rows(rows) {}

  Values combine(Expr count, Expr, const Monoid &monoid, Terms terms) const override {
    Values totals = monoid.identities;
    for (int64_t own : llvm::seq(rows / 4)) {
      tiles.ownRow = own;
      auto [row, exists] = keepWithin(emit, tiles.rowOf(findCell(own, 0)), count);
      Values next = monoid.combine(totals, terms(row));
      for (auto [total, value] : llvm::zip_equal(totals, next))
        total = emit.create<arith::SelectOp>(exists, value, total);
    }
    for (int64_t distance : {1, 2})
      totals = monoid.combine(totals, llvm::map_to_vector(totals, [&](Value total) -> Value {
                                return tiles.thread.shuffle(total, gpu::ShuffleMode::XOR,
                                                            emit.index(distance));
                              }));
    return totals;
  }

private:
  WarpTiles &tiles;
  int64_t rows;
};

WarpTiles::WarpTiles(LinalgEmitter &emit, Thread &thread, int64_t columns)
    : Tiles(emit), thread(thread), threads(countThreads(columns)), group(thread.lane / 4),
      place(thread.lane % 4), firstColumn(thread.number / kWarpThreads * kTileStep) {}

/// A tile keeps the order of its source. With a vector more in each line, eight lines that are
/// loaded together lie in different banks.
Tile WarpTiles::allocate(int64_t rows, int64_t columns, Type element, bool runsDown) {
  int64_t cells = (runsDown ? rows : columns) + kVectorBytes / getElementBytes(element);
  return {this,    thread.share({runsDown ? columns : rows, cells}, element),
          element, rows,
          columns, runsDown};
}

static Type getRegisterType(Type element) {
  return element.isF32() || element.isF64()
             ? element
             : IntegerType::get(element.getContext(), 8 * getElementBytes(element));
}

Tile WarpTiles::hold(int64_t rows, int64_t columns, Type element) {
  Tile tile = {this, nullptr, element, rows, columns};
  int64_t cells = rows < kTileStep ? 2 * rows : countCells(tile);
  heldBytes += cells * getElementBytes(element);
  Values own = llvm::map_to_vector(
      llvm::seq(cells), [&](int64_t) { return thread.makeVariable(getRegisterType(element)); });
  tile.memory = own.front();
  variables[tile.memory] = own;
  return tile;
}

int64_t WarpTiles::countRegisters() const {
  // Work on the cells between two products takes more than a product does.
  return heldBytes / 4 + (variables.size() > 1 ? 96 : 56);
}

Value WarpTiles::pointTo(const Tile &tile, Expr row, Expr column) const {
  int64_t cells = cast<MemRefType>(tile.memory.getType()).getDimSize(1);
  Expr cell = tile.runsDown ? column * cells + row : row * cells + column;
  return toPointer(emit,
                   emit.fold<memref::ExtractAlignedPointerAsIndexOp>(tile.memory) +
                       cell * getElementBytes(tile.element),
                   kSharedAddressSpace);
}

Value WarpTiles::get(const Tile &tile, int64_t cell) const {
  Value own =
      emit.create<LLVM::LoadOp>(getRegisterType(tile.element), variables.at(tile.memory)[cell]);
  return own.getType() == tile.element ? own : fromBits(emit, emit(own), tile.element);
}

void WarpTiles::set(const Tile &tile, int64_t cell, Value element) const {
  if (tile.element != getRegisterType(tile.element))
    element = toBits(emit, element);
  emit.create<LLVM::StoreOp>(element, variables.at(tile.memory)[cell]);
}

Value WarpTiles::load(const Tile &tile, Expr row, Expr column) {
  if (!isHeld(tile))
    return tile.runsDown ? Tiles::load(tile, /*row=*/column, /*column=*/row)
                         : Tiles::load(tile, row, column);
  if (tile.rows >= kTileStep)
    return get(tile, findCell(ownRow, ownColumn));
  int64_t first = 2 * row.getConstant().value_or(0);
  if (!isSecond)
    return get(tile, first + ownColumn);
  return emit.create<arith::SelectOp>(isSecond, get(tile, first + 1), get(tile, first));
}

void WarpTiles::store(const Tile &tile, Expr row, Expr column, Value element) {
  if (!isHeld(tile))
    return tile.runsDown ? Tiles::store(tile, /*row=*/column, /*column=*/row, element)
                         : Tiles::store(tile, row, column, element);
  set(tile,
      tile.rows >= kTileStep ? findCell(ownRow, ownColumn)
                             : 2 * row.getConstant().value_or(0) + ownColumn,
      element);
}

void WarpTiles::withColumns(Expr columns, function_ref<void()> body) const {
  emit.ifThen(firstColumn < columns, body);
}

void WarpTiles::forEachColumn(const Tile &tile, Expr columns, bool hasRoom, Column body) {
  withColumns(columns, [&] {
    for (int64_t own : {0, 1}) {
      ownColumn = own;
      std::pair<Expr, Expr> column = keepWithin(emit, columnOf(findCell(0, own)), columns);
      emit.ifThen(column.second | emit.boolean(hasRoom),
                  [&] { body(Quad(*this, tile.rows), column.first); });
    }
  });
}

void WarpTiles::forEachCell(const Tile &tile, Extent extent, Visit body) {
  forEachColumn(tile, extent.columns, /*hasRoom=*/true, [&](const Team &, Expr column) {
    for (int64_t own : llvm::seq(tile.rows / 4)) {
      ownRow = own;
      body(keepWithin(emit, rowOf(findCell(own, 0)), extent.rows).first, column);
    }
  });
}

Expr WarpTiles::holdsAnywhere(Extent extent, Cell condition) {
  Type narrow = emit.builder.getI32Type();
  List flag = thread.share(1, narrow);
  Expr only = emit.index(0);
  emit.ifThen(thread.number.equals(0), [&] { flag.store(only, emit.zero(narrow)); });
  thread.waitForBlock();
  forEachColumn({}, extent.columns, /*hasRoom=*/true, [&](const Team &, Expr column) {
    emit.loop(place, extent.rows, emit.index(4), [&](Expr row) {
      emit.ifThen(condition(row, column), [&] { flag.store(only, emit.constant(narrow, 1)); });
    });
  });
  thread.waitForBlock();
  Expr holds = flag[only].differs(0);
  thread.waitForBlock();
  return holds;
}

/// Replaces what `emitSmallExp` gives by the GPU's own power of 2, which also flushes to zero. It
/// is good to 22 bits, and the weights will be rounded to 11 or fewer.
static void approximate(arith::SelectOp flush) {
  auto power = flush.getFalseValue().getDefiningOp<math::ExpOp>();
  auto clamp = power ? power.getOperand().getDefiningOp<arith::SelectOp>() : nullptr;
  if (!clamp || !power->hasAttr(kNormalAttrName) || !power.getType().isF32() ||
      clamp.getCondition() != flush.getCondition())
    return;
  IRRewriter rewriter(flush);
  Emitter emit(rewriter, flush.getLoc());
  Value exponent = Real(emit, clamp.getFalseValue()) * llvm::numbers::log2e;
  rewriter.replaceOp(flush, callNvvm(emit, "ex2.approx.ftz", power.getType(), exponent));
}

void GpuTarget::runTiles(LinalgEmitter &emit, Expr tasks, int64_t columns,
                         function_ref<void(Tiles &, Expr)> body) const {
  int64_t registers = 0;
  bool usesTensorCores = false;
  auto runTask = [&](Thread &thread) {
    WarpTiles tiles(emit, thread, columns);
    body(tiles, thread.block);
    registers = tiles.countRegisters();
    usesTensorCores = tiles.usesTensorCores;
  };
  gpu::LaunchOp launch = emitLaunch(emit, tasks, runTask, countThreads(columns));
  if (!launch)
    return;
  if (usesTensorCores)
    launch.walk(approximate);
  launch->setAttr(kRegistersAttrName, emit.builder.getI64IntegerAttr(registers));
}

} // namespace mlir::jagged
