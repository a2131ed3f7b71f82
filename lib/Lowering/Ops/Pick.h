// A choice by key among many values, in code that does not grow with their number.

#ifndef JAGGED_LOWERING_OPS_PICK_H
#define JAGGED_LOWERING_OPS_PICK_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

/// `choices[key]`. Choices that will not be asked for may be empty. Among many, constants are read
/// from an array, and arguments from the runtime's list of them. Anything else takes a jump.
Exprs pick(LinalgEmitter &emit, Expr key, ArrayRef<Values> choices);
Expr pickNumber(LinalgEmitter &emit, Expr key, ArrayRef<int64_t> numbers);

/// Whether so many choices are worth more than a jump.
bool areMany(LinalgEmitter &emit, size_t choices);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_OPS_PICK_H
