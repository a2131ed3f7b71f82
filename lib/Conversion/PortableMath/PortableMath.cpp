#include "PortableMath.h"

#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/IR/Builders.h"

#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDPORTABLEMATHPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

Value convert(Emitter &emit, Value real, Type type) { return Real(emit, real).to(type); }

bool isSignedFloat8(Type type) { return type.isFloat(8) && !isa<Float8E8M0FNUType>(type); }

/// Replaces each op on scalar floats for which `rewrite` gives a value.
void rewriteFloatOps(Operation *root, function_ref<Value(Emitter &, Operation *)> rewrite) {
  root->walk([&](Operation *op) {
    if (op->getNumResults() != 1 || !isa<FloatType>(op->getResult(0).getType()))
      return;
    IRRewriter rewriter(op);
    Emitter emit(rewriter, op->getLoc());
    if (Value replacement = rewrite(emit, op))
      rewriter.replaceOp(op, replacement);
  });
}

/// Computes in f32, between conversions. Upstream's passes for that know only some of the types.
void widenNarrowFloats(Operation *op) {
  bool isMath = isa_and_present<math::MathDialect>(op->getDialect());
  if ((!isMath && !isa_and_present<arith::ArithDialect>(op->getDialect())) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::ExtFOp, arith::SelectOp, arith::TruncFOp>(op))
    return;
  auto isNarrow = [&](Type type) {
    return type.isFloat(8) || type.isBF16() || (isMath && type.isF16());
  };
  OpBuilder builder(op);
  Emitter emit(builder, op->getLoc());
  for (OpOperand &operand : op->getOpOperands())
    if (isNarrow(operand.get().getType()))
      operand.set(convert(emit, operand.get(), builder.getF32Type()));
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    if (Type type = result.getType(); isNarrow(type)) {
      result.setType(builder.getF32Type());
      Value narrow = convert(emit, result, type);
      result.replaceAllUsesExcept(narrow, narrow.getDefiningOp());
    }
  }
}

/// By name, each with whether a CPU leaves it to the C library for an f64.
const llvm::StringMap<std::pair<RealFunction *, bool>> &getFunctions() {
  static const llvm::StringMap<std::pair<RealFunction *, bool>> all = {
      {"math.exp", {emitExp, false}},     {"math.expm1", {emitExpMinusOne, false}},
      {"math.log", {emitLog, false}},     {"math.log1p", {emitLogOfOnePlus, false}},
      {"math.log2", {emitLog2, false}},   {"math.tanh", {emitTanh, false}},
      {"math.erf", {emitErf, false}},     {"math.erfc", {emitErfc, false}},
      {"math.asinh", {emitAsinh, false}}, {"math.acosh", {emitAcosh, false}},
      {"math.atanh", {emitAtanh, false}}, {"math.cbrt", {emitCubeRoot, false}},
      {"math.exp2", {emitExp2, true}},    {"math.log10", {emitLog10, true}},
      {"math.sinh", {emitSinh, true}},    {"math.cosh", {emitCosh, true}},
      {"math.sin", {emitSin, true}},      {"math.cos", {emitCos, true}},
      {"math.tan", {emitTan, true}},      {"math.asin", {emitAsin, true}},
      {"math.acos", {emitAcos, true}},    {"math.atan", {emitAtan, true}}};
  return all;
}

Value expandFunction(Emitter &emit, Operation *op, bool usesLibrary) {
  Type type = op->getResult(0).getType();
  if (type.getIntOrFloatBitWidth() > 64)
    return nullptr;
  auto wide = [&](unsigned operand) {
    return Real(emit, op->getOperand(operand)).to(emit.builder.getF64Type());
  };
  if (isa<math::ExpOp>(op) && op->hasAttr(kNormalAttrName))
    return emitNormalExp(Real(emit, op->getOperand(0)));
  if (op->hasAttr(kDecayAttrName) && type.isF32())
    return emitDecay(Real(emit, op->getOperand(0)));
  auto [function, isLeft] = getFunctions().lookup(op->getName().getStringRef());
  if (isa<math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp, math::Log2Op, math::TanhOp,
          math::ErfOp, math::SinOp, math::CosOp, math::TanOp>(op) &&
      type.isF32())
    return function(Real(emit, op->getOperand(0)));
  usesLibrary &= type.isF64() || isa<math::PowFOp>(op);
  if (function != nullptr && (!usesLibrary || !isLeft))
    return function(wide(0)).to(type);
  auto *ofTwo = isa<math::PowFOp>(op) ? emitPow : isa<math::Atan2Op>(op) ? emitAtan2 : nullptr;
  ofTwo = isa<arith::RemFOp>(op) ? emitRemainder : usesLibrary ? nullptr : ofTwo;
  if (ofTwo == nullptr)
    return nullptr;
  Real first = wide(0);
  return ofTwo(first, wide(1)).to(type);
}

