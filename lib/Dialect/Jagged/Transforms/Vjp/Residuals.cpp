// Residuals: the results of a function's costly ops, saved for its gradient.

#include "Rules.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {

/// On an op: for each result, the number of its residual or -1.
static constexpr StringLiteral kResiduals = "residuals";

/// The marked results of `block`, by their numbers. One whose op has been folded away is null.
static Values findMarked(Block &block, size_t count) {
  Values marked(count);
  for (Operation &op : block)
    if (auto numbers = op.getAttrOfType<DenseI64ArrayAttr>(kResiduals))
      for (auto [number, result] : llvm::zip_equal(numbers.asArrayRef(), op.getResults()))
        if (static_cast<size_t>(number) < count)
          marked[number] = result;
  return marked;
}

static void mark(func::FuncOp function, ArrayRef<OpResult> results) {
  function.walk([](Operation *op) { op->removeAttr(kResiduals); });
  llvm::MapVector<Operation *, SmallVector<int64_t>> numbers;
  for (auto [number, result] : llvm::enumerate(results)) {
    SmallVector<int64_t> &own = numbers[result.getOwner()];
    own.resize(result.getOwner()->getNumResults(), -1);
    own[result.getResultNumber()] = static_cast<int64_t>(number);
  }
  for (auto &[op, own] : numbers)
    op->setAttr(kResiduals, DenseI64ArrayAttr::get(op->getContext(), own));
}

static void replaceByResidual(Value result, Value residual) {
  OpBuilder builder(result.getContext());
  builder.setInsertionPointAfterValue(result);
  Emitter emit(builder, result.getLoc());
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  bool isJagged = depthOf(result) > 0;
  Type type = isJagged ? emit.create<ValuesOp>(result).getType() : result.getType();
  Value saved = emit.create<tensor::CastOp>(type, residual);
  if (isJagged)
    saved = emit.create<CastOp>(result.getType(),
                                emit.create<PackOp>(saved, emit.create<LayoutOp>(result)));
  for (OpOperand *use : uses)
    use->set(saved);
}

void useResiduals(Block &block, ValueRange residuals) {
  for (auto [result, residual] : llvm::zip_equal(findMarked(block, residuals.size()), residuals))
    if (result && residual)
      replaceByResidual(result, residual);
}

/// Which of the `count` marked results of `function` its gradient reads, if it is given them all.
static SmallVector<bool> findRead(func::FuncOp function, size_t count) {
  SmallVector<int64_t> arguments;
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
    if (hasFloats(type))
      arguments.push_back(static_cast<int64_t>(number));
  ScopedDiagnosticHandler silence(function.getContext(), [](Diagnostic &) {});
  FailureOr<func::FuncOp> made = addVjpFunction(function, arguments, /*checksUpstreams=*/false);
  if (failed(made))
    return SmallVector<bool>(count, false);
  OwningOpRef<func::FuncOp> vjp = *made;
  Values residuals;
  for (Value result : findMarked(vjp->front(), count)) {
    Value &residual = residuals.emplace_back();
    if (!result)
      continue;
    SmallVector<int64_t> shape(rankOf(result) - depthOf(result), ShapedType::kDynamic);
    (void)vjp->insertArgument(vjp->getNumArguments(),
                              RankedTensorType::get(shape, getElementType(result)), {},
                              result.getLoc());
    residual = vjp->getArguments().back();
  }
  useResiduals(vjp->front(), residuals);
  // Folding takes layouts from the operands, and drops what is then unused.
  (void)applyPatternsGreedily(*vjp, FrozenRewritePatternSet());
  return llvm::map_to_vector(residuals, [](Value own) { return own && !own.use_empty(); });
}

size_t returnResiduals(func::FuncOp function) {
  SmallVector<OpResult> costly, chosen;
  for (Operation &op : function.front())
    if (isa<ContractOp, AttendOp>(op))
      llvm::append_range(costly, op.getResults());
  if (costly.empty())
    return 0;
  mark(function, costly);
  for (auto [result, isRead] : llvm::zip_equal(costly, findRead(function, costly.size())))
    if (isRead)
      chosen.push_back(result);
  mark(function, chosen);

  Operation *end = function.front().getTerminator();
  OpBuilder builder(end);
  Emitter emit(builder, function.getLoc());
  for (Value result : chosen)
    end->insertOperands(end->getNumOperands(),
                        depthOf(result) > 0 ? emit.create<ValuesOp>(result) : result);
  function.setFunctionType(
      builder.getFunctionType(function.getArgumentTypes(), end->getOperandTypes()));
  return chosen.size();
}

} // namespace mlir::jagged
