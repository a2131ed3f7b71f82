// A stable sort within rows. The target sorts runs of a bounded length, and those of a long row are
// then merged.

#ifndef JAGGED_LOWERING_LOOPS_ROWSORT_H
#define JAGGED_LOWERING_LOOPS_ROWSORT_H

#include "AxisRows.h"
#include "Buffer.h"
#include "Order.h"
#include "Output.h"

namespace mlir::jagged {

class RowSort {
public:
  RowSort(const AxisRows &rows, bool isDescending, bool givesPositions);

  /// The sorted values, or where each came from.
  Value emitResult() const;

  /// A row and its place, both of the same length. It notes a row that has several runs.
  std::pair<Node, Span> findRow(Expr row, Expr present) const;
  Value read(const Node &row, Expr position) const;

  LinalgEmitter &emit;
  const AxisRows &rows;
  const SortOrder order;
  /// What need not be written: the items of a run or a row after its `head`, unless that is null,
  /// and the rows that have fewer than `leastItems`.
  Expr head;
  int64_t leastItems = 0;
  const int64_t runItems;
  const bool mayMerge;
  /// With `positions`, only rows of several runs need their `values`.
  const Output values;
  std::optional<Output> positions;

private:
  void mergeRuns() const;

  std::optional<Buffer> longest;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ROWSORT_H
