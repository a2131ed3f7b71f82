// The composites of maps and reductions that keep the shape of their input, and the hash.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

namespace mlir::jagged {

template <typename Op>
static LogicalResult checkFloats(OptionalLoc loc, ValueRange operands) {
  for (Value operand : operands)
    if (Type element = getElementType(operand); !isWordFloat(element))
      return Constraints<Op>{loc}.violated(1, "expected floats of 16 to 64 bits, but got ",
                                           element);
  return success();
}

/// A map of floats, which `compute` gets in the wide type of the first. It gives `result`.
static Value mapFloats(Emitter &emit, ValueRange operands, Type result,
                       function_ref<Real(ArrayRef<Real>)> compute) {
  return emitMap(emit, operands, [&](ValueRange elements) {
    Type wide = widen(elements.front().getType());
    return compute(
               llvm::map_to_vector(elements, [&](Value own) { return Real(emit, own).to(wide); }))
        .to(result ? result : wide);
  });
}

LogicalResult SoftmaxOp::check(OptionalLoc loc, Adaptor op) {
  return failure(failed(checkFloats<SoftmaxOp>(loc, op.getInput())) ||
                 failed(checkAxis(Constraints<SoftmaxOp>{loc}, 2, op.getInput(), op.getAxis())));
}

Values SoftmaxOp::emitParts(Emitter &emit, Adaptor op) {
  Type element = getElementType(op.getInput());
  auto reduce = [&](Reduction kind, Value terms, function_ref<Real(Real)> finish) {
    Value total = emit.create<ReduceOp>(kind, terms, /*weights=*/Value(), op.getAxisAttr());
    total = mapFloats(emit, total, nullptr, [&](ArrayRef<Real> own) { return finish(own[0]); });
    return restoreAxis(emit, total, op.getAxis());
  };
  // The result does not depend on the shift, so that needs no gradient.
  Value most = reduce(Reduction::Max, op.getInput(), [&](Real own) {
    return (op.getSafe() ? own.unless(own.equals(-kInfinity), 0.0) : own).detach();
  });
  auto guard = [&](Real sum) { return op.getSafe() ? sum.unless(sum.equals(0.0), 1.0) : sum; };
  Value shifted = mapFloats(emit, {op.getInput(), most}, nullptr,
                            [](ArrayRef<Real> own) { return own[0] - own[1]; });
  Value powers = mapFloats(emit, shifted, nullptr, [&](ArrayRef<Real> own) {
    Real power = own[0].apply<math::ExpOp>();
    power.getDefiningOp()->setDiscardableAttr(kDecayAttrName, emit.builder.getUnitAttr());
    return power;
  });
  if (op.getLog()) {
    Value log =
        reduce(Reduction::Sum, powers, [&](Real sum) { return guard(sum).apply<math::LogOp>(); });
    return {mapFloats(emit, {shifted, log}, element,
                      [](ArrayRef<Real> own) { return own[0] - own[1]; })};
  }
  Value share =
      reduce(Reduction::Sum, powers, [&](Real sum) { return sum.lift(1.0) / guard(sum); });
  return {mapFloats(emit, {powers, share}, element,
                    [](ArrayRef<Real> own) { return own[0] * own[1]; })};
}

LogicalResult CumsumOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<CumsumOp> constraints{loc};
  if (Type element = getElementType(op.getInput()); !isWord(element) || element.isInteger(1))
    return constraints.violated(1, "expected integers or floats, but got ", element);
  return checkAxis(constraints, 2, op.getInput(), op.getAxis());
}

Values CumsumOp::emitParts(Emitter &emit, Adaptor op) {
  Type element = getElementType(op.getInput());
  bool isReal = isa<FloatType>(element);
  Value terms = isReal ? convertFloats(emit, op.getInput(), widen(element)) : op.getInput();
  Value zero = emit.zero(dropSign(getElementType(terms)));
  auto scan = emit.create<ScanOp>(TypeRange(terms.getType()), ValueRange(terms), ValueRange(zero),
                                  op.getAxisAttr(), op.getExclusive(), op.getReverse());
  emitCombiner(emit, scan.getBody(), zero.getType(), [&](ValueRange left, ValueRange right) {
    return Values{isReal ? Value(Real(emit, left[0]) + right[0]) : emit(left[0]) + right[0]};
  });
  return {convertFloats(emit, scan.getResult(0), element)};
}

