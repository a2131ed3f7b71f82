// Products and attention for other compilers: `linalg` contractions on the slices of each row.

#ifndef JAGGED_TARGET_LINALG_PRODUCTS_H
#define JAGGED_TARGET_LINALG_PRODUCTS_H

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

Values emitMatmuls(LinalgEmitter &emit, ContractOp op);
/// This stores the scores of one row at a time.
Values emitMatmuls(LinalgEmitter &emit, AttendOp op);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_LINALG_PRODUCTS_H
