// On a GPU, a block has the factors in shared memory, and each warp holds 16 columns of the other
// tiles in its registers, as the tensor cores want them. Lane `4 group + place` has the columns
// `group` and `group + 8`, and of every 8 rows the pair at `2 place`.

#ifndef JAGGED_TARGET_GPU_WARPTILES_H
#define JAGGED_TARGET_GPU_WARPTILES_H

#include "Launch.h"

#include "Lowering/Loops/Tiles.h"

#include <map>

namespace mlir::jagged {

class WarpTiles : public Tiles {
public:
  WarpTiles(LinalgEmitter &emit, Thread &thread, int64_t columns);

  Tile allocate(int64_t rows, int64_t columns, Type element, bool runsDown) override;
  Tile hold(int64_t rows, int64_t columns, Type element) override;
  Value load(const Tile &tile, Expr row, Expr column) override;
  void store(const Tile &tile, Expr row, Expr column, Value element) override;

  void forEachCell(const Tile &tile, Extent extent, Visit body) override;
  void forEachColumn(const Tile &tile, Expr columns, bool hasRoom, Column body) override;
  Expr holdsAnywhere(Extent extent, Cell condition) override;

  void fill(const Tile &tile, Extent extent, const Source &source) override;
  void drain(const Tile &tile, Extent extent, bool runsDown, const Destination &destination,
             Finish finish) override;

  void multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                const Tile &rhs, Expr depth, Expr adds, Errands, ValueRange) override;

  /// About how many registers a thread needs.
  int64_t countRegisters() const;

  bool usesTensorCores = false;

private:
  class Quad;
  /// A factor of a product, as a `kept` position and a term.
  struct Factor {
    const Tile &tile;
    bool termsAreRows;
  };

  /// A thread numbers its cells of a held tile in the order of the fragments of `mma`.
  static int64_t countCells(const Tile &tile) { return tile.rows / 2; }
  static int64_t findCell(int64_t ownRow, int64_t ownColumn) {
    return ownRow / 2 * 4 + ownColumn * 2 + ownRow % 2;
  }
  Expr rowOf(int64_t cell) const { return place * 2 + (cell / 4 * 8 + cell % 2); }
  Expr columnOf(int64_t cell) const { return firstColumn + group + cell / 2 % 2 * 8; }
  Value get(const Tile &tile, int64_t cell) const;
  void set(const Tile &tile, int64_t cell, Value element) const;
  bool isHeld(const Tile &tile) const { return variables.contains(tile.memory); }
  /// Where a tile in shared memory has a cell.
  Value pointTo(const Tile &tile, Expr row, Expr column) const;

  /// The warps that have any of these columns run `body`.
  void withColumns(Expr columns, function_ref<void()> body) const;
  /// Copies rows of a held tile, from `first` on, to memory that only this warp will read.
  void stage(const Tile &held, int64_t first, const Tile &staged);
  const Tile &findStage(const Tile &held, int64_t rows, bool runsDown);
  void awaitFills();

  void multiplyInLanes(const Tile &sums, Expr rows, Factor lhs, const Tile &rhs, Expr depth);
  void multiplyInCores(const Tile &sums, Expr rows, Factor lhs, const Tile &rhs, Expr depth);
  Values loadSquare(Factor factor, Expr kept, int64_t term, bool keptFirst) const;

  Thread &thread;
  const int64_t threads;
  const Expr group, place, firstColumn;
  /// Of the thread's rows and its two columns, those that the step is at. Unless it is null,
  /// `isSecond` picks the column at run time.
  int64_t ownRow = 0, ownColumn = 0;
  Expr isSecond;
  /// The block in which copies are under way that no product has waited for.
  Block *filling = nullptr;
  int64_t heldBytes = 0;
  /// Those of each held tile, whose memory is the first of them.
  DenseMap<Value, Values> variables;
  std::map<std::pair<int64_t, bool>, Tile> stages;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_WARPTILES_H
