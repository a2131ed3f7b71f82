// `a[:, picks]` on a CPU, for lines so short that finding one would cost more than writing it.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H

#include "Views.h"

namespace mlir::jagged {

/// The result of `op`, if it takes slices of a stored rectangle, and on one later axis a list of
/// positions or a mask. Otherwise null. `writeMany` gives it where the picks have many cells.
Value gatherColumns(LinalgEmitter &emit, GetItemOp op, function_ref<Value()> writeMany);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_COLUMNS_H
