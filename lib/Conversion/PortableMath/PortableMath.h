// Floating-point work as plain arithmetic, which every target has and LLVM vectorizes.

#ifndef JAGGED_CONVERSION_PORTABLEMATH_PORTABLEMATH_H
#define JAGGED_CONVERSION_PORTABLEMATH_PORTABLEMATH_H

#include "jagged/Support/Real.h"

namespace mlir::jagged {

/// For an `x` whose power is a normal number.
Real emitNormalExp(Real x);
/// For an `x` that is not positive. It has the bits of `emitExp`.
Real emitDecay(Real x);

/// An 8-bit float as an f32, and the nearest such float to an f32, with ties to even.
Value widenFloat8(Emitter &emit, Value narrow);
Value narrowToFloat8(Emitter &emit, Value wide, FloatType type);

/// Functions of f64 values, which are good to a few units in the last place.
/// Those for exp, expm1, log, log1p, log2, tanh, erf, sin, cos and tan take f32 values too.
using RealFunction = Real(Real x);
RealFunction emitExp, emitExp2, emitExpMinusOne, emitLog, emitLog2, emitLog10, emitLogOfOnePlus,
    emitCubeRoot, emitSinh, emitCosh, emitTanh, emitAsinh, emitAcosh, emitAtanh, emitErf, emitErfc,
    emitSin, emitCos, emitTan, emitAsin, emitAcos, emitAtan;
Real emitAtan2(Real y, Real x);
/// Its error grows with the logarithm of the result, to 2^-42 of it.
Real emitPow(Real x, Real y);
/// C's `fmod`, exactly.
Real emitRemainder(Real x, Real y);

/// The polynomial of `degree` that agrees with `function` at Chebyshev's nodes in `[-1, 1]`.
Real interpolate(function_ref<long double(long double)> function, int degree, Real x);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_PORTABLEMATH_PORTABLEMATH_H
