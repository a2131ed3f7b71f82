// Searches that all cells take in step. A loop in its body would keep a `linalg.generic` scalar.

#ifndef JAGGED_TARGET_LINALG_SEARCH_H
#define JAGGED_TARGET_LINALG_SEARCH_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

using IsBefore = function_ref<Expr(ArrayRef<Expr> cell, Expr position)>;

/// For each cell of `shape`, the first position in `range` that is not before it, or else its end.
Value bisect(LinalgEmitter &emit, ArrayRef<Expr> shape, Span range, IsBefore isBefore);

/// For each of `items`, which of the `rows` of `offsets` holds it, or else their end.
Value searchOffsets(LinalgEmitter &emit, Value offsets, Span rows, Expr items);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_LINALG_SEARCH_H
