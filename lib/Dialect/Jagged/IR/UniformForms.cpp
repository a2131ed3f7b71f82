// The canonical forms of ops on uniform rows, whose values already are a rectangle. An op keeps its
// general form wherever the dense one would have other faults.

#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/Facts.h"
#include "jagged/Support/Slices.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

Value reshapeUniform(Emitter &emit, Value rows, ArrayRef<int64_t> known, Exprs &shape) {
  JaggedTensorType type = jaggedType(rows);
  // The row count comes first: it checks that the rows cover the values.
  shape = {emit.fold<RowCountOp>(rows)};
  Value values = emit.fold<ValuesOp>(rows);
  for (int64_t axis : llvm::seq<int64_t>(1, type.getRank()))
    shape.push_back(ShapedType::isStatic(known[axis]) ? emit.index(known[axis])
                    : axis <= type.getDepth()
                        ? emit.fold<MaxLengthOp>(rows, axis)
                        : emit.fold<tensor::DimOp>(values, axis - type.getDepth()));
  SmallVector<OpFoldResult> sizes = getAsOpFoldResult(toValues(shape));
  auto dense = RankedTensorType::get(decomposeMixedValues(sizes).first, type.getElementType());
  SmallVector<ReassociationIndices> groups = groupAxes(type.getRank(), 0, type.getDepth() + 1);
  // Upstream wants a collapsed size that is static just when all of its parts are.
  values =
      emit.fold<tensor::CastOp>(tensor::CollapseShapeOp::inferCollapsedType(dense, groups), values);
  return emit.create<tensor::ExpandShapeOp>(dense, values, groups, sizes);
}

