// For a dialect conversion that needs jagged values as the plain tensors that they are stored in.

#ifndef JAGGED_LOWERING_STORAGETYPES_H
#define JAGGED_LOWERING_STORAGETYPES_H

#include "mlir/Transforms/DialectConversion.h"

namespace mlir::jagged {

/// Converts each type to its `getStorageTypes`. It has no materializations: convert with
/// `buildMaterializations` off, and `--convert-jagged-to-linalg` removes the casts that are left.
struct StorageTypeConverter : TypeConverter {
  StorageTypeConverter();
};

/// Converts signatures, calls, selects, `scf` and `cf`. An op that we can lower stays, and any
/// other with a jagged type needs a pattern of the caller's. `converter` must outlive the other
/// two.
void populateStorageConversion(const StorageTypeConverter &converter, RewritePatternSet &patterns,
                               ConversionTarget &target);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_STORAGETYPES_H
