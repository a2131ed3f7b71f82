// A tile of a dense result is the same op on fewer rows. Along the other axes it is a slice of
// that, which fusion computes without the rest.

#include "jagged/Dialect/Jagged/Transforms/Tiling.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/TilingInterface.h"

namespace mlir::jagged {
namespace {

/// The operands whose row `r` alone decides row `r` of the result. With none, the op stays whole.
using RowOperands = SmallVector<OpOperand *>;

RowOperands findRowOperands(ToDenseOp op) { return {&op.getInputMutable()}; }
RowOperands findRowOperands(BucketizeOp op) { return {&op.getInputMutable()}; }
RowOperands findRowOperands(MaskOp op) { return {&op.getInputMutable()}; }
RowOperands findRowOperands(LengthsOp op) {
  return isa<LayoutType>(op.getInput().getType()) ? RowOperands()
                                                  : RowOperands{&op.getInputMutable()};
}
RowOperands findRowOperands(Operation *) { return {}; }

RowOperands findRowOperands(ReduceOp op) {
  return op.getAxis() == 0U || op.getWeights() ? RowOperands() : RowOperands{&op.getInputMutable()};
}

template <typename Op, typename = std::enable_if_t<llvm::is_one_of<Op, EmbedOp, RemapOp>::value>>
RowOperands findRowOperands(Op op) {
  OpOperand &ids = op->getOpOperand(0);
  bool hasRows = !Axes::of(ids.get().getType()).empty();
  return hasRows && op.getKeys().empty() ? RowOperands{&ids} : RowOperands();
}

RowOperands findRowOperands(PadOp op) {
  bool keepsRows = op.getStaticLow()[0] == 0 && op.getStaticHigh()[0] == 0;
  return keepsRows && isElementType(getElementType(op)) ? RowOperands{&op.getInputMutable()}
                                                        : RowOperands();
}

RowOperands findRowOperands(GetItemOp op) {
  Indexing indexing = op.getIndexing();
  if (indexing.items.empty() || op.getCapacity())
    return {};
  const IndexItem &first = indexing.items.front();
  auto isPlain = [](const IndexItem &item) {
    return item.kind == IndexItem::Slice && !item.hasBoundsForEachRow();
  };
  if (first.kind == IndexItem::Array && indexing.broadcastRank > 0 &&
      llvm::all_of(llvm::drop_begin(indexing.items), isPlain))
    return {&op.getIndicesMutable()[0]};
  return first.isWhole() && indexing.isBasic() ? RowOperands{&op.getInputMutable()} : RowOperands();
}

/// Operands that may be stretched, or may differ in their rows, must be seen whole.
RowOperands findRowOperands(MapOp op) {
  RowOperands tensors;
  for (OpOperand &use : op->getOpOperands())
    if (Axes axes = Axes::of(use.get().getType()); !axes.empty() && axes[0].getStaticSize() != 1)
      tensors.push_back(&use);
  auto rowsOf = [](OpOperand *use) { return Axes::of(use->get().getType())[0].getStaticSize(); };
  bool agree =
      tensors.size() == 1 || (llvm::all_equal(llvm::map_range(tensors, rowsOf)) &&
                              !tensors.empty() && ShapedType::isStatic(rowsOf(tensors[0])));
  return agree ? tensors : RowOperands();
}

/// `tensor[starts : starts + sizes]`, where a null start takes all of its axis.
Value emitSlice(Emitter &emit, Value tensor, ArrayRef<OpFoldResult> starts,
                ArrayRef<OpFoldResult> sizes) {
  SmallVector<IndexItem> items;
  for (auto [start, size] : llvm::zip(starts, sizes))
    items.push_back(start
                        ? IndexItem::slice(emit.index(start), emit.index(start) + emit.index(size))
                        : IndexItem::slice());
  return llvm::all_of(items, std::mem_fn(&IndexItem::isWhole)) ? tensor
                                                               : emitGetItem(emit, tensor, items);
}

template <typename Op>
struct TilingModel : TilingInterface::ExternalModel<TilingModel<Op>, Op> {
  /// It is 0 for a result that is jagged, or has a size that the data decides.
  static unsigned countLoops(Operation *op) {
    auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    auto isKnown = [&](unsigned axis) {
      return static_cast<bool>(describeSize(op->getResult(0), axis));
    };
    return type && llvm::all_of(llvm::seq<unsigned>(type.getRank()), isKnown) ? type.getRank() : 0;
  }

  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    return SmallVector(countLoops(op), utils::IteratorType::parallel);
  }

