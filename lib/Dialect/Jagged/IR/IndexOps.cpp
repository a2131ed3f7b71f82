// The rules of indexing and its gradient. Indexing.cpp matches an index to the axes.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Slices.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {

static FailureOr<Axes> inferSelection(OptionalLoc loc, const Axes &input, ArrayAttr items,
                                      ValueRange operands, bool hasCapacity) {
  FailureOr<Indexing> indexing = Indexing::read(loc, input, items, operands);
  if (failed(indexing))
    return failure();
  return indexing->inferResult(loc, hasCapacity);
}

LogicalResult GetItemOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                          Types &types) {
  FailureOr<Axes> result = inferSelection(loc, axesOf(op.getInput()), op.getItems(),
                                          op.getIndices(), op.getCapacity() != nullptr);
  return failed(result) ? failure() : add(types, loc, *result);
}

static Expr emitBound(Emitter &emit, OpFoldResult bound) {
  auto value = dyn_cast<Value>(bound);
  if (!value || value.getType().isIndex())
    return emit.index(bound);
  Value element = emit.create<tensor::ExtractOp>(value, ValueRange());
  return element.getType().isUnsignedInteger()
             ? emit.toIndex(element).minUnsigned(RowLengths::kUnbounded)
             : emit.toIndex(element);
}

/// The length of a Python slice of `size` items.
static Expr emitSliceLength(Emitter &emit, const IndexItem &slice, Expr size) {
  auto read = [&](OpFoldResult part) { return part ? emitBound(emit, part) : Expr(); };
  Expr start = read(slice.start), stop = read(slice.stop);
  Expr step = slice.hasUnitStep() ? Expr() : read(slice.step);
  return resolveSlice(emit, start, stop, step ? step.when(step.differs(0), 1) : step, size).count;
}

/// An axis of the shape that the arrays of an index broadcast to.
static Size describeBroadcast(GetItemOp op, const Indexing &indexing, unsigned axis) {
  if (op.getCapacity() && indexing.isMaskBounded()) {
    if (isa<TensorType>(op.getType()))
      return Size::of(op.getCapacity());
    Size entries = {{}, [](Emitter &emit, ArrayRef<Expr> shape) { return emit.product(shape); }};
    for (unsigned own : llvm::seq(indexing.getLoneMask()->axisCount))
      entries.terms.push_back({indexing.getLoneMask()->value, own});
    return entries;
  }
  SmallVector<Term> terms;
  for (const IndexItem &item : indexing.items) {
    if (item.kind == IndexItem::Mask && axis + 1 == indexing.broadcastRank)
      return {};
    size_t rank = item.kind == IndexItem::Array ? axesOf(item.getOperand()).size() : 0;
    if (axis + rank >= indexing.broadcastRank)
      terms.push_back({item.value, axis + rank - indexing.broadcastRank});
  }
  return Size::broadcast(terms);
}

Size GetItemOp::describeSize(OpResult, unsigned axis) {
  Indexing indexing = getIndexing();
  SmallVector<Size, 4> sizes;
  for (auto [position, item] : llvm::enumerate(indexing.items)) {
    if (position == indexing.broadcastItem)
      for (unsigned own : llvm::seq(indexing.broadcastRank))
        sizes.push_back(describeBroadcast(*this, indexing, own));
    if (item.kind == IndexItem::NewAxis)
      sizes.push_back(Size::of(getAsIndexOpFoldResult(getContext(), 1)));
    if (item.isJagged())
      sizes.append(item.axisCount, Size::of(getInput(), 0));
    if (item.kind != IndexItem::Slice)
      continue;
    sizes.push_back(indexing.input[item.axis].isJagged ? Size() : Size::of(getInput(), item.axis));
    if (sizes.back() && !item.isWhole())
      sizes.back().rule = [slice = item](Emitter &emit, ArrayRef<Expr> size) {
        return emitSliceLength(emit, slice, size.front());
      };
  }
  sizes[axis].bounds = (*indexing.inferResult({}, getCapacity() != nullptr))[axis].lengths;
  return sizes[axis];
}

Size GetItemOp::describeCount(unsigned) {
  return describeCapacity(*this, getNewOffsets() != NewOffsets::None ? getCapacity() : nullptr);
}

KeptValues GetItemOp::getKeptValues() {
  return {getIndexing().isView() ? &getInputMutable() : nullptr, /*areAll=*/false};
}

