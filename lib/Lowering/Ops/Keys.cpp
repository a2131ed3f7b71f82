#include "Keys.h"

#include "Lowering/Loops/Scan.h"

namespace mlir::jagged {

Keys::Keys(LinalgEmitter &emit, ValueRange rowCounts)
    : emit(&emit), count(static_cast<int64_t>(rowCounts.size())) {
  if (llvm::all_equal(rowCounts)) {
    stride = emit(rowCounts.front()).max(0);
    rows = stride * count;
    return;
  }
  starts.push_back(emit.index(0));
  for (Value own : rowCounts)
    starts.push_back(starts.back() + emit(own).max(0));
  rows = starts.back();
  if (!areMany(emit, rowCounts.size()))
    return;
  auto choices = llvm::map_to_vector(rowCounts, [](Value own) { return Values{own}; });
  list =
      emitShortScan(emit, getCount(), [&](Expr key) { return pick(emit, key, choices)[0].max(0); });
  starts.clear();
}

void Keys::checkRowCount(Expr given) const {
  emit->checkSizes(rows.equals(given), Fault::KeyRowCount, 0, {rows, given});
}

Expr Keys::firstRowOf(Expr key) const {
  if (stride)
    return key * stride;
  if (list)
    return emit->load(list, key.minUnsigned(count));
  if (std::optional<int64_t> known = key.getConstant())
    return starts[*known];
  return pick(*emit, key, llvm::map_to_vector(starts, [](Expr start) { return Values{start}; }))[0];
}

Expr Keys::countRowsOf(Expr key) const {
  return stride ? stride : firstRowOf(key + 1) - firstRowOf(key);
}

Expr Keys::keyOf(Expr row) const {
  if (stride)
    return (row / stride.max(1)).minUnsigned(count - 1);
  if (list)
    return emit->partitionPoint(emit->index(0), getCount() - 1,
                                [&](Expr key) { return emit->load(list, key + 1) <= row; });
  // With no branch, this is hoisted out of a loop over the items of one row.
  Expr key = emit->index(0);
  for (Expr start : ArrayRef(starts).drop_front().drop_back())
    key = key + emit->index(1).when(row >= start, 0);
  return key;
}

} // namespace mlir::jagged
