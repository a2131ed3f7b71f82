#include "Cells.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::jagged::unpad {

LoopSet toLoopSet(ArrayRef<int> loops) {
  LoopSet set = 0;
  for (int loop : loops)
    set |= loop == kNoLoop ? 0 : LoopSet{1} << loop;
  return set;
}

AxisLoops listLoops(LoopSet loops) {
  AxisLoops list;
  for (; loops != 0; loops &= loops - 1)
    list.push_back(llvm::countr_zero(loops));
  return list;
}

int findLoop(ArrayRef<int> loops, int loop) {
  const int *found = llvm::find(loops, loop);
  return found == loops.end() || loop == kNoLoop ? -1 : static_cast<int>(found - loops.begin());
}

static ArrayRef<int64_t> shapeOf(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

/// Its operands, and what its regions use from outside.
static SetVector<Value> listUses(Operation *op) {
  SetVector<Value> uses(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), uses);
  return uses;
}

/// Whether a structured op permutes and broadcasts its operands, and computes on scalars.
static bool hasScalarBody(linalg::LinalgOp op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  return op.hasPureTensorSemantics() && op->getNumResults() == 1 && !op.hasIndexSemantics() &&
         isMemoryEffectFree(op) &&
         llvm::all_of(op.getIndexingMapsArray(),
                      [](AffineMap map) { return map.isProjectedPermutation(true); }) &&
         op.getIndexingMapsArray().back().isProjectedPermutation() &&
         llvm::all_of(captured, [](Value own) { return own.getType().isIntOrIndexOrFloat(); });
}

/// Whether a reshape keeps the axes that are not 1.
static bool onlyChangesUnits(Operation *reshape) {
  auto count = [](Value tensor) {
    return llvm::count_if(shapeOf(tensor), [](int64_t size) { return size != 1; });
  };
  return count(reshape->getOperand(0)) == count(reshape->getResult(0));
}

bool isViewOp(Operation *op) {
  if (op == nullptr || op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResultTypes()[0]))
    return false;
  if (auto loops = dyn_cast<linalg::LinalgOp>(op))
    return isElementwiseOp(op) && llvm::hasSingleElement(*loops.getBlock());
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(op))
    return onlyChangesUnits(op);
  // A result type that forgets a size of 1 hides which axes are the input's.
  if (auto index = dyn_cast<GetItemOp>(op))
    return depthOf(index.getInput()) == 0 && onlyChangesUnits(op) &&
           llvm::all_of(index.getIndexing().items, [&](const IndexItem &item) {
             return item.isWhole() || item.kind == IndexItem::NewAxis ||
                    (item.kind == IndexItem::Position && isZeroInteger(item.value) &&
                     shapeOf(index.getInput())[item.axis] == 1);
           });
  // A cast that forgets a size of 1 leaves an axis with no loop.
  return isa<tensor::CastOp>(op) && isa<RankedTensorType>(op->getOperand(0).getType());
}

bool isElementwiseOp(Operation *op) {
  if (op == nullptr || op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResultTypes()[0]))
    return false;
  auto isPlain = [](Value own) {
    Type element = getElementType(own);
    return element.isIntOrIndexOrFloat() && dropSign(element) == element;
  };
  if (!isPlain(op->getResult(0)) || !llvm::all_of(op->getOperands(), isPlain))
    return false;
  if (auto loops = dyn_cast<linalg::LinalgOp>(op))
    return loops.getNumReductionLoops() == 0 && hasScalarBody(loops);
  SplatElementsAttr splat;
  return isa<MapOp, tensor::SplatOp>(op) || matchPattern(op, m_Constant(&splat)) || isViewOp(op) ||
         (OpTrait::hasElementwiseMappableTraits(op) &&
          llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>));
}

Cells::Cells(Location loc, Opens opens)
    : opens(std::move(opens)), emit(builder, loc), builder(loc.getContext()) {
  builder.setInsertionPointToEnd(&scratch);
}

int Cells::addLoop(Value tensor, unsigned axis) {
  if (shapeOf(tensor)[axis] == 1)
    return kNoLoop;
  sizes.emplace_back(tensor, axis);
  return static_cast<int>(sizes.size() - 1);
}

Cell Cells::addLoops(Value tensor) {
  return {tensor, llvm::map_to_vector<6>(llvm::seq(rankOf(tensor)),
                                         [&](unsigned axis) { return addLoop(tensor, axis); })};
}

