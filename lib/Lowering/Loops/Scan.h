// Offsets from lengths.

#ifndef JAGGED_LOWERING_LOOPS_SCAN_H
#define JAGGED_LOWERING_LOOPS_SCAN_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

/// What a target sums. Sums stop at the largest offset instead of wrapping, so offsets ascend even
/// after a fault.
struct Scan {
  /// `row` may be the count, and then gives 0.
  Expr lengthAt(Expr row) const;
  Expr toOffset(Expr sum) const;
  /// Reports a sum that is too large or, if it `isTotal`, not as the limit demands.
  void check(Expr sum, Expr isTotal) const;

  LinalgEmitter &emit;
  Expr count;
  IntegerType type;
  int64_t axis;
  function_ref<Expr(Expr)> lengthOf;
  Expr limit = {};
  bool isExact = false, isShort = false;
  /// For messages, if each item takes `itemRoom` of a `capacity`, which sets the limit.
  Expr itemRoom = {}, capacity = {};

  /// Rows that follow each other, and the length of each by its number among them.
  struct Stretch {
    Expr rows;
    std::function<Expr(Expr)> lengthOf;
  };
  /// Unless it is null, it splits the rows by their sources. Any after the last are empty.
  function_ref<SmallVector<Stretch, 1>()> split = nullptr;
};

/// The `count + 1` offsets of rows with the given lengths, none of which may be negative. Their
/// sum must not pass a `limit`, and with `isExact` must reach it.
Value emitOffsets(LinalgEmitter &emit, Expr count, IntegerType type, int64_t axis,
                  function_ref<Expr(Expr)> lengthOf, Expr limit = {}, bool isExact = false);

/// `emitOffsets` for a few terms of each chunk, which on a CPU are not worth tasks.
Value emitShortScan(LinalgEmitter &emit, Expr count, function_ref<Expr(Expr)> termOf);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_SCAN_H