  SmallVector<mlir::Range> getIterationDomain(Operation *op, OpBuilder &builder) const {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(op);
    ReifiedRankedShapedTypeDims shapes;
    if (countLoops(op) == 0 || failed(reifyResultShapes(builder, op, shapes)))
      return {};
    return llvm::map_to_vector(shapes.front(), [&](OpFoldResult size) {
      return mlir::Range{builder.getIndexAttr(0), size, builder.getIndexAttr(1)};
    });
  }

  FailureOr<TilingResult> getTiledImplementation(Operation *any, OpBuilder &builder,
                                                 ArrayRef<OpFoldResult> offsets,
                                                 ArrayRef<OpFoldResult> sizes) const {
    SmallVector<mlir::Range> domain = getIterationDomain(any, builder);
    if (domain.empty())
      return emitError(any->getLoc(),
                       "only a dense result whose sizes follow from the operands has tiles");
    Emitter emit(builder, any->getLoc());
    SmallVector<OpFoldResult> starts(offsets);
    for (auto [start, size, range] : llvm::zip_equal(starts, sizes, domain))
      if (isZeroInteger(start) && isEqualConstantIntOrValue(size, range.size))
        start = nullptr;

    TilingResult tile;
    Values operands = any->getOperands();
    RowOperands cut = starts[0] ? findRowOperands(cast<Op>(any)) : RowOperands();
    for (OpOperand *use : cut) {
      Value &rows = operands[use->getOperandNumber()];
      if (!isa<TensorType>(rows.getType())) {
        rows = emitSlice(emit, rows, starts[0], sizes[0]);
        continue;
      }
      // Upstream fuses a producer through a slice of its own kind.
      SmallVector<OpFoldResult> shape = tensor::getMixedSizes(builder, emit.loc, rows);
      SmallVector<OpFoldResult> origin(shape.size(), builder.getIndexAttr(0));
      std::tie(origin[0], shape[0]) = std::pair(starts[0], sizes[0]);
      rows = emit.create<tensor::ExtractSliceOp>(
          rows, origin, shape, SmallVector<OpFoldResult>(shape.size(), builder.getIndexAttr(1)));
      tile.generatedSlices.push_back(rows.getDefiningOp());
    }
    auto whole = cast<RankedTensorType>(any->getResult(0).getType());
    Operation *part = nullptr;
    if (auto dense = dyn_cast<ToDenseOp>(any)) {
      // Fewer rows would have another natural width.
      Values shape = llvm::map_to_vector(
          domain, [&](mlir::Range own) -> Value { return emit.index(own.size); });
      shape[0] = emit.index(sizes[0]);
      auto axes = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
      part = emit.create<ToDenseOp>(operands[0], dense.getFill(), shape, axes, dense.getPadSide(),
                                    dense.getKeep());
    } else {
      SmallVector<int64_t> shape(whole.getShape());
      shape[0] = cut.empty() ? shape[0] : ShapedType::kDynamic;
      part = builder.clone(*any);
      part->setOperands(operands);
      part->getResult(0).setType(whole.clone(shape));
    }
    starts[0] = cut.empty() ? starts[0] : nullptr;
    tile.tiledOps.push_back(part);
    tile.tiledValues.push_back(
        emit.fold<tensor::CastOp>(whole.clone(decomposeMixedValues(sizes).first),
                                  emitSlice(emit, part->getResult(0), starts, sizes)));
    return tile;
  }

  LogicalResult getResultTilePosition(Operation *, OpBuilder &, unsigned,
                                      ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes,
                                      SmallVector<OpFoldResult> &starts,
                                      SmallVector<OpFoldResult> &shape) const {
    starts.assign(offsets.begin(), offsets.end());
    shape.assign(sizes.begin(), sizes.end());
    return success();
  }

  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &builder, unsigned,
                                                  ArrayRef<OpFoldResult> offsets,
                                                  ArrayRef<OpFoldResult> sizes) const {
    return getTiledImplementation(op, builder, offsets, sizes);
  }
};

template <typename... Ops>
void attachTiling(MLIRContext *context) {
  (Ops::template attachInterface<TilingModel<Ops>>(*context), ...);
}

} // namespace

void registerTilingExternalModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, JaggedDialect *) {
    attachTiling<ToDenseOp, MaskOp, RepadOp, PadOp, GetItemOp, ConcatOp, MapOp, ReduceOp, EmbedOp,
                 RemapOp, LengthsOp, OffsetsOp, ValuesOp, FlattenOp, SelectKeysOp, GetItemGradOp,
                 PadGradOp, EmbedGradOp, IotaOp, BucketizeOp>(context);
  });
}

} // namespace mlir::jagged
