// The memory of a result that parallel loops write, addressed by cell.

#ifndef JAGGED_LOWERING_LOOPS_OUTPUT_H
#define JAGGED_LOWERING_LOOPS_OUTPUT_H

#include "jagged/Lowering/LinalgEmitter.h"

namespace mlir::jagged {

class Output {
public:
  Output(LinalgEmitter &emit, ArrayRef<Expr> shape, Type elementType);

  Value getMemory() const { return memory; }
  Type getElementType() const { return elementType; }
  ArrayRef<Expr> getShape() const { return shape; }
  /// The cells of one position on `axis`.
  Expr getItemCells(size_t axis) const { return itemCells[axis]; }

  /// This one where `condition` holds, and elsewhere the memory of a like one.
  Output when(Expr condition, const Output &otherwise) const;

  Value load(Expr cell) const;
  void store(Expr cell, Value element) const;
  /// The contents. They must not be written afterwards.
  Value toTensor() const;

protected:
  LinalgEmitter *emit;
  Exprs shape, itemCells;
  Type elementType;
  Value memory;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_OUTPUT_H