/// By squaring, with `exponent` taken as unsigned.
template <typename Multiply>
Value emitWholePower(Emitter &emit, Value base, Expr exponent, Value one) {
  return emit.loopWhile(
      {emit(one), emit(base), exponent}, [](ArrayRef<Expr> so) { return so[2].differs(0); },
      [&](ArrayRef<Expr> so) {
        Value product = emit.create<Multiply>(so[0], so[1]);
        return Values{emit.create<arith::SelectOp>((so[2] & 1).equals(0), so[0], product),
                      emit.create<Multiply>(so[1], so[1]), so[2] >> 1};
      })[0];
}

/// The ops of `math` that are a few others. It gives no values for the rest.
Values expandIntoSimpler(Emitter &emit, Operation *op) {
  Real x(emit, op->getOperand(0));
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case([&](math::RsqrtOp) { return Values{x.lift(1.0) / x.sqrt()}; })
      .Case([&](math::SincosOp) { return Values{x.apply<math::SinOp>(), x.apply<math::CosOp>()}; })
      .Case([&](math::ClampFOp clamp) {
        return Values{
            x.apply<arith::MinimumFOp>(clamp.getMax()).apply<arith::MaximumFOp>(clamp.getMin())};
      })
      .Case([&](math::IsNaNOp) { return Values{x.isNan()}; })
      .Case([&](math::IsInfOp) { return Values{x.abs().equals(kInfinity)}; })
      .Case([&](math::IsFiniteOp) { return Values{x.abs() < kInfinity}; })
      .Case([&](math::IsNormalOp) {
        APFloat least =
            APFloat::getSmallestNormalized(cast<FloatType>(x.getType()).getFloatSemantics());
        Value bound = emit.create<arith::ConstantOp>(emit.builder.getFloatAttr(x.getType(), least));
        return Values{~(x.abs() < bound) & (x.abs() < kInfinity)};
      })
      .Case([&](math::FPowIOp power) {
        Expr n = emit(power.getRhs());
        Real base = x.getType().getIntOrFloatBitWidth() < 64 ? x.to(emit.builder.getF64Type()) : x;
        base = base.unless(n < 0, base.lift(1.0) / base);
        Value result =
            emitWholePower<arith::MulFOp>(emit, base, (~n + 1).when(n < 0, n), base.lift(1.0));
        return Values{convert(emit, result, x.getType())};
      })
      .Case([&](math::IPowIOp power) {
        Expr base = emit(x), n = emit(power.getRhs());
        Expr result =
            emit(emitWholePower<arith::MulIOp>(emit, base, n, emit.constant(x.getType(), 1)));
        return Values{result.when((n >= 0) | base.equals(1) | base.equals(-1), 0)};
      })
      .Default(Values());
}

