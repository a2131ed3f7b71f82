// Products and attention, in tiles.

#include "Lowering/Loops/Attention.h"
#include "Lowering/Loops/Contraction.h"
#include "Lowering/Loops/Numbers.h"
#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

static constexpr StringLiteral kTiled = "tasks have tiles of the result, however long the rows are";

static Values lower(LinalgEmitter &emit, ContractOp op, Storage<ContractOp>) {
  remarkOnForm(op, "tiled", kTiled);
  Type element = getElementType(op);
  return Contraction(emit, op).emitInTiles(
      element, [&](Value sum, ArrayRef<Expr>) { return Real(emit, sum).to(element); });
}

static Values lower(LinalgEmitter &emit, ContractMapOp op, Storage<ContractMapOp>) {
  remarkOnForm(op, "tiled", kTiled);
  Contraction product(emit, op);
  unsigned depth = depthOf(op);
  // For each axis of an extra: that of the values which it lies on, and its step along that.
  SmallVector<SmallVector<std::pair<unsigned, Expr>>> steps;
  for (Value extra : op.getExtras()) {
    auto &own = steps.emplace_back();
    for (unsigned axis : MapOp::alignAxes(Axes::of(extra.getType()), rankOf(op), depth)) {
      unsigned ofValues = std::max(axis, depth) - depth;
      Expr size = emit.dim(extra, own.size()), all = product.shape[ofValues];
      Expr fits = size.equals(all) | size.equals(1);
      emit.checkSizes(fits, Fault::BroadcastSizes, axis, {all, size});
      product.isValid = product.isValid & emit.afterCheck(fits);
      own.emplace_back(ofValues, emit.index(1).when(size.differs(1), 0));
    }
  }
  return product.emitInTiles(getElementType(op), [&](Value sum, ArrayRef<Expr> position) {
    Values elements = {Real(emit, sum).to(op.getBody().getArgument(0).getType())};
    for (auto [extra, own] : llvm::zip_equal(op.getExtras(), steps)) {
      Values at = llvm::map_to_vector(
          own, [&](auto step) -> Value { return position[step.first] * step.second; });
      Value element =
          isa<TensorType>(extra.getType()) ? emit.create<tensor::ExtractOp>(extra, at) : extra;
      elements.push_back(castSign(emit, element, dropSign(element.getType())));
    }
    return emit.cloneBody(op.getBody(), elements).front();
  });
}

static Values lower(LinalgEmitter &emit, AttendOp op, Storage<AttendOp>) {
  remarkOnForm(op, "tiled", "no scores are stored, and tiles that nothing sees are skipped");
  return Attention(emit, op).emitInTiles();
}

void attachProducts(MLIRContext &context) {
  attachLowerings<ContractOp, ContractMapOp, AttendOp>(context);
}

} // namespace mlir::jagged
