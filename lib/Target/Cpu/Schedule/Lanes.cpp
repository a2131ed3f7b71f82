#include "Lanes.h"

#include "jagged/Support/Bits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

VectorType Lanes::typeOf(Type scalar) const {
  bool isBits = scalar.isInteger() || scalar.isBF16();
  return VectorType::get(count, isBits ? emit.builder.getIntegerType(scalar.getIntOrFloatBitWidth())
                                       : scalar);
}

Expr Lanes::splat(Value scalar) const {
  VectorType type = typeOf(scalar.getType());
  return emit(emit.create<vector::BroadcastOp>(
      type, scalar.getType() == type.getElementType() ? scalar : toBits(emit, scalar)));
}

Expr Lanes::emitNumbers(Type type, int64_t repeats) const {
  auto numbers = llvm::map_to_vector(llvm::seq(count), [&](int64_t lane) -> Attribute {
    return emit.builder.getIntegerAttr(type, lane / repeats);
  });
  return emit(emit.create<arith::ConstantOp>(DenseElementsAttr::get(typeOf(type), numbers)));
}

Value Lanes::get(Value scalar) const {
  return vectors.contains(scalar) ? vectors.lookup(scalar) : splat(uniform.lookupOrDefault(scalar));
}

void Lanes::add(Operation *op) {
  if (llvm::none_of(op->getOperands(), [&](Value operand) { return vectors.contains(operand); }))
    return addUniform(op);
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, get(operand));
  VectorType type = typeOf(op->getResult(0).getType());
  if (isa<index::CastUOp>(op))
    return set(op->getResult(0),
               emit.create<arith::IndexCastUIOp>(type, operands.lookup(op->getOperand(0))));
  Value result = emit.builder.clone(*op, operands)->getResult(0);
  result.setType(type);
  set(op->getResult(0), result);
}

bool computesWithBFloat(Operation &op) {
  return !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op) &&
         (llvm::any_of(op.getOperandTypes(), llvm::IsaPred<BFloat16Type>) ||
          llvm::any_of(op.getResultTypes(), llvm::IsaPred<BFloat16Type>));
}

} // namespace mlir::jagged
