#include "Packer.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::jagged::unpad {

static AxisLoops countAxes(Value tensor) {
  return llvm::to_vector<6>(llvm::seq<int>(rankOf(tensor)));
}

static int64_t getSize(Value tensor, int axis) {
  return axis < 0 ? 1 : cast<ShapedType>(tensor.getType()).getDimSize(axis);
}

static SmallVector<OpFoldResult> emitInnerShape(Emitter &emit, Value tensor, PaddedAxes axes) {
  return llvm::map_to_vector(axes.dropFrom(countAxes(tensor)),
                             [&](int axis) { return emitDim(emit, tensor, axis); });
}

Value takeItems(Emitter &emit, Value values, Value places, Value fill) {
  SmallVector<OpFoldResult> high(rankOf(values), emit.builder.getIndexAttr(0)), low = high;
  low.front() = emit.builder.getIndexAttr(1);
  return emit.create<EmbedOp>(places, emit.create<PadOp>(values, low, high, fill), ValueRange(),
                              ValueRange());
}

Value numberItems(Emitter &emit, Value count, Value layout) {
  Value places = emit.create<IotaOp>(count);
  places = emitMap(emit, places, [&](ValueRange own) { return emit(own[0]) + 1; });
  return emit.create<PackOp>(places, layout);
}

Packer::Packer(Emitter &emit, Block &block, FloatMasks floatMasks)
    : emit(emit), covers(emit), floatMasks(floatMasks) {
  for (Operation &op : block)
    for (Value result : op.getResults())
      if (!result.hasOneUse())
        shared.insert(result);
}

void Packer::renew() {
  packed.clear();
  firstPackings.clear();
  gainers.clear();
  selfAttention.clear();
}

Value Packer::refuse(Operation *op, const Twine &reason) {
  refusals.try_emplace(op, reason.str());
  return nullptr;
}

std::optional<unsigned> Packer::claimOnce(Operation *op, PaddedAxes role,
                                          function_ref<std::optional<Claim>()> find) {
  auto [entry, isNew] = claims.try_emplace({op, role.row, role.item});
  if (std::optional<Claim> claim = isNew ? find() : std::nullopt)
    entry->second = covers.add(*claim);
  return entry->second;
}

Value Packer::pack(Value tensor, PaddedAxes axes, const Packing &packing) {
  // Each op takes some frames of the stack.
  constexpr int kMostDepth = 1000;
  Key key = {tensor.getAsOpaquePointer(), axes.row, axes.item};
  auto [entry, isNew] = packed.try_emplace({key, packing.number});
  if (isNew) {
    llvm::SaveAndRestore deeper(depth, depth + 1);
    llvm::SaveAndRestore own(gain, Gain::None);
    Operation *op = tensor.getDefiningOp();
    bool isPadded = getSize(tensor, axes.row) != 1 && getSize(tensor, axes.item) != 1;
    llvm::SaveAndRestore place(emit.loc, op != nullptr ? op->getLoc() : emit.loc);
    if (isPadded)
      covers.join(firstPackings.try_emplace(key, packing.number).first->second, packing.number);
    Value items = isPadded && op != nullptr && !barriers.contains(op) && depth < kMostDepth
                      ? packOp(op, axes, packing)
                      : nullptr;
    entry->second = {items ? items : gather(tensor, axes, packing), items ? gain : Gain::None};
  }
  gain = std::max(gain, entry->second.gain);
  return entry->second.items;
}

