// Loops that make several passes over each row. One kernel takes the rows whole, while they are in
// a cache. Long rows are left to further kernels, a piece at a time.

#ifndef JAGGED_LOWERING_LOOPS_ROWLOOPS_H
#define JAGGED_LOWERING_LOOPS_ROWLOOPS_H

#include "AxisRows.h"
#include "Output.h"
#include "Team.h"

namespace mlir::jagged {

/// Cuts the rows that have more than `size` items into pieces of that many. The host need not know
/// them: a piece is found from the stretch of `size` stored items that it starts in.
struct Pieces {
  Pieces(const AxisRows &rows, Expr size);

  struct Found {
    Expr row, exists;
    Span items;
    /// Its positions in the row.
    Span part;
  };
  /// A slot below `slots` has at most one piece, which starts in its row or is that row's first.
  Found find(Expr slot) const;
  Expr slotOf(Expr rowStart, Expr piece) const;

  const AxisRows &rows;
  Expr size, slots;
};

class RowLoops {
public:
  /// The results have these `types`, and an element for each item or else for each row.
  RowLoops(const AxisRows &rows, ArrayRef<View> operands, TypeRange types, bool givesItems);

  /// What a team has of a row, for one cell of the items.
  struct Row {
    Value read(size_t operand, Expr position) const;
    /// The place in a result, which may have no `position`.
    Expr placeOf(Expr position) const;

    const RowLoops &loops;
    const Team &team;
    Expr number, cell, isActive;
    Span items, part;
    Expr room;
    std::vector<Node> nodes;
  };

  /// A pass that combines a term for each item, given the totals of the passes before.
  struct Pass {
    Monoid monoid;
    std::function<Values(const Row &, Expr position, ArrayRef<Values> totals)> terms;
  };
  /// `finish` gives the results. Its position is null if those are for the whole row.
  Values combine(ArrayRef<Pass> passes,
                 function_ref<Values(const Row &, Expr position, ArrayRef<Values> totals)> finish);
  Values scan(const Pass &pass, bool isExclusive, bool isReversed);

  /// `body` writes the outputs itself, for the `part` of a row.
  using Body = function_ref<void(const Row &)>;
  Values visit(Body body) const;

  const AxisRows &rows;
  SmallVector<Output> outputs;

private:
  class Partials;

  Row makeRow(const Team &team, Expr number, Expr present, Expr cell) const;
  void forEachShortRow(Body body) const;
  void forEachPiece(Body body) const;
  void clearGaps(const Team &team, Expr number, Expr teams, Expr cell) const;
  void store(const Row &row, Expr position, ValueRange results) const;
  Values toTensors() const;

  LinalgEmitter &emit;
  ArrayRef<View> operands;
  bool givesItems, hasGaps;
  Expr cells;
  std::optional<Pieces> pieces;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ROWLOOPS_H
