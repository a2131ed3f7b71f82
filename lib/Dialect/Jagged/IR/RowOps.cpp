// The rules of the primitives that compute along an axis.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

template <typename Op>
static LogicalResult checkMonoid(OptionalLoc loc, typename Op::Adaptor op) {
  Constraints<Op> constraints{loc};
  if (op.getInputs().empty() || op.getInputs().size() * 2 != op.getOperands().size())
    return constraints.violated(2, "expected at least 1 input, and an identity for each");
  Value first = op.getInputs().front();
  SmallVector<Type> elements;
  for (Value input : op.getInputs()) {
    Type element = getElementType(input);
    if (!isWord(element) || rankOf(input) != rankOf(first) || depthOf(input) != depthOf(first))
      return constraints.violated(1, "expected inputs with the same axes, of integers or floats, ",
                                  "but there is ", input.getType());
    elements.push_back(dropSign(element));
  }
  if (op.getIdentities().getTypes() != TypeRange(elements))
    return constraints.violated(2, "expected identities of the types ", TypeRange(elements));
  auto twice = llvm::to_vector(llvm::concat<Type>(elements, elements));
  if (failed(checkScalarRegion(constraints, op.getBody(), twice)))
    return failure();
  if (op.getBody().front().back().getOperandTypes() != TypeRange(elements))
    return constraints.violated(2, "expected a region that yields ", TypeRange(elements));
  return checkAxis(constraints, 3, first, op.getAxis());
}

/// Each result has the axes of the first input, and the elements of its own.
static LogicalResult addResults(Types &types, OptionalLoc loc, Axes axes, ValueRange inputs) {
  return success(llvm::all_of(inputs, [&](Value input) {
    axes.elementType = getElementType(input);
    return succeeded(add(types, loc, axes));
  }));
}

LogicalResult CombineOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  if (failed(checkMonoid<CombineOp>(loc, op)))
    return failure();
  Axes axes = axesOf(op.getInputs().front());
  axes.erase(axes.begin() + op.getAxis().value_or(axes.getDepth()));
  return addResults(types, loc, axes, op.getInputs());
}

Size CombineOp::describeSize(OpResult, unsigned axis) {
  Value first = getInputs().front();
  return Size::of(first, axis < getAxis().value_or(depthOf(first)) ? axis : axis + 1);
}

OpOperand *CombineOp::getLayoutOperand() {
  return getAxis() && depthOf(getInputs().front()) > 0 ? &getInputsMutable()[0] : nullptr;
}

bool CombineOp::takesView(OpOperand &use) { return hasStoredRows(use.get()); }

Operation *findOnlyOp(Region &combiner) {
  Block &body = combiner.front();
  Operation *step = body.back().getOperand(0).getDefiningOp();
  bool isOnly = body.getNumArguments() == 2 && step != nullptr && step->getNumOperands() == 2 &&
                llvm::is_contained(step->getOperands(), body.getArgument(0)) &&
                llvm::is_contained(step->getOperands(), body.getArgument(1));
  return isOnly ? step : nullptr;
}

bool isSum(Region &combiner) {
  return isa_and_present<arith::AddFOp, arith::AddIOp>(findOnlyOp(combiner));
}

/// Whether each row along the axis has one item, and no value lies outside the rows.
static bool hasSingleItems(Value rows, std::optional<uint64_t> axis) {
  LayoutType layout = getLayoutType(rows.getType());
  return !axis && layout.isUniform() && layout.getLevels().back().getFixed() == 1;
}

LogicalResult CombineOp::canonicalize(CombineOp op, PatternRewriter &rewriter) {
  Value input = op.getInputs().front();
  Type element = getElementType(input);
  Operation *step = findOnlyOp(op.getBody());
  // `reduce` gives 0 for an empty row, whatever its kind.
  bool hasItems = axesOf(input)[op.getAxis().value_or(depthOf(input))].lengths.min > 0;
  bool isUnsigned = element.isUnsignedInteger();
  std::optional<Reduction> kind;
  if (op.getNumResults() != 1 || !isNumberType(element))
    return failure();
  if (isSum(op.getBody()) || hasSingleItems(input, op.getAxis()))
    kind = Reduction::Sum;
  else if (hasItems && (isUnsigned ? isa_and_present<arith::MaxUIOp>(step)
                                   : isa_and_present<arith::MaxSIOp, arith::MaximumFOp>(step)))
    kind = Reduction::Max;
  else if (hasItems && (isUnsigned ? isa_and_present<arith::MinUIOp>(step)
                                   : isa_and_present<arith::MinSIOp, arith::MinimumFOp>(step)))
    kind = Reduction::Min;
  if (!kind)
    return failure();
  replaceWithRefined(
      rewriter, op,
      ReduceOp::create(rewriter, op.getLoc(), *kind, input, /*weights=*/Value(), op.getAxisAttr()));
  return success();
}

