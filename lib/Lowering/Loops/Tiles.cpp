#include "Tiles.h"

#include "Parallel.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

int64_t fitSide(Expr size, int64_t most) {
  return llvm::alignToPowerOf2(std::clamp<int64_t>(size.getConstant().value_or(most), 1, most),
                               kTileStep);
}

Value Tile::load(Expr row, Expr column) const { return owner->load(*this, row, column); }

void Tile::store(Expr row, Expr column, Value number) const {
  owner->store(*this, row, column, number);
}

Exprs Source::findCell(Expr line, Expr cell) const {
  Exprs own = position;
  own.back() = own.back() + cell;
  return list.findCell(firstLine + line, own);
}

Value Source::read(Expr line, Expr cell, Type element) const {
  return Real(*list.emit, list.read(findCell(line, cell))).to(element);
}

Tile Tiles::allocate(int64_t rows, int64_t columns, Type element, bool runsDown) {
  Value memory = emit.create<memref::AllocOp>(MemRefType::get({rows, columns}, element));
  return {this, memory, element, rows, columns, runsDown};
}

Value Tiles::load(const Tile &tile, Expr row, Expr column) {
  return emit.create<memref::LoadOp>(tile.memory, Values{row, column});
}

void Tiles::store(const Tile &tile, Expr row, Expr column, Value element) {
  emit.create<memref::StoreOp>(element, tile.memory, Values{row, column});
}

void Tiles::visitCells(Extent extent, int64_t, Visit body) {
  emit.loop(emit.index(0), extent.rows, emit.index(1), [&](Expr row) {
    emit.loop(emit.index(0), extent.columns, emit.index(1),
              [&](Expr column) { body(row, column); });
  });
}

void Tiles::forEachColumn(const Tile &tile, Expr columns, bool hasRoom, Column body) {
  visitCells({emit.index(1), columns}, hasRoom ? tile.columns : 0,
             [&](Expr, Expr column) { body(Team(emit), column); });
}

Expr Tiles::holdsAnywhere(Extent, Cell) { return emit.boolean(true); }

void Tiles::fill(const Tile &tile, Extent extent, const Source &source) {
  setCells(tile, extent, [&](Expr down, Expr across) {
    return tile.runsDown ? source.read(across, down, tile.element)
                         : source.read(down, across, tile.element);
  });
}

void Tiles::drain(const Tile &tile, Extent extent, bool runsDown, const Destination &destination,
                  Finish finish) {
  takeCells(tile, extent, runsDown, [&](Expr down, Expr across, Value sum) {
    destination.output.store(runsDown ? destination.findCell(across, down)
                                      : destination.findCell(down, across),
                             finish(down, across, sum));
  });
}

void Tiles::setCells(const Tile &tile, Extent extent, Cell element) {
  auto set = [&](Expr row, Expr column) { tile.store(row, column, element(row, column)); };
  if (!tile.runsDown)
    return visitCells(extent, tile.columns, set);
  visitCells({extent.columns, extent.rows}, 0, [&](Expr column, Expr row) { set(row, column); });
}

void Tiles::takeCells(const Tile &tile, Extent extent, bool runsDown, Take take) {
  auto get = [&](Expr row, Expr column) { take(row, column, tile.load(row, column)); };
  if (!runsDown)
    return visitCells(extent, 0, get);
  visitCells({extent.columns, extent.rows}, 0, [&](Expr column, Expr row) { get(row, column); });
}

void Tiles::multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                     const Tile &rhs, Expr depth, Expr adds, Errands errands, ValueRange band) {
  auto op = emit.create<ProductOp>(sums.memory, lhs.memory, rhs.memory, extent.rows, extent.columns,
                                   depth, adds, errands.count, band, isTransposed);
  emitRegion(emit, op.getMeanwhile(), depth.getType(), [&](ArrayRef<Expr> number) {
    errands.run(number[0]);
    return Values();
  });
}

Type Target::getFactorType(Type element) const { return widen(element); }

void Target::runTiles(LinalgEmitter &emit, Expr tasks, int64_t,
                      function_ref<void(Tiles &, Expr)> body) const {
  forEachChunk(emit, tasks, emit.index(1), [&](Expr task, Span) {
    Tiles tiles(emit);
    body(tiles, task);
  });
}

} // namespace mlir::jagged
