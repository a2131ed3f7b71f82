// The gradients of the ops that pack, unpack and regroup values.

#include "Rules.h"

namespace mlir::jagged {

/// The tensor whose very values, all of them, the result of `op` has, or null. `op` may be null.
static Value findSameValues(Operation *op) {
  if (auto select = dyn_cast_if_present<GetItemOp>(op);
      select && llvm::all_of(select.getIndexing().items, std::mem_fn(&IndexItem::isWhole)))
    return select.getInput();
  auto rules = dyn_cast_if_present<RowsOpInterface>(op);
  KeptValues kept = rules ? rules.getKeptValues() : KeptValues();
  return kept.operand != nullptr && kept.areAll ? kept.operand->get() : nullptr;
}

/// Whether `gradient` is written with a value for each of those of `rows`, at the same place.
static bool isStoredLike(Value gradient, Value rows) {
  Value like = findStorageOrigin(gradient);
  if (like == gradient || findSameValues(gradient.getDefiningOp()))
    like = nullptr;
  if (auto packed = gradient.getDefiningOp<FromDenseOp>(); packed && packed.getCapacity()) {
    auto layout = packed.getLayout().getDefiningOp<LayoutOp>();
    auto count = packed.getCapacity().getDefiningOp<tensor::DimOp>();
    auto values = count ? count.getSource().getDefiningOp<ValuesOp>() : nullptr;
    if (layout && values && values.getInput() == layout.getInput() && count.getConstantIndex() == 0)
      like = layout.getInput();
  }
  for (rows = findStorageOrigin(rows); like;) {
    if (like = findStorageOrigin(like); like == rows)
      return true;
    Operation *producer = like.getDefiningOp();
    like = isa_and_present<AssumeOp, GetItemOp>(producer) ? findSameValues(producer) : nullptr;
  }
  return false;
}

/// The gradient of the values of `rows`, which is zero outside the window.
static Value layOutValues(VjpBuilder &vjp, Value gradient, Value rows) {
  if (!isStoredLike(gradient, rows))
    gradient = vjp.map({rows, gradient}, [](ValueRange elements) { return elements[1]; });
  return vjp.create<ValuesOp>(gradient);
}

Value conform(VjpBuilder &vjp, Value gradient, Value value) {
  return zipParts(vjp, {value, gradient ? gradient : vjp.zerosLike(value)}, [&](ValueRange parts) {
    auto castTo = [&](Type type, Value dense) -> Value {
      return dense.getType() == type ? dense : vjp.create<tensor::CastOp>(type, dense);
    };
    auto type = dyn_cast<JaggedTensorType>(parts[0].getType());
    if (!type)
      return castTo(parts[0].getType(), parts[1]);
    Value values = castTo(type.getValuesType(), layOutValues(vjp, parts[1], parts[0]));
    return Value(vjp.create<PackOp>(values, vjp.create<LayoutOp>(parts[0])));
  });
}

static void addRule(VjpBuilder &vjp, PackOp op, Value gradient) {
  vjp.addGradient(op.getValues(), [&] { return layOutValues(vjp, gradient, op); });
}

/// Whether `op`, whose result is jagged, gives a window on all values of its input. A `getitem` may
/// index their inner axes.
static bool viewsAllValues(Operation *op) {
  auto select = dyn_cast_if_present<GetItemOp>(op);
  if (select ? !select.getIndexing().isView() : !isa_and_present<FlattenOp>(op))
    return false;
  ArrayRef<RowLengths> levels = getLayoutType(op->getOperand(0).getType()).getLevels();
  return !llvm::all_of(levels.take_back(depthOf(op->getResult(0))),
                       std::mem_fn(&RowLengths::uniform));
}

/// The gradient of the values of the input of such an op, given that of its own.
static Value scatterValues(VjpBuilder &vjp, GetItemOp op, Value gradient) {
  Indexing indexing = op.getIndexing();
  SmallVector<IndexItem> items = {IndexItem::slice()};
  llvm::append_range(items, llvm::drop_begin(indexing.items, depthOf(op.getInput()) + 1));
  Values operands;
  ArrayAttr encoded = encodeIndexItems(op.getContext(), items, operands);
  return emitScatter(vjp, gradient, vjp.create<ValuesOp>(op.getInput()), encoded, operands);
}

/// A jagged gradient has nothing outside its window, so this one goes to where the values are from.
static void addRule(VjpBuilder &vjp, ValuesOp op, Value gradient) {
  Value source = op.getInput();
  while (depthOf(source) > 0) {
    Operation *producer = vjp.getProducer(source);
    if (Value earlier = findSameValues(producer)) {
      source = earlier;
    } else if (viewsAllValues(producer)) {
      if (auto select = dyn_cast<GetItemOp>(producer))
        gradient = scatterValues(vjp, select, gradient);
      source = producer->getOperand(0);
    } else {
      break;
    }
  }
  vjp.addGradient(source, [&]() -> Value {
    if (depthOf(source) == 0)
      return gradient;
    return vjp.create<PackOp>(gradient, vjp.create<LayoutOp>(findStorageOrigin(source)));
  });
}

template <typename Op,
          typename = std::enable_if_t<llvm::is_one_of<Op, AssumeOp, CastOp, CompactOp>::value>>
static void addRule(VjpBuilder &vjp, Op op, Value gradient) {
  vjp.addGradient(op.getInput(), [&] { return gradient; });
}

static void addRule(VjpBuilder &vjp, RegroupOp op, Value gradient) {
  vjp.addGradient(op.getInput(), [&] { return vjp.create<FlattenOp>(gradient); });
}

static void addRule(VjpBuilder &vjp, FlattenOp op, Value gradient) {
  vjp.addGradient(op.getInput(), [&] {
    return vjp.create<RegroupOp>(gradient, vjp.create<LengthsOp>(op.getInput()));
  });
}

static void addRule(VjpBuilder &vjp, KeyedPackOp op, Value gradient) {
  Values parts = unpackKeyed(vjp, gradient);
  for (OpOperand &part : op->getOpOperands())
    vjp.addGradient(part.get(), [&] { return parts[part.getOperandNumber()]; });
}

static LogicalResult addRule(VjpBuilder &vjp, KeyedUnpackOp op) {
  Values parts = op.getParts();
  for (Value &part : parts)
    if (hasFloats(part.getType()))
      part = conform(vjp, vjp.getGradient(part), part);
  vjp.addGradient(op.getInput(), [&] { return packKeyed(vjp, op.getInput().getType(), parts); });
  return success();
}

namespace {

template <typename Op>
struct NoGradient : VjpOpInterface::ExternalModel<NoGradient<Op>, Op> {
  static bool hasGradient() { return false; }
  LogicalResult addGradients(Operation *, VjpBuilder &) const { return success(); }
};

template <typename... Ops>
void attachNoGradient(MLIRContext &context) {
  (Ops::template attachInterface<NoGradient<Ops>>(context), ...);
}

} // namespace

void attachLayoutRules(MLIRContext &context) {
  attachRules<PackOp, ValuesOp, AssumeOp, CastOp, CompactOp, RegroupOp, FlattenOp, KeyedPackOp,
              KeyedUnpackOp>(context);
  // These give layouts, sizes, masks, the slots of tables, and what stored codes stand for.
  attachNoGradient<FromOffsetsOp, FromLengthsOp, FromRowIdsOp, LayoutOp, OffsetsOp, LengthsOp,
                   RowCountOp, MaxLengthOp, PositionsOp, MaskOp, RemapOp, IndexTableOp, AppendIdsOp,
                   UpdateSortedOp, UpdateHashedOp, YieldOp, IotaOp, BucketizeOp, MarkFirstsOp,
                   DequantizeRowsOp>(context);
}

} // namespace mlir::jagged
