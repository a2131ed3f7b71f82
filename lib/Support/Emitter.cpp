#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {

using Compare = arith::CmpIOp;
using Is = arith::CmpIPredicate;

Value Expr::resolve(Operand other) const {
  return other.value ? other.value : emitter->constant(getType(), other.number);
}

template <typename Op, typename... Attrs>
Expr Expr::apply(Operand other, Attrs... attrs) const {
  return emitter->fold<Op>(attrs..., Value(*this), resolve(other));
}

Expr Expr::operator+(Operand other) const { return apply<arith::AddIOp>(other); }
Expr Expr::operator-(Operand other) const { return apply<arith::SubIOp>(other); }
Expr Expr::operator*(Operand other) const { return apply<arith::MulIOp>(other); }
Expr Expr::operator/(Operand other) const { return apply<arith::DivUIOp>(other); }
Expr Expr::operator%(Operand other) const { return apply<arith::RemUIOp>(other); }
Expr Expr::operator&(Operand other) const { return apply<arith::AndIOp>(other); }
Expr Expr::operator|(Operand other) const { return apply<arith::OrIOp>(other); }
Expr Expr::operator^(Operand other) const { return apply<arith::XOrIOp>(other); }
Expr Expr::operator<<(Operand other) const { return apply<arith::ShLIOp>(other); }
Expr Expr::operator>>(Operand other) const { return apply<arith::ShRUIOp>(other); }
Expr Expr::operator~() const { return *this ^ -1; }
Expr Expr::operator<(Operand other) const { return apply<Compare>(other, Is::slt); }
Expr Expr::operator<=(Operand other) const { return apply<Compare>(other, Is::sle); }
Expr Expr::operator>(Operand other) const { return apply<Compare>(other, Is::sgt); }
Expr Expr::operator>=(Operand other) const { return apply<Compare>(other, Is::sge); }
Expr Expr::equals(Operand other) const { return apply<Compare>(other, Is::eq); }
Expr Expr::differs(Operand other) const { return apply<Compare>(other, Is::ne); }
Expr Expr::isBelow(Operand limit) const { return apply<Compare>(limit, Is::ult); }
Expr Expr::isUpTo(Operand limit) const { return apply<Compare>(limit, Is::ule); }
Expr Expr::min(Operand other) const { return apply<arith::MinSIOp>(other); }
Expr Expr::max(Operand other) const { return apply<arith::MaxSIOp>(other); }
Expr Expr::minUnsigned(Operand other) const { return apply<arith::MinUIOp>(other); }

Expr Expr::timesHigh(Operand other) const {
  Type word = emitter->builder.getI64Type();
  auto product =
      emitter->create<arith::MulUIExtendedOp>(to(word), (*emitter)(resolve(other)).to(word));
  return emitter->toIndex(product.getHigh());
}

Expr Expr::lowestBit() const {
  return emitter->toIndex(
      emitter->fold<math::CountTrailingZerosOp>(to(emitter->builder.getI64Type())));
}

Expr Expr::when(Value condition, Operand otherwise) const {
  return apply<arith::SelectOp>(otherwise, condition);
}

Expr Expr::to(Type type) const {
  return (*emitter)(getValueOrCreateCastToIndexLike(emitter->builder, emitter->loc, type, *this));
}

OpFoldResult Expr::fold() const { return getAsOpFoldResult(Value(*this)); }

std::optional<int64_t> Expr::getConstant() const { return getConstantIntValue(Value(*this)); }

Exprs Emitter::wrap(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return (*this)(value); });
}

Expr Emitter::index(int64_t number) { return constant(builder.getIndexType(), number); }

Expr Emitter::index(OpFoldResult number) {
  return (*this)(getValueOrCreateConstantIndexOp(builder, loc, number));
}

Expr Emitter::constant(Type type, int64_t number) {
  if (type.isIndex())
    return (*this)(create<arith::ConstantIndexOp>(number));
  APInt bits(getElementTypeOrSelf(type).getIntOrFloatBitWidth(), number, /*isSigned=*/true,
             /*implicitTrunc=*/true);
  return (*this)(createScalarOrSplatConstant(builder, loc, type, bits));
}

Expr Emitter::toIndex(Value integer) {
  Type type = integer.getType();
  if (type.isUnsignedInteger())
    return fold<index::CastUOp>(builder.getIndexType(), integer);
  if (type.isSignedInteger())
    return fold<index::CastSOp>(builder.getIndexType(), integer);
  return (*this)(integer).to(builder.getIndexType());
}

