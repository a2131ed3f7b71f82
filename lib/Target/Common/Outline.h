// Moves work out of host functions.

#ifndef JAGGED_TARGET_COMMON_OUTLINE_H
#define JAGGED_TARGET_COMMON_OUTLINE_H

#include "mlir/IR/SymbolTable.h"

namespace mlir::jagged {

/// Gives `body` its own copy of each constant that it uses, and makes every other value from
/// outside into what `capture` gives for it. Unlike upstream's helpers, it does not visit the other
/// uses of those values, of which a long program has thousands.
void replaceCaptures(Region &body, function_ref<Value(Value)> capture);

/// Replaces consecutive `ops` by the call of a new private function, which gives the results of the
/// last one if they are used. The call takes the buffers that they use, and so shows deallocation
/// how long those are needed even if the ops go by addresses.
void outline(ArrayRef<Operation *> ops, StringRef name, SymbolTable &symbols);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_COMMON_OUTLINE_H
