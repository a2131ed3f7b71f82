// Python's rules for slices, on numbers that are known only at run time.

#ifndef JAGGED_SUPPORT_SLICES_H
#define JAGGED_SUPPORT_SLICES_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// The positions of a Python slice.
struct Range {
  Expr start, count, step;
};
/// Each of the three parts is null if it is left out. The step must not be 0.
inline Range resolveSlice(Emitter &emit, Expr start, Expr stop, Expr step, Expr length) {
  Expr zero = emit.index(0);
  if (!start && !stop && !step)
    return {zero, length, emit.index(1)};
  Expr falls = step ? step < 0 : emit.boolean(false);
  Expr least = emit.index(-1).when(falls, 0), greatest = length + least;
  auto locate = [&](Expr bound, Expr otherwise) {
    return bound ? (bound + length).when(bound < 0, bound).clamp(least, greatest) : otherwise;
  };
  Expr first = locate(start, greatest.when(falls, least));
  Expr end = locate(stop, least.when(falls, greatest));
  Expr distance = (first - end).when(falls, end - first).max(0);
  if (!step)
    return {first, distance, emit.index(1)};
  return {first, ((distance - 1) / (zero - step).when(falls, step) + 1).when(distance > 0, 0),
          step};
}

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_SLICES_H
