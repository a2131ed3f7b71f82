// The ops that drop padded cells, from which packing starts.

#include "Packer.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged::unpad {

/// The role in which a sink claims its cells.
static constexpr PaddedAxes kSink = {-1, -1};

static Value findMaskOfRows(Emitter &emit, FromDenseOp op) {
  Expr width = emit.index(emitDim(emit, op.getDense(), 1));
  Value positions = insertAxes(emit, emit.create<IotaOp>(width), 0);
  Value room = emit.create<tensor::EmptyOp>(ArrayRef{emitDim(emit, op.getDense(), 0), width.fold()},
                                            emit.builder.getI1Type());
  return emitMap(emit, {positions, emit.create<LengthsOp>(op.getLayout()), width, room},
                 [&](ValueRange own) {
                   Expr position = emit.toIndex(own[0]), length = emit.toIndex(own[1]);
                   return op.getPadSide() == PadSide::Left ? position >= emit(own[2]) - length
                                                           : position < length;
                 });
}

/// A `from_dense` or an `unpad` takes the places of the items, in place of the items.
static Value rewritePacking(Packer &packer, Operation *op) {
  Emitter &emit = packer.emit;
  Value dense = op->getOperand(0), result = op->getResult(0);
  if (depthOf(result) != 1 || !getElementType(dense).isSignlessIntOrFloat())
    return nullptr;
  std::optional<unsigned> claim = packer.claimOnce(op, kSink, [&]() -> Claim {
    if (auto rows = dyn_cast<FromDenseOp>(op))
      return {findMaskOfRows(emit, rows)};
    Value room = emit.create<tensor::EmptyOp>(
        ArrayRef{emitDim(emit, dense, 0), emitDim(emit, dense, 1)}, emit.builder.getI1Type());
    return {emitMap(emit, {op->getOperand(1), room},
                    [&](ValueRange own) { return emit.isTrue(own[0]); })};
  });
  const Packing &packing = packer.covers.getPacking(*claim);
  Value items = packer.pack(dense, {0, 1}, packing);
  // Without arithmetic between them, the two ops are one copy already.
  if (dense.getDefiningOp<ToDenseOp>() || dense.getDefiningOp<RepadOp>())
    return nullptr;
  Value places = emit.create<RepadOp>(numberItems(emit, packing.count, packing.layout),
                                      packing.mask, /*fill=*/Value());
  Operation *taken = emit.builder.clone(*op);
  taken->setOperand(0, places);
  taken->getResult(0).setType(
      JaggedTensorType::get(getLayoutType(result.getType()), {}, getElementType(places)));
  return takeItems(emit, items, taken->getResult(0), /*fill=*/Value());
}

/// Some cells of the first two axes, such as the first or the last item of each row.
static Value rewritePicking(Packer &packer, GetItemOp op) {
  Emitter &emit = packer.emit;
  Value dense = op.getInput();
  if (depthOf(dense) > 0 || depthOf(op) > 0 || rankOf(dense) < 3 || op.getCapacity() ||
      !isa<FloatType>(getElementType(dense)))
    return nullptr;
  bool picks = false;
  Attribute none = emit.builder.getStringAttr("none");
  auto items = llvm::to_vector(op.getItems());
  while (!items.empty() && items.back() == emit.builder.getArrayAttr({none, none, none}))
    items.pop_back();
  for (const IndexItem &item : op.getIndexing().items) {
    if (item.kind == IndexItem::NewAxis || (item.axis + item.axisCount > 2 && !item.isWhole()))
      return nullptr;
    picks |= item.axis + item.axisCount == 2 && item.kind != IndexItem::Slice;
  }
  if (!picks || items.size() > 2 || llvm::any_of(items, llvm::IsaPred<StringAttr>))
    return nullptr;
  auto pick = [&](Value cells) -> Value {
    return emit.create<GetItemOp>(cells, op.getIndices(), /*capacity=*/Value(),
                                  emit.builder.getArrayAttr(items));
  };
  std::optional<unsigned> claim = packer.claimOnce(op, kSink, [&]() -> Claim {
    OpFoldResult rows = emitDim(emit, dense, 0), width = emitDim(emit, dense, 1);
    Value all = numberCells(emit, rows, width), places = pick(all);
    Value ones =
        emitMap(emit, places, [&](ValueRange own) { return emit.constant(own[0].getType(), 1); });
    Value counts = emit.create<EmbedGradOp>(ones, places, emit.index(rows) * emit.index(width));
    counts = emit.create<EmbedOp>(all, counts, ValueRange(), ValueRange());
    return {emitMap(emit, counts, [&](ValueRange own) { return emit(own[0]).differs(0); })};
  });
  const Packing &packing = packer.covers.getPacking(*claim);
  Value packed = packer.pack(dense, {0, 1}, packing);
  Value places = emit.create<RepadOp>(numberItems(emit, packing.count, packing.layout),
                                      packing.mask, /*fill=*/Value());
  // With no attention, nothing says that there is any padding.
  return packer.gain == Gain::Attention ? takeItems(emit, packed, pick(places), /*fill=*/Value())
                                        : nullptr;
}

/// The loops of the first mask that has two. If one of them is `summed`, that is the items'.
static std::optional<PaddedAxes> findPaddedLoops(Cells &cells, ArrayRef<Veil> veils,
                                                 LoopSet summed) {
  for (const Veil &veil : veils)
    for (const Condition &condition : veil.conditions) {
      LoopSet both = cells.getLoops(condition.holds);
      if (llvm::popcount(both) != 2 || (summed != 0 && (both & summed) == 0))
        continue;
      AxisLoops loops = listLoops(both);
      int item = loops.back();
      for (Value input : cells.findInputs(condition.holds))
        if (const Cell *cell = cells.findCell(input);
            cell && (toLoopSet(cell->loops) == both || cell->tensor.getDefiningOp<IotaOp>()))
          for (int loop : cell->loops)
            item = loop == kNoLoop ? item : loop;
      if (llvm::popcount(both & summed) == 1)
        item = listLoops(both & summed).front();
      return PaddedAxes{loops.front() + loops.back() - item, item};
    }
  return std::nullopt;
}

