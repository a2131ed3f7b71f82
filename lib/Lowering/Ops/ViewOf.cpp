#include "Views.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// A view's code is emitted when its user asks, but belongs to the op at `loc`.
static Node placeAt(LinalgEmitter &emit, Location loc, Node node) {
  for (Part &part : node.parts)
    part.at = [&emit, loc, at = part.at](Expr position, Expr present) {
      llvm::SaveAndRestore own(emit.loc, loc);
      return placeAt(emit, loc, at(position, present));
    };
  return node;
}

static View placeAt(LinalgEmitter &emit, Location loc, View view) {
  view.root = [&emit, loc, root = view.root] {
    llvm::SaveAndRestore own(emit.loc, loc);
    return placeAt(emit, loc, root());
  };
  if (view.items)
    view.items = std::make_shared<View>(placeAt(emit, loc, *view.items));
  return view;
}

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
  llvm::SaveAndRestore own(emit.loc, producer->getLoc());
  View view = isa<CastOp, tensor::CastOp>(producer)
                  ? viewOf(emit, producer->getOperand(0))
                  : cast<LoweringOpInterface>(producer).emitView(emit);
  // Facts can fix a length that the view finds row by row. If they lie, it must still be safe.
  for (auto [number, axis] : llvm::enumerate(Axes::of(value.getType())))
    if (axis.lengths.getFixed() && !view.sizes[number])
      view = fitAxis(emit, view, number, emit.index(axis.lengths.min),
                     makeFiller(emit, nullptr, view.elementType));
  return placeAt(emit, emit.loc, view);
}

View viewWithLayout(LinalgEmitter &emit, Value value) {
  View view = viewOf(emit, value);
  if (view.layout || !isa<JaggedTensorType>(value.getType()))
    return view;
  Values storage = write(emit, view, value.getType());
  return viewJagged(emit, Layout(emit, value.getType(), storage), viewDense(emit, storage.front()));
}

} // namespace mlir::jagged