Value Cells::read(Cell cell) {
  // No mask lies further from its use, and a chain of any length must not be followed from each op.
  constexpr int kMostDepth = 48;
  for (auto [loop, size] : llvm::zip_equal(cell.loops, shapeOf(cell.tensor)))
    loop = size == 1 ? kNoLoop : loop;
  std::pair key(cell.tensor.getAsOpaquePointer(), cell.loops);
  if (auto known = scalars.find(key); known != scalars.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = cell.tensor.getDefiningOp();
  if (depth < kMostDepth && isElementwiseOp(op) && opens(cell))
    return scalars[key] = open(op, cell);
  BlockArgument scalar = scratch.addArgument(dropSign(getElementType(cell.tensor)), emit.loc);
  cells[scalar.getArgNumber()] = cell;
  return scalars[key] = scalar;
}

Value Cells::readOperand(Value operand, ArrayRef<int> loops) {
  return isa<TensorType>(operand.getType()) ? read({operand, AxisLoops(loops)}) : operand;
}

/// Of a structured op whose dimensions are `loops`. One that the body ignores is null.
Values Cells::readOperands(Operation *structured, ArrayRef<int> loops) {
  auto op = cast<linalg::LinalgOp>(structured);
  return llvm::map_to_vector(op.getOpOperandsMatchingBBargs(), [&](OpOperand *use) {
    auto toLoop = [&](AffineExpr axis) {
      auto dimension = dyn_cast<AffineDimExpr>(axis);
      return dimension ? loops[dimension.getPosition()] : kNoLoop;
    };
    return op.payloadUsesValueFromOperand(use)
               ? readOperand(use->get(), llvm::map_to_vector(
                                             op.getMatchingIndexingMap(use).getResults(), toLoop))
               : Value();
  });
}

/// A scalar of a region, whose `arguments` are mapped. Only what it needs is copied.
Value Cells::inlineScalar(Value scalar, IRMapping &arguments) {
  Operation *op = scalar.getDefiningOp();
  if (!arguments.contains(scalar) && op != nullptr &&
      !isa<FunctionOpInterface>(op->getParentOp())) {
    for (Value use : listUses(op))
      inlineScalar(use, arguments);
    builder.clone(*op, arguments);
  }
  return arguments.lookupOrDefault(scalar);
}

Value Cells::open(Operation *op, const Cell &cell) {
  IRMapping arguments;
  if (auto loops = dyn_cast<linalg::LinalgOp>(op)) {
    AxisLoops dimensions(loops.getNumLoops());
    for (auto [axis, loop] : llvm::enumerate(cell.loops))
      dimensions[loops.getIndexingMapsArray().back().getDimPosition(axis)] = loop;
    arguments.map(loops.getBlock()->getArguments(), readOperands(op, dimensions));
    return inlineScalar(loops.getBlock()->back().getOperand(0), arguments);
  }
  if (auto map = dyn_cast<MapOp>(op)) {
    Block &body = map.getBody().front();
    for (auto [input, argument] : llvm::zip_equal(map.getInputs(), body.getArguments()))
      if (!argument.use_empty())
        arguments.map(argument, readOperand(input, ArrayRef(cell.loops).take_front(rankOf(input))));
    return inlineScalar(body.back().getOperand(0), arguments);
  }
  if (SplatElementsAttr splat; matchPattern(op, m_Constant(&splat)))
    return emit.create<arith::ConstantOp>(splat.getSplatValue<TypedAttr>());
  Value source = op->getOperand(0);
  if (isa<tensor::SplatOp, tensor::CastOp>(op))
    return readOperand(source, cell.loops);
  if (isViewOp(op)) {
    // The axes that are not 1 keep their order.
    AxisLoops left, loops;
    for (auto [loop, size] : llvm::zip_equal(cell.loops, shapeOf(cell.tensor)))
      left.append(size == 1 ? 0 : 1, loop);
    const int *next = left.begin();
    for (int64_t size : shapeOf(source))
      loops.push_back(size == 1 || next == left.end() ? kNoLoop : *next++);
    return read({source, loops});
  }
  for (Value operand : op->getOperands())
    arguments.map(operand, read({operand, cell.loops}));
  Value scalar = builder.clone(*op, arguments)->getResult(0);
  scalar.setType(getElementType(cell.tensor));
  return scalar;
}

/// The constant that fills `tensor`, or null.
static FloatAttr findFill(Value tensor) {
  FloatAttr number;
  SplatElementsAttr splat;
  if (Operation *fill = tensor.getDefiningOp();
      isa_and_present<linalg::FillOp, tensor::SplatOp>(fill))
    matchPattern(fill->getOperand(0), m_Constant(&number));
  return matchPattern(tensor, m_Constant(&splat))
             ? dyn_cast<FloatAttr>(splat.getSplatValue<Attribute>())
             : number;
}

std::optional<Fold> Cells::readFold(const Cell &cell) {
  Operation *op = cell.tensor.getDefiningOp();
  Type element = getElementType(cell.tensor);
  if (op == nullptr || !isa<FloatType>(element) || sizes.size() > 48 ||
      llvm::any_of(op->getOperands(), [](Value own) { return rankOf(own) > 15 || depthOf(own); }))
    return std::nullopt;
  AxisLoops loops = cell.loops;
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    int loop = addLoop(reduce.getInput(), *reduce.getAxis());
    loops.insert(loops.begin() + *reduce.getAxis(), loop);
    return Fold{reduce.getKind(), read({reduce.getInput(), loops}), {loop}};
  }
  if (auto product = dyn_cast<ContractOp>(op)) {
    Value lhs = product.getLhs();
    bool byRow = product.getByRow(), sumsItems = product.getTransposeLhs();
    if (sumsItems && !byRow)
      return std::nullopt;
    int loop = addLoop(lhs, sumsItems ? 1 : rankOf(lhs) - 1);
    AxisLoops left = loops, right = {loop, loops.back()};
    left.back() = loop;
    if (sumsItems)
      std::swap(left[1], left[2]);
    if (product.getTransposeRhs())
      std::swap(right[0], right[1]);
    right.insert(right.begin(), byRow ? 1 : 0, loops.front());
    Real factor = Real(emit, read({lhs, left})).to(widen(element));
    return Fold{Reduction::Sum,
                factor * Real(emit, read({product.getRhs(), right})).to(widen(element)),
                {loop}};
  }
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured || structured.getNumReductionLoops() == 0 || !hasScalarBody(structured))
    return std::nullopt;
  Value earlier = structured.getRegionOutputArgs().front();
  Operation *combiner = structured.getBlock()->back().getOperand(0).getDefiningOp();
  FloatAttr start = findFill(structured.getDpsInits().front());
  bool isSum = isa_and_present<arith::AddFOp>(combiner);
  if (!start || !earlier.hasOneUse() || *earlier.user_begin() != combiner ||
      (isSum ? !start.getValue().isZero()
             : !isa<arith::MaximumFOp, arith::MaxNumFOp>(combiner) ||
                   !start.getValue().isNegInfinity()))
    return std::nullopt;
  AxisLoops dimensions(structured.getNumLoops(), kNoLoop), reduced;
  for (auto [axis, loop] : llvm::enumerate(cell.loops))
    dimensions[structured.getIndexingMapsArray().back().getDimPosition(axis)] = loop;
  SmallVector<unsigned> summed;
  structured.getReductionDims(summed);
  for (unsigned dimension : summed) {
    Value tensor;
    unsigned axis = 0;
    (void)structured.mapIterationSpaceDimToOperandDim(dimension, tensor, axis);
    reduced.push_back(dimensions[dimension] = addLoop(tensor, axis));
  }
  IRMapping arguments;
  arguments.map(structured.getBlock()->getArguments(), readOperands(op, dimensions));
  Value term = combiner->getOperand(combiner->getOperand(0) == earlier ? 1 : 0);
  return Fold{isSum ? Reduction::Sum : Reduction::Max, inlineScalar(term, arguments), reduced};
}

