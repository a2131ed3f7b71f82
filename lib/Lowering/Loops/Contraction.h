// The operands of a `contract`, with their sizes checked.

#ifndef JAGGED_LOWERING_LOOPS_CONTRACTION_H
#define JAGGED_LOWERING_LOOPS_CONTRACTION_H

#include "LineList.h"

namespace mlir::jagged {

struct Contraction {
  template <typename Op>
  Contraction(LinalgEmitter &emit, Op op)
      : emit(emit), lhs(emit, op.getLhs(), 1, op.getByRow()),
        rhs(emit, op.getRhs(), 1, op.getByRow()), transposesLhs(op.getTransposeLhs()),
        transposesRhs(op.getTransposeRhs()) {
    checkSizes();
  }

  /// `finish` makes an element of the result, given its sum and its place among the values.
  using Finish = function_ref<Value(Value sum, ArrayRef<Expr> position)>;
  Values emitInTiles(Type element, Finish finish) const;

  LinalgEmitter &emit;
  LineList lhs, rhs;
  bool transposesLhs, transposesRhs;
  /// The last size of `lhs`, and that of the result.
  Expr width, columns;
  /// That of the values of the result.
  Exprs shape;
  /// Unless it holds, the call goes on after a fault, and nothing may be read.
  Expr isValid;

private:
  void checkSizes();
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_CONTRACTION_H
