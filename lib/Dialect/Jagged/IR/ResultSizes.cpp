#include "ResultSizes.h"

#include "Constraints.h"

#include "jagged/Support/Slices.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {
namespace {

Size sizeOf(Value value, unsigned axis) { return {{{value, axis}}}; }
Size number(OpFoldResult value) { return {{{value}}}; }
Size plus(Size size, MLIRContext *context, int64_t amount) {
  size.terms.push_back({getAsIndexOpFoldResult(context, amount)});
  return size;
}

/// An axis after the jagged ones, counted from the end, where all results have those.
Size innerOf(Value value, Value result, unsigned axis) {
  return sizeOf(value, axesOf(value).size() - (axesOf(result).size() - axis));
}

Size broadcast(const SmallVector<Term> &terms) {
  if (terms.size() == 1)
    return {terms};
  return {terms, [](Emitter &emit, ArrayRef<Expr> sizes) {
            Expr common = emit.index(1);
            for (Expr size : sizes)
              common = size.when(common.equals(1), common);
            return common;
          }};
}

Size describe(ToDenseOp op, unsigned axis) {
  if (OpFoldResult size = op.getRequestedShape()[axis])
    return number(size);
  Value input = op.getInput();
  Axis own = axesOf(input)[axis];
  if (!own.isJagged)
    return sizeOf(input, axis);
  return {{},
          [=](Emitter &emit, ArrayRef<Expr>) { return emit.fold<MaxLengthOp>(input, axis); },
          {0, own.lengths.max}};
}

template <typename Op>
Size describePadding(Op op, Value padded, unsigned axis, bool isUndone) {
  auto amount = [&](ArrayRef<int64_t> known, ValueRange operands) {
    return Term{getMixedValues(known, operands, op.getContext())[axis], std::nullopt, isUndone};
  };
  return {{{padded, axis},
           amount(op.getStaticLow(), op.getLow()),
           amount(op.getStaticHigh(), op.getHigh())}};
}

Expr emitBound(Emitter &emit, OpFoldResult bound) {
  auto value = dyn_cast<Value>(bound);
  if (!value || value.getType().isIndex())
    return emit.index(bound);
  Value element = emit.create<tensor::ExtractOp>(value, ValueRange());
  return element.getType().isUnsignedInteger()
             ? emit.toIndex(element).minUnsigned(RowLengths::kUnbounded)
             : emit.toIndex(element);
}

/// The length of a Python slice of `size` items.
Expr emitSliceLength(Emitter &emit, const IndexItem &slice, Expr size) {
  auto read = [&](OpFoldResult part) { return part ? emitBound(emit, part) : Expr(); };
  Expr start = read(slice.start), stop = read(slice.stop);
  Expr step = slice.hasUnitStep() ? Expr() : read(slice.step);
  return resolveSlice(emit, start, stop, step ? step.when(step.differs(0), 1) : step, size).count;
}

/// An axis of the shape that the arrays of an index broadcast to.
Size describeBroadcast(GetItemOp op, const Indexing &indexing, unsigned axis) {
  if (op.getCapacity() && indexing.isMaskBounded()) {
    if (isa<TensorType>(op.getType()))
      return number(op.getCapacity());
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
  return broadcast(terms);
}

Size describe(GetItemOp op, unsigned axis) {
  Indexing indexing = op.getIndexing();
  SmallVector<Size, 4> sizes;
  for (auto [position, item] : llvm::enumerate(indexing.items)) {
    if (position == indexing.broadcastItem)
      for (unsigned own : llvm::seq(indexing.broadcastRank))
        sizes.push_back(describeBroadcast(op, indexing, own));
    if (item.kind == IndexItem::NewAxis)
      sizes.push_back(number(getAsIndexOpFoldResult(op.getContext(), 1)));
    if (item.isJagged())
      sizes.append(item.axisCount, sizeOf(op.getInput(), 0));
    if (item.kind != IndexItem::Slice)
      continue;
    sizes.push_back(indexing.input[item.axis].isJagged ? Size() : sizeOf(op.getInput(), item.axis));
    if (sizes.back() && !item.isWhole())
      sizes.back().rule = [slice = item](Emitter &emit, ArrayRef<Expr> size) {
        return emitSliceLength(emit, slice, size.front());
      };
  }
  sizes[axis].bounds = (*indexing.inferResult({}, op.getCapacity() != nullptr))[axis].lengths;
  return sizes[axis];
}

Size describe(ConcatOp op, unsigned axis) {
  if (axis != op.getAxis())
    return sizeOf(op.getInputs().front(), axis);
  return {llvm::map_to_vector(op.getInputs(), [&](Value input) { return Term{input, axis}; })};
}

Size describe(MapOp op, unsigned axis) {
  if (axis == 0 && op.getLayoutSource())
    return sizeOf(op.getLayoutSource(), 0);
  Axes result = axesOf(op);
  SmallVector<Term> terms;
  for (Value input : llvm::SetVector<Value>(llvm::from_range, op.getInputs()))
    for (auto [own, aligned] :
         llvm::enumerate(MapOp::alignAxes(axesOf(input), result.size(), result.getDepth())))
      if (aligned == axis && axesOf(input)[own].getStaticSize() != 1)
        terms.push_back({input, own});
  return broadcast(terms);
}

Size describe(SelectKeysOp op, unsigned axis) {
  if (axis > 0)
    return sizeOf(op.getInput(), axis);
  return {llvm::map_to_vector(op.getOrder(), [&](int64_t key) {
    Value samples = op.getSamples();
    return samples ? Term{samples, axesOf(samples).size() - 1} : Term{op.getKeyRows()[key]};
  })};
}

} // namespace

Size describeSize(Value value, unsigned axis) {
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return {};
  MLIRContext *context = value.getContext();
  unsigned position = result.getResultNumber();
  auto rowsOrInner = [&](Value rows, Value inner) {
    return axis == 0 ? sizeOf(rows, 0) : innerOf(inner, value, axis);
  };
  return llvm::TypeSwitch<Operation *, Size>(result.getOwner())
      .Case<ConcatOp, GetItemOp, MapOp, SelectKeysOp, ToDenseOp>(
          [&](auto op) { return describe(op, axis); })
      .Case<AssumeOp, CastOp, CompactOp, FromLengthsOp, LayoutOp, LengthsOp, PositionsOp, RemapOp,
            UnpadOp>([&](Operation *op) { return sizeOf(op->getOperand(0), axis); })
      .Case([&](FromOffsetsOp op) { return plus(sizeOf(op.getOffsets().front(), 0), context, -1); })
      .Case([&](FromRowIdsOp op) { return number(op.getRows().front()); })
      .Case([&](OffsetsOp op) {
        return op.getAxis() == 1 ? plus(sizeOf(op.getInput(), 0), context, 1) : Size();
      })
      .Case<FromDenseOp, PackOp>(
          [&](auto op) { return rowsOrInner(op.getLayout(), op.getOperand(0)); })
      .Case([&](RegroupOp op) { return rowsOrInner(op.getLengths(), op.getInput()); })
      .Case([&](FlattenOp op) { return axis == 0 ? Size() : sizeOf(op.getInput(), axis + 1); })
      // The size of any other jagged tensor's inner axis is asked of its values.
      .Case([&](ValuesOp op) {
        return axis == 0 ? Size()
                         : describeSize(op.getInput(), axis + op.getInput().getType().getDepth());
      })
      .Case([&](MaskOp op) { return axis == 0 ? sizeOf(op.getInput(), 0) : number(op.getWidth()); })
      .Case(
          [&](RepadOp op) { return sizeOf(axis < 2 ? Value(op.getMask()) : op.getInput(), axis); })
      .Case([&](PadOp op) { return describePadding(op, op.getInput(), axis, /*isUndone=*/false); })
      .Case([&](PadGradOp op) {
        return op.getLike() ? sizeOf(op.getLike(), axis)
                            : describePadding(op, op.getUpstream(), axis, /*isUndone=*/true);
      })
      .Case([&](EmbedOp op) {
        return axis < axesOf(op.getIds()).size() ? sizeOf(op.getIds(), axis)
                                                 : innerOf(op.getWeights(), value, axis);
      })
      .Case([&](ReduceOp op) {
        uint64_t gone = op.getAxis().value_or(axesOf(op.getInput()).getDepth());
        return sizeOf(op.getInput(), axis < gone ? axis : axis + 1);
      })
      .Case([&](GetItemGradOp op) {
        return op.getLike()
                   ? sizeOf(op.getLike(), axis)
                   : number(getMixedValues(*op.getStaticShape(), op.getShape(), context)[axis]);
      })
      .Case<EmbedGradOp, SparseEmbedGradOp>([&](auto op) {
        if (axis > 0)
          return innerOf(op.getUpstream(), value, axis);
        return op->getNumResults() == 1 ? number(op.getRows()) : Size();
      })
      // An update gives the lists of the table in the order in which it takes them.
      .Case([&](UpdateSortedOp op) { return position < 4 ? sizeOf(op.getSortedIds(), 0) : Size(); })
      .Case([&](UpdateHashedOp op) {
        return position < 3 ? sizeOf(op.getOperand(position), axis) : Size();
      })
      .Default([](Operation *) { return Size(); });
}

} // namespace mlir::jagged
