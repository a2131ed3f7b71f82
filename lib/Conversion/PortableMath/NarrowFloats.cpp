// LLVM has no 8-bit floats, so they are converted by their bits.

#include "PortableMath.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kWideFractionBits = 23, kWideBias = 127, kWideInfinity = 0x7f800000;

struct NarrowFormat {
  explicit NarrowFormat(FloatType type)
      : semantics(type.getFloatSemantics()),
        droppedBits(kWideFractionBits + 1 - APFloat::semanticsPrecision(semantics)),
        bias(1 - APFloat::semanticsMinExponent(semantics)),
        largest(bitsOf(APFloat::getLargest(semantics))), nan(bitsOf(APFloat::getNaN(semantics))),
        hasInfinity(APFloat::semanticsHasInf(semantics)) {}

  static int64_t bitsOf(const APFloat &number) {
    return static_cast<int64_t>(number.bitcastToAPInt().getZExtValue());
  }

  /// The bits of an f32 in whose fraction the last place is that of a subnormal number.
  int64_t getSubnormalScale() const {
    return (kWideBias + droppedBits + 1 - bias) << kWideFractionBits;
  }
  /// What the exponent of an f32 has more.
  int64_t getRebias() const { return (kWideBias - bias) << kWideFractionBits; }

  const llvm::fltSemantics &semantics;
  int64_t droppedBits, bias, largest, nan;
  bool hasInfinity;
};

/// `Op` on the floats that two words stand for.
template <typename Op>
Expr applyToBits(Emitter &emit, Expr bits, int64_t other) {
  auto toFloat = [&](Value word) {
    return emit.create<arith::BitcastOp>(emit.builder.getF32Type(), word);
  };
  return emit.fold<arith::BitcastOp>(
      bits.getType(),
      emit.create<Op>(toFloat(bits), toFloat(emit.constant(bits.getType(), other))));
}

} // namespace

Value widenFloat8(Emitter &emit, Value narrow) {
  NarrowFormat format(cast<FloatType>(narrow.getType()));
  Type word = emit.builder.getI32Type();
  Expr bits = emit.fold<arith::ExtUIOp>(
      word, emit.fold<arith::BitcastOp>(emit.builder.getI8Type(), narrow));
  Expr size = bits & 0x7f, shifted = size << format.droppedBits;
  Expr subnormal = applyToBits<arith::SubFOp>(emit, size | format.getSubnormalScale(),
                                              format.getSubnormalScale());
  Expr wide =
      (shifted + format.getRebias()).when(shifted >= int64_t{1} << kWideFractionBits, subnormal);
  wide = emit.constant(word, kWideInfinity | 0x400000)
             .when((size > format.largest) | bits.equals(format.nan), wide);
  if (format.hasInfinity)
    wide = emit.constant(word, kWideInfinity).when(size.equals(format.largest + 1), wide);
  return emit.create<arith::BitcastOp>(emit.builder.getF32Type(), wide | ((bits & 0x80) << 24));
}

Value narrowToFloat8(Emitter &emit, Value wide, FloatType type) {
  NarrowFormat format(type);
  Type word = emit.builder.getI32Type();
  Expr bits = emit.fold<arith::BitcastOp>(word, wide), size = bits & 0x7fffffff,
       sign = (bits >> 24) & 0x80;
  // The addition rounds a subnormal number.
  Expr subnormal = applyToBits<arith::AddFOp>(emit, size, format.getSubnormalScale()) -
                   format.getSubnormalScale();
  Expr half = ((size >> format.droppedBits) & 1) + ((int64_t{1} << (format.droppedBits - 1)) - 1);
  Expr narrow =
      ((size - format.getRebias() + half) >> format.droppedBits)
          .when(size >= format.getRebias() + (int64_t{1} << kWideFractionBits), subnormal);
  narrow =
      narrow.when(narrow <= format.largest, format.hasInfinity ? format.largest + 1 : format.nan)
          .when(size <= kWideInfinity, format.nan);
  // Where the bits of a negative zero are the NaN, zero has no sign.
  narrow = narrow | (format.nan == 0x80 ? sign.when(narrow.differs(0), 0) : sign);
  return emit.create<arith::BitcastOp>(type, narrow.to(emit.builder.getI8Type()));
}

} // namespace mlir::jagged
