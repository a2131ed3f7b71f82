// Which cells of `[rows, width]` are kept. Each place that drops cells asks for those that it uses,
// and work that several places share is done once, on the union. Masks are still applied to the
// packed items, so any larger cover gives the same results, and no two masks need be proved equal.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_COVERS_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_COVERS_H

#include "Veils.h"

namespace mlir::jagged::unpad {

/// What one place asks for.
struct Claim {
  Value mask;
  /// Where it is set: a row is kept whole if one of its kept cells is false here.
  Value seesItself = nullptr;
};

struct Packing {
  /// That of the claim which stands for all that are joined.
  unsigned number;
  Value mask, layout;
  /// For each item, its place among all cells.
  Value places;
  Value count;
};

class Covers {
public:
  explicit Covers(Emitter &emit) : emit(emit) {}

  unsigned add(Claim claim);
  const Claim &getClaim(unsigned claim) const { return claims[claim]; }
  void join(unsigned claim, unsigned other);
  unsigned findLeader(unsigned claim) const;
  const Packing &getPacking(unsigned claim);
  /// Forgets the packings, and says whether a join has outdated one of them.
  bool renew();
  /// Emits the checks that joined masks agree in size, and gives the packings that are `used`.
  SmallVector<Packing> finish(function_ref<bool(Value)> isUsed);

private:
  Emitter &emit;
  SmallVector<Claim> claims;
  SmallVector<unsigned> leaders;
  std::map<unsigned, Packing> packings;
  bool isOutdated = false;
};

/// Gives a cell of a formula the form in which it is read.
using Supply = function_ref<Cell(const Cell &)>;

/// A tensor of `scalar` with an axis for each of `loops`. The first has the size `count`, if given.
Value emitCells(Emitter &emit, Cells &cells, Value scalar, ArrayRef<int> loops,
                Supply supply = nullptr, Value count = nullptr);

/// The cells along two loops that `veils` do not hide, if they hide any. In attention within one
/// sequence, `query` is the loop that runs along the same axis as `item`.
std::optional<Claim> findClaim(Emitter &emit, Cells &cells, ArrayRef<Veil> veils, int row, int item,
                               int query = kNoLoop);

/// The same for a mask that is given for pairs: the cells that it shows anywhere along other loops.
std::optional<Claim> findClaimOfPairs(Emitter &emit, Cells &cells, ArrayRef<Veil> veils, int row,
                                      int item);

/// `[count, ...]` as `[count, shape...]`.
Value reshapeItems(Emitter &emit, Value items, ArrayRef<OpFoldResult> shape);
/// A dense matrix of `0, 1, ...` in row-major order.
Value numberCells(Emitter &emit, OpFoldResult rows, OpFoldResult width);

} // namespace mlir::jagged::unpad

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_COVERS_H
