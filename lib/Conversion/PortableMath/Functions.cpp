// Exponentials and logarithms by their series, on arguments that have been brought near 0 or 1,
// and the functions that are made of them.

#include "PortableMath.h"

#include "llvm/Support/MathExtras.h"

namespace mlir::jagged {
namespace {

/// What the series need to know of `f32` or `f64`.
struct Format {
  explicit Format(Real x) : isSingle(x.getType().isF32()) {}

  int64_t bitsOf(double number) const {
    return isSingle ? llvm::bit_cast<int32_t>(static_cast<float>(number))
                    : llvm::bit_cast<int64_t>(number);
  }

  bool isSingle;
  int64_t fractionBits = isSingle ? 23 : 52, bias = isSingle ? 127 : 1023;
  /// Added to a small number, it leaves that number, rounded, in the low bits.
  double rounder = isSingle ? 0x1.8p23 : 0x1.8p52;
  /// The logarithm of 2 in two parts, of which any exponent times the first is exact.
  double ln2High = isSingle ? 0x1.62e4p-1 : 0x1.62e42feep-1;
  double ln2Low = isSingle ? 0x1.7f7d1cp-20 : 0x1.a39ef35793c76p-33;
  /// Beyond these, `exp` is 0 or infinite, and 1 is lost beside it.
  double least = isSingle ? -104 : -746, greatest = isSingle ? 89 : 710, large = isSingle ? 20 : 50;
  int expTerms = isSingle ? 7 : 13, logTerms = isSingle ? 9 : 21;
};

/// `exp(x)` as `2^exponent * (1 + fraction)`.
struct Exponential : Format {
  explicit Exponential(Real x, bool isNormal = false) : Format(x), fraction(x) {
    x = isNormal ? x : x.clamp(least, greatest);
    Real shifted = x.timesPlus(llvm::numbers::log2e, rounder), whole = shifted - rounder;
    exponent = shifted.getBits() - bitsOf(rounder);
    Real rest = whole.timesPlus(-ln2Low, whole.timesPlus(-ln2High, x)),
         series = x.lift(1 / std::tgamma(expTerms + 1));
    for (int term = expTerms - 1; term >= 2; --term)
      series = series.timesPlus(rest, 1 / std::tgamma(term + 1));
    fraction = (rest * rest).timesPlus(series, rest);
  }

  Real getPowerOfTwo(Expr power) const { return fraction.fromBits((power + bias) << fractionBits); }

  /// In two steps, since the whole power may be no normal number.
  Real get() const {
    Expr half = ((exponent + 2 * bias) >> 1) - bias;
    return (fraction + 1.0) * getPowerOfTwo(half) * getPowerOfTwo(exponent - half);
  }

  /// For an exponent that is not large.
  Real getLessOne() const {
    Real scale = getPowerOfTwo(exponent);
    return scale * fraction + (scale - 1.0);
  }

  Expr exponent;
  Real fraction;
};

/// A positive `x` as `2^exponent * exp(fraction)`.
struct Logarithm : Format {
  explicit Logarithm(Real x) : Format(x), x(x), exponent(x), fraction(x) {
    constexpr double kScale = 0x1p64;
    Expr isTiny = x < std::exp2(1 - bias);
    // Counted from the root of a half, the mantissa lies around 1.
    int64_t origin = bitsOf(llvm::numbers::inv_sqrt2);
    Expr bits = x.unless(isTiny, x * kScale).getBits() - origin + (bias << fractionBits);
    exponent = x.fromBits((bits >> fractionBits) + bitsOf(rounder)) -
               (rounder + static_cast<double>(bias));
    exponent = exponent.unless(isTiny, exponent - std::log2(kScale));
    Real excess = x.fromBits((bits & ((int64_t{1} << fractionBits) - 1)) + origin) - 1.0;
    Real ratio = excess / (excess + 2.0), square = ratio * ratio,
         series = square * (2.0 / logTerms);
    for (int term = logTerms - 2; term >= 3; term -= 2)
      series = (series + 2.0 / term) * square;
    fraction = excess - ratio * (excess - series);
  }

  Real withSpecialCases(Real result) const {
    return result.unless(~(x < kInfinity), x)
        .unless(x.equals(0.0), -kInfinity)
        .unless(x < 0.0, kNan);
  }

