// Small matrices in fast memory, and the workers that share them: a CPU's thread with its stack, or
// a GPU's block with its shared memory and registers. Products and attention are written in these
// steps.

#ifndef JAGGED_LOWERING_LOOPS_TILES_H
#define JAGGED_LOWERING_LOOPS_TILES_H

#include "LineList.h"
#include "Team.h"

namespace mlir::jagged {

/// The sides of a tile are multiples of this.
inline constexpr int64_t kTileStep = 16;

/// The least side that holds `size`, or else `most`.
int64_t fitSide(Expr size, int64_t most);

class Tiles;

struct Tile {
  Value load(Expr row, Expr column) const;
  void store(Expr row, Expr column, Value number) const;

  Tiles *owner;
  /// It may have more cells, to spare.
  Value memory;
  Type element;
  int64_t rows, columns;
  /// Whether the lines of memory that it is filled from become its columns.
  bool runsDown = false;
};

/// Consecutive lines of a list, each from a `position` on, along its last axis.
struct Source {
  Exprs findCell(Expr line, Expr cell) const;
  Value read(Expr line, Expr cell, Type element) const;

  const LineList &list;
  Expr firstLine;
  Exprs position;
};

/// Lines of a result that are `lineCells` apart.
struct Destination {
  Expr findCell(Expr line, Expr cell) const { return firstCell + line * lineCells + cell; }

  const Output &output;
  Expr firstCell, lineCells;
};

/// The first rows and columns of a tile. A step may leave anything in its other cells.
struct Extent {
  Expr rows, columns;
};

/// Prefetches for the next tiles, which a CPU spreads over a product. Otherwise it would wait for
/// memory while it copies, and leave the memory idle while it multiplies.
struct Errands {
  Expr count;
  function_ref<void(Expr number)> run;
};

/// This one is a single thread. All workers make the same calls, each of which ends before the
/// next, but for a `fill`, which ends before the next product.
class Tiles {
public:
  using Cell = function_ref<Value(Expr row, Expr column)>;
  using Visit = function_ref<void(Expr row, Expr column)>;
  using Take = function_ref<void(Expr row, Expr column, Value element)>;
  using Finish = function_ref<Value(Expr row, Expr column, Value sum)>;
  using Column = function_ref<void(const Team &, Expr column)>;

  explicit Tiles(LinalgEmitter &emit) : emit(emit) {}
  virtual ~Tiles() = default;

  /// A factor, which is only filled and multiplied. It lasts for the task.
  virtual Tile allocate(int64_t rows, int64_t columns, Type element, bool runsDown);
  /// Any other tile. A step may touch only the cell that it is at or, in a tile with fewer than
  /// `kTileStep` rows, a constant row of its column.
  virtual Tile hold(int64_t rows, int64_t columns, Type element) {
    return allocate(rows, columns, element, /*runsDown=*/false);
  }
  virtual Value load(const Tile &tile, Expr row, Expr column);
  virtual void store(const Tile &tile, Expr row, Expr column, Value element);

  /// The stores of `body` may also be made for the other cells of held tiles like this one.
  virtual void forEachCell(const Tile &tile, Extent extent, Visit body) {
    visitCells(extent, tile.columns, body);
  }
  /// The same, if it `hasRoom`. All of a team run `body`, and combine the rows of `tile`.
  virtual void forEachColumn(const Tile &tile, Expr columns, bool hasRoom, Column body);
  /// It may be true all the same.
  virtual Expr holdsAnywhere(Extent extent, Cell condition);

  virtual void fill(const Tile &tile, Extent extent, const Source &source);
  /// If it `runsDown`, the columns become the lines, and `finish` may read what they hold.
  virtual void drain(const Tile &tile, Extent extent, bool runsDown, const Destination &destination,
                     Finish finish);

  /// Sets `extent` of `sums` to `lhs` times `rhs`, over `depth` terms, or adds that. The `band` of
  /// a `jagged_loop.product` may save work.
  virtual void multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                        const Tile &rhs, Expr depth, Expr adds, Errands errands,
                        ValueRange band = {});

protected:
  /// The stores of `body` may also be made for the columns up to `room`.
  virtual void visitCells(Extent extent, int64_t room, Visit body);
  virtual void setCells(const Tile &tile, Extent extent, Cell element);
  virtual void takeCells(const Tile &tile, Extent extent, bool runsDown, Take take);

  LinalgEmitter &emit;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_TILES_H
