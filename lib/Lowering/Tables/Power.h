// Powers in plain f64 arithmetic, which gives the same bits on every target. `pow` does not.

#ifndef JAGGED_LOWERING_TABLES_POWER_H
#define JAGGED_LOWERING_TABLES_POWER_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// An f64 to the power of an index that is not negative.
Value emitPower(Emitter &emit, Value base, Expr exponent);

/// An f64 from 1 to 2^64 to the power of a number that is not negative. Whole powers are exact
/// while they fit, and others are good to about 14 digits.
Value emitPower(Emitter &emit, Value base, double exponent);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_POWER_H