const Cell *Cells::findCell(Value scalar) const {
  auto argument = dyn_cast<BlockArgument>(scalar);
  return argument && argument.getOwner() == &scratch ? &cells.at(argument.getArgNumber()) : nullptr;
}

Operation *Cells::findOwnOp(Value scalar) {
  Operation *op = scalar.getDefiningOp();
  bool isOwn = op && (op->getBlock() == &scratch || op->hasTrait<OpTrait::ConstantLike>());
  return isOwn ? op : nullptr;
}

LoopSet Cells::getLoops(Value scalar) {
  if (const Cell *cell = findCell(scalar))
    return toLoopSet(cell->loops);
  Operation *op = findOwnOp(scalar);
  if (op != nullptr && !variation.contains(scalar)) {
    LoopSet loops = 0;
    for (Value use : listUses(op))
      loops |= getLoops(use);
    variation[scalar] = loops;
  }
  return variation.lookup(scalar);
}

SetVector<Value> Cells::findInputs(ValueRange scalars, function_ref<bool(Value)> isInput) {
  SetVector<Value> seen(llvm::from_range, scalars), inputs;
  for (size_t next = 0; next < seen.size(); ++next) {
    Operation *op = findOwnOp(seen[next]);
    if (op == nullptr || (isInput && isInput(seen[next])))
      inputs.insert(seen[next]);
    else
      seen.insert_range(listUses(op));
  }
  return inputs;
}

