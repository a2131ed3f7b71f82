// Each op on keyed tensors as plain ops on their parts, to which fusion then applies.

#include "jagged/Dialect/Jagged/IR/Builders.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <deque>
#include <numeric>

namespace mlir::jagged {
namespace {

/// The parts of a keyed tensor, which an op changes and then packs again.
struct Parts {
  Parts(Emitter &emit, Value keyed) : emit(emit), type(cast<KeyedType>(keyed.getType())) {
    Values all = unpackKeyed(emit, keyed);
    ValueRange left = all;
    auto take = [&](size_t count) {
      return std::exchange(left, left.drop_front(count)).take_front(count);
    };
    rows = take(1).front();
    strides = take(type.getVariable() ? type.getKeys().size() : 1);
    weights = type.getWeights() ? take(1).front() : nullptr;
    rankStrides = type.getRankStrides() ? take(1).front() : nullptr;
    inverse = type.getInverse() ? take(1).front() : nullptr;
  }

  int64_t countKeys() const { return static_cast<int64_t>(type.getKeys().size()); }
  SmallVector<int64_t> getAllKeys() const { return llvm::to_vector(llvm::seq(countKeys())); }
  Values getKeyRows() const {
    return type.getVariable() ? strides : Values(countKeys(), strides[0]);
  }

  Expr getFirstRow(int64_t key) {
    return type.getVariable()
               ? std::accumulate(strides.begin(), strides.begin() + key, emit.index(0))
               : emit(strides[0]) * key;
  }

  static void change(ArrayRef<Value *> parts, function_ref<Value(Value)> rule) {
    for (Value *part : parts)
      *part = *part ? rule(*part) : nullptr;
  }
  void changeRows(function_ref<Value(Value)> rule) { change({&rows, &weights}, rule); }
  void changeMatrices(function_ref<Value(Value)> rule) { change({&rankStrides, &inverse}, rule); }

  Value slice(Value tensor, Expr begin, Expr end) { return sliceAxis(emit, tensor, 0, begin, end); }
  Value select(Value tensor, ArrayRef<int64_t> order, Value samples, bool interleaved = false) {
    return order.empty()
               ? tensor
               : emit.create<SelectKeysOp>(tensor, getKeyRows(), samples, order, interleaved);
  }

  void keepKeys(int64_t begin, int64_t end) {
    Expr first = getFirstRow(begin), last = getFirstRow(end);
    changeRows([&](Value part) { return emit.create<CompactOp>(slice(part, first, last)); });
    changeMatrices([&](Value part) { return slice(part, emit.index(begin), emit.index(end)); });
    if (type.getVariable())
      strides = Values(ArrayRef(strides).slice(begin, end - begin));
  }

  /// Gives the keys a fixed batch of `samples`.
  void takeSamples(Value samples) {
    changeRows([&](Value part) { return select(part, getAllKeys(), samples); });
    strides = {
        emit.fold<tensor::DimOp>(samples, cast<ShapedType>(samples.getType()).getRank() - 1)};
  }

  Values pack(KeyedType result) {
    return {emit.create<KeyedPackOp>(result, rows, strides, weights, rankStrides, inverse,
                                     result.getKeys(), result.getVariable())};
  }

  Emitter &emit;
  KeyedType type;
  Value rows, weights, rankStrides, inverse;
  Values strides;
};

} // namespace

Values unpackKeyed(Emitter &emit, Value keyed) {
  if (auto pack = keyed.getDefiningOp<KeyedPackOp>())
    return pack->getOperands();
  return emit.create<KeyedUnpackOp>(keyed).getParts();
}

Value packKeyed(Emitter &emit, KeyedType like, ValueRange parts) {
  ValueRange strides = parts.slice(1, like.getVariable() ? like.getKeys().size() : 1);
  size_t next = 1 + strides.size();
  auto take = [&](Type element) { return element ? parts[next++] : nullptr; };
  Value weights = take(like.getWeights()), rankStrides = take(like.getRankStrides());
  return emit.create<KeyedPackOp>(parts[0], strides, weights, rankStrides, take(like.getInverse()),
                                  like.getKeys(), like.getVariable());
}

LogicalResult KeyedUnpackOp::canonicalize(KeyedUnpackOp op, PatternRewriter &rewriter) {
  auto pack = op.getInput().getDefiningOp<KeyedPackOp>();
  if (!pack)
    return failure();
  replaceAllWithRefined(rewriter, op, pack.getOperands());
  return success();
}

Values KeyedLookupOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  auto keys = llvm::reverse(parts.type.getKeys().getValue());
  int64_t key = keys.end() - llvm::find(keys, getKeyAttr()) - 1;
  Expr first = parts.getFirstRow(key);
  return {parts.slice(parts.rows, first, first + parts.getKeyRows()[key])};
}