namespace {

bool isUniform(Type type) { return !getLayoutType(type) || getLayoutType(type).isUniform(); }

bool hasFixedRows(Type type) {
  LayoutType layout = getLayoutType(type);
  return !layout || llvm::all_of(layout.getLevels(), [](RowLengths own) { return own.getFixed(); });
}

bool hasSingleItems(Type type) {
  LayoutType layout = getLayoutType(type);
  return layout &&
         llvm::all_of(layout.getLevels(), [](RowLengths own) { return own.getFixed() == 1; });
}

/// Upstream's reshapes and slices do not agree on an axis whose static size is 0.
bool hasEmptyAxis(Type type) {
  return isa<TensorType, JaggedTensorType>(type) &&
         llvm::any_of(Axes::of(type), [](Axis axis) { return axis.getStaticSize() == 0; });
}

template <typename Predicate>
bool holdsForAllTypes(Operation *op, Predicate holds) {
  return llvm::all_of(op->getOperandTypes(), holds) && llvm::all_of(op->getResultTypes(), holds);
}

bool hasFusingUser(Value value, function_ref<bool(Operation *)> followsSuit) {
  return llvm::any_of(value.getUses(), [&](OpOperand &use) {
    auto user = dyn_cast<FusableOpInterface>(use.getOwner());
    if (isa<CastOp>(use.getOwner()))
      return hasFusingUser(use.getOwner()->getResult(0), followsSuit);
    return user && user.takesView(use) && !followsSuit(user);
  });
}

/// Whether all rows that `op` sees and gives are uniform, and a reshape around it would part it
/// from no op that it can be fused with. Reshapes between two such ops cancel if the lengths are
/// fixed.
bool suitsDenseForm(Operation *op) {
  auto isJagged = [](Value value) { return getLayoutType(value.getType()) != nullptr; };
  if (llvm::none_of(op->getOperands(), isJagged) || !holdsForAllTypes(op, isUniform) ||
      !holdsForAllTypes(op, std::not_fn(hasEmptyAxis)) ||
      llvm::any_of(op->getOperands(), [&](Value own) { return isJagged(own) && isFusable(own); }))
    return false;
  Value result = op->getResult(0);
  return !isJagged(result) || !isFusable(result) || !hasFusingUser(result, [](Operation *user) {
    return holdsForAllTypes(user, hasFixedRows);
  });
}

Value toRectangle(Emitter &emit, Value rows) {
  if (!isa<JaggedTensorType>(rows.getType()))
    return rows;
  Exprs shape;
  return reshapeUniform(
      emit, rows, llvm::map_to_vector(axesOf(rows), std::mem_fn(&Axis::getStaticSize)), shape);
}

Value mergeRows(Emitter &emit, Value dense, JaggedTensorType type) {
  Value values =
      emit.fold<tensor::CollapseShapeOp>(dense, groupAxes(type.getRank(), 0, type.getDepth() + 1));
  return emit.fold<tensor::CastOp>(type.getValuesType(), values);
}

/// `dense` as a tensor of `type`, whose rows are uniform if it has any.
Value fromRectangle(Emitter &emit, Value dense, Type result) {
  auto type = dyn_cast<JaggedTensorType>(result);
  if (!type)
    return dense;
  LayoutType layout = type.getLayout();
  IntegerType offset = layout.getOffsetType();
  Values lists;
  Expr rows = emit.fold<tensor::DimOp>(dense, 0);
  for (unsigned level : llvm::seq(type.getDepth())) {
    Expr length = emit.fold<tensor::DimOp>(dense, level + 1);
    int64_t count = level == 0 ? layout.getRows() : ShapedType::kDynamic;
    lists.push_back(emit.create<tensor::SplatOp>(
        length.min(llvm::maxIntN(offset.getWidth())).to(offset),
        RankedTensorType::get(count, offset), Values(ShapedType::isDynamic(count) ? 1 : 0, rows)));
    rows = rows * length;
  }
  Value packed =
      emit.create<PackOp>(mergeRows(emit, dense, type), emit.create<FromLengthsOp>(lists));
  return emit.create<AssumeOp>(type, packed, ValueRange(), /*proved=*/true);
}

LogicalResult replaceInForm(PatternRewriter &rewriter, Operation *op, Value result,
                            StringRef effect) {
  bool isLengthOne = llvm::any_of(op->getOperandTypes(), hasSingleItems);
  remarkOnForm(
      op, isLengthOne ? "length-1" : "uniform",
      ((isLengthOne ? "every row has one item, so " : "all rows have one length, so ") + effect)
          .str());
  replaceWithRefined(rewriter, op, result);
  return success();
}

/// The same op on rectangles, or null if it refuses them.
Value emitOnRectangles(Emitter &emit, Operation *op) {
  Block standIns;
  for (Value operand : op->getOperands()) {
    Type type = operand.getType();
    if (auto rows = dyn_cast<JaggedTensorType>(type))
      type = RankedTensorType::get(
          llvm::map_to_vector(axesOf(operand), std::mem_fn(&Axis::getStaticSize)),
          rows.getElementType());
    standIns.addArgument(type, emit.loc);
  }
  auto infer = [&](ValueRange operands, SmallVector<Type> &types) {
    return cast<InferTypeOpInterface>(op).inferReturnTypes(op->getContext(), std::nullopt, operands,
                                                           op->getRawDictionaryAttrs(),
                                                           op->getPropertiesStorage(), {}, types);
  };
  SmallVector<Type> trial;
  if (failed(infer(standIns.getArguments(), trial)) || !isa<RankedTensorType>(trial[0]) ||
      hasEmptyAxis(trial[0]))
    return nullptr;
  Values operands;
  for (auto [operand, type] : llvm::zip_equal(op->getOperands(), standIns.getArgumentTypes()))
    operands.push_back(operand.getType() == type
                           ? operand
                           : emit.fold<tensor::CastOp>(type, toRectangle(emit, operand)));
  Operation *dense = emit.builder.clone(*op);
  dense->setOperands(operands);
  dense->getResult(0).setType(trial[0]);
  return dense->getResult(0);
}

LogicalResult replaceOnRectangles(PatternRewriter &rewriter, Operation *op) {
  Emitter emit(rewriter, op->getLoc());
  Value dense = emitOnRectangles(emit, op);
  return dense ? replaceInForm(rewriter, op, fromRectangle(emit, dense, op->getResultTypes()[0]),
                               "it works on the values as a rectangle")
               : failure();
}

/// The one item of each row. Asking for the row count checks that there is one.
Value takeSingleItems(Emitter &emit, Value rows) {
  Value values = emit.fold<ValuesOp>(rows);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(emit.builder, emit.loc, values);
  sizes.front() = emit.fold<RowCountOp>(rows).fold();
  return emit.fold<tensor::ExtractSliceOp>(values, SmallVector(sizes.size(), emit.index(0).fold()),
                                           sizes, SmallVector(sizes.size(), emit.index(1).fold()));
}

/// A slice of upstream's, if each item takes all of its axis or static positions of a static one.
Value sliceStatically(Emitter &emit, Value rows, const Indexing &indexing) {
  auto isStatic = [&](const IndexItem &item) {
    auto isKnown = [](OpFoldResult part) { return !part || findConstantIndex(part); };
    int64_t size = indexing.input[item.axis].getStaticSize();
    if (item.kind == IndexItem::Position) {
      int64_t position = findConstantIndex(item.value).value_or(size);
      return ShapedType::isStatic(size) && position >= -size && position < size;
    }
    return item.kind == IndexItem::Slice &&
           (item.isWhole() || (ShapedType::isStatic(size) && item.hasUnitStep() &&
                               isKnown(item.start) && isKnown(item.stop)));
  };
  if (!indexing.isBasic() ||
      llvm::any_of(indexing.items, [](IndexItem own) { return own.kind == IndexItem::NewAxis; }) ||
      !llvm::all_of(indexing.items, isStatic))
    return nullptr;
  auto picksItem = [&](const IndexItem &item) {
    return item.axis >= 1 && item.axis <= indexing.input.getDepth()
               ? item.kind == IndexItem::Position
               : item.isWhole();
  };
  if (hasSingleItems(rows.getType()) && llvm::all_of(indexing.items, picksItem))
    return takeSingleItems(emit, rows);
  Value dense = toRectangle(emit, rows);
  SmallVector<OpFoldResult> starts, sizes = tensor::getMixedSizes(emit.builder, emit.loc, dense);
  SmallVector<int64_t> kept;
  for (auto [item, size] : llvm::zip_equal(indexing.items, sizes)) {
    auto partOf = [&](OpFoldResult part) {
      // A constant may be a tensor with no axes.
      return part ? emit.index(*findConstantIndex(part)) : Expr();
    };
    Range range =
        item.kind == IndexItem::Position
            ? Range{(partOf(item.value) + emit.index(size)) % emit.index(size), emit.index(1), {}}
            : resolveSlice(emit, partOf(item.start), partOf(item.stop), {}, emit.index(size));
    starts.push_back(range.start.fold());
    size = range.count.fold();
    if (item.kind == IndexItem::Slice)
      kept.push_back(range.count.getConstant().value_or(ShapedType::kDynamic));
  }
  return emit.create<tensor::ExtractSliceOp>(denseType(dense).clone(kept), dense, starts, sizes,
                                             SmallVector(sizes.size(), emit.index(1).fold()));
}

LogicalResult getItemOfUniform(GetItemOp op, PatternRewriter &rewriter) {
  if (op.getCapacity() || !isa<JaggedTensorType>(op.getInput().getType()) || !suitsDenseForm(op))
    return failure();
  Indexing indexing = op.getIndexing();
  Emitter emit(rewriter, op.getLoc());
  if (Value slice = sliceStatically(emit, op.getInput(), indexing))
    return replaceInForm(rewriter, op, fromRectangle(emit, slice, op.getType()),
                         "the values are sliced");
  // With no rows, a position on a jagged axis is never out of range.
  auto meansTheSame = [&](const IndexItem &item) {
    if (item.kind == IndexItem::Slice)
      return !item.hasBoundsForEachRow();
    return item.axis == 0 && item.kind == IndexItem::Array && axesOf(item.getOperand()).size() == 1;
  };
  return !indexing.isView() && llvm::all_of(indexing.items, meansTheSame)
             ? replaceOnRectangles(rewriter, op)
             : failure();
}

LogicalResult padUniform(PadOp op, PatternRewriter &rewriter) {
  if (op.getCapacity() || !suitsDenseForm(op) || !llvm::all_of(op.getMixedLow(), isSmallCount) ||
      !llvm::all_of(op.getMixedHigh(), isSmallCount) || op.getStaticLow()[0] != 0 ||
      op.getStaticHigh()[0] != 0)
    return failure();
  if (op.getMode() != PadMode::Constant)
    return hasFixedRows(op.getInput().getType()) ? replaceOnRectangles(rewriter, op) : failure();
  if (!op.getFill() && !getElementType(op).isSignlessIntOrIndexOrFloat())
    return replaceOnRectangles(rewriter, op);
  Emitter emit(rewriter, op.getLoc());
  Value dense = toRectangle(emit, op.getInput());
  Value padded =
      emit.create<tensor::PadOp>(Type(), dense, op.getMixedLow(), op.getMixedHigh(),
                                 op.getFill() ? op.getFill() : emit.zero(getElementType(op)));
  return replaceInForm(rewriter, op, fromRectangle(emit, padded, op.getType()),
                       "a rectangle is padded");
}

LogicalResult concatUniform(ConcatOp op, PatternRewriter &rewriter) {
  bool agreesOnLengths =
      (op.getAxis() == 1 && axesOf(op).getDepth() == 1) || holdsForAllTypes(op, hasFixedRows);
  return !op.getCapacity() && agreesOnLengths && suitsDenseForm(op)
             ? replaceOnRectangles(rewriter, op)
             : failure();
}

/// Whether maps take `value` back to rows of `depth`, so that all of it can be one kernel.
bool returnsToRows(Value value, unsigned depth, int stepsLeft = 3) {
  return stepsLeft > 0 && llvm::any_of(value.getUsers(), [&](Operation *user) {
           auto map = dyn_cast<MapOp>(user);
           return map && (depthOf(map) == depth || returnsToRows(map, depth, stepsLeft - 1));
         });
}

LogicalResult reduceUniform(ReduceOp op, PatternRewriter &rewriter) {
  if (op.getWeights() || op.getAxis() || !suitsDenseForm(op))
    return failure();
  Emitter emit(rewriter, op.getLoc());
  unsigned depth = axesOf(op.getInput()).getDepth();
  if (depth == 1 && hasSingleItems(op.getInput().getType()))
    return replaceInForm(rewriter, op, takeSingleItems(emit, op.getInput()), "that is its result");
  if (returnsToRows(op, depth))
    return failure();
  Value dense = emit.create<ReduceOp>(op.getKind(), toRectangle(emit, op.getInput()),
                                      /*weights=*/Value(), rewriter.getI64IntegerAttr(depth));
  return replaceInForm(rewriter, op, fromRectangle(emit, dense, op.getType()),
                       "an axis of a rectangle is reduced");
}

LogicalResult contractUniform(ContractOp op, PatternRewriter &rewriter) {
  return op.getByRow() && suitsDenseForm(op) ? replaceOnRectangles(rewriter, op) : failure();
}

LogicalResult packRectangle(FromDenseOp op, PatternRewriter &rewriter) {
  Axes dense = axesOf(op.getDense()), rows = axesOf(op);
  auto isKnown = [&](unsigned axis) {
    return ShapedType::isStatic(dense[axis].getStaticSize()) && rows[axis].lengths.getFixed();
  };
  if (!llvm::all_of(llvm::seq_inclusive(1U, rows.getDepth()), isKnown) || !suitsDenseForm(op) ||
      op.getCapacity())
    return failure();
  Emitter emit(rewriter, op.getLoc());
  SmallVector<OpFoldResult> none(rows.size(), rewriter.getIndexAttr(0)), low = none, high = none;
  for (unsigned axis : llvm::seq_inclusive(1U, rows.getDepth())) {
    int64_t growth = rows[axis].getStaticSize() - dense[axis].getStaticSize();
    bool isAtStart = growth < 0 ? op.getPadSide() == PadSide::Left : op.getKeep() == Keep::Last;
    (isAtStart ? low : high)[axis] = rewriter.getIndexAttr(growth);
  }
  Value fitted = low == none && high == none
                     ? op.getDense()
                     : Value(emit.create<PadOp>(op.getDense(), low, high, Value()));
  // That checks the row count.
  Value packed = emit.create<PackOp>(mergeRows(emit, fitted, op.getType()), op.getLayout());
  return replaceInForm(rewriter, op, packed, "the rectangle is reshaped");
}

/// An op that maps each item does so on the values.
struct MapValues : OpInterfaceRewritePattern<RowsOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(RowsOpInterface op, PatternRewriter &rewriter) const override {
    OpOperand *source = op.getLayoutOperand();
    if (source == nullptr || !op.mapsItems(*source) || !suitsDenseForm(op))
      return failure();
    Value rows = source->get();
    auto hasSameItems = [&](OpOperand &use) {
      if (!op.mapsItems(use) || axesOf(use.get()).empty())
        return !getLayoutType(use.get().getType());
      return getLayoutType(use.get().getType()) &&
             findRowsOrigin(use.get()) == findRowsOrigin(rows) &&
             axesOf(use.get()).size() == axesOf(rows).size() &&
             jaggedType(use.get()).getValuesType().getShape() ==
                 jaggedType(rows).getValuesType().getShape();
    };
    if (!llvm::all_of(op->getOpOperands(), hasSameItems))
      return failure();
    Emitter emit(rewriter, op.getLoc());
    IRMapping values;
    for (Value operand : op->getOperands())
      if (getLayoutType(operand.getType()))
        values.map(operand, Value(emit.fold<ValuesOp>(operand)));
    Value dense = rewriter.clone(*op, values)->getResult(0);
    dense.setType(
        jaggedType(op->getResult(0)).withLayout(jaggedType(rows).getLayout()).getValuesType());
    return replaceInForm(rewriter, op, emit.create<PackOp>(dense, emit.fold<LayoutOp>(rows)),
                         "it works on the values");
  }
};