/// Upstream's lowering to LLVM has only the four operations, and a GPU lacks its absolute value.
LogicalResult expandComplex(ModuleOp module) {
  auto isExpanded = [](Operation *op) {
    using namespace complex;
    return isa_and_present<ComplexDialect>(op->getDialect()) &&
           !isa<AddOp, ConstantOp, CreateOp, DivOp, ImOp, MulOp, ReOp, SubOp>(op);
  };
  SmallVector<Operation *> ops;
  module.walk([&](Operation *op) {
    if (isExpanded(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return success();
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([&](Operation *op) { return !isExpanded(op); });
  RewritePatternSet patterns(module.getContext());
  populateComplexToStandardConversionPatterns(patterns);
  return applyPartialConversion(ops, target, std::move(patterns));
}

/// x86 divides integers one at a time. Doubles give the same for those of up to 32 bits.
void divideAsFloats(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp>(op);
  if (!isSigned && !isa<arith::DivUIOp, arith::RemUIOp>(op))
    return;
  auto type = dyn_cast<IntegerType>(op->getResult(0).getType());
  if (!type || type.getWidth() > 32 || matchPattern(op->getOperand(1), m_Constant()))
    return;
  IRRewriter rewriter(op);
  Emitter emit(rewriter, op->getLoc());
  Type real = type.getWidth() <= 16 ? rewriter.getF32Type() : rewriter.getF64Type();
  auto toReal = [&](Value number) {
    return Real(emit, isSigned ? emit.fold<arith::SIToFPOp>(real, number)
                               : emit.fold<arith::UIToFPOp>(real, number));
  };
  Real first = toReal(op->getOperand(0)), ratio = first / toReal(op->getOperand(1));
  Expr quotient =
      isSigned ? emit.fold<arith::FPToSIOp>(type, ratio) : emit.fold<arith::FPToUIOp>(type, ratio);
  rewriter.replaceOp(op, isa<arith::DivSIOp, arith::DivUIOp>(op)
                             ? quotient
                             : emit(op->getOperand(0)) - quotient * op->getOperand(1));
}

/// An f32 from which one more rounding gives what rounding `wide` at once would.
Value roundToOdd(Emitter &emit, Value wide) {
  Value near = convert(emit, wide, emit.builder.getF32Type()),
        back = convert(emit, near, wide.getType());
  auto sizeOf = [&](Value real) {
    return emit.fold<arith::BitcastOp>(emit.builder.getI64Type(), real) & llvm::maxIntN(64);
  };
  Expr bits = emit.fold<arith::BitcastOp>(emit.builder.getI32Type(), near);
  Expr odd = (bits - 1).when(sizeOf(back) > sizeOf(wide), bits) | 1;
  return emit.create<arith::BitcastOp>(
      near.getType(),
      odd.when(emit.create<arith::CmpFOp>(arith::CmpFPredicate::ONE, back, wide), bits));
}

Value expandConversion(Emitter &emit, Operation *op) {
  if (!isa<arith::ExtFOp, arith::TruncFOp>(op))
    return nullptr;
  Value input = op->getOperand(0);
  auto type = cast<FloatType>(op->getResult(0).getType());
  if (input.getType().isF64() && (type.isF16() || type.isBF16()))
    return convert(emit, roundToOdd(emit, input), type);
  if (input.getType().isF64() && isSignedFloat8(type))
    input = roundToOdd(emit, input);
  if (isSignedFloat8(input.getType()))
    return convert(emit, widenFloat8(emit, input), type);
  return isSignedFloat8(type)
             ? narrowToFloat8(emit, convert(emit, input, emit.builder.getF32Type()), type)
             : nullptr;
}

struct JaggedPortableMath : impl::JaggedPortableMathPassBase<JaggedPortableMath> {
  using Base::Base;

  void runOnOperation() override {
    // The body of a named product must stay as it is.
    getOperation().walk([](linalg::LinalgOp op) {
      if (IRRewriter rewriter(op); isa<linalg::ContractionOpInterface>(*op))
        (void)linalg::generalizeNamedOp(rewriter, op);
    });
    if (failed(expandComplex(getOperation())))
      return signalPassFailure();
    getOperation().walk([](Operation *op) {
      if (!isa_and_present<math::MathDialect>(op->getDialect()) ||
          !op->getOperand(0).getType().isIntOrFloat())
        return;
      IRRewriter rewriter(op);
      Emitter emit(rewriter, op->getLoc());
      if (Values results = expandIntoSimpler(emit, op); !results.empty())
        rewriter.replaceOp(op, results);
    });
    if (!forGpu)
      getOperation().walk(divideAsFloats);
    getOperation().walk(widenNarrowFloats);
    rewriteFloatOps(getOperation(), [&](Emitter &emit, Operation *op) {
      return expandFunction(emit, op, !forGpu);
    });
    rewriteFloatOps(getOperation(), expandConversion);
    RewritePatternSet patterns(&getContext());
    arith::populateExpandBFloat16Patterns(patterns);
    arith::populateExpandF8E8M0Patterns(patterns);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::jagged
