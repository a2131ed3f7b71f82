// Carries facts from operands to results, by each op's own type inference.

#include "jagged/Dialect/Jagged/IR/Facts.h"

namespace mlir::jagged {

LayoutType inferLayout(Operation *op, ValueRange operands) {
  auto rule = dyn_cast<InferTypeOpInterface>(op);
  SmallVector<Type> types;
  if (!rule || failed(rule.inferReturnTypes(op->getContext(), std::nullopt, operands,
                                            op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                            op->getRegions(), types)))
    return nullptr;
  return getLayoutType(types.front());
}

LayoutType meet(LayoutType layout, LayoutType other) {
  SmallVector<RowLengths> levels;
  for (auto [level, more] : llvm::zip_equal(layout.getLevels(), other.getLevels())) {
    RowLengths both = levels.emplace_back(level.meet(more));
    // Bounds that meet at one length do not say that the rows cover the values, as that type would.
    if (both.min > both.max || (both.uniform && !level.uniform && !more.uniform))
      return nullptr;
  }
  int64_t rows = std::max(layout.getRows(), other.getRows());
  LayoutType both = LayoutType::get(rows, levels, layout.getOffsetType());
  return refines(both, layout) && refines(both, other) ? both : nullptr;
}

Type withLayout(Type type, LayoutType layout) {
  auto tensor = dyn_cast<JaggedTensorType>(type);
  return tensor ? Type(tensor.withLayout(layout)) : layout;
}

bool wouldBindValues(Operation *op, LayoutType layout) {
  auto pack = dyn_cast<PackOp>(op);
  return pack && layout.getLevels().back().uniform &&
         !pack.getLayout().getType().getLevels().back().uniform;
}

bool carriesFacts(Operation *op) {
  return op != nullptr && (isa_and_present<JaggedDialect>(op->getDialect()) ||
                           (isa<RowsOpInterface>(op) && isa<InferTypeOpInterface>(op)));
}

LogicalResult absorbCasts(Operation *op, RewriterBase &rewriter) {
  if (isa<CastOp>(op) || !carriesFacts(op))
    return failure();
  SmallVector<Value> before = op->getOperands();
  SmallVector<Value> operands = llvm::map_to_vector(before, [](Value operand) {
    while (auto forget = operand.getDefiningOp<CastOp>()) {
      if (withLayout(forget.getInput().getType(), getLayoutType(operand.getType())) !=
          operand.getType())
        break;
      operand = forget.getInput();
    }
    return operand;
  });
  Value result = op->getNumResults() == 1 ? op->getResult(0) : nullptr;
  Type declared = result ? result.getType() : Type();
  LayoutType layout = result ? getLayoutType(declared) : nullptr;
  if (layout) {
    LayoutType inferred =
        isa<AssumeOp>(op) ? getLayoutType(operands[0].getType()) : inferLayout(op, operands);
    layout = inferred ? meet(inferred, layout) : nullptr;
  }
  if (layout && wouldBindValues(op, layout))
    return failure();
  if (operands == before && (!layout || layout == getLayoutType(declared)))
    return failure();

  op->setOperands(operands);
  if (layout)
    result.setType(withLayout(declared, layout));
  // What is now seen to be wrong has to stay a fault at run time.
  ScopedDiagnosticHandler silence(op->getContext(), [](Diagnostic &) {});
  // Inferred types are checked with the regions.
  if (failed(op->getName().verifyInvariants(op)) ||
      failed(op->getName().verifyRegionInvariants(op))) {
    op->setOperands(before);
    if (result)
      result.setType(declared);
    return failure();
  }
  rewriter.modifyOpInPlace(op, [] {});
  if (result && result.getType() != declared) {
    rewriter.setInsertionPointAfter(op);
    auto forget = CastOp::create(rewriter, op->getLoc(), declared, result);
    rewriter.replaceAllUsesExcept(result, forget, forget);
  }
  return success();
}

} // namespace mlir::jagged