  Real x, exponent, fraction;
};

} // namespace

Real emitExp(Real x) {
  // A product that underflows is slow, and masked scores would all end in one.
  Expr isZero = x < Format(x).least;
  return Exponential(x.unless(isZero, 0.0)).get().unless(isZero, 0.0);
}

/// `exp(x) * 2^lift`, which must be a normal number.
static Real emitLiftedExp(Real x, int64_t lift) {
  Exponential power(x, /*isNormal=*/true);
  Real scale = power.getPowerOfTwo(power.exponent + lift);
  return scale.timesPlus(power.fraction, scale);
}

Real emitNormalExp(Real x) { return emitLiftedExp(x, 0); }

Real emitDecay(Real x) {
  constexpr int64_t kLift = 64;
  Expr isZero = x < Format(x).least;
  // An unused lane may have any number.
  Real lifted = emitLiftedExp(x.unless(x > 0.0, 0.0).unless(isZero, 0.0), kLift);
  return (lifted * std::exp2(-kLift)).unless(isZero, 0.0);
}

Real emitExp2(Real x) {
  Format format(x);
  x = x.clamp(format.least * llvm::numbers::log2e, format.greatest * llvm::numbers::log2e);
  Real shifted = x + format.rounder;
  Exponential power((x - (shifted - format.rounder)) * llvm::numbers::ln2);
  power.exponent = power.exponent + (shifted.getBits() - format.bitsOf(format.rounder));
  return power.get();
}

Real emitExpMinusOne(Real x) {
  Format format(x);
  Exponential power(x.unless(x < -format.large, -format.large));
  return power.getLessOne().unless(x > format.large, power.get()).unless(x.equals(0.0), x);
}

Real emitLog(Real x) {
  Logarithm log(x);
  return log.withSpecialCases(log.exponent * log.ln2High +
                              (log.fraction + log.exponent * log.ln2Low));
}

Real emitLog2(Real x) {
  Logarithm log(x);
  return log.withSpecialCases(log.exponent + log.fraction * llvm::numbers::log2e);
}

Real emitLog10(Real x) { return emitLog(x) * llvm::numbers::log10e; }

Real emitLogOfOnePlus(Real x) {
  Real sum = x + 1.0, log = emitLog(sum);
  // What the sum has lost comes back through the derivative.
  return log.unless((sum > 0.0) & (sum < kInfinity), log + (x - (sum - 1.0)) / sum)
      .unless(x.equals(0.0), x);
}

Real emitCubeRoot(Real x) {
  Real size = x.abs(), guess = emitExp(emitLog(size) / 3.0);
  Real root = guess - (guess - size / (guess * guess)) / 3.0;
  return root.withSignOf(x).when((size > 0.0) & (size < kInfinity), x);
}

/// Half of `exp(size)`, which may be finite where the whole is not.
static Real emitHalfExp(Real size) {
  Real root = emitExp(size * 0.5);
  return root * 0.5 * root;
}

Real emitSinh(Real x) {
  Real size = x.abs(), grown = emitExpMinusOne(size);
  return ((grown + grown / (grown + 1.0)) * 0.5)
      .unless(size > 700.0, emitHalfExp(size))
      .withSignOf(x);
}

Real emitCosh(Real x) {
  Real size = x.abs(), power = emitExp(size);
  return (power * 0.5 + x.lift(0.5) / power).unless(size > 700.0, emitHalfExp(size));
}

Real emitTanh(Real x) {
  Real size = x.abs(), grown = Exponential(size.unless(size > 20.0, 20.0) * 2.0).getLessOne();
  return (grown / (grown + 2.0)).withSignOf(x);
}

/// `log(1 + excess)`, where for a huge `x` that is about twice `x`, and may have overflowed.
static Real emitArea(Real x, Real excess) {
  Expr isHuge = x > 0x1p54;
  Real log = emitLogOfOnePlus(excess.unless(isHuge, x));
  return log.unless(isHuge, log + llvm::numbers::ln2);
}

Real emitAsinh(Real x) {
  Real size = x.abs(), square = x * x;
  return emitArea(size, size + square / ((square + 1.0).sqrt() + 1.0)).withSignOf(x);
}

Real emitAcosh(Real x) {
  Real above = x - 1.0;
  return emitArea(x, above + (above * (above + 2.0)).sqrt()).unless(x < 1.0, kNan);
}

Real emitAtanh(Real x) {
  Real size = x.abs();
  return (emitLogOfOnePlus(size * 2.0 / (x.lift(1.0) - size)) * 0.5).withSignOf(x);
}

Real emitPow(Real x, Real y) {
  Real size = x.abs(), power = emitExp(y * emitLog(size));
  power = power.unless(size.equals(1.0) & y.equals(y), 1.0);
  Expr isWhole = y.floor().equals(y), isOdd = isWhole & ~(y * 0.5).floor().equals(y * 0.5);
  return power.unless(isOdd, power.withSignOf(x))
      .unless((x < 0.0) & (size < kInfinity) & ~isWhole, kNan)
      .unless(y.equals(0.0) | x.equals(1.0), 1.0);
}

Real emitRemainder(Real x, Real y) {
  Emitter &emit = *x.emit;
  y = y.abs();
  Expr isDefined = (y > 0.0) & (x.abs() < kInfinity);
  // A quotient below 2^52 is right or one too many, and what that leaves needs no rounding. A
  // larger one takes several steps, by the divisor times a power of 2.
  auto subtract = [&](ArrayRef<Expr> state) {
    Real left(emit, state[0]);
    Real part(emit, emit.loopWhile(
                        y, [&](Expr so) { return isDefined & (Real(emit, so) * 0x1p51 < left); },
                        [&](Expr so) { return emit(Real(emit, so) * 0x1p50); }));
    Real rest = (-(left / part).floor()).timesPlus(part, left);
    return Values{rest.unless(rest < 0.0, rest + part), part > y};
  };
  Real rest(emit, emit.loopWhile(
                      {emit(x.abs()), emit.boolean(true)},
                      [](ArrayRef<Expr> state) { return state[1]; }, subtract)[0]);
  return rest.withSignOf(x).when(y < kInfinity, x).unless(~isDefined, kNan);
}

} // namespace mlir::jagged
