// Elements as signed integers that are in their order. Vectors compare those in one step, but take
// several over NaNs and the signs of zeros.

#ifndef JAGGED_LOWERING_LOOPS_ORDER_H
#define JAGGED_LOWERING_LOOPS_ORDER_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// The key of a float has its width. -0 lies before 0, and all NaNs at one end.
Expr toFloatKey(Emitter &emit, Value real, bool isNanGreatest);
Value fromFloatKey(Emitter &emit, Expr key, Type type, bool isNanGreatest);

/// The order of a sort, in keys of 32 or 64 bits.
class SortOrder {
public:
  SortOrder(Emitter &emit, Type element, bool isDescending);

  /// Elements that count as equal have one rank, but a key tells all their bits.
  Expr toRank(Value element) const;
  Expr toKey(Value element) const;
  Value fromKey(Expr key) const;

  const Type element;
  const IntegerType keyType;

private:
  Emitter &emit;
  bool isDescending;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ORDER_H
