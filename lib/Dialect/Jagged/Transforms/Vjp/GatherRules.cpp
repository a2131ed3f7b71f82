// The gradients of the ops that move items. Each sends an item's gradient back to where it was.

#include "Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

/// A fill gets the sum of the cells that it is in. The op marks those, given zeros and a fill of 1.
template <typename Op>
static void addFillGradient(VjpBuilder &vjp, Op op, Value gradient) {
  Value fill = op.getFill();
  vjp.addGradient(fill, [&] {
    Type type = getElementType(fill);
    IRMapping mapping;
    mapping.map(op.getInput(), vjp.zerosLike(op.getInput()));
    mapping.map(fill, emitFloat(vjp, type, 1));
    Value marks = vjp.builder.clone(*op, mapping)->getResult(0);
    Value terms = vjp.map({gradient, marks}, [&](ValueRange elements) {
      Value zero = emitFloat(vjp, type, 0);
      Value isFill = vjp.create<arith::CmpFOp>(arith::CmpFPredicate::ONE, elements[1], zero);
      return toTerm(vjp, vjp.create<arith::SelectOp>(isFill, elements[0], zero));
    });
    // A tensor lines up with the last axes.
    unsigned rank = rankOf(op), first = rank - rankOf(fill);
    while (first < rank && rankOf(terms) > rankOf(fill))
      terms = emitSum(vjp, terms, 0);
    return Unbroadcast(vjp, fill, op, llvm::to_vector(llvm::seq(first, rank))).apply(terms);
  });
}

static void addRule(VjpBuilder &vjp, ToDenseOp op, Value gradient) {
  addFillGradient(vjp, op, gradient);
  if (addGradientsOfCutRows(vjp, op, gradient))
    return;
  Value input = op.getInput();
  vjp.addGradient(input, [&] {
    // `from_dense` cuts and fills only the jagged axes.
    SmallVector<OpFoldResult> low(rankOf(input), vjp.builder.getIndexAttr(0)), high = low;
    for (auto [axis, size] : llvm::enumerate(op.getRequestedShape()))
      if (size && (axis == 0 || axis > depthOf(input)))
        if (Expr growth = vjp.size(input, axis) - vjp.index(size); growth.getConstant() != 0)
          high[axis] = growth;
    Value fitted = low == high ? gradient : vjp.create<PadOp>(gradient, low, high, Value());
    Value rows = findStorageOrigin(input), layout = vjp.create<LayoutOp>(rows);
    Value count = vjp.create<tensor::DimOp>(vjp.create<ValuesOp>(rows), 0);
    return vjp.create<FromDenseOp>(fitted, layout, count, op.getPadSide(), op.getKeep());
  });
}

/// The sizes of the dense axes of `tensor` that are jagged in `rows`, which has `first` axes less.
static Values emitWidths(VjpBuilder &vjp, Value tensor, unsigned first, Value rows) {
  return llvm::map_to_vector(llvm::seq_inclusive(1U, depthOf(rows)), [&](unsigned axis) -> Value {
    return vjp.size(tensor, first + axis);
  });
}

static void addRule(VjpBuilder &vjp, FromDenseOp op, Value gradient) {
  vjp.addGradient(op.getDense(), [&] {
    return emitRectangle(vjp, gradient, emitWidths(vjp, op.getDense(), 0, gradient),
                         op.getPadSide(), op.getKeep());
  });
}

static void addRule(VjpBuilder &vjp, UnpadOp op, Value gradient) {
  vjp.addGradient(op.getDense(),
                  [&] { return vjp.create<RepadOp>(gradient, op.getMask(), /*fill=*/Value()); });
}

static void addRule(VjpBuilder &vjp, RepadOp op, Value gradient) {
  addFillGradient(vjp, op, gradient);
  vjp.addGradient(op.getInput(), [&] {
    return vjp.create<UnpadOp>(gradient, op.getMask(), /*capacity=*/Value(), /*narrow=*/false);
  });
}

static void addRule(VjpBuilder &vjp, PadOp op, Value gradient) {
  if (op.getMode() == PadMode::Constant)
    addFillGradient(vjp, op, gradient);
  vjp.addGradient(op.getInput(), [&] {
    return vjp.create<PadGradOp>(gradient, op.getLow(), op.getHigh(),
                                 depthOf(op) > 0 ? op.getInput() : Value(), op.getStaticLow(),
                                 op.getStaticHigh(), op.getMode());
  });
}

static void addRule(VjpBuilder &vjp, PadGradOp op, Value gradient) {
  // As operands, amounts that do not fit are a fault, where static ones would be invalid IR.
  auto emitAmounts = [&](ArrayRef<int64_t> known, ValueRange operands) {
    SmallVector<OpFoldResult> amounts = getMixedValues(known, operands, vjp.builder);
    for (OpFoldResult &amount : amounts)
      amount = isZeroInteger(amount) ? amount : OpFoldResult(vjp.index(amount));
    return amounts;
  };
  vjp.addGradient(op.getUpstream(), [&] {
    SmallVector<OpFoldResult> low = emitAmounts(op.getStaticLow(), op.getLow());
    return vjp.create<PadOp>(gradient, low, emitAmounts(op.getStaticHigh(), op.getHigh()), Value(),
                             op.getMode());
  });
}

