// Bridges the types that a front end has and those that a function declares.

#ifndef JAGGED_CAPI_FIT_H
#define JAGGED_CAPI_FIT_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// The element type that a front end has for that of a tensor: signless in place of signed or
/// index.
Type getPlainElement(Type element);

/// `value`, with a type that says at least what that of `argument` does. Null after an error.
Value fitArgument(Emitter &emit, Value value, BlockArgument argument);

/// `value` with plain elements.
Value fitResult(Emitter &emit, Value value);

} // namespace mlir::jagged

#endif // JAGGED_CAPI_FIT_H
