#include "Covers.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged::unpad {

/// For each row, whether `flag` holds for one of its cells along `axis`.
static Value findInRows(Emitter &emit, ValueRange masks, function_ref<Expr(ValueRange)> flag,
                        int64_t axis = 1) {
  Type byte = emit.builder.getI8Type();
  Value flags = emitMap(emit, masks,
                        [&](ValueRange own) { return emit.constant(byte, 1).when(flag(own), 0); });
  Value most = emit.create<ReduceOp>(Reduction::Max, flags, /*weights=*/Value(),
                                     emit.builder.getI64IntegerAttr(axis));
  return emitMap(emit, most, [&](ValueRange own) { return emit(own[0]).differs(0); });
}

static Value emitEither(Emitter &emit, Value mask, Value other) {
  return emitMap(emit, {mask, other}, [&](ValueRange own) { return emit(own[0]) | own[1]; });
}

unsigned Covers::add(Claim claim) {
  claims.push_back(claim);
  return leaders.emplace_back(leaders.size());
}

unsigned Covers::findLeader(unsigned claim) const {
  while (leaders[claim] != claim)
    claim = leaders[claim];
  return claim;
}

void Covers::join(unsigned claim, unsigned other) {
  auto [first, second] = std::minmax({findLeader(claim), findLeader(other)});
  if (first == second ||
      failed(verifyCompatibleShape(claims[first].mask.getType(), claims[second].mask.getType())))
    return;
  leaders[second] = first;
  isOutdated = true;
}

const Packing &Covers::getPacking(unsigned claim) {
  unsigned leader = findLeader(claim);
  if (auto known = packings.find(leader); known != packings.end())
    return known->second;
  auto joined = llvm::filter_to_vector(llvm::seq<unsigned>(claims.size()),
                                       [&](unsigned own) { return findLeader(own) == leader; });
  Value asked = claims[leader].mask;
  for (unsigned own : llvm::drop_begin(joined))
    asked = emitEither(emit, asked, claims[own].mask);
  Value mask = asked;
  for (unsigned own : joined)
    if (Value sees = claims[own].seesItself)
      mask = emitEither(emit, mask, findInRows(emit, {asked, sees}, [&](ValueRange cell) {
                          return emit(cell[0]) & ~emit(cell[1]);
                        }));
  Value all = numberCells(emit, emitDim(emit, mask, 0), emitDim(emit, mask, 1));
  Value kept = emit.create<UnpadOp>(all, mask, /*capacity=*/Value());
  Value places = emit.create<ValuesOp>(kept);
  return packings[leader] = {leader, mask, emit.create<LayoutOp>(kept), places,
                             countRows(emit, places)};
}

bool Covers::renew() {
  if (isOutdated)
    packings.clear();
  return std::exchange(isOutdated, false);
}

SmallVector<Packing> Covers::finish(function_ref<bool(Value)> isUsed) {
  SmallVector<Packing> used;
  for (auto &[leader, packing] : packings) {
    if (!isUsed(packing.places) && !isUsed(packing.layout))
      continue;
    used.push_back(packing);
    // An axis of size 1 would broadcast, and be summed as often as the others are long.
    for (auto [number, claim] : llvm::enumerate(claims))
      for (unsigned axis : llvm::seq(findLeader(number) == leader ? 2 : 0))
        if (Expr agree = emit.index(emitDim(emit, claim.mask, axis))
                             .equals(emit.index(emitDim(emit, packing.mask, axis)));
            agree.getConstant().value_or(0) == 0)
          emit.create<cf::AssertOp>(agree, "masks of one padded tensor differ in their sizes");
  }
  return used;
}

Value emitCells(Emitter &emit, Cells &cells, Value scalar, ArrayRef<int> loops, Supply supply,
                Value count) {
  SetVector<Value> inputs = cells.findInputs(scalar);
  Values operands;
  LoopSet sized = 0;
  for (Value input : inputs) {
    const Cell *own = cells.findCell(input);
    if (own == nullptr) {
      operands.push_back(input);
      continue;
    }
    Cell cell = supply ? supply(*own) : *own;
    operands.push_back(alignCell(emit, cell, loops));
    for (auto [axis, loop] : llvm::enumerate(cell.loops))
      if ((count && loop == loops.front()) ||
          !cast<ShapedType>(cell.tensor.getType()).isDynamicDim(axis))
        sized |= toLoopSet(loop);
  }
  bool isSized = sized != 0 && sized == toLoopSet(loops);
  if (isSized && inputs.size() == 1 && inputs.front() == scalar)
    return operands.front();
  if (!isSized) {
    auto sizes = llvm::map_to_vector(loops, [&](int loop) -> OpFoldResult {
      if (loop == kNoLoop)
        return emit.builder.getIndexAttr(1);
      auto [tensor, axis] = cells.findSize(loop);
      return count && loop == loops.front() ? count : emitDim(emit, tensor, axis);
    });
    operands.push_back(emit.create<tensor::EmptyOp>(sizes, scalar.getType()));
  }
  IRMapping mapping;
  if (inputs.empty())
    return emit.create<linalg::FillOp>(cells.clone(scalar, emit.builder, mapping), operands.back())
        .getResult(0);
  return emitMap(emit, operands, [&](ValueRange own) {
    mapping.map(inputs, own);
    return cells.clone(scalar, emit.builder, mapping);
  });
}

