// Shape reification and value bounds, which both follow from `describeSize`.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

namespace mlir::jagged {
namespace {

/// Upstream looks only through dense tensors, so the sizes of jagged ones are followed here, but
/// not through a long chain, which would be walked again for each of its ops.
constexpr int kMostSteps = 64;

int64_t getStaticSize(Value value, unsigned axis) {
  auto layout = dyn_cast<LayoutType>(value.getType());
  return layout ? layout.getRows() : Axes::of(value.getType())[axis].getStaticSize();
}

class SizeEmitter {
public:
  SizeEmitter(OpBuilder &builder, Location loc) : emit(builder, loc) {}

  /// Null, with nothing emitted, if the data decides.
  OpFoldResult reify(Value result, unsigned axis) {
    if (int64_t known = getStaticSize(result, axis); ShapedType::isStatic(known))
      return emit.builder.getIndexAttr(known);
    Size size = describeSize(result, axis);
    return size ? OpFoldResult(emitSize(size, kMostSteps)) : OpFoldResult();
  }

private:
  Expr emitSize(const Size &size, int steps) {
    Exprs terms = llvm::map_to_vector(size.terms, [&](const Term &term) {
      return term.axis ? emitAxis(cast<Value>(term.source), *term.axis, steps)
                       : emit.index(term.source);
    });
    if (size.rule)
      return size.rule(emit, terms);
    Expr sum = terms.front();
    for (auto [term, value] : llvm::drop_begin(llvm::zip_equal(size.terms, terms)))
      sum = term.isNegated ? sum - value : sum + value;
    return sum;
  }

  Expr emitAxis(Value value, unsigned axis, int steps) {
    if (int64_t known = getStaticSize(value, axis); ShapedType::isStatic(known))
      return emit.index(known);
    if (isa<TensorType>(value.getType()))
      return emit.fold<tensor::DimOp>(value, axis);
    if (Value earlier = emitted.lookup({value, axis}))
      return emit(earlier);
    Expr own;
    if (Size size = steps > 0 ? describeSize(value, axis) : Size())
      own = emitSize(size, steps - 1);
    else if (axis == 0)
      own = emit.fold<RowCountOp>(value);
    else
      own = emit.fold<tensor::DimOp>(emit.fold<ValuesOp>(value),
                                     axis - getLayoutType(value.getType()).getDepth());
    emitted[{value, axis}] = own;
    return own;
  }

  Emitter emit;
  DenseMap<std::pair<Value, unsigned>, Value> emitted;
};

struct Reification : ReifyRankedShapedTypeOpInterface::FallbackModel<Reification> {
  LogicalResult reifyResultShapes(Operation *op, OpBuilder &builder,
                                  ReifiedRankedShapedTypeDims &shapes) const {
    for (OpResult result : op->getResults())
      if (isa<TensorType>(result.getType()))
        shapes.push_back(*reifyShapeOfResult(op, builder, result.getResultNumber()));
    return success();
  }

  FailureOr<SmallVector<OpFoldResult>> reifyShapeOfResult(Operation *op, OpBuilder &builder,
                                                          int position) const {
    auto type = dyn_cast<RankedTensorType>(op->getResult(position).getType());
    if (!type)
      return failure();
    SizeEmitter sizes(builder, op->getLoc());
    return llvm::to_vector(llvm::map_range(llvm::seq(type.getRank()), [&](unsigned axis) {
      return sizes.reify(op->getResult(position), axis);
    }));
  }

  FailureOr<OpFoldResult> reifyDimOfResult(Operation *op, OpBuilder &builder, int position,
                                           int axis) const {
    OpResult result = op->getResult(position);
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (type && axis >= 0 && axis < type.getRank())
      if (OpFoldResult size = reifySize(builder, result, axis))
        return size;
    return failure();
  }
};

/// The size of an axis as a sum of numbers and dense sizes, or null. Each op followed takes a step.
AffineExpr findSum(ValueBoundsConstraintSet &constraints, Value value, unsigned axis, int &steps) {
  if (int64_t known = getStaticSize(value, axis); ShapedType::isStatic(known))
    return constraints.getExpr(known);
  Size size = steps-- > 0 ? describeSize(value, axis) : Size();
  if (!size || size.rule)
    return nullptr;
  AffineExpr sum = constraints.getExpr(0);
  for (const Term &term : size.terms) {
    auto source = dyn_cast<Value>(term.source);
    AffineExpr own;
    if (!term.axis)
      own = constraints.getExpr(term.source);
    else if (isa<TensorType>(source.getType()))
      own = constraints.getExpr(source, *term.axis);
    else if (own = findSum(constraints, source, *term.axis, steps); !own)
      return nullptr;
    sum = term.isNegated ? sum - own : sum + own;
  }
  return sum;
}

struct Bounds : ValueBoundsOpInterface::FallbackModel<Bounds> {
  /// Upstream's solver computes in 64 bits.
  static constexpr int64_t kLargestBound = int64_t{1} << 32;

  void populateBoundsForIndexValue(Operation *op, Value value,
                                   ValueBoundsConstraintSet &constraints) const {
    int64_t least = 0;
    if (auto longest = dyn_cast<MaxLengthOp>(op)) {
      LayoutType layout = getLayoutType(longest.getInput().getType());
      RowLengths lengths = layout.getLevels()[longest.getAxis() - 1];
      bool hasRows = layout.getRows() > 0 &&
                     llvm::all_of(layout.getLevels().take_front(longest.getAxis() - 1),
                                  [](const RowLengths &above) { return above.min > 0; });
      least = hasRows ? std::min(lengths.min, kLargestBound) : 0;
      if (lengths.max <= kLargestBound)
        constraints.bound(value) <= lengths.max;
    } else if (int steps = kMostSteps; isa<RowCountOp>(op)) {
      if (AffineExpr rows = findSum(constraints, op->getOperand(0), 0, steps))
        constraints.bound(value) == rows;
    }
    constraints.bound(value) >= least;
  }

  void populateBoundsForShapedValueDim(Operation *, Value value, int64_t axis,
                                       ValueBoundsConstraintSet &constraints) const {
    int steps = kMostSteps;
    if (AffineExpr size = findSum(constraints, value, axis, steps))
      constraints.bound(value)[axis] == size;
    RowLengths bounds = describeSize(value, axis).bounds;
    constraints.bound(value)[axis] >= std::min(bounds.min, kLargestBound);
    if (bounds.max <= kLargestBound)
      constraints.bound(value)[axis] <= bounds.max;
  }
};

} // namespace

Size Size::ofInner(Value value, Value result, unsigned axis) {
  return of(value, axesOf(value).size() - (axesOf(result).size() - axis));
}

Size Size::broadcast(ArrayRef<Term> terms) {
  Size size = {llvm::to_vector(terms)};
  if (terms.size() != 1)
    size.rule = [](Emitter &emit, ArrayRef<Expr> sizes) {
      Expr common = emit.index(1);
      for (Expr own : sizes)
        common = own.when(common.equals(1), common);
      return common;
    };
  return size;
}

Size describeSize(Value value, unsigned axis) {
  auto producer = value.getDefiningOp<SizeOpInterface>();
  return producer ? producer.describeSize(cast<OpResult>(value), axis) : Size();
}

OpFoldResult reifySize(OpBuilder &builder, OpResult result, unsigned axis) {
  return SizeEmitter(builder, result.getLoc()).reify(result, axis);
}

void attachSizeInterfaces(RegisteredOperationName op) { op.attachInterface<Reification, Bounds>(); }

} // namespace mlir::jagged
