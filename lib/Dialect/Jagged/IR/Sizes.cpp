// Shape reification and value bounds, which both follow from `describeSize`.

#include "Rules.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

namespace mlir::jagged {

int64_t getStaticSize(Value value, unsigned axis) {
  auto layout = dyn_cast<LayoutType>(value.getType());
  return layout ? layout.getRows() : Axes::of(value.getType())[axis].getStaticSize();
}

Expr SizeEmitter::emitSize(const Size &size, int steps) {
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

Expr SizeEmitter::emitAxis(Value value, unsigned axis, int steps) {
  if (int64_t known = getStaticSize(value, axis); ShapedType::isStatic(known))
    return emit.index(known);
  if (Value earlier = emitted.lookup({value, axis}))
    return emit(earlier);
  bool isDense = isa<TensorType>(value.getType());
  Expr own;
  if (Size size = steps > 0 && (followsDense || !isDense) ? describeSize(value, axis) : Size())
    own = emitSize(size, steps - 1);
  else if (isDense)
    own = emit.fold<tensor::DimOp>(value, axis);
  else if (axis == 0)
    own = emit.fold<RowCountOp>(value);
  else
    own = emit.fold<tensor::DimOp>(emit.fold<ValuesOp>(value),
                                   axis - getLayoutType(value.getType()).getDepth());
  emitted[{value, axis}] = own;
  return own;
}

namespace {

constexpr int kMostSteps = SizeEmitter::kMostSteps;

/// Emits a size from the op's operands. If the data decides, it emits nothing and gives null.
OpFoldResult reifySize(OpBuilder &builder, OpResult result, unsigned axis) {
  if (int64_t known = getStaticSize(result, axis); ShapedType::isStatic(known))
    return builder.getIndexAttr(known);
  Emitter emit(builder, result.getLoc());
  Size size = describeSize(result, axis);
  return size ? OpFoldResult(SizeEmitter(emit, /*followsDense=*/false).emitSize(size)) : nullptr;
}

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
    return llvm::to_vector(llvm::map_range(llvm::seq(type.getRank()), [&](unsigned axis) {
      return reifySize(builder, op->getResult(position), axis);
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
  size.isBroadcast = true;
  if (terms.size() != 1)
    size.rule = [](Emitter &emit, ArrayRef<Expr> sizes) {
      Expr common = emit.index(1);
      for (Expr own : sizes)
        common = own.when(common.equals(1), common);
      return common;
    };
  return size;
}

/// The entries of a jagged axis.
static Size describeCount(Value value, unsigned axis, LayoutType layout) {
  if (std::optional<int64_t> length = layout.getLevels()[axis - 1].getFixed())
    return {{{value, axis - 1}},
            [=](Emitter &, ArrayRef<Expr> rows) { return rows.front() * *length; }};
  auto op = value.getDefiningOp<RowsOpInterface>();
  if (!op || (value != op->getResult(0) && !op->hasTrait<KeepsLayout>()))
    return {};
  auto lastOf = [](OpOperand *use) { return Size::of(use->get(), axesOf(use->get()).getDepth()); };
  OpOperand *rows = op.getLayoutOperand();
  if (axis < layout.getDepth())
    return rows != nullptr ? Size::of(rows->get(), axis) : op.describeCount(axis);
  if (KeptValues kept = op.getKeptValues(); kept.operand != nullptr)
    return kept.areAll ? lastOf(kept.operand) : Size();
  bool hasValues = rows != nullptr && isa<JaggedTensorType>(rows->get().getType());
  return hasValues ? lastOf(rows) : op.describeCount(axis);
}

Size describeSize(Value value, unsigned axis) {
  if (LayoutType layout = getLayoutType(value.getType()); layout && axis - 1 < layout.getDepth())
    return describeCount(value, axis, layout);
  if (auto cast = value.getDefiningOp<tensor::CastOp>();
      cast && cast.getSource().getType().hasRank())
    return Size::of(cast.getSource(), axis);
  auto producer = value.getDefiningOp<SizeOpInterface>();
  return producer ? producer.describeSize(cast<OpResult>(value), axis) : Size();
}

void resolveSizes(OpResult result, Value alike) {
  Operation *op = result.getOwner();
  OpBuilder builder(op);
  Emitter emit(builder, op->getLoc());
  DenseMap<int64_t, Value> sizes;
  for (Operation *user : llvm::to_vector(result.getUsers())) {
    auto dim = dyn_cast<tensor::DimOp>(user);
    std::optional<int64_t> axis = dim ? dim.getConstantIndex() : std::nullopt;
    if (!axis || *axis < 0 || *axis >= rankOf(result))
      continue;
    auto [entry, isNew] = sizes.try_emplace(*axis);
    if (isNew && alike)
      entry->second = emit.create<tensor::DimOp>(alike, *axis);
    else if (isNew)
      if (auto size = reifyDimOfResult(builder, op, result.getResultNumber(), *axis);
          succeeded(size))
        entry->second = emit.index(*size);
    if (entry->second && entry->second != dim) {
      dim.replaceAllUsesWith(entry->second);
      dim.erase();
    }
  }
}

void attachSizeInterfaces(RegisteredOperationName op) { op.attachInterface<Reification, Bounds>(); }

} // namespace mlir::jagged
