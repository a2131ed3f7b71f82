#include "Tiles.h"

#include "Parallel.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

int64_t fitSide(Expr size, int64_t most) {
  return llvm::alignToPowerOf2(std::clamp<int64_t>(size.getConstant().value_or(most), 1, most),
                               kTileStep);
}

Value Tile::load(Expr row, Expr column) const {
  return emit->create<memref::LoadOp>(memory, Values{row, column});
}

void Tile::store(Expr row, Expr column, Value element) const {
  emit->create<memref::StoreOp>(element, memory, Values{row, column});
}

Tile Tiles::allocate(int64_t rows, int64_t columns, Type element) {
  return {&emit, emit.create<memref::AllocOp>(MemRefType::get({rows, columns}, element)), rows,
          columns};
}

void Tiles::forEachCell(Extent extent, int64_t, function_ref<void(Expr, Expr)> body) {
  emit.loop(emit.index(0), extent.rows, emit.index(1), [&](Expr row) {
    emit.loop(emit.index(0), extent.columns, emit.index(1),
              [&](Expr column) { body(row, column); });
  });
}

void Tiles::forEachColumn(const Tile &tile, Expr columns, Column body) {
  forEachCell({emit.index(1), columns}, tile.columns,
              [&](Expr, Expr column) { body(Team(emit), column, emit.boolean(true)); });
}

Expr Tiles::holdsAnywhere(Extent, Cell) { return emit.boolean(true); }

void Tiles::fill(const Tile &tile, Extent extent, bool runsDown, Cell element) {
  auto set = [&](Expr row, Expr column) { tile.store(row, column, element(row, column)); };
  if (!runsDown)
    return forEachCell(extent, tile.columns, set);
  forEachCell({extent.columns, extent.rows}, 0, [&](Expr column, Expr row) { set(row, column); });
}

void Tiles::drain(const Tile &tile, Extent extent, bool runsDown, Take take) {
  auto get = [&](Expr row, Expr column) { take(row, column, tile.load(row, column)); };
  if (!runsDown)
    return forEachCell(extent, 0, get);
  forEachCell({extent.columns, extent.rows}, 0, [&](Expr column, Expr row) { get(row, column); });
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

void Target::runTiles(LinalgEmitter &emit, Expr tasks,
                      function_ref<void(Tiles &, Expr)> body) const {
  forEachChunk(emit, tasks, emit.index(1), [&](Expr task, Span) {
    Tiles tiles(emit);
    body(tiles, task);
  });
}

} // namespace mlir::jagged