static Value conjoin(Cells &cells, ArrayRef<Condition> conditions) {
  Expr all = cells.emit.boolean(true);
  for (const Condition &condition : conditions)
    all = all & condition.holds;
  return all;
}

std::optional<Claim> findClaim(Emitter &emit, Cells &cells, ArrayRef<Veil> veils, int row, int item,
                               int query) {
  AxisLoops loops = {row, item};
  LoopSet both = toLoopSet(loops), varying = 0;
  Claim claim;
  for (const Veil &veil : veils) {
    Value all = conjoin(cells, veil.conditions);
    LoopSet others = cells.getLoops(all) & ~both;
    // A row in which all is hidden must be computed as it was, so that has to be found out.
    bool findsHiddenRows = veil.along == item && (others & ~toLoopSet(query)) == 0;
    auto own = llvm::filter_to_vector(veil.conditions, [&](const Condition &condition) {
      return (cells.getLoops(condition.holds) & ~both) == 0 &&
             (findsHiddenRows || !condition.needsOther);
    });
    if (own.empty())
      continue;
    varying |= cells.getLoops(conjoin(cells, own));
    Value mask = emitCells(emit, cells, conjoin(cells, own), loops);
    bool needsOther = llvm::any_of(own, [](const Condition &one) { return one.needsOther; });
    if (needsOther && others != 0) {
      claim.seesItself = emitCells(emit, cells, all, loops, [&](Cell cell) {
        llvm::replace(cell.loops, query, item);
        return cell;
      });
    } else if (needsOther) {
      Value hasAny = findInRows(emit, mask, [&](ValueRange cell) { return emit(cell[0]); });
      mask =
          emitMap(emit, {mask, hasAny}, [&](ValueRange cell) { return ~emit(cell[1]) | cell[0]; });
    }
    claim.mask = !claim.mask ? mask : emitMap(emit, {claim.mask, mask}, [&](ValueRange cell) {
      return emit(cell[0]) & cell[1];
    });
  }
  return varying == both ? std::optional(claim) : std::nullopt;
}

std::optional<Claim> findClaimOfPairs(Emitter &emit, Cells &cells, ArrayRef<Veil> veils, int row,
                                      int item) {
  AxisLoops loops = {row, item};
  for (const Veil &veil : veils)
    for (const Condition &condition : veil.conditions) {
      LoopSet own = cells.getLoops(condition.holds);
      if (condition.needsOther || (~own & toLoopSet(loops)) != 0 ||
          llvm::any_of(ValueRange(cells.findInputs(condition.holds).getArrayRef()).getTypes(),
                       llvm::IsaPred<FloatType>))
        continue;
      loops.append(listLoops(own & ~toLoopSet(loops)));
      Value mask = emitCells(emit, cells, condition.holds, loops);
      while (rankOf(mask) > 2)
        mask = findInRows(emit, mask, [&](ValueRange cell) { return emit(cell[0]); }, /*axis=*/2);
      return Claim{mask};
    }
  return std::nullopt;
}

Value reshapeItems(Emitter &emit, Value items, ArrayRef<OpFoldResult> shape) {
  SmallVector<OpFoldResult> sizes = {emitDim(emit, items, 0)};
  llvm::append_range(sizes, shape);
  auto type = cast<RankedTensorType>(items.getType()).clone(decomposeMixedValues(sizes).first);
  if (type == items.getType() && ShapedType::isStaticShape(type.getShape().drop_front()))
    return items;
  auto groupInner = [](int64_t rank) { return groupAxes(rank, 1, rank); };
  if (rankOf(items) == 1)
    items = insertAxes(emit, items, 1);
  if (rankOf(items) > 2)
    items = emit.create<tensor::CollapseShapeOp>(items, groupInner(rankOf(items)));
  if (shape.empty())
    return alignCell(emit, {items, {0, kNoLoop}}, 0);
  RankedTensorType flat =
      tensor::CollapseShapeOp::inferCollapsedType(type, groupInner(type.getRank()));
  items = emit.fold<tensor::CastOp>(flat, items);
  return shape.size() == 1
             ? items
             : emit.create<tensor::ExpandShapeOp>(type, items, groupInner(type.getRank()), sizes);
}

Value numberCells(Emitter &emit, OpFoldResult rows, OpFoldResult width) {
  auto count = [&](OpFoldResult size) -> Value { return emit.create<IotaOp>(emit.index(size)); };
  return emitMap(
      emit, {count(rows), insertAxes(emit, count(width), 0), emit.index(width)},
      [&](ValueRange own) { return emit(own[0]) * emit(own[2]).to(own[0].getType()) + own[1]; });
}

} // namespace mlir::jagged::unpad
