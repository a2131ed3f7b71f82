// `erf` and `erfc`, and the polynomials that stand in for functions with no quick series.

#include "PortableMath.h"

namespace mlir::jagged {

Real interpolate(function_ref<long double(long double)> function, int degree, Real x) {
  const long double pi = std::acos(-1.0L), nodes = degree + 1;
  // Clenshaw's recurrence, from the highest order down.
  Real twice = x + x, sum = x.lift(0.0), before = sum;
  for (int order = degree; order >= 0; --order) {
    long double weight = 0;
    for (int node = 0; node <= degree; ++node) {
      long double angle = pi * (node + 0.5L) / nodes;
      weight += function(std::cos(angle)) * std::cos(order * angle) * (order > 0 ? 2 : 1) / nodes;
    }
    Real next = sum.timesPlus(order > 0 ? twice : x, x.lift(static_cast<double>(weight)) - before);
    before = std::exchange(sum, next);
  }
  return sum;
}

/// For a `size` that is not negative. Beyond `kEnd` it is zero.
static Real emitTail(Real size) {
  constexpr double kEnd = 28, kKnee = 3.75, kSpan = 2 * (kEnd + kKnee) / kEnd;
  // With the exponential and a factor taken out, it is nearly flat in `x / (x + kKnee)`.
  auto flattened = [&](long double place) {
    long double ratio = (place + 1) / kSpan, x = kKnee * ratio / (1 - ratio);
    return std::erfc(x) * std::exp(x * x) * (1 + 2 * x);
  };
  Real x = size.clamp(0, kEnd);
  Real flat = interpolate(flattened, 22, x / (x + kKnee) * kSpan - 1.0);
  // The square of the upper half of the bits is exact, and the rest is small.
  Real high = x.fromBits(x.getBits() & -(int64_t{1} << 27)), rest = (high - x) * (high + x);
  Real ofRest = ((rest / 6.0 + 0.5) * rest + 1.0) * rest + 1.0;
  return flat / (x * 2.0 + 1.0) * ofRest * emitExp(-high * high);
}

/// Near 0 it is `x` times a polynomial, and then 1 less the power of one.
static Real emitSingleErf(Real x) {
  auto near = [](long double place) {
    long double size = std::sqrt((place + 1) / 2);
    return std::erf(size) / size - 1;
  };
  auto far = [](long double place) {
    long double size = 1.5L * place + 2.5L;
    return std::log(std::erfc(size)) + size * size;
  };
  Real size = x.abs().clamp(0, 4), square = size * size;
  Real tail = emitExp(interpolate(far, 9, (size - 2.5) * (1 / 1.5)) - square);
  return (x.lift(1.0) - tail)
      .unless(size < 1.0, size + size * interpolate(near, 6, square * 2.0 - 1.0))
      .withSignOf(x);
}

Real emitErf(Real x) {
  if (x.getType().isF32())
    return emitSingleErf(x);
  Real square = x * x, series = x.lift(0.0);
  for (int term = 11; term >= 0; --term)
    series = x.lift(2 * llvm::numbers::inv_sqrtpi / std::tgamma(term + 1) / (2 * term + 1)) -
             series * square;
  return (x * series).when(square < 0.25, (x.lift(1.0) - emitTail(x.abs())).withSignOf(x));
}

Real emitErfc(Real x) {
  Real tail = emitTail(x.abs());
  return tail.unless(x < 0.0, x.lift(2.0) - tail);
}

} // namespace mlir::jagged
