#include "Order.h"

#include "Numbers.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::jagged {

static Expr flipNegative(Expr bits) {
  int64_t width = bits.getType().getIntOrFloatBitWidth();
  return bits ^ ((bits >> (width - 1)) * llvm::maxIntN(width));
}

/// Those of one sign. They lie at both ends of the order, and this many carry one end to the other.
static int64_t countNans(Type type) {
  return static_cast<int64_t>(llvm::maxUIntN(cast<FloatType>(type).getFPMantissaWidth() - 1));
}

Expr toFloatKey(Emitter &emit, Value real, bool isNanGreatest) {
  Type type = real.getType(), bits = emit.builder.getIntegerType(type.getIntOrFloatBitWidth());
  return flipNegative(emit.fold<arith::BitcastOp>(bits, real)) -
         (isNanGreatest ? countNans(type) : -countNans(type));
}

Value fromFloatKey(Emitter &emit, Expr key, Type type, bool isNanGreatest) {
  return emit.create<arith::BitcastOp>(
      type, flipNegative(key + (isNanGreatest ? countNans(type) : -countNans(type))));
}

SortOrder::SortOrder(Emitter &emit, Type element, bool isDescending)
    : element(element),
      keyType(emit.builder.getIntegerType(std::max(element.getIntOrFloatBitWidth(), 32U))),
      emit(emit), isDescending(isDescending) {}

/// What turns an integer's bits into a signed number in its order, and back.
static int64_t findFlip(Type type) {
  bool isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
  return isUnsigned ? llvm::minIntN(type.getIntOrFloatBitWidth()) : 0;
}

Expr SortOrder::toKey(Value given) const {
  Expr key = isa<FloatType>(element)
                 ? toFloatKey(emit, given, /*isNanGreatest=*/true)
                 : emit(castSign(emit, given, dropSign(element))) ^ findFlip(element);
  return isDescending ? ~key.to(keyType) : key.to(keyType);
}

Value SortOrder::fromKey(Expr key) const {
  key =
      (isDescending ? ~key : key).to(emit.builder.getIntegerType(element.getIntOrFloatBitWidth()));
  return isa<FloatType>(element) ? fromFloatKey(emit, key, element, /*isNanGreatest=*/true)
                                 : castSign(emit, key ^ findFlip(element), element);
}

Expr SortOrder::toRank(Value given) const {
  if (!isa<FloatType>(element))
    return toKey(given);
  int64_t zero = -countNans(element);
  int64_t nan = llvm::maxIntN(element.getIntOrFloatBitWidth()) + 2 * zero + 1;
  Expr key = toFloatKey(emit, given, /*isNanGreatest=*/true).to(keyType);
  key = key.min(nan).when(key.differs(zero - 1), zero);
  return isDescending ? ~key : key;
}

} // namespace mlir::jagged
