// The schedule for a word of a mask, which is read in vectors.

#include "Kernel.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::jagged {

/// A bit for each of 8 bytes that is not 0.
static Expr packBytes(Emitter &emit, Expr bytes) {
  constexpr int64_t kLowBits = 0x7f7f7f7f7f7f7f7f, kGather = 0x0002040810204081;
  Expr topBits = (((bytes & kLowBits) + kLowBits) | bytes) & ~kLowBits;
  return emit.toIndex((topBits * kGather) >> 56);
}

void schedulePackBits(Emitter &emit, PackBitsOp op) {
  if (getElementBytes(getElementTypeOrSelf(op.getEntries())) != 1)
    return;
  RawBuffer entries(emit, op.getEntries());
  auto packVectors = [&] {
    auto pair = VectorType::get(2, emit.builder.getI64Type());
    Expr bits = emit.index(0);
    for (int64_t first = 0; first < kWordBits; first += kVectorBytes) {
      Value address = toPointer(emit, entries.address + first, kGlobalAddressSpace);
      Value bytes = emit.create<LLVM::LoadOp>(pair, address, kVectorBytes);
      for (int64_t half : {0, 1})
        bits = bits |
               (packBytes(emit, emit.fold<vector::ExtractOp>(bytes, half)) << (first + 8 * half));
    }
    return Values{bits};
  };
  Expr isWhole = entries.sizes[0].equals(kWordBits) & entries.strides[0].equals(1) &
                 (entries.address % kVectorBytes).equals(0);
  op.replaceAllUsesWith(
      Value(emit.ifElse(isWhole, packVectors, [&] { return op.decompose(emit); })[0]));
  op.erase();
}

} // namespace mlir::jagged
