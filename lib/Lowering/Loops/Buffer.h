// Memory that parallel loops write at places which the data decides. Tensors cannot say that.

#ifndef JAGGED_LOWERING_LOOPS_BUFFER_H
#define JAGGED_LOWERING_LOOPS_BUFFER_H

#include "jagged/Lowering/LinalgEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::jagged {

/// A list of signless integers, which are read and written as indices. No access is checked.
class Buffer {
public:
  /// New memory for `size` integers of `bits` bits.
  Buffer(LinalgEmitter &emit, Expr size, unsigned bits = 64);
  /// A memref, or a tensor that will only be read.
  Buffer(LinalgEmitter &emit, Value list) : emit(&emit), list(list) {}
  /// The memory of `tensor`, which bufferization copies first if anything else still needs it.
  static Buffer takeOver(LinalgEmitter &emit, Value tensor);
  /// A `tensor` to read. A target that uses vectors takes its memory, which it can prefetch too.
  static Buffer view(LinalgEmitter &emit, Value tensor);

  Value get() const { return list; }
  Expr size() const;
  Expr operator[](Expr position) const;
  Expr operator[](int64_t position) const { return (*this)[emit->index(position)]; }
  void store(Expr position, Expr value) const;
  /// Combines an element with `value` atomically, and gives what it was before.
  Expr combine(arith::AtomicRMWKind kind, Expr position, Expr value) const;
  /// Atomically stores `value` if the element is `empty`, and gives whether it now is `value`.
  Expr occupy(Expr position, int64_t empty, Expr value) const;
  void prefetch(Expr position) const;
  /// How far from `start` the first of `count` elements is that is one of `wanted`, or `count`.
  Expr findAmong(Expr start, int64_t count, ArrayRef<Expr> wanted) const;
  const Buffer &fill(int64_t value) const;
  /// The contents. The buffer must not be written afterwards.
  Value toTensor() const;

private:
  Type getElementType() const { return cast<ShapedType>(list.getType()).getElementType(); }

  LinalgEmitter *emit;
  Value list;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_BUFFER_H