Value Packer::gather(Value tensor, PaddedAxes axes, const Packing &packing) {
  auto take = [&](Value table, Value ids) -> Value {
    return emit.create<EmbedOp>(ids, table, ValueRange(), ValueRange());
  };
  auto mergeFirst = [&](Value whole) -> Value {
    return emit.create<tensor::CollapseShapeOp>(whole, groupAxes(rankOf(whole), 0, 2));
  };
  bool isMerged = axes.row == axes.item && axes.row >= 0;
  // Loops past the axes stand for those that the tensor lacks.
  auto rank = static_cast<int>(rankOf(tensor));
  AxisLoops order = {axes.row < 0 ? rank : axes.row};
  order.append(isMerged ? 0 : 1, axes.item < 0 ? rank + 1 : axes.item);
  order.append(axes.dropFrom(countAxes(tensor)));
  tensor = alignCell(emit, {tensor, countAxes(tensor)}, order);
  if (isMerged)
    return take(tensor,
                emitMap(emit, {packing.places, countRows(emit, tensor)}, [&](ValueRange own) {
                  return emit(own[0]).when(emit(own[1]).differs(1), 0);
                }));
  // This checks the sizes, and broadcasts those that are 1.
  Value places = numberCells(emit, emitDim(emit, tensor, 0), emitDim(emit, tensor, 1));
  places = emitMap(emit, {places, packing.mask}, [](ValueRange own) { return own[0]; });
  return take(mergeFirst(tensor), take(mergeFirst(places), packing.places));
}

Value Packer::packCells(Cells &cells, Value scalar, PaddedAxes loops, ArrayRef<int> rest,
                        const Packing &packing) {
  AxisLoops wanted = {loops.row};
  llvm::append_range(wanted, rest);
  auto supply = [&](const Cell &cell) {
    PaddedAxes axes = loops.in(cell);
    if (axes.row < 0 && axes.item < 0)
      return cell;
    Cell items = {pack(cell.tensor, axes, packing), {loops.row}};
    items.loops.append(loops.dropFrom(cell.loops));
    return items;
  };
  return emitCells(emit, cells, scalar, wanted, supply, packing.count);
}

Value Packer::packOp(Operation *op, PaddedAxes axes, const Packing &packing) {
  if (op->getNumResults() != 1)
    return refuse(op, "has several results");
  if (isElementwiseOp(op))
    return packElementwise(op->getResult(0), axes, packing);
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return packReshape(op, axes, packing);
  if (auto index = dyn_cast<GetItemOp>(op))
    return packIndexing(index, axes, packing);
  if (isa<ConcatOp>(op))
    return packAlongAxis(op, axes, packing);
  if (isa<tensor::EmptyOp>(op)) {
    SmallVector<OpFoldResult> sizes = emitInnerShape(emit, op->getResult(0), axes);
    sizes.insert(sizes.begin(), packing.count);
    return emit.create<tensor::EmptyOp>(sizes, getElementType(op->getResult(0)));
  }

  Value items = packAttention(*this, op->getResult(0), axes, packing);
  if (items) {
    gain = Gain::Attention;
  } else if (!refusals.contains(op)) {
    if (isa<linalg::LinalgOp>(op))
      items = packStructured(op, axes, packing);
    else if (isa<ToDenseOp, RepadOp>(op))
      items = packRows(op, axes, packing);
    else if (auto softmax = dyn_cast<SoftmaxOp>(op);
             softmax && *softmax.getAxis() == static_cast<uint64_t>(axes.item))
      items = packSoftmax(softmax, axes, packing);
    else if (isa<SoftmaxOp, ReduceOp, CombineOp, ScanOp, ContractOp, EmbedOp>(op))
      items = packAlongAxis(op, axes, packing);
    else if (isa<FloatType>(getElementType(op->getResult(0))) && op->getNumOperands() > 0)
      refuse(op, "has no rule for packed items");
  }
  if (items) {
    gainers.insert(op);
    gain = std::max(gain, Gain::Work);
  }
  return items;
}

Value Packer::packElementwise(Value tensor, PaddedAxes axes, const Packing &packing) {
  Cells cells(emit.loc, [&](const Cell &cell) {
    Operation *op = cell.tensor.getDefiningOp();
    return cell.tensor == tensor || op->getNumOperands() == 0 ||
           (!shared.contains(cell.tensor) && isViewOp(op));
  });
  Cell cell = cells.addLoops(tensor);
  PaddedAxes loops = {cell.loops[axes.row], cell.loops[axes.item]};
  return packCells(cells, cells.read(cell), loops, loops.dropFrom(cell.loops), packing);
}

Value Packer::cloneOnItems(Operation *op, PaddedAxes axes) {
  Value old = op->getResult(0), items = emit.builder.clone(*op)->getResult(0);
  SmallVector<int64_t> shape = {ShapedType::kDynamic};
  for (int axis : axes.dropFrom(countAxes(old)))
    shape.push_back(getSize(old, axis));
  items.setType(cast<ShapedType>(old.getType()).clone(shape));
  return items;
}

