// The rules of the products of matrices.

#include "Rules.h"

#include "jagged/Support/Real.h"

namespace mlir::jagged {

namespace {
struct Transposes {
  bool lhs, rhs;
};
} // namespace

template <typename Op>
static FailureOr<Axes> inferProduct(Constraints<Op> constraints, Value lhs, Value rhs,
                                    Transposes transposes, bool isByRow) {
  Axes left = axesOf(lhs), right = axesOf(rhs);
  auto refuse = [&](int number, StringRef wanted) {
    return constraints.violated(number, "expected ", wanted, ", but they are ", lhs.getType(),
                                " and ", rhs.getType());
  };
  if (!isWordFloat(left.elementType) || left.elementType != right.elementType)
    return refuse(1, "factors with one type of float, of 16 to 64 bits");
  size_t rank = isByRow ? 3 : 2;
  bool fits = transposes.lhs ? !transposes.rhs && left.size() == right.size() &&
                                   left.getDepth() == right.getDepth()
                             : right.size() == rank && right.getDepth() == 0;
  if (!fits || left.empty() || left.back().isJagged || (isByRow && left.size() != rank))
    return refuse(2, "factors with the axes of a product");

  auto clash = [&](size_t own, size_t other) {
    return !left[own].isJagged && differ(left[own].getStaticSize(), right[other].getStaticSize());
  };
  if (transposes.lhs
          ? llvm::any_of(llvm::seq(left.size() - 1), [&](size_t n) { return clash(n, n); })
          : clash(left.size() - 1, rank - (transposes.rhs ? 1 : 2)) || (isByRow && clash(0, 0)))
    return refuse(3, "factors whose sizes fit");
  if (transposes.lhs)
    left.erase(left.begin() + (isByRow ? 1 : 0), left.end() - 1);
  else
    left.pop_back();
  left.push_back(right[right.size() - (transposes.rhs ? 2 : 1)]);
  return left;
}

template <typename Op>
static FailureOr<Axes> inferProduct(OptionalLoc loc, typename Op::Adaptor op) {
  FailureOr<Axes> axes = inferProduct(Constraints<Op>{loc}, op.getLhs(), op.getRhs(),
                                      {op.getTransposeLhs(), op.getTransposeRhs()}, op.getByRow());
  if (succeeded(axes) && op.getWidens())
    axes->elementType = widen(axes->elementType);
  return axes;
}

template <typename Op>
static Size describeProduct(Op op, unsigned axis) {
  if (axis + 1 == rankOf(op))
    return Size::of(op.getRhs(), rankOf(op.getRhs()) - (op.getTransposeRhs() ? 2 : 1));
  bool isColumn = op.getTransposeLhs() && axis + 2 == rankOf(op);
  return Size::of(op.getLhs(), isColumn ? rankOf(op.getLhs()) - 1 : axis);
}

LogicalResult ContractOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                           Types &types) {
  FailureOr<Axes> axes = inferProduct<ContractOp>(loc, op);
  return failed(axes) ? failure() : add(types, loc, *axes);
}

Size ContractOp::describeSize(OpResult, unsigned axis) { return describeProduct(*this, axis); }

OpOperand *ContractOp::getLayoutOperand() {
  return depthOf(*this) > 0 ? &getLhsMutable() : nullptr;
}

bool ContractMapOp::suitsProduct(Value extra, const Axes &axes) {
  Axes own = axesOf(extra);
  unsigned depth = axes.getDepth();
  if (own.getDepth() > 0 || own.size() + depth > axes.size())
    return false;
  auto suits = [&](auto pair) {
    auto [axis, number] = pair;
    int64_t size = axes[number].getStaticSize();
    return axis.getStaticSize() == 1 ||
           ((depth == 0 || number > depth) && ShapedType::isStatic(size) && size != 1);
  };
  return llvm::all_of(llvm::zip_equal(own, MapOp::alignAxes(own, axes.size(), depth)), suits);
}

LogicalResult ContractMapOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  Constraints<ContractMapOp> constraints{loc};
  FailureOr<Axes> axes = inferProduct<ContractMapOp>(loc, op);
  if (failed(axes))
    return failure();
  SmallVector<Type> elements = {axes->elementType};
  for (Value extra : op.getExtras()) {
    if (!suitsProduct(extra, *axes))
      return constraints.violated(4, "expected extras that broadcast to ", axes->getType(),
                                  ", but there is ", extra.getType());
    elements.push_back(dropSign(getElementType(extra)));
  }
  if (failed(checkScalarRegion(constraints, op.getBody(), elements, 4)))
    return failure();
  Operation &end = op.getBody().front().back();
  axes->elementType = end.getOperand(0).getType();
  if (end.getNumOperands() > 1 || !isa<FloatType>(axes->elementType))
    return constraints.violated(4, "expected a region that yields one float");
  return add(types, loc, *axes);
}

Size ContractMapOp::describeSize(OpResult, unsigned axis) { return describeProduct(*this, axis); }

OpOperand *ContractMapOp::getLayoutOperand() {
  return depthOf(*this) > 0 ? &getLhsMutable() : nullptr;
}

LogicalResult LinearOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<LinearOp> constraints{loc};
  Value weight = op.getWeight(), bias = op.getBias();
  if (failed(inferProduct(constraints, op.getInput(), weight, {false, true}, /*isByRow=*/false)))
    return failure();
  if (bias && (getElementType(bias) != getElementType(weight) ||
               (rowsOf(bias) != 1 && differ(rowsOf(bias), rowsOf(weight)))))
    return constraints.violated(3, "expected a bias that fits ", weight.getType(), ", but it is ",
                                bias.getType());
  return success();
}

Values LinearOp::emitParts(Emitter &emit, Adaptor op) {
  Value bias = op.getBias();
  Value product =
      emit.create<ContractOp>(op.getInput(), op.getWeight(), /*transposeLhs=*/false,
                              /*transposeRhs=*/true, /*byRow=*/false, /*widens=*/bias != nullptr);
  if (!bias)
    return {product};
  bias = insertAxes(emit, bias, 0, rankOf(product) - depthOf(product) - 1);
  return {emitMap(emit, {product, bias}, [&](ValueRange own) {
    return (Real(emit, own[1]).to(own[0].getType()) + own[0]).to(own[1].getType());
  })};
}

} // namespace mlir::jagged
