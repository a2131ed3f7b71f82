// The trigonometric functions and their inverses.

#include "PortableMath.h"

namespace mlir::jagged {
namespace {

constexpr double kRightAngle = llvm::numbers::pi / 2;

/// The bits of `2 / pi`, of which the first word lies before the point.
constexpr std::array<uint64_t, 20> kTurnsPerRadian = {0,
                                                      0xa2f9836e4e441529,
                                                      0xfc2757d1f534ddc0,
                                                      0xdb6295993c439041,
                                                      0xfe5163abdebbc561,
                                                      0xb7246e3a424dd2e0,
                                                      0x06492eea09d1921c,
                                                      0xfe1deb1cb129a73e,
                                                      0xe88235f52ebb4484,
                                                      0xe99c7026b45f7e41,
                                                      0x3991d639835339f4,
                                                      0x9c845f8bbdf9283b,
                                                      0x1ff897ffde05980f,
                                                      0xef2f118b5a0a6d1f,
                                                      0x6d367ecf27cb09b7,
                                                      0x4f463f669e5fea2d,
                                                      0x7527bac7ebe5f17b,
                                                      0x3d0739f78a5292ea,
                                                      0x6bfb5fb11f8d5d08,
                                                      0x56033046fc7b6bab};

/// `abs(x)` as right angles and a rest of at most half of one, which is an f64.
struct Angle {
  explicit Angle(Real x) : rest(x.abs().to(x.emit->builder.getF64Type())) {
    x.getType().isF32() ? reduceSingle() : reduceDouble(x);
  }

  /// The product of an f32 and 29 bits of `2 / pi` is exact, and so is what whole turns leave of
  /// it.
  void reduceSingle() {
    constexpr int kBits = 29, kPieces = 7, kLargePieces = 5;
    APInt all(256,
              {kTurnsPerRadian[4], kTurnsPerRadian[3], kTurnsPerRadian[2], kTurnsPerRadian[1]});
    Real turns = rest.lift(0.0), wholes = turns;
    for (int end = kBits; end <= kPieces * kBits; end += kBits) {
      auto piece = static_cast<double>(all.extractBitsAsZExtValue(kBits, 256 - end));
      Real term = rest * std::ldexp(piece, -end);
      if (end <= kLargePieces * kBits) {
        term = (term * 0.25).apply<math::RoundEvenOp>().timesPlus(-4.0, term);
        Real whole = (turns + term).apply<math::RoundEvenOp>();
        std::tie(turns, wholes) = std::pair(turns - whole, wholes + whole);
      }
      turns = turns + term;
    }
    quadrant = (wholes + 0x1.8p52).getBits();
    rest = turns * kRightAngle;
  }

  /// By Payne and Hanek's method: only 192 bits of `2 / pi` matter for any one exponent.
  void reduceDouble(Real x) {
    Emitter &emit = *x.emit;
    Expr bits = rest.getBits().to(emit.builder.getIndexType());
    Expr mantissa = (bits & llvm::maxUIntN(52)) | (int64_t{1} << 52);
    // With the bits from here on, the product has the right angles in the two highest of its own.
    Expr first = ((bits >> 52) - 1013).clamp(0, 1033), shift = first & 63;
    auto wordAt = [&](size_t ahead) {
      Expr word = emit.index(0);
      for (size_t place = 0; place + 3 < kTurnsPerRadian.size(); ++place)
        word = emit.index(kTurnsPerRadian[place + ahead]).when((first >> 6).equals(place), word);
      return word;
    };
    Exprs words = llvm::map_to_vector(llvm::seq<size_t>(4), wordAt);
    for (size_t place : llvm::seq(3))
      words[place] = (words[place] << shift) | (words[place + 1] >> 1 >> (emit.index(63) - shift));
    Expr carried = mantissa.timesHigh(words[2]), low = mantissa * words[1] + carried;
    Expr high = mantissa * words[0] + mantissa.timesHigh(words[1]) +
                emit.index(1).when(low.isBelow(carried), 0);

    Expr isSmall = rest < kRightAngle / 2;
    quadrant = emit.index(0).when(isSmall, (high + (int64_t{1} << 61)) >> 62);
    auto toReal = [&](Expr word) { return x.fromInteger(word.to(emit.builder.getI64Type())); };
    // Each part has few enough bits to be exact. Below zero, the first has the sign.
    Expr upper = (high << 2) | (low >> 62), lower = ((upper & 0x7ff) << 42) | (low << 2 >> 22);
    Real turns = toReal(upper & ~0x7ff) * 0x1p-64 +
                 (toReal(lower) * 0x1p-106 + toReal(low & 0xfffff) * 0x1p-126);
    rest = rest.when(isSmall, (turns * kRightAngle).when(rest < kInfinity, kNan));
  }

  /// The sine of the angle and so many right angles more.
  Real getSine(int64_t more) const {
    Real square = rest * rest, odd = rest.lift(0.0), even = odd;
    for (int term = 16; term >= 2; term -= 2) {
      odd = (rest.lift(1 / std::tgamma(term + 2)) - odd) * square;
      even = (rest.lift(1 / std::tgamma(term + 1)) - even) * square;
    }
    Expr place = quadrant + more;
    Real size = (rest - rest * odd).when((place & 1).equals(0), rest.lift(1.0) - even);
    return size.when((place & 2).equals(0), -size);
  }

  Expr quadrant;
  Real rest;
};

Real flipIfNegative(Real value, Real x) {
  return value.unless(x.getBits() < 0, -value).to(x.getType());
}

} // namespace

Real emitSin(Real x) { return flipIfNegative(Angle(x).getSine(0), x); }

Real emitCos(Real x) { return Angle(x).getSine(1).to(x.getType()); }

Real emitTan(Real x) {
  Angle angle(x);
  return flipIfNegative(angle.getSine(0) / angle.getSine(1), x);
}

Real emitAtan2(Real y, Real x) {
  Real up = y.abs(), along = x.abs();
  Expr isSteep = up > along;
  // Zeros and infinities have no ratio.
  Real ratio = (along.when(isSteep, up) / up.when(isSteep, along))
                   .unless(up.equals(along), x.lift(1.0).when(up > 0.0, 0.0));
  auto ofSquare = [](long double place) {
    long double root = std::sqrt((place + 1) / 2);
    return (std::atan(root) - root) / (root * root * root);
  };
  Real square = ratio * ratio;
  Real angle = ratio + ratio * square * interpolate(ofSquare, 21, square * 2.0 - 1.0);
  angle = angle.unless(isSteep, x.lift(kRightAngle) - angle);
  return angle.unless(x.getBits() < 0, x.lift(2 * kRightAngle) - angle).withSignOf(y);
}

Real emitAtan(Real x) { return emitAtan2(x, x.lift(1.0)); }

static Real emitOtherLeg(Real x) { return ((x.lift(1.0) - x) * (x + 1.0)).sqrt(); }

Real emitAsin(Real x) { return emitAtan2(x, emitOtherLeg(x)); }

Real emitAcos(Real x) { return emitAtan2(emitOtherLeg(x), x); }

} // namespace mlir::jagged