static const Packing *claimVeiled(Packer &packer, Operation *op, Cells &cells, ArrayRef<Veil> veils,
                                  std::optional<PaddedAxes> loops) {
  std::optional<unsigned> claim = !loops ? std::nullopt : packer.claimOnce(op, kSink, [&] {
    return findClaim(packer.emit, cells, veils, loops->row, loops->item);
  });
  return claim ? &packer.covers.getPacking(*claim) : nullptr;
}

/// A tensor that is 0 in its padded cells.
static Value rewriteMasked(Packer &packer, Operation *op, Cells &cells) {
  Emitter &emit = packer.emit;
  Cell cell = cells.addLoops(op->getResult(0));
  Veils veils = findVeilsOfZero(cells, cells.read(cell), packer.floatMasks);
  std::optional<PaddedAxes> loops = findPaddedLoops(cells, veils, 0);
  const Packing *packing = claimVeiled(packer, op, cells, veils, loops);
  if (packing == nullptr)
    return nullptr;
  Value rows =
      emit.create<PackOp>(packer.pack(cell.tensor, loops->in(cell), *packing), packing->layout);
  Cell padded = {emit.create<RepadOp>(rows, packing->mask, /*fill=*/Value()),
                 {loops->row, loops->item}};
  padded.loops.append(loops->dropFrom(cell.loops));
  return alignCell(emit, padded, cell.loops);
}

/// A sum or a maximum, for which the padded cells do not count.
static Value rewritePooling(Packer &packer, Operation *op, Cells &cells) {
  Emitter &emit = packer.emit;
  Cell cell = cells.addLoops(op->getResult(0));
  std::optional<Fold> fold = cells.readFold(cell);
  if (!fold || toLoopSet(fold->loops) == 0)
    return nullptr;
  Veils veils;
  if (fold->kind == Reduction::Sum) {
    veils = findVeilsOfZero(cells, fold->term, packer.floatMasks);
  } else if (fold->kind == Reduction::Max && isa<ReduceOp>(op)) {
    veils = {findVeilOfScore(cells, fold->term, fold->loops.front(), packer.floatMasks)};
    // An empty row would give 0.
    for (Condition &condition : veils.front().conditions)
      condition.needsOther = true;
  }
  LoopSet summed = toLoopSet(fold->loops), all = summed | toLoopSet(cell.loops);
  std::optional<PaddedAxes> loops = findPaddedLoops(cells, veils, summed);
  // The terms are stored, so they must be no more than an operand is.
  auto isWhole = [&](Value input) { return cells.getLoops(input) == all; };
  if (loops && llvm::none_of(cells.findInputs(fold->term), isWhole) && llvm::popcount(all) > 3 &&
      !isa<ReduceOp>(op))
    return nullptr;
  const Packing *packing = claimVeiled(packer, op, cells, veils, loops);
  if (packing == nullptr)
    return nullptr;

  // Only what is shared or costly is a cell of its own, so the term is read again.
  Cells terms(emit.loc, [](const Cell &own) { return isViewOp(own.tensor.getDefiningOp()); });
  Value term = terms.readFold(terms.addLoops(cell.tensor))->term;
  Cell sums = {nullptr, loops->dropFrom(listLoops(all))};
  sums.tensor = packer.packCells(terms, term, *loops, sums.loops, *packing);
  sums.loops.insert(sums.loops.begin(), loops->row);
  if ((summed & toLoopSet(loops->row)) == 0)
    sums.tensor =
        emit.create<ReduceOp>(fold->kind, emit.create<PackOp>(sums.tensor, packing->layout),
                              /*weights=*/Value(), IntegerAttr());
  for (int loop : fold->loops)
    if (int axis = findLoop(sums.loops, loop); axis >= 0) {
      sums.tensor = emitSum(emit, sums.tensor, axis);
      sums.loops.erase(sums.loops.begin() + axis);
    }
  return convertFloats(emit, alignCell(emit, sums, cell.loops), getElementType(cell.tensor));
}

Value rewriteSink(Packer &packer, Operation *op) {
  if (op->getNumResults() != 1)
    return nullptr;
  Emitter &emit = packer.emit;
  emit.loc = op->getLoc();
  packer.gain = Gain::None;
  Value old = op->getResult(0), result;
  Cells cells(emit.loc, [](const Cell &) { return true; });
  if (isa<FromDenseOp, UnpadOp>(op))
    result = rewritePacking(packer, op);
  else if (auto index = dyn_cast<GetItemOp>(op); index && !isViewOp(op))
    result = rewritePicking(packer, index);
  else if (isa<RankedTensorType>(old.getType()) && isa<FloatType>(getElementType(old)) &&
           rankOf(old) < 16)
    result =
        isElementwiseOp(op) ? rewriteMasked(packer, op, cells) : rewritePooling(packer, op, cells);
  if (!result || packer.gain == Gain::None)
    return nullptr;
  if (result.getType() == old.getType())
    return result;
  return depthOf(old) > 0 ? Value(emit.create<CastOp>(old.getType(), result))
                          : emit.create<tensor::CastOp>(old.getType(), result);
}

} // namespace mlir::jagged::unpad
