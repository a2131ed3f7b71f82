#include "jagged/Support/Bits.h"

#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

Expr toBits(Emitter &emit, Value element) {
  Type type = element.getType();
  int64_t width = 8 * getElementBytes(type);
  IntegerType bits = emit.builder.getIntegerType(width);
  auto widen = [&](Value narrow) {
    return narrow.getType() == bits ? emit(narrow) : emit.fold<arith::ExtUIOp>(bits, narrow);
  };
  if (type.isIndex())
    return emit(element).to(bits);
  if (isa<ComplexType>(type)) {
    Expr real = widen(toBits(emit, emit.fold<complex::ReOp>(element)));
    Expr imaginary = widen(toBits(emit, emit.fold<complex::ImOp>(element)));
    return real | emit.fold<arith::ShLIOp>(imaginary, emit.constant(bits, width / 2));
  }
  Type signless = emit.builder.getIntegerType(type.getIntOrFloatBitWidth());
  if (isa<FloatType>(type))
    return widen(emit.fold<arith::BitcastOp>(signless, element));
  // No op drops a sign, and LLVM's types have none, so the cast goes when the rest is lowered.
  if (type != signless)
    element = emit.create<UnrealizedConversionCastOp>(signless, element).getResult(0);
  return widen(element);
}

Value fromBits(Emitter &emit, Expr bits, Type type) {
  if (type.isIndex() || type.isSignlessInteger(1))
    return type.isIndex() ? bits.to(type) : bits.differs(0);
  Value narrow = bits.to(emit.builder.getIntegerType(type.getIntOrFloatBitWidth()));
  if (isa<FloatType>(type))
    return emit.create<arith::BitcastOp>(type, narrow);
  return type == narrow.getType()
             ? narrow
             : emit.create<UnrealizedConversionCastOp>(type, narrow).getResult(0);
}

Value repeatBits(Emitter &emit, Value bits, VectorType type) {
  int64_t copies = type.getNumElements() * type.getElementTypeBitWidth() /
                   bits.getType().getIntOrFloatBitWidth();
  Value repeated = emit.create<vector::BroadcastOp>(VectorType::get(copies, bits.getType()), bits);
  return repeated.getType() == type ? repeated : emit.create<LLVM::BitcastOp>(type, repeated);
}

RawBuffer::RawBuffer(Emitter &emit, Value buffer) {
  auto metadata = emit.create<memref::ExtractStridedMetadataOp>(buffer);
  auto toExprs = [&](ArrayRef<OpFoldResult> numbers) {
    return llvm::map_to_vector(numbers, [&](OpFoldResult number) { return emit.index(number); });
  };
  sizes = toExprs(metadata.getConstifiedMixedSizes());
  strides = toExprs(metadata.getConstifiedMixedStrides());
  int64_t elementBytes = getElementBytes(cast<MemRefType>(buffer.getType()).getElementType());
  address = emit.fold<memref::ExtractAlignedPointerAsIndexOp>(buffer) +
            emit.index(metadata.getConstifiedMixedOffset()) * elementBytes;
}

Value toPointer(Emitter &emit, Expr address, unsigned addressSpace) {
  return emit.create<LLVM::IntToPtrOp>(
      LLVM::LLVMPointerType::get(emit.builder.getContext(), addressSpace),
      address.to(emit.builder.getI64Type()));
}

Value viewAddress(Emitter &emit, Expr address, MemRefType type, Expr size) {
  SmallVector<int64_t> shape(type.getShape());
  if (size)
    shape.front() = 1;
  MemRefDescriptor descriptor = MemRefDescriptor::fromStaticShape(
      emit.builder, emit.loc, LLVMTypeConverter(type.getContext()),
      MemRefType::get(shape, emit.builder.getI8Type()), toPointer(emit, address));
  if (size)
    descriptor.setSize(emit.builder, emit.loc, 0, size.to(emit.builder.getI64Type()));
  return emit.create<UnrealizedConversionCastOp>(type, Value(descriptor)).getResult(0);
}

Value allocateOnStack(Emitter &emit, int64_t size, Type element) {
  return emit.create<memref::AllocaOp>(MemRefType::get(size, element),
                                       emit.builder.getI64IntegerAttr(kLineBytes));
}

} // namespace mlir::jagged
