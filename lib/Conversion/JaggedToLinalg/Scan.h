// Offsets from lengths.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_SCAN_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_SCAN_H

#include "LinalgEmitter.h"

namespace mlir::jagged {

/// The `count + 1` offsets of rows with the given lengths, none of which may be negative. Their
/// sum must not pass a `limit`, and with `isExact` must reach it.
Value emitOffsets(LinalgEmitter &emit, Expr count, IntegerType type, int64_t axis,
                  function_ref<Expr(Expr)> lengthOf, Expr limit = {}, bool isExact = false);

/// `emitOffsets` for a few terms of each chunk, which on a CPU are not worth tasks.
Value emitShortScan(LinalgEmitter &emit, Expr count, function_ref<Expr(Expr)> termOf);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_SCAN_H
