#include "Power.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

namespace mlir::jagged {

static Value real(Emitter &emit, double number) {
  return emit.create<arith::ConstantOp>(emit.builder.getF64FloatAttr(number));
}

static Value times(Emitter &emit, Value left, Value right) {
  return emit.fold<arith::MulFOp>(left, right);
}

Value emitPower(Emitter &emit, Value base, Expr exponent) {
  auto square = [&](ArrayRef<Expr> state) {
    return Values{state[0] >> 1, times(emit, state[1], state[1]),
                  emit(times(emit, state[2], state[1])).when((state[0] & 1).differs(0), state[2])};
  };
  return emit.loopWhile(
      {exponent, emit(base), emit(real(emit, 1))},
      [](ArrayRef<Expr> state) { return state[0] > 0; }, square)[2];
}

/// The sum of `coefficient(i) * x^i` over the first `terms` values of `i`.
static Value emitSeries(Emitter &emit, Value x, int terms, function_ref<double(int)> coefficient) {
  Value sum = real(emit, coefficient(terms - 1));
  for (int term = terms - 2; term >= 0; --term)
    sum = emit.create<arith::AddFOp>(times(emit, sum, x), real(emit, coefficient(term)));
  return sum;
}

/// `2 ^ (fraction * log2(base))`, with the whole parts taken from and put into the bits of an f64.
static Value emitRoot(Emitter &emit, Value base, double fraction) {
  constexpr int64_t kMantissaBits = 52, kBias = 1023;
  Type f64 = base.getType(), word = emit.builder.getI64Type();
  Expr bits = emit.fold<arith::BitcastOp>(word, base);
  Expr scale = (bits >> kMantissaBits) - kBias;
  Value mantissa = emit.create<arith::BitcastOp>(f64, bits - (scale << kMantissaBits));
  Value ratio = emit.create<arith::DivFOp>(emit.create<arith::SubFOp>(mantissa, real(emit, 1)),
                                           emit.create<arith::AddFOp>(mantissa, real(emit, 1)));
  Value series = emitSeries(emit, times(emit, ratio, ratio), 16,
                            [](int term) { return 2 / llvm::numbers::ln2 / (2 * term + 1); });
  Value logarithm = emit.create<arith::AddFOp>(emit.create<arith::SIToFPOp>(f64, scale),
                                               times(emit, ratio, series));

  Value exponent = times(emit, logarithm, real(emit, fraction));
  Expr whole = emit.fold<arith::FPToSIOp>(word, exponent);
  Value rest = emit.create<arith::SubFOp>(exponent, emit.create<arith::SIToFPOp>(f64, whole));
  Value growth =
      emitSeries(emit, times(emit, rest, real(emit, llvm::numbers::ln2)), 17, [](int term) {
        double factorial = 1;
        for (int factor = 2; factor <= term; ++factor)
          factorial *= factor;
        return 1 / factorial;
      });
  return times(emit, growth, emit.create<arith::BitcastOp>(f64, (whole + kBias) << kMantissaBits));
}

Value emitPower(Emitter &emit, Value base, double exponent) {
  double whole = std::floor(exponent);
  Value power = whole == exponent ? real(emit, 1) : emitRoot(emit, base, exponent - whole);
  for (auto left = static_cast<int64_t>(whole); left > 0; --left)
    power = times(emit, base, power);
  return power;
}

} // namespace mlir::jagged