LogicalResult ActivateOp::check(OptionalLoc loc, Adaptor op) {
  return checkFloats<ActivateOp>(loc, op.getInput());
}

Values ActivateOp::emitParts(Emitter &emit, Adaptor op) {
  return {mapFloats(emit, op.getInput(), getElementType(op.getInput()), [&](ArrayRef<Real> own) {
    Real x = own[0];
    if (op.getKind() == Activation::Relu)
      return x.unless(x.is(arith::CmpFPredicate::OLE, 0.0), 0.0);
    if (op.getKind() == Activation::Gelu)
      return x * 0.5 * ((x * llvm::numbers::inv_sqrt2).apply<math::ErfOp>() + 1.0);
    Real share(emit, emitSigmoid(emit, x));
    return op.getKind() == Activation::Silu ? x * share : share;
  })};
}

LogicalResult NormalizeOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<NormalizeOp> constraints{loc};
  Axes axes = axesOf(op.getInput());
  if (axes.empty() || axes.back().isJagged)
    return constraints.violated(2, "expected a last axis that is dense, but got ",
                                op.getInput().getType());
  for (Value list : op.getOperands().drop_front(2))
    if (rowsOf(list) != 1 && differ(rowsOf(list), axes.back().getStaticSize()))
      return constraints.violated(2, "expected ", axes.back().getStaticSize(),
                                  " weights or biases, but there are ", rowsOf(list));
  return checkFloats<NormalizeOp>(loc, op.getOperands());
}

Values NormalizeOp::emitParts(Emitter &emit, Adaptor op) {
  Type element = getElementType(op.getInput());
  Value x = convertFloats(emit, op.getInput(), widen(element));
  unsigned last = rankOf(x) - 1;
  auto mean = [&](Value terms) -> Value {
    return emit.create<ReduceOp>(Reduction::Mean, terms, /*weights=*/Value(), nameAxis(x, last));
  };
  if (op.getCentered())
    x = mapFloats(emit, {x, mean(x)}, nullptr, [](ArrayRef<Real> own) { return own[0] - own[1]; });
  Value squares = mapFloats(emit, x, nullptr, [](ArrayRef<Real> own) { return own[0] * own[0]; });
  Value scale = mapFloats(emit, {mean(squares), op.getEpsilon()}, nullptr, [](ArrayRef<Real> own) {
    return (own[0] + own[1]).apply<math::RsqrtOp>();
  });
  Values operands = {x, scale};
  for (Value list : op.getOperands().drop_front(2))
    operands.push_back(insertAxes(emit, list, 0, last - depthOf(x)));
  return {mapFloats(emit, operands, element, [&](ArrayRef<Real> own) {
    Real scaled = op.getWeight() ? own[0] * own[1] * own[2] : own[0] * own[1];
    return op.getBias() ? scaled + own.back() : scaled;
  })};
}

LogicalResult HashBytesOp::check(OptionalLoc loc, Adaptor op) {
  Value rows = op.getInput();
  if (!getElementType(rows).isInteger(8) || rankOf(rows) > depthOf(rows) + 1)
    return Constraints<HashBytesOp>{loc}.violated(1, "expected rows of bytes, but got ",
                                                  rows.getType());
  return success();
}

static Expr mix(Expr state) {
  Expr bits = state + 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

Values HashBytesOp::emitParts(Emitter &emit, Adaptor op) {
  return {onInnerRows(emit, op.getInput(), depthOf(op.getInput()) - 1, [&](Value bytes) {
    Value terms = emitMap(emit, {bytes, emit.create<PositionsOp>(bytes)}, [&](ValueRange own) {
      return mix((emit(own[1]) << 8) | emit.fold<arith::ExtUIOp>(own[1].getType(), own[0]));
    });
    return emitMap(emit, emitSum(emit, terms),
                   [&](ValueRange sum) { return mix(emit(sum[0])) & INT64_MAX; });
  })};
}

} // namespace mlir::jagged