Values KeyedPermuteOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  ArrayRef<int64_t> order = getOrder();
  if (order.empty()) {
    parts.keepKeys(0, 0);
    return parts.pack(getType());
  }
  parts.changeRows([&](Value part) { return parts.select(part, order, nullptr); });
  parts.changeMatrices([&](Value part) {
    return emit.create<SelectKeysOp>(part, Values(parts.countKeys(), emit.index(1)),
                                     /*samples=*/Value(), order);
  });
  if (parts.type.getVariable())
    parts.strides = llvm::map_to_vector(order, [&](int64_t key) { return parts.strides[key]; });
  return parts.pack(getType());
}

Values KeyedSliceOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  parts.keepKeys(getBeginAttr().getInt(), getEndAttr().getInt());
  return parts.pack(getType());
}

Values KeyedConcatOp::decompose(Emitter &emit) {
  std::deque<Parts> all;
  for (Value input : getInputs())
    all.emplace_back(emit, input);
  Parts &joined = all.front();
  for (Value Parts::*part : {&Parts::rows, &Parts::weights, &Parts::rankStrides, &Parts::inverse})
    if (joined.*part)
      joined.*part = emit.create<ConcatOp>(
          llvm::map_to_vector(all, [&](const Parts &one) { return one.*part; }),
          /*capacity=*/Value(), /*axis=*/0);
  for (const Parts &later : llvm::drop_begin(all)) {
    if (joined.type.getVariable())
      joined.strides.append(later.strides);
    else if (Expr agree = emit(later.strides[0]).equals(joined.strides[0]);
             !agree.getConstant().value_or(0))
      emit.create<cf::AssertOp>(agree, "keyed tensors must have one stride to be joined");
  }
  return joined.pack(getType());
}

Values KeyedSelectOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  if (parts.inverse)
    parts.inverse =
        emitGetItem(emit, parts.inverse, {IndexItem::slice(), {IndexItem::Array, getSamples()}});
  else
    parts.takeSamples(getSamples());
  return parts.pack(getType());
}

Values KeyedExpandOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  if (parts.inverse)
    parts.takeSamples(parts.inverse);
  parts.rankStrides = parts.inverse = nullptr;
  return parts.pack(getType());
}

Values KeyedRemapOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  // With no keys there are no ids, and the first table does as well as any.
  ArrayRef<Attribute> tables = getTables().getValue();
  ValueRange operands = getTableOperands();
  if (getKeys().empty()) {
    tables = tables.take_front();
    operands = operands.take_front(RemapOp::countOperands(tables.front()));
  }
  parts.rows = emit.create<RemapOp>(parts.rows, operands, parts.getKeyRows(),
                                    emit.builder.getArrayAttr(tables), getKeys());
  return parts.pack(getType());
}

Values KeyedEmbedOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  ValueRange weights = getWeights();
  parts.rows = emit.create<EmbedOp>(parts.rows, weights.front(),
                                    getKeys().empty() ? ValueRange() : weights.drop_front(),
                                    parts.getKeyRows(), getKeys());
  return parts.pack(getType());
}

Values KeyedReduceOp::decompose(Emitter &emit) {
  Parts parts(emit, getInput());
  auto bySample = [&](Value part) {
    return parts.select(part, parts.getAllKeys(), parts.inverse, /*interleaved=*/true);
  };
  // Rows that samples share are pooled only once.
  if (!parts.inverse)
    parts.changeRows(bySample);
  Value pooled;
  if (getKind() <= Statistic::Min)
    pooled = emit.create<ReduceOp>(static_cast<Reduction>(getKind()), parts.rows, parts.weights,
                                   /*axis=*/IntegerAttr());
  else
    pooled = emit.create<AggregateOp>(getKind(), parts.rows, parts.weights, /*initial=*/Value(),
                                      /*axes=*/DenseI64ArrayAttr());
  if (parts.inverse)
    pooled = bySample(pooled);

  SmallVector<OpFoldResult> shape = tensor::getMixedSizes(emit.builder, emit.loc, pooled);
  shape.front() = Value(emit.index(shape.front()) / parts.countKeys());
  shape.insert(shape.begin() + 1, emit.builder.getIndexAttr(parts.countKeys()));
  return {emit.create<tensor::ExpandShapeOp>(
      RankedTensorType::get(decomposeMixedValues(shape).first, getType().getElementType()), pooled,
      groupAxes(getType().getRank(), 0, 2), shape)};
}

} // namespace mlir::jagged