LogicalResult splatLengths(LengthsOp op, PatternRewriter &rewriter) {
  auto type = cast<IntegerType>(op.getType().getElementType());
  if (!suitsDenseForm(op) || !op.getType().isDynamicDim(0) || type.getWidth() < 64)
    return failure();
  Emitter emit(rewriter, op.getLoc());
  std::optional<int64_t> fixed = getLayoutType(op.getInput().getType()).getLevels()[0].getFixed();
  Expr rows = emit.fold<RowCountOp>(op.getInput());
  Expr length = fixed ? emit.index(*fixed) : emit.fold<MaxLengthOp>(op.getInput(), 1);
  return replaceInForm(rewriter, op,
                       emit.create<tensor::SplatOp>(length.to(type), op.getType(), rows),
                       "they are a splat");
}

/// For an op that reads no element. A stored result would cost a fused user a pass over memory, and
/// with no use left, an `assume` would take its check with it.
bool suitsConstantForm(Operation *op) {
  auto assume = op->getOperand(0).getDefiningOp<AssumeOp>();
  return suitsDenseForm(op) && (!assume || assume.getProved()) &&
         !hasFusingUser(op->getResult(0), [](Operation *) { return false; });
}

LogicalResult maskUniform(MaskOp op, PatternRewriter &rewriter) {
  std::optional<int64_t> length = op.getInput().getType().getLayout().getLevels()[0].getFixed(),
                         width = getConstantIntValue(op.getWidth());
  auto longest = op.getWidth().getDefiningOp<MaxLengthOp>();
  bool isNatural = longest && longest.getInput() == op.getInput() && longest.getAxis() == 1;
  if (!suitsConstantForm(op) || !(isNatural || (length && width > 0 && llvm::isUInt<31>(*width))))
    return failure();
  Emitter emit(rewriter, op.getLoc());
  int64_t spare = isNatural ? 0 : std::max<int64_t>(*width - *length, 0);
  Exprs shape = {emit.fold<RowCountOp>(op.getInput()), emit(op.getWidth()) - spare};
  Value mask = emit.create<tensor::SplatOp>(emit.boolean(true), getAsOpFoldResult(toValues(shape)));
  if (spare > 0) {
    SmallVector<OpFoldResult> none(2, rewriter.getIndexAttr(0)), low = none, high = none;
    (op.getPadSide() == PadSide::Left ? low : high)[1] = rewriter.getIndexAttr(spare);
    mask = emit.create<tensor::PadOp>(Type(), mask, low, high, emit.boolean(false));
  }
  return replaceInForm(rewriter, op, emit.fold<tensor::CastOp>(op.getType(), mask),
                       "all its rows are the same");
}

