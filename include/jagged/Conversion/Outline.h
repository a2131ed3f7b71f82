// Moves work out of host functions.

#ifndef JAGGED_CONVERSION_OUTLINE_H
#define JAGGED_CONVERSION_OUTLINE_H

#include "mlir/IR/SymbolTable.h"

namespace mlir::jagged {

/// Replaces consecutive `ops` by the call of a new private function, which gives the results of the
/// last one if they are used. The call takes the buffers that they use, and so shows deallocation
/// how long those are needed even if the ops go by addresses.
void outline(ArrayRef<Operation *> ops, StringRef name, SymbolTable &symbols);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_OUTLINE_H
