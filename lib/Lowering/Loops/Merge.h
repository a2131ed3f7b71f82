// Merges neighbouring sorted runs of a row, one piece of the result at a time.

#ifndef JAGGED_LOWERING_LOOPS_MERGE_H
#define JAGGED_LOWERING_LOOPS_MERGE_H

#include "RowLoops.h"
#include "RowSort.h"

namespace mlir::jagged {

/// The runs have `width` items. `from` and `to` have the values, and then any positions.
void mergePiece(const RowSort &sort, ArrayRef<Output> from, ArrayRef<Output> to,
                const Pieces::Found &piece, Expr width);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_MERGE_H