Value Cells::clone(Value scalar, OpBuilder &builder, IRMapping &inputs) {
  if (Operation *op = findOwnOp(scalar); op != nullptr && !inputs.contains(scalar)) {
    for (Value use : listUses(op))
      clone(use, builder, inputs);
    builder.clone(*op, inputs);
  }
  return inputs.lookupOrDefault(scalar);
}

OpFoldResult emitDim(Emitter &emit, Value tensor, unsigned axis) {
  return tensor::getMixedSize(emit.builder, emit.loc, tensor, axis);
}

/// A copy with an axis for each of `loops`. Two axes of one loop give their diagonal.
static Value transposeCell(Emitter &emit, const Cell &cell, ArrayRef<int> loops) {
  auto sizes = llvm::map_to_vector(
      loops, [&](int loop) { return emitDim(emit, cell.tensor, findLoop(cell.loops, loop)); });
  SmallVector<AffineExpr> axes;
  for (auto [axis, loop] : llvm::enumerate(cell.loops)) {
    axes.push_back(emit.builder.getAffineDimExpr(findLoop(loops, loop)));
    // With the least size no axis is left. If they differ, so do those of a later map.
    OpFoldResult &size = sizes[findLoop(loops, loop)];
    if (findLoop(cell.loops, loop) != static_cast<int>(axis))
      size = emit.index(size).min(emit.index(emitDim(emit, cell.tensor, axis))).fold();
  }
  Value room = emit.create<tensor::EmptyOp>(sizes, getElementType(cell.tensor));
  AffineMap maps[] = {AffineMap::get(loops.size(), 0, axes, emit.builder.getContext()),
                      emit.builder.getMultiDimIdentityMap(loops.size())};
  return emit
      .create<linalg::GenericOp>(
          room.getType(), cell.tensor, room, maps,
          SmallVector(loops.size(), utils::IteratorType::parallel),
          [&](OpBuilder &, Location, ValueRange own) { emit.create<linalg::YieldOp>(own[0]); })
      .getResult(0);
}

Value alignCell(Emitter &emit, Cell cell, ArrayRef<int> wanted) {
  if (wanted == ArrayRef(cell.loops) && !llvm::is_contained(wanted, kNoLoop))
    return cell.tensor;
  auto index = [&](ArrayRef<int> loops, function_ref<bool(int)> keeps, IndexItem otherwise) {
    auto choose = [&](int loop) { return keeps(loop) ? IndexItem::slice() : otherwise; };
    if (!llvm::all_of(loops, keeps))
      cell.tensor = emitGetItem(emit, cell.tensor, llvm::map_to_vector(loops, choose));
  };
  index(cell.loops, [](int loop) { return loop != kNoLoop; },
        {IndexItem::Position, emit.builder.getIndexAttr(0)});
  llvm::erase(cell.loops, kNoLoop);
  auto isOwn = [&](int loop) { return llvm::is_contained(cell.loops, loop); };
  if (AxisLoops order = llvm::filter_to_vector<6>(wanted, isOwn); order != cell.loops)
    cell.tensor = transposeCell(emit, cell, order);
  index(wanted, isOwn, {IndexItem::NewAxis});
  return cell.tensor;
}

void listPositions(Operation *root) {
  root->walk([](linalg::GenericOp op) {
    if (!op.hasPureTensorSemantics())
      return;
    OpBuilder builder(op);
    Emitter emit(builder, op.getLoc());
    for (auto index : llvm::make_early_inc_range(op.getBody()->getOps<linalg::IndexOp>())) {
      builder.setInsertionPoint(op);
      mlir::Range range =
          cast<linalg::LinalgOp>(*op).createLoopRanges(builder, emit.loc)[index.getDim()];
      Value list = emit.create<IotaOp>(emit.index(range.size));
      SmallVector<AffineMap> maps = op.getIndexingMapsArray();
      auto place = static_cast<unsigned>(op.getNumDpsInputs());
      maps.insert(maps.begin() + place,
                  AffineMap::get(op.getNumLoops(), 0, builder.getAffineDimExpr(index.getDim())));
      op.getInputsMutable().append(list);
      op.setIndexingMapsAttr(builder.getAffineMapArrayAttr(maps));
      builder.setInsertionPoint(index);
      index.replaceAllUsesWith(
          Value(emit.toIndex(op.getBody()->insertArgument(place, builder.getI64Type(), emit.loc))));
      index.erase();
    }
  });
}

} // namespace mlir::jagged::unpad
