// The gradients of the ops of `tensor`, and of `scf.if`.

#include "Rules.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

static void addRule(VjpBuilder &vjp, tensor::CastOp op, Value gradient) {
  vjp.addGradient(op.getSource(), [&] { return gradient; });
}

static void addRule(VjpBuilder &vjp, tensor::FromElementsOp op, Value gradient) {
  Exprs shape =
      llvm::map_to_vector(op.getType().getShape(), [&](int64_t n) { return vjp.index(n); });
  for (OpOperand &use : op->getOpOperands())
    vjp.addGradient(use.get(), [&] {
      Exprs place = vjp.delinearize(vjp.index(use.getOperandNumber()), shape);
      return vjp.create<tensor::ExtractOp>(gradient, toValues(place));
    });
}

static void addRule(VjpBuilder &vjp, tensor::ExtractOp op, Value gradient) {
  vjp.addGradient(op.getTensor(), [&] {
    Value cell =
        vjp.create<tensor::FromElementsOp>(RankedTensorType::get({}, op.getType()), gradient);
    SmallVector<Attribute> items(op.getIndices().size(), vjp.builder.getUnitAttr());
    return items.empty() ? cell
                         : emitScatter(vjp, cell, op.getTensor(), vjp.builder.getArrayAttr(items),
                                       op.getIndices());
  });
}

static void addRule(VjpBuilder &vjp, tensor::ExpandShapeOp op, Value gradient) {
  vjp.addGradient(op.getSrc(), [&] {
    return vjp.create<tensor::CollapseShapeOp>(gradient, op.getReassociationIndices());
  });
}

static void addRule(VjpBuilder &vjp, tensor::CollapseShapeOp op, Value gradient) {
  vjp.addGradient(op.getSrc(), [&] {
    SmallVector<OpFoldResult> shape;
    for (auto [axis, size] : llvm::enumerate(op.getSrcType().getShape()))
      shape.push_back(ShapedType::isStatic(size) ? vjp.index(size).fold()
                                                 : OpFoldResult(vjp.size(op.getSrc(), axis)));
    return vjp.create<tensor::ExpandShapeOp>(op.getSrcType(), conform(vjp, gradient, op),
                                             op.getReassociationIndices(), shape);
  });
}

static void addRule(VjpBuilder &vjp, tensor::ReshapeOp op, Value gradient) {
  vjp.addGradient(op.getSource(), [&] {
    Values sizes =
        getValueOrCreateConstantIndexOp(vjp.builder, vjp.loc, emitDenseShape(vjp, op.getSource()));
    auto list = RankedTensorType::get(sizes.size(), vjp.builder.getIndexType());
    return vjp.create<tensor::ReshapeOp>(op.getSource().getType(), gradient,
                                         vjp.create<tensor::FromElementsOp>(list, sizes));
  });
}

/// `part` in place of the slice of `whole` that `op` names.
template <typename Op>
static Value insertSlice(Emitter &emit, Op op, Value part, Value whole) {
  return emit.create<tensor::InsertSliceOp>(part, whole, op.getMixedOffsets(), op.getMixedSizes(),
                                            op.getMixedStrides());
}

static LogicalResult addRule(VjpBuilder &vjp, tensor::ExtractSliceOp op) {
  auto mayRepeat = [](OpFoldResult stride) { return getConstantIntValue(stride).value_or(0) == 0; };
  if (llvm::any_of(op.getMixedStrides(), mayRepeat))
    return refuse(op) << "a stride may be 0; use jagged.getitem, which checks that";
  vjp.addGradient(op.getSource(), [&] {
    Value zeros = conform(vjp, nullptr, op.getSource());
    return insertSlice(vjp, op, conform(vjp, vjp.getGradient(op), op), zeros);
  });
  return success();
}

static void addRule(VjpBuilder &vjp, tensor::InsertSliceOp op, Value gradient) {
  gradient = conform(vjp, gradient, op);
  vjp.addGradient(op.getSource(), [&] {
    return vjp.create<tensor::ExtractSliceOp>(op.getSourceType(), gradient, op.getMixedOffsets(),
                                              op.getMixedSizes(), op.getMixedStrides());
  });
  vjp.addGradient(op.getDest(), [&] {
    return insertSlice(vjp, op, conform(vjp, nullptr, op.getSource()), gradient);
  });
}

/// Each branch runs again, followed by its gradient.
static LogicalResult addRule(VjpBuilder &vjp, scf::IfOp op) {
  if (!isMemoryEffectFree(op))
    return refuse(op) << "its side effects would happen twice";
  SetVector<Value> inputs;
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  inputs.remove_if([&](Value input) { return !vjp.needsGradient(input); });
  for (Value input : inputs)
    if (!hasFloats(input.getType()))
      return refuse(op) << "expected floats, but it uses " << input.getType();
  return addBranches(vjp, op.getCondition(), inputs.getArrayRef(), op.getResults(),
                     [&](bool isTrue) {
                       return vjp.cloneBody(isTrue ? op.getThenRegion() : op.getElseRegion(), {});
                     });
}

void registerTensorRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attachRules<tensor::CastOp, tensor::FromElementsOp, tensor::ExtractOp, tensor::ExpandShapeOp,
                tensor::CollapseShapeOp, tensor::ReshapeOp, tensor::ExtractSliceOp,
                tensor::InsertSliceOp>(*context);
  });
  registry.addExtension(
      +[](MLIRContext *context, scf::SCFDialect *) { attachRules<scf::IfOp>(*context); });
}

} // namespace mlir::jagged