/// An op that works along one `axis` of its tensors, or on the last of its first.
Value Packer::packAlongAxis(Operation *op, PaddedAxes axes, const Packing &packing) {
  auto attribute = op->getAttrOfType<IntegerAttr>("axis");
  Values tensors =
      llvm::filter_to_vector(op->getOperands(), [](Value own) { return rankOf(own) > 0; });
  auto product = dyn_cast<ContractOp>(op);
  if (tensors.empty() || llvm::any_of(op->getOperands(), depthOf) ||
      (isa<EmbedOp>(op) && rankOf(op->getOperand(0)) == 0))
    return refuse(op, "has no padded operand");
  if (product && (product.getByRow() || product.getTransposeLhs()))
    return refuse(op, "has a matrix for each row, and no mask hides the padding in that");
  int64_t axis = attribute ? attribute.getInt() : rankOf(tensors.front()) - (product ? 1 : 0);
  PaddedAxes own = axes;
  for (int *padded : {&own.row, &own.item})
    *padded += isa<ReduceOp, CombineOp>(op) && *padded >= axis ? 1 : 0;
  if (attribute ? own.has(static_cast<int>(axis)) : std::max(own.row, own.item) >= axis)
    return refuse(op, "mixes the cells along a padded axis");
  Values inputs = op->getOperands();
  for (Value &input : MutableArrayRef(inputs).take_front(attribute ? inputs.size() : 1))
    input = rankOf(input) > 0 ? pack(input, own, packing) : input;
  Value items = cloneOnItems(op, axes);
  items.getDefiningOp()->setOperands(inputs);
  if (attribute) {
    int place = findLoop(own.dropFrom(countAxes(tensors.front())), static_cast<int>(axis));
    items.getDefiningOp()->setAttr("axis", emit.builder.getI64IntegerAttr(place + 1));
  }
  return items;
}

Value Packer::packSoftmax(SoftmaxOp op, PaddedAxes axes, const Packing &packing) {
  std::optional<unsigned> claim = claimOnce(op, axes, [&] {
    Cells cells(emit.loc, [](const Cell &) { return true; });
    Cell cell = cells.addLoops(op.getInput());
    int item = cell.loops[axes.item];
    Veil veil = findVeilOfScore(cells, cells.read(cell), item, floatMasks);
    return axes.row == axes.item ? std::nullopt
                                 : findClaim(emit, cells, veil, cell.loops[axes.row], item);
  });
  if (!claim)
    return refuse(op, "gives the padded cells a weight, since no mask of -inf or -1e9 hides them");
  covers.join(*claim, packing.number);
  Value rows = emit.create<PackOp>(pack(op.getInput(), axes, packing), packing.layout);
  return emit.create<ValuesOp>(
      emit.create<SoftmaxOp>(rows, IntegerAttr(), op.getLog(), op.getSafe()));
}

