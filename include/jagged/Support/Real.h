// Emits floating-point arithmetic from C++ expressions.

#ifndef JAGGED_SUPPORT_REAL_H
#define JAGGED_SUPPORT_REAL_H

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::jagged {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A float whose operators emit ops. A comparison with a NaN is false.
class Real : public Value {
public:
  Real(Emitter &emit, Value value) : Value(value), emit(&emit) {}

  /// The other operand. A C++ number takes the type of this one.
  struct Operand {
    Operand(const Value &value) : value(value) {}
    Operand(const Real &value) : value(value) {}
    Operand(double number) : number(number) {}
    Value value;
    double number = 0;
  };

  Real lift(Operand other) const {
    return {*emit, other.value ? other.value
                               : emit->create<arith::ConstantOp>(
                                     emit->builder.getFloatAttr(getType(), other.number))};
  }
  template <typename Op, typename... Others>
  Real apply(Others... others) const {
    return {*emit, emit->create<Op>(*this, lift(others)...)};
  }

  Real operator+(Operand other) const { return apply<arith::AddFOp>(other); }
  Real operator-(Operand other) const { return apply<arith::SubFOp>(other); }
  Real operator*(Operand other) const { return apply<arith::MulFOp>(other); }
  Real operator/(Operand other) const { return apply<arith::DivFOp>(other); }
  Real operator-() const { return apply<arith::NegFOp>(); }
  Expr operator<(Operand other) const { return is(arith::CmpFPredicate::OLT, other); }
  Expr operator>(Operand other) const { return is(arith::CmpFPredicate::OGT, other); }
  Expr equals(Operand other) const { return is(arith::CmpFPredicate::OEQ, other); }
  Expr is(arith::CmpFPredicate relation, Operand other) const {
    return emit->fold<arith::CmpFOp>(relation, *this, lift(other));
  }
  Expr isNan() const { return is(arith::CmpFPredicate::UNO, *this); }

  /// Rounded once.
  Real timesPlus(Operand factor, Operand term) const { return apply<math::FmaOp>(factor, term); }
  Real abs() const { return apply<math::AbsFOp>(); }
  Real floor() const { return apply<math::FloorOp>(); }
  Real sqrt() const { return apply<math::SqrtOp>(); }
  Real withSignOf(Operand other) const { return apply<math::CopySignOp>(other); }
  /// This value where `condition` holds, and `otherwise` elsewhere.
  Real when(Value condition, Operand otherwise) const {
    return {*emit, emit->create<arith::SelectOp>(condition, *this, lift(otherwise))};
  }
  Real unless(Value condition, Operand instead) const {
    return lift(instead).when(condition, *this);
  }
  /// A NaN stays one.
  Real clamp(double low, double high) const {
    return unless(*this < low, low).unless(*this > high, high);
  }

  /// Rounded or widened to another type of float.
  Real to(Type type) const {
    if (getType() == type)
      return *this;
    if (getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
      return {*emit, emit->create<arith::ExtFOp>(type, *this)};
    return {*emit, emit->create<arith::TruncFOp>(type, *this)};
  }
  /// A float of this type, with the value of a signed integer or with its bits.
  Real fromInteger(Value number) const {
    return {*emit, emit->create<arith::SIToFPOp>(getType(), number)};
  }
  Real fromBits(Expr bits) const {
    return {*emit, emit->create<arith::BitcastOp>(getType(), bits)};
  }
  /// The same number by way of its bits, which have no gradient. The two casts fold away.
  Real detach() const {
    Type bits = emit->builder.getIntegerType(getType().getIntOrFloatBitWidth());
    return fromBits((*emit)(emit->create<arith::BitcastOp>(bits, *this)));
  }
  Expr getBits() const {
    return emit->fold<arith::BitcastOp>(
        emit->builder.getIntegerType(getType().getIntOrFloatBitWidth()), *this);
  }

  Emitter *emit;
};

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_REAL_H