NewOffsets GetItemOp::getNewOffsets() {
  Indexing indexing = getIndexing();
  return indexing.isView() || indexing.items.front().kind == IndexItem::JaggedArray
             ? NewOffsets::None
             : writesOffsets(getCapacity());
}

static bool cannotFault(GetItemOp op) {
  Indexing indexing = op.getIndexing();
  auto isSafe = [&](const IndexItem &item) {
    if (item.kind == IndexItem::Position) {
      std::optional<int64_t> position = findConstantIndex(item.value);
      int64_t shortest = indexing.input[item.axis].lengths.min;
      return position && *position >= -shortest && *position < shortest;
    }
    return !item.step || getConstantIntValue(item.step).value_or(0) != 0;
  };
  return !op.getCapacity() && indexing.isBasic() && llvm::all_of(indexing.items, isSafe);
}

Speculation::Speculatability GetItemOp::getSpeculatability() {
  return speculateOnValidRows(*this, cannotFault(*this));
}

bool GetItemOp::givesView() { return !getCapacity(); }

StringRef GetItemOp::findReasonToStore(ArrayRef<OpOperand *> uses) {
  Indexing indexing = getIndexing();
  bool isJagged = isa<JaggedTensorType>(getType());
  for (const IndexItem &item : indexing.items)
    if (item.kind == IndexItem::JaggedMask ||
        (item.kind == IndexItem::Mask && (!isJagged || uses.size() > 1)))
      return "one compaction is faster than a search of the mask for each item";
  auto staysView = [](OpOperand *use) {
    auto next = dyn_cast<GetItemOp>(use->getOwner());
    return next && next.getIndexing().isView();
  };
  if (indexing.isView() && !isFused(getInput()) && llvm::any_of(uses, staysView))
    return "it is a view, which copies nothing";
  return {};
}

OpFoldResult GetItemOp::fold(FoldAdaptor) {
  bool takesAll = llvm::all_of(getIndexing().items, std::mem_fn(&IndexItem::isWhole));
  return takesAll ? ifSameType(*this, getInput()) : OpFoldResult();
}

/// Constant positions and bounds become static, which can tell more about the result.
LogicalResult GetItemOp::canonicalize(GetItemOp op, PatternRewriter &rewriter) {
  Values operands = op.getIndices();
  ArrayAttr items = foldIndexItems(op.getItems(), operands);
  if (items == op.getItems())
    return failure();
  replaceAsCompact(
      rewriter, op,
      GetItemOp::create(rewriter, op.getLoc(), op.getInput(), operands, op.getCapacity(), items));
  return success();
}

LogicalResult GetItemGradOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  Constraints<GetItemGradOp> constraints{loc};
  ArrayRef<int64_t> shape = op.getStaticShape().value_or(ArrayRef<int64_t>());
  size_t dynamic = llvm::count_if(shape, ShapedType::isDynamic);
  if (op.getStaticShape().has_value() == (op.getLike() != nullptr) ||
      dynamic != op.getShape().size() ||
      llvm::any_of(shape, [](int64_t size) { return size < 0 && ShapedType::isStatic(size); }))
    return constraints.violated(1, "expected either a shape with no negative size, or a jagged ",
                                "tensor like the input");
  Axes upstream = axesOf(op.getUpstream());
  if (!isNumberType(upstream.elementType))
    return constraints.violated(2, "expected numbers, but the elements are ", upstream.elementType);
  Axes input = op.getLike() ? axesOf(op.getLike())
                            : Axes::of(RankedTensorType::get(shape, upstream.elementType));
  input.elementType = upstream.elementType;
  FailureOr<Axes> selected = inferSelection(loc, input, op.getItems(), op.getIndices(), false);
  if (failed(selected))
    return failure();
  if (selected->size() != upstream.size() || selected->getDepth() != upstream.getDepth())
    return constraints.violated(3, "expected an upstream with the axes of ", selected->getType(),
                                ", but it is ", op.getUpstream().getType());
  return add(types, loc, input);
}

Size GetItemGradOp::describeSize(OpResult, unsigned axis) {
  return getLike() ? Size::of(getLike(), axis)
                   : Size::of(getMixedValues(*getStaticShape(), getShape(), getContext())[axis]);
}

OpOperand *GetItemGradOp::getLayoutOperand() { return getLike() ? &getLikeMutable()[0] : nullptr; }

} // namespace mlir::jagged