Value Packer::packStructured(Operation *structured, PaddedAxes axes, const Packing &packing) {
  auto op = cast<linalg::LinalgOp>(structured);
  if (!op.hasPureTensorSemantics() || op.hasIndexSemantics() ||
      !op.getIndexingMapsArray().back().isProjectedPermutation() ||
      llvm::any_of(op.getIndexingMapsArray(),
                   [](AffineMap map) { return !map.isProjectedPermutation(true); }))
    return refuse(op, "does more than permute and broadcast its operands");
  AffineMap last = op.getIndexingMapsArray().back();
  PaddedAxes loops = {static_cast<int>(last.getDimPosition(axes.row)),
                      static_cast<int>(last.getDimPosition(axes.item))};
  AxisLoops all = llvm::to_vector<6>(llvm::seq<int>(op.getNumLoops())), kept = loops.dropFrom(all);
  SmallVector<utils::IteratorType> iterators = {utils::IteratorType::parallel};
  LoopSet summed = 0;
  for (int loop : kept) {
    iterators.push_back(op.getIteratorTypesArray()[loop]);
    summed |= iterators.back() == utils::IteratorType::reduction ? toLoopSet(loop) : 0;
  }

  // A front end may have given each row a copy of the weights.
  Cells views(emit.loc, [](const Cell &cell) {
    return isa<linalg::LinalgOp>(cell.tensor.getDefiningOp()) &&
           isViewOp(cell.tensor.getDefiningOp());
  });
  SmallVector<Cell> operands;
  for (OpOperand &use : op->getOpOperands()) {
    Cell &cell = operands.emplace_back(Cell{use.get(), {}});
    for (AffineExpr axis : op.getMatchingIndexingMap(&use).getResults())
      cell.loops.push_back(isa<AffineDimExpr>(axis)
                               ? static_cast<int>(cast<AffineDimExpr>(axis).getPosition())
                               : kNoLoop);
    const Cell *source = rankOf(use.get()) > 0 ? views.findCell(views.read(cell)) : nullptr;
    if (source != nullptr && op.isDpsInput(&use) &&
        toLoopSet(loops.dropFrom(source->loops)) == toLoopSet(loops.dropFrom(cell.loops)))
      cell = *source;
    PaddedAxes own = loops.in(cell);
    LoopSet others = toLoopSet(loops.dropFrom(cell.loops));
    if ((own.row < 0) != (own.item < 0) && (others & summed) != 0 && (others & ~summed) != 0)
      return refuse(op, "has a matrix for each row, and no mask hides the padding in that");
  }
  auto isPadded = [&](const Cell &cell) {
    return std::min(loops.in(cell).row, loops.in(cell).item) >= 0;
  };
  if (summed != 0 && llvm::none_of(ArrayRef(operands).drop_back(), isPadded))
    return refuse(op, "has no padded operand");

  Values packedOperands;
  SmallVector<AffineMap> maps;
  for (const Cell &cell : operands) {
    PaddedAxes own = loops.in(cell);
    bool hasItems = std::max(own.row, own.item) >= 0;
    packedOperands.push_back(hasItems ? pack(cell.tensor, own, packing) : cell.tensor);
    SmallVector<AffineExpr> results(hasItems ? 1 : 0, emit.builder.getAffineDimExpr(0));
    for (int loop : loops.dropFrom(cell.loops))
      results.push_back(loop == kNoLoop ? emit.builder.getAffineConstantExpr(0)
                                        : emit.builder.getAffineDimExpr(findLoop(kept, loop) + 1));
    maps.push_back(AffineMap::get(iterators.size(), 0, results, op->getContext()));
  }
  auto items = emit.create<linalg::GenericOp>(packedOperands.back().getType(),
                                              ArrayRef(packedOperands).drop_back(),
                                              packedOperands.back(), maps, iterators);
  IRMapping mapping;
  op->getRegion(0).cloneInto(&items.getRegion(), mapping);
  // A `linalg.map` has no argument for its result.
  if (items.getBody()->getNumArguments() < packedOperands.size())
    items.getBody()->addArgument(getElementType(packedOperands.back()), emit.loc);
  return items.getResult(0);
}

Value Packer::packIndexing(GetItemOp op, PaddedAxes axes, const Packing &packing) {
  Indexing indexing = op.getIndexing();
  if (depthOf(op.getInput()) > 0 || op.getCapacity())
    return refuse(op, "has no rule for packed items");
  if (const IndexItem &first = indexing.items.front();
      first.kind == IndexItem::Array && op.getIndices().size() == 1 &&
      std::max(axes.row, axes.item) < static_cast<int>(rankOf(first.getOperand())) &&
      llvm::all_of(llvm::drop_begin(indexing.items), std::mem_fn(&IndexItem::isWhole))) {
    Value items = cloneOnItems(op, axes);
    items.getDefiningOp()->setOperand(1, pack(first.getOperand(), axes, packing));
    items.getDefiningOp()->moveBefore(emit.builder.getBlock(), emit.builder.getInsertionPoint());
    return items;
  }
  if (!indexing.isBasic())
    return isa<FloatType>(getElementType(op)) ? refuse(op, "picks cells by an array") : nullptr;
  SmallVector<IndexItem> items = {IndexItem::slice()};
  PaddedAxes own = {-1, -1};
  int axis = 0;
  for (const IndexItem &item : indexing.items) {
    if (item.kind == IndexItem::Position) {
      items.push_back(item);
      continue;
    }
    if (axes.has(axis) && !item.isWhole())
      return refuse(op, "slices a padded axis");
    own.row = axis == axes.row ? static_cast<int>(item.axis) : own.row;
    own.item = axis == axes.item ? static_cast<int>(item.axis) : own.item;
    if (!axes.has(axis++))
      items.push_back(item);
  }
  return emitGetItem(emit, pack(op.getInput(), own, packing), items);
}