Value emitScatter(VjpBuilder &vjp, Value gradient, Value input, ArrayAttr items,
                  ValueRange indices) {
  if (depthOf(input) > 0)
    return vjp.create<GetItemGradOp>(gradient, indices, input, ValueRange(), DenseI64ArrayAttr(),
                                     items);
  auto [known, sizes] = decomposeMixedValues(emitDenseShape(vjp, input));
  return vjp.create<GetItemGradOp>(gradient, indices, /*like=*/Value(), sizes,
                                   vjp.builder.getDenseI64ArrayAttr(known), items);
}

static void addRule(VjpBuilder &vjp, GetItemOp op, Value gradient) {
  Indexing indexing = op.getIndexing();
  vjp.addGradient(op.getInput(), [&] {
    auto isNew = [](const IndexItem &item) { return item.kind == IndexItem::NewAxis; };
    if (llvm::all_of(indexing.items, std::mem_fn(&IndexItem::isWhole)))
      return gradient;
    if (depthOf(op) == 0 &&
        llvm::all_of(indexing.items, [&](auto &item) { return item.isWhole() || isNew(item); })) {
      IndexItem first = {IndexItem::Position, vjp.builder.getIndexAttr(0)};
      auto undo = [&](const IndexItem &item) { return isNew(item) ? first : IndexItem::slice(); };
      return emitGetItem(vjp, gradient, llvm::map_to_vector(indexing.items, undo));
    }
    if (op.getCapacity() && indexing.isMaskBounded()) {
      // What the mask leaves over of the capacity comes from nowhere.
      Value mask = indexing.getLoneMask()->getOperand();
      auto axis =
          llvm::count_if(ArrayRef(indexing.items).take_front(indexing.broadcastItem),
                         [](const IndexItem &item) { return item.kind != IndexItem::Position; });
      Value count = vjp.create<tensor::DimOp>(vjp.create<GetItemOp>(mask, mask), 0);
      gradient = sliceAxis(vjp, gradient, axis, nullptr, count);
    }
    return emitScatter(vjp, gradient, op.getInput(), op.getItems(), op.getIndices());
  });
}

static void addRule(VjpBuilder &vjp, GetItemGradOp op, Value gradient) {
  vjp.addGradient(op.getUpstream(), [&] {
    return vjp.create<GetItemOp>(gradient, op.getIndices(), /*capacity=*/Value(), op.getItems());
  });
}

static void addRule(VjpBuilder &vjp, ConcatOp op, Value gradient) {
  unsigned axis = op.getAxis(), outer = axis >= 1 && axis <= depthOf(op) ? axis - 1 : 0;
  Value start;
  for (Value part : op.getInputs()) {
    Value stop = part;
    if (axis >= 1 && axis <= depthOf(part)) {
      for (unsigned level = 0; level < outer; ++level)
        stop = vjp.create<FlattenOp>(stop);
      stop = vjp.create<LengthsOp>(stop);
    } else {
      stop = vjp.size(part, axis);
    }
    if (start)
      stop = vjp.map({start, stop}, [&](ValueRange bounds) {
        Expr before = vjp.toIndex(bounds[0]);
        return before + vjp.toIndex(bounds[1]);
      });
    vjp.addGradient(part, [&] {
      Value own = onInnerRows(vjp, gradient, outer, [&](Value rows) {
        return sliceAxis(vjp, rows, axis - outer, start, stop);
      });
      if (depthOf(own) == depthOf(part))
        return own;
      return onInnerRows(vjp, own, depthOf(part), [&](Value rows) {
        return emitRectangle(vjp, rows, emitWidths(vjp, part, depthOf(part), rows));
      });
    });
    start = stop;
  }
}

bool isPermutation(SelectKeysOp op) {
  return !op.getSamples() && op.getOrder().size() == op.getKeyRows().size() &&
         isPermutationVector(op.getOrder());
}

Value emitInversePermutation(VjpBuilder &vjp, SelectKeysOp op, Value gradient) {
  ArrayRef<int64_t> order = op.getOrder();
  if (op.getInterleaved()) {
    Value rows = vjp.create<IotaOp>(vjp.size(op, 0)), batch = vjp(op.getKeyRows()[0]).max(1);
    Value places = vjp.map({rows, batch}, [&](ValueRange elements) {
      Expr row = vjp.toIndex(elements[0]), sample = row % elements[1];
      return sample * order.size() + row / elements[1];
    });
    gradient = vjp.create<GetItemOp>(gradient, places);
  }
  if (isIdentityPermutation(order))
    return gradient;
  return vjp.create<SelectKeysOp>(gradient, applyPermutation(Values(op.getKeyRows()), order),
                                  /*samples=*/Value(), invertPermutationVector(order));
}

static void addRule(VjpBuilder &vjp, SelectKeysOp op, Value gradient) {
  vjp.addGradient(op.getInput(), [&] {
    if (isPermutation(op))
      return emitInversePermutation(vjp, op, gradient);
    Value rows =
        vjp.create<SelectKeysOp>(vjp.create<IotaOp>(vjp.size(op.getInput(), 0)), op.getKeyRows(),
                                 op.getSamples(), op.getOrder(), op.getInterleaved());
    return emitScatter(vjp, gradient, op.getInput(),
                       vjp.builder.getArrayAttr(vjp.builder.getUnitAttr()), rows);
  });
}

void attachGatherRules(MLIRContext &context) {
  attachRules<ToDenseOp, FromDenseOp, UnpadOp, RepadOp, PadOp, PadGradOp, GetItemOp, GetItemGradOp,
              ConcatOp, SelectKeysOp>(context);
}

} // namespace mlir::jagged
