#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_TILING_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_TILING_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::jagged {

/// Attaches upstream's `TilingInterface` to the ops that may have a dense result.
void registerTilingExternalModels(DialectRegistry &registry);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_TILING_H