LogicalResult countUniform(PositionsOp op, PatternRewriter &rewriter) {
  JaggedTensorType type = op.getType();
  std::optional<int64_t> length = type.getLayout().getLevels().back().getFixed();
  if (!length || !suitsConstantForm(op))
    return failure();
  Emitter emit(rewriter, op.getLoc());
  RankedTensorType list = type.getValuesType();
  Value items = emit.fold<tensor::DimOp>(emit.fold<ValuesOp>(op.getInput()), 0);
  auto emitPosition = [&](OpBuilder &, Location, ValueRange item) {
    emit.create<tensor::YieldOp>((emit(item[0]) % *length).to(list.getElementType()));
  };
  Value positions =
      emit.create<tensor::GenerateOp>(list, Values(list.getNumDynamicDims(), items), emitPosition);
  return replaceInForm(rewriter, op,
                       emit.create<PackOp>(positions, emit.fold<LayoutOp>(op.getInput())),
                       "a position is a remainder");
}

bool isAllTrue(Value mask) {
  OpFoldResult entry = findSplat(mask);
  return entry && isOneInteger(entry);
}

LogicalResult unpadWholeRows(UnpadOp op, PatternRewriter &rewriter) {
  Value mask = op.getMask(), dense = op.getDense();
  auto covers = [&](int64_t axis) { return isSizeOf(findSize(mask, axis), dense, axis); };
  if (op.getCapacity() || !isAllTrue(mask) || !covers(0) || !covers(1) ||
      hasEmptyAxis(dense.getType()))
    return failure();
  Axes axes = axesOf(op);
  axes[1].lengths = axesOf(dense)[1].lengths.meet({0, RowLengths::kUnbounded, true});
  Emitter emit(rewriter, op.getLoc());
  return replaceInForm(rewriter, op, fromRectangle(emit, dense, axes.getType()),
                       "the rectangle is reshaped");
}

struct AbsorbCasts : OpInterfaceRewritePattern<RowsOpInterface> {
  explicit AbsorbCasts(MLIRContext *context) : OpInterfaceRewritePattern(context, /*benefit=*/2) {}

  LogicalResult matchAndRewrite(RowsOpInterface op, PatternRewriter &rewriter) const override {
    return absorbCasts(op, rewriter);
  }
};

} // namespace

void JaggedDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add<AbsorbCasts, MapValues>(getContext());
  patterns.add(+[](PackOp op, PatternRewriter &rewriter) { return stateEvenRows(op, rewriter); });
  patterns.add(getItemOfUniform).add(padUniform).add(concatUniform).add(reduceUniform);
  patterns.add(packRectangle).add(splatLengths).add(unpadWholeRows);
  patterns.add(maskUniform).add(countUniform).add(contractUniform);
}

} // namespace mlir::jagged
