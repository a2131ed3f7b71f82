// `a[:, picks]` on a CPU, with the picks checked and located once for all lines.

#ifndef JAGGED_TARGET_CPU_COLUMNS_H
#define JAGGED_TARGET_CPU_COLUMNS_H

#include "Lowering/Ops/Views.h"

namespace mlir::jagged {

/// What `indexing` takes of a stored rectangle, if that is slices, and on one later axis a list of
/// positions or a mask, or else a grid of the first two axes. Otherwise null. `writeMany` gives it
/// where that would not pay.
Value gatherColumns(LinalgEmitter &emit, GetItemOp op, Value input, const Indexing &indexing,
                    function_ref<Value()> writeMany);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_COLUMNS_H
