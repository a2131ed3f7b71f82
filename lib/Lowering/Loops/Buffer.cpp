#include "Buffer.h"

#include "jagged/Lowering/Target.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

static Value toMemory(LinalgEmitter &emit, Value tensor, bool isReadOnly) {
  auto type = cast<RankedTensorType>(tensor.getType());
  return emit.create<bufferization::ToBufferOp>(
      MemRefType::get(type.getShape(), type.getElementType()), tensor, isReadOnly);
}

Buffer::Buffer(LinalgEmitter &emit, Expr size, unsigned bits) : emit(&emit) {
  Type type = emit.builder.getIntegerType(bits);
  emit.checkCapacity(size, type);
  list = emit.create<memref::AllocOp>(MemRefType::get(ShapedType::kDynamic, type), Values{size});
}

Buffer Buffer::takeOver(LinalgEmitter &emit, Value tensor) {
  bool copies = emit.target.tuning.updatesCopies;
  Value memory = toMemory(emit, tensor, /*isReadOnly=*/copies);
  if (!copies)
    return {emit, memory};
  Value copy = emit.create<memref::AllocOp>(memref::getMixedSizes(emit.builder, emit.loc, memory),
                                            cast<MemRefType>(memory.getType()).getElementType());
  emit.create<memref::CopyOp>(memory, copy);
  return {emit, copy};
}

Buffer Buffer::view(LinalgEmitter &emit, Value tensor) {
  tensor = emit.fold<tensor::CastOp>(
      cast<RankedTensorType>(tensor.getType()).clone({ShapedType::kDynamic}), tensor);
  return {emit,
          emit.target.tuning.usesVectors ? toMemory(emit, tensor, /*isReadOnly=*/true) : tensor};
}

Expr Buffer::size() const {
  return isa<TensorType>(list.getType()) ? emit->dim(list, 0) : emit->fold<memref::DimOp>(list, 0);
}

Expr Buffer::operator[](Expr position) const {
  return isa<TensorType>(list.getType())
             ? emit->load(list, position)
             : emit->toIndex(emit->create<memref::LoadOp>(list, position));
}

void Buffer::store(Expr position, Expr value) const {
  emit->create<memref::StoreOp>(value.to(getElementType()), list, position);
}

Expr Buffer::combine(arith::AtomicRMWKind kind, Expr position, Expr value) const {
  return emit->toIndex(
      emit->create<memref::AtomicRMWOp>(kind, value.to(getElementType()), list, position));
}

Expr Buffer::occupy(Expr position, int64_t empty, Expr value) const {
  Expr wanted = value.to(getElementType());
  auto update = emit->create<memref::GenericAtomicRMWOp>(list, position);
  {
    OpBuilder::InsertionGuard guard(emit->builder);
    emit->builder.setInsertionPointToEnd(update.getBody());
    Expr held = (*emit)(update.getCurrentValue());
    emit->create<memref::AtomicYieldOp>(wanted.when(held.equals(empty), held));
  }
  // Upstream documents the result as the new element, and lowers it to the old one.
  return (*emit)(update).equals(empty) | wanted.equals(update.getResult());
}

void Buffer::prefetch(Expr position) const {
  if (emit->target.tuning.prefetches)
    emit->create<memref::PrefetchOp>(list, position, /*isWrite=*/false, /*localityHint=*/3,
                                     /*isDataCache=*/true);
}

Expr Buffer::findAmong(Expr start, int64_t count, ArrayRef<Expr> wanted) const {
  auto isWanted = [&](Expr held, function_ref<Value(Expr)> spread) {
    Expr matches = held.equals(spread(wanted.front()));
    for (Expr other : wanted.drop_front())
      matches = matches | held.equals(spread(other));
    return matches;
  };
  if (!emit->target.tuning.usesVectors || count == 1) {
    Expr first = emit->index(count);
    for (int64_t lane : llvm::reverse(llvm::seq(count)))
      first = emit->index(lane).when(isWanted((*this)[start + lane], [](Expr one) { return one; }),
                                     first);
    return first;
  }
  auto type = VectorType::get(count, getElementType());
  Expr matches = isWanted((*emit)(emit->create<vector::LoadOp>(type, list, start)), [&](Expr one) {
    return emit->create<vector::BroadcastOp>(type, one.to(getElementType()));
  });
  Value bits = emit->create<vector::BitCastOp>(
      VectorType::get(1, emit->builder.getIntegerType(count)), matches);
  Expr mask =
      emit->fold<arith::IndexCastUIOp>(start.getType(), emit->create<vector::ExtractOp>(bits, 0));
  return (mask | (int64_t{1} << count)).lowestBit();
}

const Buffer &Buffer::fill(int64_t value) const {
  emit->create<linalg::FillOp>(emit->constant(getElementType(), value), list);
  return *this;
}

Value Buffer::toTensor() const {
  auto type = cast<MemRefType>(list.getType());
  return emit->create<bufferization::ToTensorOp>(
      RankedTensorType::get(type.getShape(), type.getElementType()), list, /*restrict=*/true,
      /*writable=*/true);
}

} // namespace mlir::jagged
