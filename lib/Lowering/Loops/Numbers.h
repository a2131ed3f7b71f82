// Arithmetic on elements of any number type.

#ifndef JAGGED_LOWERING_LOOPS_NUMBERS_H
#define JAGGED_LOWERING_LOOPS_NUMBERS_H

#include "jagged/Lowering/LinalgEmitter.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

/// An integer with the same bits as one of `type`, which may differ in its sign.
Value castSign(Emitter &emit, Value element, Type type);

/// A long sum of floats is taken in blocks, whose sums are carried into a total without loss, so
/// its error does not grow with its length. These are the terms of a block that is added one by
/// one, and those of the first block of a gradient, whose rows seldom need a second.
inline constexpr int64_t kBlockTerms = 64, kFirstGradientTerms = 512;

class Numbers {
public:
  /// With `widens`, narrow floats are held as `f32` between steps.
  Numbers(LinalgEmitter &emit, Type elementType, bool widens);

  Type getType() const { return type; }
  Type getElementType() const { return elementType; }
  bool isWidened() const { return isa<FloatType>(type) && type != elementType; }
  Value fromElement(Value element) const;
  Value toElement(Value number) const;

  Value multiply(Value number, Value other) const;
  Value divide(Value number, Expr count) const;
  /// What changes nothing when it is combined.
  Value getIdentity(Reduction kind) const;
  /// With `inAnyOrder`, a loop of these may be vectorized.
  Value combine(Reduction kind, Value number, Value other, bool inAnyOrder = false) const;

  /// Whether the error of a sum depends on how it is taken.
  bool rounds() const { return isa<FloatType, ComplexType>(type); }
  /// A step of Kahan's sum: `total + block`, and what that has lost to rounding.
  std::pair<Value, Value> carry(Value total, Value block) const;

private:
  LinalgEmitter *emit;
  Type elementType, type;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_NUMBERS_H
