// Emits scalar arithmetic and control flow from C++ expressions, folding as it goes.

#ifndef JAGGED_SUPPORT_EMITTER_H
#define JAGGED_SUPPORT_EMITTER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::jagged {

class Emitter;

/// An integer or index value whose operators emit `arith` ops. Comparisons are signed. A C++
/// number takes the type of the other operand.
class Expr : public Value {
public:
  Expr() = default;
  Expr(Emitter &emitter, Value value) : Value(value), emitter(&emitter) {}

  /// The other operand of an operator.
  struct Operand {
    Operand(const Value &value) : value(value) {}
    Operand(const Expr &value) : value(value) {}
    template <typename Int, typename = std::enable_if_t<std::is_integral_v<Int>>>
    Operand(Int number) : number(static_cast<int64_t>(number)) {}
    Value value;
    int64_t number = 0;
  };

  Expr operator+(Operand other) const;
  Expr operator-(Operand other) const;
  Expr operator*(Operand other) const;
  /// Division is unsigned, and the divisor must not be 0.
  Expr operator/(Operand other) const;
  Expr operator%(Operand other) const;
  Expr ceilDiv(Operand other) const { return (*this + other - 1) / other; }
  /// The upper half of the unsigned 128-bit product of two indices.
  Expr timesHigh(Operand other) const;
  /// The position of the lowest bit of an index that is set, or 64.
  Expr lowestBit() const;
  Expr operator&(Operand other) const;
  Expr operator|(Operand other) const;
  Expr operator^(Operand other) const;
  /// Shifts are logical, and the distance must be less than the width.
  Expr operator<<(Operand other) const;
  Expr operator>>(Operand other) const;
  Expr operator~() const;
  Expr operator<(Operand other) const;
  Expr operator<=(Operand other) const;
  Expr operator>(Operand other) const;
  Expr operator>=(Operand other) const;
  Expr equals(Operand other) const;
  Expr differs(Operand other) const;
  /// `0 <= this < limit` and `0 <= this <= limit`, as one unsigned comparison.
  Expr isBelow(Operand limit) const;
  Expr isUpTo(Operand limit) const;
  Expr min(Operand other) const;
  Expr max(Operand other) const;
  Expr minUnsigned(Operand other) const;
  Expr clamp(Operand low, Operand high) const { return max(low).min(high); }
  /// This value where `condition` holds, and `otherwise` elsewhere.
  Expr when(Value condition, Operand otherwise) const;
  /// Converts between index and signless integers, extending the sign.
  Expr to(Type type) const;

  OpFoldResult fold() const;
  std::optional<int64_t> getConstant() const;

private:
  Value resolve(Operand other) const;
  template <typename Op, typename... Attrs>
  Expr apply(Operand other, Attrs... attrs) const;

  Emitter *emitter = nullptr;
};

using Exprs = SmallVector<Expr>;
using Values = SmallVector<Value>;

inline Values toValues(ArrayRef<Expr> exprs) { return Values(exprs.begin(), exprs.end()); }

/// Emits at the insertion point of a builder, which may be a rewriter, at one location.
class Emitter {
public:
  Emitter(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}
  Emitter(const Emitter &) = delete;

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }
  template <typename Op, typename... Args>
  Expr fold(Args &&...args) {
    return {*this, builder.createOrFold<Op>(loc, std::forward<Args>(args)...)};
  }

  Expr operator()(Value value) { return {*this, value}; }
  Exprs wrap(ValueRange values);
  Expr index(int64_t number);
  Expr index(OpFoldResult number);
  /// A constant of an integer or index type, or of a vector of them.
  Expr constant(Type type, int64_t number);
  Expr boolean(bool truth) { return constant(builder.getI1Type(), truth ? 1 : 0); }
  /// Zero, or the zero point of a quantized type.
  Value zero(Type elementType);
  /// Converts an integer of any width and signedness to index.
  Expr toIndex(Value integer);
  /// Whether such an integer is not 0.
  Expr isTrue(Value integer);
  Expr product(ArrayRef<Expr> factors);

  /// Emits the one block of `region` for these arguments, and gives what it yields.
  Values cloneBody(Region &region, ValueRange arguments);
  /// The same for a region that is about to be erased. Only its terminator stays.
  Values moveBody(Region &region, ValueRange arguments);

  /// The position of `indices` in a row-major array of `shape`, and the reverse.
  Expr linearize(ArrayRef<Expr> indices, ArrayRef<Expr> shape);
  Exprs delinearize(Expr position, ArrayRef<Expr> shape);

  void ifThen(Value condition, function_ref<void()> then, function_ref<void()> otherwise = nullptr);
  Exprs ifElse(Value condition, function_ref<Values()> then, function_ref<Values()> otherwise);
  void loop(Value begin, Value end, Value step, function_ref<void(Expr)> body);
  /// A loop that carries values from one iteration to the next, and gives the last ones.
  Exprs loop(Value begin, Value end, Value step, ValueRange initial,
             function_ref<Values(Expr, ArrayRef<Expr>)> body);
  /// Replaces a value by `next` of it while `goesOn`, and gives the last one.
  Expr loopWhile(Value initial, function_ref<Expr(Expr)> goesOn, function_ref<Expr(Expr)> next);
  /// The same for several values.
  Exprs loopWhile(ArrayRef<Expr> initial, function_ref<Expr(ArrayRef<Expr>)> goesOn,
                  function_ref<Values(ArrayRef<Expr>)> next);
  /// The first position in `[begin, end)` for which `isBefore` is false, or `end`, by bisection.
  Expr partitionPoint(Expr begin, Expr end, function_ref<Expr(Expr)> isBefore);

  OpBuilder &builder;
  Location loc;
};

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_EMITTER_H
