// Elements as plain integers. In their own types they do not all move bit for bit: vectors of i1
// pack bits, a choice between narrow floats quiets NaNs, and complex numbers form no vectors.

#ifndef JAGGED_SUPPORT_BITS_H
#define JAGGED_SUPPORT_BITS_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

/// The stored bytes of a scalar, as one signless integer.
Expr toBits(Emitter &emit, Value element);

/// The reverse, for an integer, an index or a float. A boolean is whether any bit is set.
Value fromBits(Emitter &emit, Expr bits, Type type);

/// A vector of `type` that holds the bytes of the integer `bits` over and over.
Value repeatBits(Emitter &emit, Value bits, VectorType type);

/// A buffer as an address, in bytes, and its strides, in elements. It does not keep the buffer
/// alive, so it belongs inside a kernel.
struct RawBuffer {
  RawBuffer(Emitter &emit, Value buffer);
  Expr address;
  Exprs sizes, strides;
};

/// The `!llvm.ptr` for an address.
Value toPointer(Emitter &emit, Expr address, unsigned addressSpace = 0);
/// A contiguous buffer that nothing owns. Its first axis has `size`, unless that is in the `type`.
Value viewAddress(Emitter &emit, Expr address, MemRefType type, Expr size = {});
/// A list that starts at a cache line.
Value allocateOnStack(Emitter &emit, int64_t size, Type element);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_BITS_H