Value Packer::packReshape(Operation *op, PaddedAxes axes, const Packing &packing) {
  auto expansion = dyn_cast<tensor::ExpandShapeOp>(op);
  Value source = op->getOperand(0), result = op->getResult(0), finer = expansion ? result : source;
  PaddedAxes own = {-1, -1};
  for (auto [coarse, group] :
       llvm::enumerate(expansion ? expansion.getReassociationIndices()
                                 : cast<tensor::CollapseShapeOp>(op).getReassociationIndices())) {
    AxisLoops parts(group.begin(), group.end());
    llvm::erase_if(parts, [&](int axis) { return getSize(finer, axis) == 1; });
    AxisLoops from = {static_cast<int>(coarse)}, to = parts;
    if (!expansion)
      std::swap(from, to);
    // A merged axis has the cells in the order of the cover if one of the two sizes is the same.
    auto isCover = [&](size_t n) {
      int64_t size = getSize(packing.mask, static_cast<int>(n));
      return ShapedType::isStatic(size) && size == getSize(finer, parts[n]);
    };
    if (parts.size() == 2 && axes.row == to.front() && axes.item == to.back() &&
        (isCover(0) || isCover(1)))
      own = {from.front(), from.back()};
    else if (parts.size() == 1 && axes.has(to[0]))
      own = {axes.row == to[0] ? from[0] : own.row, axes.item == to[0] ? from[0] : own.item};
  }
  if (std::min(own.row, own.item) < 0)
    return refuse(op, "merges or splits a padded axis");
  return reshapeItems(emit, pack(source, own, packing), emitInnerShape(emit, result, axes));
}

/// Only the places of the items are padded, and not the items.
Value Packer::packRows(Operation *op, PaddedAxes axes, const Packing &packing) {
  Value rows = op->getOperand(0), padded = op->getResult(0);
  auto toDense = dyn_cast<ToDenseOp>(op);
  Value fill = toDense ? Value(toDense.getFill()) : cast<RepadOp>(op).getFill();
  auto isResized = [&](int axis) {
    OpFoldResult size = toDense ? toDense.getRequestedShape()[axis] : nullptr;
    return axis > 1 && size &&
           getConstantIntValue(size) != Axes::of(rows.getType())[axis].getStaticSize();
  };
  if (depthOf(rows) != 1 || std::max(axes.row, axes.item) > 1 || rankOf(padded) == 2 ||
      (fill && isa<TensorType>(fill.getType())) || llvm::any_of(countAxes(padded), isResized) ||
      !getElementType(rows).isSignlessIntOrFloat())
    return nullptr;
  Value values = emit.create<ValuesOp>(rows);
  Value places = numberItems(emit, countRows(emit, values), emit.create<LayoutOp>(rows));
  auto type =
      RankedTensorType::get({getSize(padded, 0), getSize(padded, 1)}, getElementType(places));
  if (toDense) {
    size_t outer = llvm::count_if(toDense.getSizeAxes(), [](int64_t axis) { return axis < 2; });
    places = emit.create<ToDenseOp>(
        type, places, /*fill=*/Value(), toDense.getSizes().take_front(outer),
        toDense.getSizeAxes().take_front(outer), toDense.getPadSide(), toDense.getKeep());
  } else {
    places = emit.create<RepadOp>(places, op->getOperand(1), /*fill=*/Value());
  }
  return takeItems(emit, values, gather(places, axes, packing), fill);
}

} // namespace mlir::jagged::unpad
