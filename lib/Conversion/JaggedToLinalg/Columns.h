// `a[:, picks]` on a CPU, for lines so short that finding one would cost more than writing it.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H

#include "Views.h"

namespace mlir::jagged {

/// Whether `op` takes a list of positions on a later axis of a stored rectangle, and all else.
bool picksColumns(GetItemOp op);

/// The result of such an op. `writeMany` gives it if the picks have many cells.
Value gatherColumns(LinalgEmitter &emit, GetItemOp op, function_ref<Value()> writeMany);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H
