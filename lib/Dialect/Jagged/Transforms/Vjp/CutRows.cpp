// Selected rows are fused into a `to_dense`, so their size is never found. Its gradient would store
// them, and a GPU's host would wait for that size. But only the items within the width have a
// gradient, and the rectangle bounds those. So the rows are cut first, and that is differentiated.

#include "Rules.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {
namespace {

class CutRows {
public:
  CutRows(VjpBuilder &vjp, Expr rows, Expr width, Keep keep)
      : vjp(vjp), width(width), capacity(rows * width), keep(keep) {}

  /// The items of `rows` within the width, or null if they cannot be computed on their own.
  Value rebuild(Value rows) {
    if (!rebuilt.contains(rows)) {
      Value found = depthOf(rows) == 1 ? emitCut(rows) : nullptr;
      rebuilt[rows] = found;
    }
    return rebuilt[rows];
  }

  /// What they are computed from, as far as that needs a gradient.
  SetVector<Value> sources;

private:
  Value emitCut(Value rows) {
    if (!vjp.needsGradient(rows))
      return cut(rows);
    Operation *producer = vjp.getProducer(rows);
    if (isa_and_present<CastOp>(producer))
      return rebuild(producer->getOperand(0));
    auto op = dyn_cast_if_present<RowsOpInterface>(producer);
    if (op && op.getLayoutOperand() != nullptr && op.mapsItems(*op.getLayoutOperand()))
      return mapCutItems(op);
    Value places = findPlaces(rows);
    if (!places)
      return nullptr;
    return vjp.create<EmbedOp>(cut(places), vjp.create<ValuesOp>(selectedFrom), ValueRange(),
                               ValueRange());
  }

  Value mapCutItems(RowsOpInterface op) {
    IRMapping operands;
    for (OpOperand &use : op->getOpOperands()) {
      Value own = use.get();
      if (depthOf(own) > 0)
        own = rebuild(own);
      else if (op.mapsItems(use) && rankOf(own) == rankOf(op->getResult(0)))
        own = nullptr;
      else if (vjp.needsGradient(own))
        sources.insert(own);
      if (!own)
        return nullptr;
      operands.map(use.get(), own);
    }
    Value result = vjp.builder.clone(*op, operands)->getResult(0);
    Value rows = operands.lookup(op.getLayoutOperand()->get());
    result.setType(
        cast<JaggedTensorType>(result.getType()).withLayout(getLayoutType(rows.getType())));
    return result;
  }

  /// For each item of `rows`, which of the values of `selectedFrom` it is.
  Value findPlaces(Value rows) {
    auto select = dyn_cast_if_present<GetItemOp>(vjp.getProducer(rows));
    if (!select) {
      sources.insert(selectedFrom = rows);
      Expr count = vjp.fold<tensor::DimOp>(vjp.create<ValuesOp>(rows), 0);
      return vjp.create<PackOp>(vjp.create<IotaOp>(count), vjp.create<LayoutOp>(rows));
    }
    auto keepsItems = [](const IndexItem &item) {
      return item.kind != IndexItem::NewAxis && item.kind != IndexItem::Position &&
             (item.axis + item.axisCount <= 2 || item.isWhole());
    };
    if (depthOf(select.getInput()) != 1 || rankOf(select.getInput()) != rankOf(rows) ||
        !llvm::all_of(select.getIndexing().items, keepsItems))
      return nullptr;
    Value places = findPlaces(select.getInput());
    if (!places || failed(Indexing::read({}, Axes::of(places.getType()), select.getItems(),
                                         select.getIndices())))
      return nullptr;
    return vjp.create<GetItemOp>(places, select.getIndices(), select.getCapacity(),
                                 select.getItems());
  }

  Value cut(Value rows) const {
    if (keep == Keep::First)
      return sliceAxis(vjp, rows, 1, nullptr, width, capacity);
    // `-0:` would be the whole row.
    return sliceAxis(vjp, rows, 1, (vjp.index(0) - width).when(width > 0, INT64_MAX), nullptr,
                     capacity);
  }

  VjpBuilder &vjp;
  Expr width, capacity;
  Keep keep;
  DenseMap<Value, Value> rebuilt;
  Value selectedFrom;
};

} // namespace

bool addGradientsOfCutRows(VjpBuilder &vjp, ToDenseOp op, Value gradient) {
  auto select = findStorageOrigin(op.getInput()).getDefiningOp<GetItemOp>();
  if (!vjp.needsGradient(op.getInput()) || !select || depthOf(select) != 1 ||
      select.getNewOffsets() != NewOffsets::Compact || !op.getRequestedShape()[1] ||
      getLayoutType(select.getType()).isUniform())
    return false;
  CutRows cut(vjp, vjp.size(op.getInput(), 0), vjp.size(op, 1).max(0), op.getKeep());
  Value rows = cut.rebuild(op.getInput());
  if (!rows)
    return false;
  auto dense = cast<ToDenseOp>(vjp.builder.clone(*op));
  dense.getInputMutable().set(rows);
  // The fill has its gradient already.
  dense.getFillMutable().clear();
  VjpBuilder inner(vjp.builder, vjp.loc);
  if (failed(inner.run(cut.sources.getArrayRef(), dense.getResult(), gradient)))
    return false;
  for (Value source : cut.sources)
    vjp.addGradient(source, [&] { return inner.getGradient(source); });
  return true;
}

} // namespace mlir::jagged