Value Emitter::zero(Type elementType) {
  if (auto quantized = dyn_cast<quant::UniformQuantizedType>(elementType))
    return create<quant::StorageCastOp>(
        elementType, constant(quantized.getStorageType(), quantized.getZeroPoint()));
  if (auto complex = dyn_cast<ComplexType>(elementType)) {
    Value part = zero(complex.getElementType());
    return create<complex::CreateOp>(elementType, part, part);
  }
  if (auto real = dyn_cast<FloatType>(elementType))
    return create<arith::ConstantFloatOp>(
        real, APFloat(real.getFloatSemantics(), APInt::getZero(real.getWidth())));
  // The constants of `arith` are signless.
  if (!elementType.isSignlessIntOrIndex())
    return create<index::CastUOp>(elementType, index(0));
  return constant(elementType, 0);
}

Expr Emitter::isTrue(Value integer) {
  return integer.getType().isInteger(1) ? (*this)(integer) : toIndex(integer).differs(0);
}

Values Emitter::cloneBody(Region &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(region.front().back().getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

Values Emitter::moveBody(Region &region, ValueRange arguments) {
  Block &body = region.front();
  for (auto [own, given] : llvm::zip_equal(body.getArguments(), arguments))
    own.replaceAllUsesWith(given);
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(), body.getOperations(),
                                             body.begin(), std::prev(body.end()));
  return body.back().getOperands();
}

Expr Emitter::product(ArrayRef<Expr> factors) {
  return std::accumulate(factors.begin(), factors.end(), index(1),
                         [](Expr product, Expr factor) { return factor * product; });
}

Expr Emitter::linearize(ArrayRef<Expr> indices, ArrayRef<Expr> shape) {
  Expr position = index(0);
  for (auto [step, size] : llvm::zip_equal(indices, shape))
    position = position * size + step;
  return position;
}

Exprs Emitter::delinearize(Expr position, ArrayRef<Expr> shape) {
  Exprs indices(shape.size(), position);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    indices[axis - 1] = position % shape[axis - 1];
    indices[0] = position = position / shape[axis - 1];
  }
  return indices;
}

// The callbacks of scf's builders are given this emitter's builder, so bodies simply go on using
// it.

void Emitter::ifThen(Value condition, function_ref<void()> then, function_ref<void()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(condition)) {
    if (function_ref<void()> taken = *known != 0 ? then : otherwise)
      taken();
    return;
  }
  auto branch = create<scf::IfOp>(condition, /*withElseRegion=*/bool(otherwise));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    builder.setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
}

Exprs Emitter::ifElse(Value condition, function_ref<Values()> then,
                      function_ref<Values()> otherwise) {
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return wrap(*known != 0 ? then() : otherwise());
  auto branch = create<scf::IfOp>(
      condition, [&](OpBuilder &, Location) { create<scf::YieldOp>(then()); },
      [&](OpBuilder &, Location) { create<scf::YieldOp>(otherwise()); });
  return wrap(branch.getResults());
}

void Emitter::loop(Value begin, Value end, Value step, function_ref<void(Expr)> body) {
  loop(begin, end, step, {}, [&](Expr position, ArrayRef<Expr>) {
    body(position);
    return Values();
  });
}

Exprs Emitter::loop(Value begin, Value end, Value step, ValueRange initial,
                    function_ref<Values(Expr, ArrayRef<Expr>)> body) {
  auto emitBody = [&](OpBuilder &, Location, Value position, ValueRange carried) {
    create<scf::YieldOp>(body((*this)(position), wrap(carried)));
  };
  return wrap(create<scf::ForOp>(begin, end, step, initial, emitBody).getResults());
}

Expr Emitter::loopWhile(Value initial, function_ref<Expr(Expr)> goesOn,
                        function_ref<Expr(Expr)> next) {
  return loopWhile(
      wrap(initial), [&](ArrayRef<Expr> state) { return goesOn(state[0]); },
      [&](ArrayRef<Expr> state) { return Values{next(state[0])}; })[0];
}

Exprs Emitter::loopWhile(ArrayRef<Expr> initial, function_ref<Expr(ArrayRef<Expr>)> goesOn,
                         function_ref<Values(ArrayRef<Expr>)> next) {
  auto emitTest = [&](OpBuilder &, Location, ValueRange state) {
    create<scf::ConditionOp>(goesOn(wrap(state)), state);
  };
  auto emitStep = [&](OpBuilder &, Location, ValueRange state) {
    create<scf::YieldOp>(next(wrap(state)));
  };
  Values first = toValues(initial);
  return wrap(
      create<scf::WhileOp>(TypeRange(ValueRange(first)), first, emitTest, emitStep).getResults());
}

Expr Emitter::partitionPoint(Expr begin, Expr end, function_ref<Expr(Expr)> isBefore) {
  auto halve = [&](ArrayRef<Expr> range) {
    Expr middle = (range[0] + range[1]) / 2;
    Expr before = isBefore(middle);
    return Values{(middle + 1).when(before, range[0]), range[1].when(before, middle)};
  };
  return loopWhile(
      {begin, end}, [](ArrayRef<Expr> range) { return range[0] < range[1]; }, halve)[0];
}

} // namespace mlir::jagged
