#include "Keys.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

Keys::Keys(LinalgEmitter &emit, ValueRange rowCounts) : emit(&emit), starts({emit.index(0)}) {
  if (llvm::all_equal(rowCounts))
    stride = emit(rowCounts.front()).max(0);
  for (Value rows : rowCounts)
    starts.push_back(starts.back() + (stride ? stride : emit(rows).max(0)));
}

void Keys::checkRowCount(Expr rows) const {
  emit->checkSizes(getRowCount().equals(rows), Fault::KeyRowCount, 0, {getRowCount(), rows});
}

Expr Keys::firstRowOf(Expr key) const {
  if (std::optional<int64_t> known = key.getConstant())
    return starts[*known];
  if (stride)
    return key * stride;
  return pick(*emit, key, llvm::map_to_vector(starts, [](Expr start) { return Values{start}; }))[0];
}

Expr Keys::keyOf(Expr row) const {
  if (stride)
    return (row / stride.max(1)).minUnsigned(getCount() - 1);
  // With no branch, this is hoisted out of a loop over the items of one row.
  Expr key = emit->index(0);
  for (Expr start : ArrayRef(starts).drop_front().drop_back())
    key = key + emit->index(1).when(row >= start, 0);
  return key;
}

Exprs pick(Emitter &emit, Expr key, ArrayRef<Values> choices) {
  const Values &usual = *llvm::find_if(choices, [](const Values &one) { return !one.empty(); });
  SmallVector<int64_t> cases;
  for (auto [number, choice] : llvm::enumerate(choices))
    if (!choice.empty() && choice != usual)
      cases.push_back(static_cast<int64_t>(number));
  Exprs picked = emit.wrap(usual);
  if (cases.empty())
    return picked;

  // What all choices share stays out, so that constants go on folding.
  auto varying = llvm::filter_to_vector(llvm::seq(usual.size()), [&](size_t field) {
    return llvm::any_of(cases, [&](int64_t one) { return choices[one][field] != usual[field]; });
  });
  auto varyingOf = [&](const Values &choice) {
    return llvm::map_to_vector(varying, [&](size_t field) { return choice[field]; });
  };
  auto jump = emit.create<scf::IndexSwitchOp>(ValueRange(varyingOf(usual)).getTypes(), key, cases,
                                              cases.size());
  OpBuilder::InsertionGuard guard(emit.builder);
  auto yield = [&](Region &region, const Values &choice) {
    emit.builder.createBlock(&region);
    emit.create<scf::YieldOp>(varyingOf(choice));
  };
  yield(jump.getDefaultRegion(), usual);
  for (auto [region, one] : llvm::zip_equal(jump.getCaseRegions(), cases))
    yield(region, choices[one]);
  for (auto [field, result] : llvm::zip_equal(varying, jump.getResults()))
    picked[field] = emit(result);
  return picked;
}

} // namespace mlir::jagged
