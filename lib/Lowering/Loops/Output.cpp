#include "Output.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

Output::Output(LinalgEmitter &emit, ArrayRef<Expr> shape, Type elementType)
    : emit(&emit), shape(shape), elementType(elementType) {
  emit.checkCapacity(shape, elementType);
  for (size_t axis : llvm::seq(shape.size()))
    itemCells.push_back(emit.product(shape.drop_front(axis + 1)));
  memory = emit.create<memref::AllocOp>(MemRefType::get(ShapedType::kDynamic, elementType),
                                        Values{emit.product(shape)});
}

Output Output::when(Expr condition, const Output &otherwise) const {
  Output chosen = *this;
  chosen.memory = emit->create<arith::SelectOp>(condition, memory, otherwise.memory);
  return chosen;
}

Value Output::load(Expr cell) const { return emit->create<memref::LoadOp>(memory, cell); }

void Output::store(Expr cell, Value element) const {
  emit->create<memref::StoreOp>(element, memory, cell);
}

Value Output::toTensor() const {
  Value flat = emit->create<bufferization::ToTensorOp>(
      RankedTensorType::get(ShapedType::kDynamic, elementType), memory, /*restrict=*/true,
      /*writable=*/true);
  return emit->unflatten(flat, shape);
}

} // namespace mlir::jagged
