#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

View viewOf(LinalgEmitter &emit, Value value) {
  if (!isa<TensorType, JaggedTensorType>(value.getType()))
    return viewFunction(emit, {}, value.getType(), [value](ArrayRef<Expr>) { return value; });
  if (!isFused(value)) {
    Values storage = getStorage(emit, value);
    View values = viewDense(emit, storage.front(), /*holdsRows=*/storage.size() > 1);
    return storage.size() == 1 ? values
                               : viewJagged(emit, Layout(emit, value.getType(), storage), values);
  }

  Operation *producer = value.getDefiningOp();
  View view = isa<CastOp, tensor::CastOp>(producer)
                  ? viewOf(emit, producer->getOperand(0))
                  : cast<LoweringOpInterface>(producer).emitView(emit);
  // Facts can fix a length that the view finds row by row. If they lie, it must still be safe.
  for (auto [number, axis] : llvm::enumerate(Axes::of(value.getType())))
    if (axis.lengths.getFixed() && !view.sizes[number])
      view = fitAxis(emit, view, number, emit.index(axis.lengths.min),
                     makeFiller(emit, nullptr, view.elementType));
  return view;
}

} // namespace mlir::jagged
