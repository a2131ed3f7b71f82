// Combines the items of each row.

#ifndef JAGGED_LOWERING_LOOPS_REDUCE_H
#define JAGGED_LOWERING_LOOPS_REDUCE_H

#include "Numbers.h"
#include "Team.h"

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

struct RowReduction {
  Reduction kind;
  Numbers numbers;
  /// Whether the items must combine first to last, which gives the same bits on every target.
  bool isInOrder;
  /// About how many items there are in all, or null.
  Expr itemCount = {};
  /// How many groups of rows take turns. A CPU does one group after another, so that each one's
  /// tables stay in its caches.
  int64_t turns = 1;

  /// For rows that follow each other within `itemCount`: where one starts, and which has an item.
  struct Places {
    std::function<Expr(Expr)> startOf, rowOf;
  };
  std::optional<Places> places = std::nullopt;
};

/// What becomes of the rows of a result that need not be stored.
struct RowUser {
  /// All members of the team call it, also for a `number` past the last row, which has no cells.
  function_ref<void(const Team &, Expr number, function_ref<Value(Expr cell)>)> use;
  /// Asks for the memory that it will need for a row.
  function_ref<void(Expr number)> prefetch;
};

/// Computes one cell of the result at a time. A target overrides the steps that it does better.
struct Reducer : RowReduction {
  Reducer(LinalgEmitter &emit, const View &rows, const RowReduction &reduction);
  virtual ~Reducer() = default;

  /// Whether several lanes share the items of a part.
  virtual bool hasLanes(const Part &) const { return false; }
  virtual Value readTerm(const Node &row, const Part &part, Expr position,
                         ArrayRef<Expr> cell) const;
  /// These go on from a number, with one block of the items of `part` or with all.
  virtual Value combineItems(const Node &row, const Part &part, Span items, ArrayRef<Expr> cell,
                             Value before) const;
  virtual Value combinePart(const Node &row, const Part &part, ArrayRef<Expr> cell,
                            Value start) const;
  /// The element for a row of `length` whose items have given `number`.
  virtual Value finish(Value number, Expr length) const;

  Node findRow(Expr number) const;
  Value combineCell(const Node &row, ArrayRef<Expr> cell) const;
  Value reduceCell(Expr number, ArrayRef<Expr> cell) const;

  bool sumsInBlocks() const;
  int64_t getBlockTerms(const Part &part) const;
  int64_t getFirstTerms(const Part &part) const;
  using AddItems = function_ref<Values(Span items, ValueRange carried)>;
  /// Calls `add` for each block of the items, and `carry` between one and the next.
  Values forEachBlock(const Part &part, ValueRange initial, AddItems add,
                      function_ref<Values(ValueRange)> carry) const;
  /// The same for sums in registers, which go on from `starts`.
  Values combineBlocks(const Part &part, ValueRange starts, AddItems add) const;
  /// Their state is the sums of the open blocks, then the totals of the others, and what those have
  /// lost. `carry` ends the open blocks, and the next start from zero.
  Values startBlocks(ValueRange sums) const;
  Values carry(ValueRange state) const;
  Values endBlocks(ValueRange state) const;

  LinalgEmitter &emit;
  const View &rows;
  /// The shape of an item, and that of the result.
  Exprs inner, shape;
  Type type;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_REDUCE_H
