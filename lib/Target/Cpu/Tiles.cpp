// On a CPU, tiles lie on the stack of a task, and the lanes of vectors run along their rows.

#include "CpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Tiles.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

class StackTiles : public Tiles {
public:
  explicit StackTiles(LinalgEmitter &emit) : Tiles(emit), task(emit.builder.getBlock()) {}

  /// An odd number of cache lines in a row spreads a column over all sets of the cache.
  Tile allocate(int64_t rows, int64_t columns, Type element, bool runsDown) override {
    OpBuilder::InsertionGuard guard(emit.builder);
    emit.builder.setInsertionPointToStart(task);
    int64_t line = kLineBytes / getElementBytes(element);
    auto type = MemRefType::get(
        {rows + ProductOp::kSpare, ((columns + ProductOp::kSpare + line - 1) / line | 1) * line},
        element);
    Value memory = emit.create<memref::AllocaOp>(type, emit.builder.getI64IntegerAttr(kLineBytes));
    return {this, memory, element, rows, columns, runsDown};
  }

  void visitCells(Extent extent, int64_t room, Visit body) override {
    emit.loop(emit.index(0), extent.rows, emit.index(1), [&](Expr row) {
      LaneTeam(emit).visit(extent.columns, emit.index(room),
                           [&](Expr column) { body(row, column); });
    });
  }

  /// It ends at the first row that has such a cell.
  Expr holdsAnywhere(Extent extent, Cell condition) override {
    Type narrow = emit.builder.getI32Type();
    auto either = [&](ValueRange some, ValueRange others) {
      return Values{emit(some[0]) | others[0]};
    };
    return emit.loopWhile(
        {emit.boolean(false), emit.index(0)},
        [&](ArrayRef<Expr> now) { return ~now[0] & (now[1] < extent.rows); },
        [&](ArrayRef<Expr> now) {
          Values found = LaneTeam(emit).combine(
              extent.columns, emit.index(0), {{emit.zero(narrow)}, either}, [&](Expr column) {
                return Values{emit.constant(narrow, 1).when(condition(now[1], column), 0)};
              });
          return Values{emit(found[0]).differs(0), now[1] + 1};
        })[0];
  }

  void setCells(const Tile &tile, Extent extent, Cell element) override {
    if (!tile.runsDown)
      return Tiles::setCells(tile, extent, element);
    forEachStrip(tile, extent, [&](const Tile &strip, Span columns) {
      Tiles::setCells(strip, {columns.length, extent.rows},
                      [&](Expr column, Expr row) { return element(row, columns.start + column); });
      emit.loop(emit.index(0), extent.rows, emit.index(kStrip), [&](Expr row) {
        transpose(strip, {emit.index(0), row}, tile, {row, columns.start});
      });
    });
  }

  void takeCells(const Tile &tile, Extent extent, bool runsDown, Take take) override {
    if (!runsDown)
      return Tiles::takeCells(tile, extent, runsDown, take);
    forEachStrip(tile, extent, [&](const Tile &strip, Span columns) {
      emit.loop(emit.index(0), extent.rows, emit.index(kStrip), [&](Expr row) {
        transpose(tile, {row, columns.start}, strip, {emit.index(0), row});
      });
      Tiles::takeCells(
          strip, {columns.length, extent.rows}, false,
          [&](Expr column, Expr row, Value own) { take(row, columns.start + column, own); });
    });
  }

private:
  static constexpr int64_t kStrip = 8;

  /// Some columns at a time pass through a tile in which they are rows.
  void forEachStrip(const Tile &tile, Extent extent, function_ref<void(const Tile &, Span)> body) {
    Tile strip = allocate(kStrip, tile.rows, tile.element, /*runsDown=*/false);
    emit.loop(emit.index(0), extent.columns, emit.index(kStrip),
              [&](Expr first) { body(strip, {first, (extent.columns - first).min(kStrip)}); });
  }

  /// A square, by swapping ever smaller ones across its diagonal.
  void transpose(const Tile &source, Extent from, const Tile &target, Extent to) const {
    auto type = VectorType::get(kStrip, source.element);
    Values lines = llvm::map_to_vector(llvm::seq(kStrip), [&](int64_t row) -> Value {
      return emit.create<vector::LoadOp>(type, source.memory,
                                         Values{from.rows + row, from.columns});
    });
    for (int64_t size = kStrip / 2; size > 0; size /= 2)
      lines = llvm::map_to_vector(llvm::seq(kStrip), [&](int64_t row) -> Value {
        auto picks = llvm::map_to_vector(llvm::seq(kStrip), [&](int64_t n) {
          return (n & ~size) + (row & size) + ((n & size) == 0 ? 0 : kStrip);
        });
        return emit.create<vector::ShuffleOp>(lines[row & ~size], lines[row | size], picks);
      });
    for (auto [row, line] : llvm::enumerate(lines))
      emit.create<vector::StoreOp>(line, target.memory, Values{to.rows + row, to.columns});
  }

  Block *task;
};

} // namespace

void CpuTarget::runTiles(LinalgEmitter &emit, Expr tasks, int64_t,
                         function_ref<void(Tiles &, Expr)> body) const {
  forEachChunk(emit, tasks, emit.index(1), [&](Expr task, Span) {
    StackTiles tiles(emit);
    body(tiles, task);
  });
}

} // namespace mlir::jagged
