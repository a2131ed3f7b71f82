// A region whose `across` ops combine values over a row, as passes over that row. Each pass
// computes again what it needs of the ones before.

#ifndef JAGGED_LOWERING_LOOPS_ACROSS_H
#define JAGGED_LOWERING_LOOPS_ACROSS_H

#include "Numbers.h"
#include "Team.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

/// How an `across` is held while it is combined.
class Accumulator {
public:
  /// A sum that `isLong` has no vector lanes to keep its error small, and so is wider.
  Accumulator(LinalgEmitter &emit, AcrossOp op, bool isLong);

  Value getIdentity() const { return numbers.getIdentity(kind); }
  Value combine(Value total, Value term) const { return numbers.combine(kind, total, term); }
  Value toTerm(Value element) const;
  Value finish(Value total, Expr length) const;

  AcrossOp op;

private:
  Type findType(bool isLong);

  LinalgEmitter *emit;
  Reduction kind;
  bool hasKeys;
  Numbers numbers;
};

class AcrossPasses {
public:
  AcrossPasses(LinalgEmitter &emit, Block &body, DenseSet<Value> varying, bool isLong);

  /// The passes that combine.
  size_t size() const { return totals.size(); }
  /// The first pass in which the result of `op` is known.
  size_t findPass(Operation *op) const { return passOf.lookup(op); }
  Monoid getMonoid(size_t pass) const;
  Values getTerms(size_t pass, const IRMapping &values) const;
  /// Adds to `values`, which has the region's arguments, all that follows from the `known` totals
  /// of a row of `length`. Unless it `hasItem`, that is only what does not vary. What is not used
  /// goes later. `after` sees each op that has been copied.
  void evaluate(IRMapping &values, ArrayRef<Values> known, Expr length, bool hasItem,
                function_ref<void(Operation &)> after = nullptr) const;

  Block &body;
  const DenseSet<Value> varying;

private:
  LinalgEmitter &emit;
  DenseMap<Operation *, size_t> passOf;
  SmallVector<SmallVector<Accumulator, 2>, 2> totals;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ACROSS_H