LogicalResult ScanOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  if (failed(checkMonoid<ScanOp>(loc, op)))
    return failure();
  return addResults(types, loc, axesOf(op.getInputs().front()), op.getInputs());
}

Size ScanOp::describeSize(OpResult, unsigned axis) { return Size::of(getInputs().front(), axis); }

bool ScanOp::takesView(OpOperand &use) { return hasStoredRows(use.get()); }

LogicalResult ScanOp::canonicalize(ScanOp op, PatternRewriter &rewriter) {
  Value input = op.getInputs().front();
  if (op.getNumResults() != 1 || !hasSingleItems(input, op.getAxis()))
    return failure();
  remarkOnForm(op, "length-1", "every row has one item, so there is nothing to combine");
  Emitter emit(rewriter, op.getLoc());
  if (op.getExclusive())
    input = emitMap(
        emit, {input, op.getIdentities().front()}, [](ValueRange given) { return given[1]; },
        getElementType(input));
  replaceWithRefined(rewriter, op, input);
  return success();
}

LogicalResult SortOp::canonicalize(SortOp op, PatternRewriter &rewriter) {
  Value input = op.getInput();
  if (!hasSingleItems(input, std::nullopt))
    return failure();
  remarkOnForm(op, "length-1", "every row has one item, so it is in order");
  replaceWithRefined(rewriter, op,
                     op.getPositions() ? PositionsOp::create(rewriter, op.getLoc(), input) : input);
  return success();
}

DenseSet<Value> RowMapOp::findVarying(ValueRange inputs, Block &body) {
  DenseSet<Value> varying;
  for (auto [input, element] : llvm::zip(inputs, body.getArguments()))
    if (rankOf(input) > 0)
      varying.insert(element);
  return AcrossOp::findVarying(std::move(varying), body);
}

DenseSet<Value> AcrossOp::findVarying(DenseSet<Value> varying, Block &body) {
  auto usesOne = [&](Operation *inner) {
    return llvm::any_of(inner->getOperands(), [&](Value v) { return varying.contains(v); });
  };
  for (Operation &op : body)
    if (!isa<AcrossOp>(op) && containsOp(&op, usesOne))
      varying.insert_range(op.getResults());
  return varying;
}

LogicalResult RowMapOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                         Types &types) {
  Constraints<RowMapOp> constraints{loc};
  FailureOr<Axes> axes =
      inferMapped(constraints, op.getInputs(), op.getBody(), IndexType::get(context));
  if (failed(axes))
    return failure();
  if (op.getAxis() >= axes->size() || op.getAxis() < axes->getDepth())
    return constraints.violated(4, "expected the last jagged axis or a later one");
  Block &body = op.getBody().front();
  if (op.getReduces() && findVarying(op.getInputs(), body).contains(body.back().getOperand(0)))
    return constraints.violated(2, "expected a region that yields one element for the whole row");
  if (op.getReduces())
    axes->erase(axes->begin() + op.getAxis());
  return add(types, loc, *axes);
}

Size RowMapOp::describeSize(OpResult, unsigned axis) {
  return describeMapped(getInputs(), rankOf(*this) + (getReduces() ? 1 : 0),
                        getReduces() && axis >= getAxis() ? axis + 1 : axis);
}

OpOperand *RowMapOp::getLayoutOperand() {
  OpOperand *lead = findLead(getInputsMutable());
  return lead != nullptr && depthOf(lead->get()) == depthOf(*this) ? lead : nullptr;
}

bool RowMapOp::takesView(OpOperand &use) { return hasStoredRows(use.get()); }

bool RowMapOp::broadcasts(OpOperand &) { return true; }

} // namespace mlir::jagged
