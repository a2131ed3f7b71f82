// The derivatives of `arith` and `math`. At a tie, a zero or a kink they follow PyTorch.

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::jagged {
namespace {

/// The gradient `g` of the result `y` of an op on `a`, `b` and `c`.
struct Point {
  Real g, y, a, b, c;
};
using P = const Point &;
/// One for each operand. With none the gradient is zero.
using Derivatives = SmallVector<Real (*)(P), 3>;

/// Operands that tie for a maximum or a minimum share its gradient.
Real shareOf(P p, Real own, Real other) {
  return (p.g * 0.5).when(own.equals(other), p.g).when(own.equals(p.y) | p.y.isNan(), 0.0);
}

Real signOf(Real a) { return a.lift(0.0).unless(a < 0.0, -1.0).unless(a > 0.0, 1.0); }

/// How often the divisor went into the dividend.
Real quotientOf(P p) {
  return ((p.a - p.y) / p.b).apply<math::RoundEvenOp>().unless(p.b.equals(0.0), p.a / p.b);
}

/// What these two leave out stays finite, since the next order would multiply it by zero.
Real ofBase(P p, Real exponent) {
  Expr isFlat = exponent.equals(0.0);
  Real power = p.a.apply<math::PowFOp>((exponent - 1.0).unless(isFlat, 0.0));
  return (p.g * exponent * power).unless(isFlat, 0.0);
}
Real ofExponent(P p) {
  Expr isFlat = p.y.equals(0.0) | (p.a.equals(0.0) & p.b.equals(0.0));
  return (p.g * p.y * p.a.unless(isFlat, 1.0).apply<math::LogOp>()).unless(isFlat, 0.0);
}

Real ofConversion(P p) { return p.g.to(p.a.getType()); }

Real ofErf(P p) {
  return p.g * (-p.a * p.a).apply<math::ExpOp>() * (2 * llvm::numbers::inv_sqrtpi);
}
/// As in PyTorch, it is 0 at the origin.
Real ofAngle(P p, Real other) {
  Real square = p.a * p.a + p.b * p.b;
  Expr isOrigin = square.equals(0.0);
  return (p.g * other / square.unless(isOrigin, 1.0)).unless(isOrigin, 0.0);
}
Real ofAsin(P p) { return p.g / (-p.a * p.a + 1.0).sqrt(); }

const llvm::StringMap<Derivatives> &getDerivatives() {
  auto same = +[](P p) { return p.g; };
  static const Derivatives extreme = {[](P p) { return shareOf(p, p.a, p.b); },
                                      [](P p) { return shareOf(p, p.b, p.a); }};
  static const llvm::StringMap<Derivatives> all = {
      {"arith.addf", {same, same}},
      {"arith.subf", {same, [](P p) { return -p.g; }}},
      {"arith.negf", {[](P p) { return -p.g; }}},
      {"arith.mulf", {[](P p) { return p.g * p.b; }, [](P p) { return p.g * p.a; }}},
      {"arith.divf", {[](P p) { return p.g / p.b; }, [](P p) { return -p.g * p.y / p.b; }}},
      {"arith.remf", {same, [](P p) { return -p.g * quotientOf(p); }}},
      {"arith.maximumf", extreme},
      {"arith.minimumf", extreme},
      {"arith.maxnumf", extreme},
      {"arith.minnumf", extreme},
      {"arith.extf", {ofConversion}},
      {"arith.truncf", {ofConversion}},
      {"arith.select",
       {nullptr, [](P p) { return p.g.when(p.a, 0.0); }, [](P p) { return p.g.unless(p.a, 0.0); }}},
      {"math.absf", {[](P p) { return p.g * signOf(p.a); }}},
      {"math.copysign",
       {[](P p) { return p.g.unless(p.y.is(arith::CmpFPredicate::ONE, p.a), -p.g); }}},
      {"math.clampf",
       {[](P p) { return p.g.unless(p.a < p.b, 0.0).unless(p.a > p.c, 0.0); },
        [](P p) { return p.g.when(p.a < p.b, 0.0); },
        [](P p) { return p.g.when(p.a > p.c, 0.0); }}},
      {"math.fma", {[](P p) { return p.g * p.b; }, [](P p) { return p.g * p.a; }, same}},
      {"math.ceil", {}},
      {"math.floor", {}},
      {"math.round", {}},
      {"math.roundeven", {}},
      {"math.trunc", {}},
      {"math.powf", {[](P p) { return ofBase(p, p.b); }, ofExponent}},
      {"math.fpowi", {[](P p) { return ofBase(p, p.a.fromInteger(p.b)); }}},
      {"math.sqrt", {[](P p) { return p.g / (p.y * 2.0); }}},
      {"math.rsqrt", {[](P p) { return p.g * p.y * p.y * p.y * -0.5; }}},
      {"math.cbrt", {[](P p) { return p.g / (p.y * p.y * 3.0); }}},
      {"math.exp", {[](P p) { return p.g * p.y; }}},
      {"math.exp2", {[](P p) { return p.g * p.y * llvm::numbers::ln2; }}},
      {"math.expm1", {[](P p) { return p.g * (p.y + 1.0); }}},
      {"math.log", {[](P p) { return p.g / p.a; }}},
      {"math.log2", {[](P p) { return p.g / (p.a * llvm::numbers::ln2); }}},
      {"math.log10", {[](P p) { return p.g / (p.a * llvm::numbers::ln10); }}},
      {"math.log1p", {[](P p) { return p.g / (p.a + 1.0); }}},
      {"math.erf", {ofErf}},
      {"math.erfc", {[](P p) { return -ofErf(p); }}},
      {"math.sin", {[](P p) { return p.g * p.a.apply<math::CosOp>(); }}},
      {"math.cos", {[](P p) { return -p.g * p.a.apply<math::SinOp>(); }}},
      {"math.tan", {[](P p) { return p.g * (p.y * p.y + 1.0); }}},
      {"math.asin", {ofAsin}},
      {"math.acos", {[](P p) { return -ofAsin(p); }}},
      {"math.atan", {[](P p) { return p.g / (p.a * p.a + 1.0); }}},
      {"math.atan2", {[](P p) { return ofAngle(p, p.b); }, [](P p) { return ofAngle(p, -p.a); }}},
      {"math.sinh", {[](P p) { return p.g * p.a.apply<math::CoshOp>(); }}},
      {"math.cosh", {[](P p) { return p.g * p.a.apply<math::SinhOp>(); }}},
      {"math.tanh", {[](P p) { return p.g * (p.y.lift(1.0) - p.y * p.y); }}},
      {"math.asinh", {[](P p) { return p.g / (p.a * p.a + 1.0).sqrt(); }}},
      {"math.acosh", {[](P p) { return p.g / (p.a * p.a - 1.0).sqrt(); }}},
      {"math.atanh", {[](P p) { return p.g / (p.a.lift(1.0) - p.a * p.a); }}},
  };
  return all;
}

struct ScalarModel : VjpOpInterface::FallbackModel<ScalarModel> {
  static bool hasGradient() { return true; }

  LogicalResult addGradients(Operation *op, VjpBuilder &vjp) const {
    Value result = op->getResult(0);
    if (!hasFloats(result.getType()))
      return refuse(op) << "expected floats or ranked tensors of them, but got "
                        << result.getType();
    // A select by one condition may choose between tensors of different sizes.
    if (auto select = dyn_cast<arith::SelectOp>(op); select &&
                                                     select.getCondition().getType().isInteger() &&
                                                     !isa<FloatType>(select.getType())) {
      SetVector<Value> inputs(llvm::from_range, op->getOperands());
      inputs.remove_if([&](Value input) { return !vjp.needsGradient(input); });
      return addBranches(vjp, select.getCondition(), inputs.getArrayRef(), result,
                         [&](bool isTrue) { return Values{op->getOperand(isTrue ? 1 : 2)}; });
    }
    Values operands = {vjp.getGradient(result), result};
    llvm::append_range(operands, op->getOperands());
    for (auto [operand, derivative] :
         llvm::zip(op->getOperands(), getDerivatives().at(op->getName().getStringRef()))) {
      auto emitBody = [&vjp, derive = derivative](ValueRange elements) {
        auto at = [&](size_t n) { return Real{vjp, n < elements.size() ? elements[n] : nullptr}; };
        return derive({at(0), at(1), at(2), at(3), at(4)});
      };
      vjp.addGradient(operand, [&] { return vjp.map(operands, emitBody, /*kept=*/1); });
    }
    return success();
  }
};

template <typename Owner>
void attachScalarRules(MLIRContext *context, Owner *) {
  for (StringRef name : getDerivatives().keys())
    if (name.split('.').first == Owner::getDialectNamespace())
      RegisteredOperationName::lookup(name, context)->attachInterface<ScalarModel>();
}

} // namespace

void registerScalarRules(DialectRegistry &registry) {
  registry.addExtension(attachScalarRules<arith::ArithDialect>);
  registry.addExtension(attachScalarRules<math::MathDialect>);
}

} // namespace mlir::jagged
