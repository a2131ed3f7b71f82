// Small matrices in fast memory, and the workers that share them: a CPU's thread with its stack, or
// a GPU's block with its shared memory. Products and attention are written in these steps.

#ifndef JAGGED_LOWERING_LOOPS_TILES_H
#define JAGGED_LOWERING_LOOPS_TILES_H

#include "Team.h"

namespace mlir::jagged {

/// The sides of a tile are multiples of this.
inline constexpr int64_t kTileStep = 16;

/// The least side that holds `size`, or else `most`.
int64_t fitSide(Expr size, int64_t most);

struct Tile {
  Value load(Expr row, Expr column) const;
  void store(Expr row, Expr column, Value element) const;
  Type getElementType() const { return cast<MemRefType>(memory.getType()).getElementType(); }

  Emitter *emit;
  /// It may have more cells, to spare.
  Value memory;
  int64_t rows, columns;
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
/// next.
class Tiles {
public:
  using Cell = function_ref<Value(Expr row, Expr column)>;
  using Take = function_ref<void(Expr row, Expr column, Value element)>;
  /// A column that is not `present` must be left alone, but for the calls that its team makes.
  using Column = function_ref<void(const Team &, Expr column, Expr present)>;

  explicit Tiles(LinalgEmitter &emit) : emit(emit) {}
  virtual ~Tiles() = default;

  /// It lasts for the task.
  virtual Tile allocate(int64_t rows, int64_t columns, Type element);

  /// The stores of `body` may also be made for the columns up to `room`.
  virtual void forEachCell(Extent extent, int64_t room, function_ref<void(Expr, Expr)> body);
  virtual void forEachColumn(const Tile &tile, Expr columns, Column body);
  /// It may be true all the same.
  virtual Expr holdsAnywhere(Extent extent, Cell condition);

  /// Copies from and to memory, in which the next row is nearest if it `runsDown`.
  virtual void fill(const Tile &tile, Extent extent, bool runsDown, Cell element);
  virtual void drain(const Tile &tile, Extent extent, bool runsDown, Take take);

  /// Sets `extent` of `sums` to `lhs` times `rhs`, over `depth` terms, or adds that. The `band` of
  /// a `jagged_loop.product` may save work.
  virtual void multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                        const Tile &rhs, Expr depth, Expr adds, Errands errands,
                        ValueRange band = {});

protected:
  LinalgEmitter &emit;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_TILES_H
