#include "Numbers.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"

namespace mlir::jagged {

Value castSign(Emitter &emit, Value element, Type type) {
  if (element.getType() == type)
    return element;
  // No op of `arith` takes a sign. LLVM folds the way through an index.
  return emit.create<index::CastUOp>(
      type, emit.create<index::CastUOp>(emit.builder.getIndexType(), element));
}

Numbers::Numbers(LinalgEmitter &emit, Type elementType, bool widens)
    : emit(&emit), elementType(elementType), type(dropSign(elementType)) {
  if (widens && isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32)
    type = emit.builder.getF32Type();
}

Value Numbers::fromElement(Value element) const {
  if (isWidened())
    return emit->create<arith::ExtFOp>(type, element);
  return castSign(*emit, element, type);
}

Value Numbers::toElement(Value number) const {
  if (isWidened())
    return emit->create<arith::TruncFOp>(elementType, number);
  return castSign(*emit, number, elementType);
}

Value Numbers::multiply(Value number, Value other) const {
  if (isa<ComplexType>(type))
    return emit->create<complex::MulOp>(number, other);
  return isa<FloatType>(type) ? Value(emit->create<arith::MulFOp>(number, other))
                              : (*emit)(number)*other;
}

Value Numbers::divide(Value number, Expr count) const {
  if (isa<ComplexType>(number.getType()))
    return emit->create<complex::CreateOp>(type, divide(emit->create<complex::ReOp>(number), count),
                                           divide(emit->create<complex::ImOp>(number), count));
  return emit->create<arith::DivFOp>(
      number,
      emit->create<arith::SIToFPOp>(number.getType(), count.to(emit->builder.getI64Type())));
}

Value Numbers::getIdentity(Reduction kind) const {
  bool isMax = kind == Reduction::Max;
  if (!isMax && kind != Reduction::Min)
    return emit->zero(type);
  if (auto real = dyn_cast<FloatType>(type))
    return emit->create<arith::ConstantFloatOp>(real,
                                                APFloat::getInf(real.getFloatSemantics(), isMax));
  if (elementType.isUnsignedInteger())
    return emit->constant(type, isMax ? 0 : -1);
  int64_t width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return emit->constant(type, isMax ? llvm::minIntN(width) : llvm::maxIntN(width));
}

Value Numbers::combine(Reduction kind, Value number, Value other, bool inAnyOrder) const {
  using arith::AtomicRMWKind;
  bool isMax = kind == Reduction::Max, isReal = isa<FloatType>(type);
  if (isMax || kind == Reduction::Min) {
    AtomicRMWKind choice = isMax ? AtomicRMWKind::maxs : AtomicRMWKind::mins;
    if (isReal)
      choice = isMax ? AtomicRMWKind::maximumf : AtomicRMWKind::minimumf;
    else if (elementType.isUnsignedInteger())
      choice = isMax ? AtomicRMWKind::maxu : AtomicRMWKind::minu;
    return arith::getReductionOp(choice, emit->builder, emit->loc, number, other);
  }
  if (isa<ComplexType>(type))
    return emit->create<complex::AddOp>(number, other);
  if (!isReal)
    return emit->create<arith::AddIOp>(number, other);
  return emit->create<arith::AddFOp>(
      number, other, inAnyOrder ? arith::FastMathFlags::reassoc : arith::FastMathFlags::none);
}

std::pair<Value, Value> Numbers::carry(Value total, Value block) const {
  if (isa<ComplexType>(total.getType())) {
    auto real = carry(emit->create<complex::ReOp>(total), emit->create<complex::ReOp>(block));
    auto imaginary = carry(emit->create<complex::ImOp>(total), emit->create<complex::ImOp>(block));
    return {emit->create<complex::CreateOp>(type, real.first, imaginary.first),
            emit->create<complex::CreateOp>(type, real.second, imaginary.second)};
  }
  Value sum = emit->create<arith::AddFOp>(total, block), zero = emit->zero(total.getType());
  Value lost = emit->create<arith::AddFOp>(emit->create<arith::SubFOp>(total, sum), block);
  // Beside an infinite sum, the loss would turn it into NaN.
  Value isFinite = emit->create<arith::CmpFOp>(arith::CmpFPredicate::OEQ,
                                               emit->create<arith::SubFOp>(sum, sum), zero);
  return {sum, emit->create<arith::SelectOp>(isFinite, lost, zero)};
}

} // namespace mlir::jagged
