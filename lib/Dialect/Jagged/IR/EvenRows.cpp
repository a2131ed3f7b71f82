// Finds rows of one length from the way in which their lengths, offsets or row ids were made.

#include "Rules.h"

#include "jagged/Dialect/Jagged/IR/Facts.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

namespace mlir::jagged {

static Value skipCasts(Value tensor) {
  while (auto cast = tensor.getDefiningOp<tensor::CastOp>())
    tensor = cast.getSource();
  return tensor;
}

std::optional<SmallVector<int64_t>> findConstantList(Value list) {
  ElementsAttr constant;
  if (!matchPattern(skipCasts(list), m_Constant(&constant)))
    return std::nullopt;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant)) {
    bool isSplat = false;
    if (resource.getElementType().isInteger(1) ||
        !DenseElementsAttr::isValidRawBuffer(resource.getType(), resource.getData(), isSplat))
      return std::nullopt;
    constant = DenseElementsAttr::getFromRawBuffer(resource.getType(), resource.getData());
  }
  auto numbers = dyn_cast<DenseIntElementsAttr>(constant);
  // A splat may stand for more entries than memory holds.
  constexpr int64_t kLongestSplat = 1 << 20;
  if (!numbers || (numbers.isSplat() && numbers.size() > kLongestSplat))
    return std::nullopt;
  bool isUnsigned =
      numbers.getElementType().isUnsignedInteger() || numbers.getElementType().isInteger(1);
  return llvm::map_to_vector(numbers, [&](const APInt &entry) {
    return (isUnsigned ? entry.zextOrTrunc(64) : entry.sextOrTrunc(64)).getSExtValue();
  });
}

/// What the body of a `linalg` op or a `tensor.generate` gives for each position, or null.
static Value findElement(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto loops = dyn_cast_if_present<linalg::LinalgOp>(op)) {
    OpOperand *init = loops.getDpsInitOperand(cast<OpResult>(tensor).getResultNumber());
    return loops.getMatchingIndexingMap(init).isIdentity()
               ? loops.getMatchingYieldValue(init)->get()
               : nullptr;
  }
  return isa_and_present<tensor::GenerateOp>(op) ? op->getRegion(0).front().back().getOperand(0)
                                                 : nullptr;
}

/// `scalar` if it is the same at each position of `tensor`, or else null.
static OpFoldResult ifInvariant(Value scalar, Value tensor) {
  if (APInt number; matchPattern(scalar, m_ConstantInt(&number)) && number.getBitWidth() <= 64)
    return getAsIndexOpFoldResult(scalar.getContext(), number.getBitWidth() == 1
                                                           ? number.getZExtValue()
                                                           : number.getSExtValue());
  Operation *owner = scalar.getParentRegion()->getParentOp();
  return tensor.getDefiningOp()->isAncestor(owner) ? OpFoldResult() : scalar;
}

OpFoldResult findSplat(Value tensor) {
  tensor = skipCasts(tensor);
  Operation *op = tensor.getDefiningOp();
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)) &&
                               splat.getElementType().isSignlessInteger() &&
                               splat.getElementType().getIntOrFloatBitWidth() > 1)
    return getAsIndexOpFoldResult(op->getContext(),
                                  splat.getSplatValue<APInt>().sextOrTrunc(64).getSExtValue());
  if (auto list = findConstantList(tensor); list && !list->empty() && llvm::all_equal(*list))
    return getAsIndexOpFoldResult(op->getContext(), list->front());
  if (isa_and_present<tensor::SplatOp, linalg::FillOp>(op) ||
      (isa_and_present<tensor::FromElementsOp>(op) && op->getNumOperands() > 0 &&
       llvm::all_equal(op->getOperands())))
    return op->getOperand(0).getType() == getElementType(tensor)
               ? ifInvariant(op->getOperand(0), tensor)
               : nullptr;
  Value element = findElement(tensor);
  return element ? ifInvariant(element, tensor) : nullptr;
}

OpFoldResult findSize(Value tensor, int64_t axis) {
  tensor = skipCasts(tensor);
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  Operation *op = tensor.getDefiningOp();
  if (!type || !type.isDynamicDim(axis))
    return type ? getAsIndexOpFoldResult(tensor.getContext(), type.getDimSize(axis)) : nullptr;
  if (auto loops = dyn_cast_if_present<linalg::LinalgOp>(op))
    return findSize(loops.getDpsInits()[cast<OpResult>(tensor).getResultNumber()], axis);
  if (auto expansion = dyn_cast_if_present<tensor::ExpandShapeOp>(op))
    return expansion.getMixedOutputShape()[axis];
  if (!isa_and_present<tensor::EmptyOp, tensor::GenerateOp, tensor::SplatOp>(op))
    return nullptr;
  return op->getOperands().take_back(type.getNumDynamicDims())[type.getDynamicDimIndex(axis)];
}

bool isSizeOf(OpFoldResult size, Value tensor, int64_t axis) {
  auto value = dyn_cast_if_present<Value>(size);
  auto dim = value ? value.getDefiningOp<tensor::DimOp>() : nullptr;
  if (dim && skipCasts(dim.getSource()) == skipCasts(tensor) && dim.getConstantIndex() == axis)
    return true;
  OpFoldResult own = findSize(tensor, axis);
  return size && own && isEqualConstantIntOrValue(size, own);
}

namespace {

/// The `step` of a list whose entries are `position * step`, or null.
OpFoldResult findStep(Value list) {
  list = skipCasts(list);
  MLIRContext *context = list.getContext();
  if (auto numbers = findConstantList(list); numbers && numbers->size() > 1) {
    int64_t step = (*numbers)[1];
    auto fits = [&](auto entry) {
      return entry.value() == static_cast<int64_t>(entry.index()) * step;
    };
    return llvm::isUInt<31>(step) && llvm::all_of(llvm::enumerate(*numbers), fits)
               ? getAsIndexOpFoldResult(context, step)
               : nullptr;
  }
  if (OpFoldResult splat = findSplat(list))
    return isZeroInteger(splat) ? splat : nullptr;
  if (auto pair = list.getDefiningOp<tensor::FromElementsOp>();
      pair && pair->getNumOperands() == 2 && isZeroInteger(pair->getOperand(0)))
    return ifInvariant(pair->getOperand(1), list);

  // A position in fewer bits than the offsets have could wrap around to valid ones.
  auto skipIndexCast = [](Value value) {
    bool isWide = value.getType().isInteger(64) || value.getType().isInteger(32);
    Operation *cast = value.getDefiningOp();
    return isWide && isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(cast)
               ? cast->getOperand(0)
               : value;
  };
  auto isPosition = [&](Value value) {
    value = skipIndexCast(value);
    return value.getParentRegion()->getParentOp() == list.getDefiningOp() &&
           (value.getDefiningOp<linalg::IndexOp>() ||
            (isa<BlockArgument>(value) && list.getDefiningOp<tensor::GenerateOp>()));
  };
  Value element = findElement(list);
  if (!element || isPosition(element))
    return element ? getAsIndexOpFoldResult(context, 1) : nullptr;
  auto product = skipIndexCast(element).getDefiningOp<arith::MulIOp>();
  for (unsigned side : {0, 1})
    if (product && isPosition(product->getOperand(side)))
      return ifInvariant(product->getOperand(1 - side), list);
  return nullptr;
}

/// The length of the rows that `ids` give, if it is the same for all `rows`.
OpFoldResult findRepeats(Value ids, Value rows) {
  if (OpFoldResult step = findStep(ids); step && isOneInteger(step) && isSizeOf(rows, ids, 0))
    return step;
  std::optional<SmallVector<int64_t>> numbers = findConstantList(ids);
  int64_t count = getConstantIntValue(rows).value_or(0);
  if (!numbers || count <= 0 || numbers->size() % count != 0)
    return nullptr;
  int64_t length = numbers->size() / count;
  auto fits = [&](auto entry) {
    return entry.value() == static_cast<int64_t>(entry.index()) / length;
  };
  return llvm::all_of(llvm::enumerate(*numbers), fits)
             ? getAsIndexOpFoldResult(ids.getContext(), length)
             : nullptr;
}

/// The length of all rows of a level, as a number, or as the uniform `rows` themselves.
OpFoldResult getUniformLength(Value rows, unsigned level) {
  RowLengths lengths = getLayoutType(rows.getType()).getLevels()[level];
  if (std::optional<int64_t> fixed = lengths.getFixed())
    return getAsIndexOpFoldResult(rows.getContext(), *fixed);
  return lengths.uniform && level == 0 ? rows : OpFoldResult();
}

/// The same for the rows that `origin` has made.
OpFoldResult findLength(Value origin, unsigned level) {
  Operation *layout = origin.getDefiningOp();
  if (!isa_and_present<FromOffsetsOp, FromLengthsOp, FromRowIdsOp>(layout))
    return getUniformLength(origin, level);
  Value list = skipCasts(layout->getOperand(level));
  Operation *producer = list.getDefiningOp();
  auto offsets = dyn_cast_if_present<OffsetsOp>(producer);
  if (isa<FromOffsetsOp>(layout)
          ? offsets && offsets.getAxis() == 1
          : isa<FromLengthsOp>(layout) && isa_and_present<LengthsOp>(producer))
    return getUniformLength(producer->getOperand(0), 0);
  if (auto ids = dyn_cast<FromRowIdsOp>(layout))
    return findRepeats(list, ids.getRows()[level]);
  return isa<FromOffsetsOp>(layout) ? findStep(list) : findSplat(list);
}

/// Whether a use could tell that values have been cut off after the last row.
bool seesSpareValues(OpOperand &use, int stepsLeft = 16) {
  auto user = dyn_cast<RowsOpInterface>(use.getOwner());
  if (!user || stepsLeft == 0 || llvm::any_of(user->getResultTypes(), llvm::IsaPred<KeyedType>) ||
      isa<OffsetsOp, LayoutOp, ValuesOp>(user))
    return true;
  if (isa<CompactOp>(user) ||
      (user.getLayoutOperand() != &use && user.getKeptValues().operand != &use))
    return false;
  Value result = user->getResult(0);
  if (isa<TensorType>(result.getType()))
    return user.getKeptValues().areAll;
  return llvm::any_of(result.getUses(),
                      [&](OpOperand &next) { return seesSpareValues(next, stepsLeft - 1); });
}

} // namespace

LogicalResult stateEvenRows(PackOp op, RewriterBase &rewriter) {
  LayoutType declared = op.getType().getLayout();
  if (declared.isUniform())
    return failure();
  Value origin = findRowsOrigin(op);
  Operation *maker = origin.getDefiningOp();
  SmallVector<OpFoldResult> lengths;
  SmallVector<RowLengths> levels;
  int64_t rows = declared.getRows();
  if (auto ids = dyn_cast_if_present<FromRowIdsOp>(maker))
    rows = getConstantIntValue(ids.getRows().front()).value_or(rows);
  else if (isa_and_present<FromLengthsOp, FromOffsetsOp>(maker))
    rows = inferLayout(maker, maker->getOperands()).getRows();
  // Static sizes may show that the rows cover all values, so that nothing is left to check.
  int64_t items = rows;
  bool isExact = llvm::isUInt<31>(rows);
  for (unsigned level : llvm::seq(declared.getDepth())) {
    lengths.push_back(findLength(origin, level));
    std::optional<int64_t> fixed = lengths.back() ? getConstantIntValue(lengths.back()) : 0;
    if (!lengths.back() || !llvm::isUInt<31>(fixed.value_or(0)))
      return failure();
    levels.push_back(fixed ? RowLengths::fixed(*fixed)
                           : RowLengths{0, RowLengths::kUnbounded, true});
    int64_t room = level + 1 == declared.getDepth()        ? rowsOf(op.getValues())
                   : isa_and_present<FromLengthsOp>(maker) ? rowsOf(maker->getOperand(level + 1))
                                                           : ShapedType::kDynamic;
    isExact = isExact && fixed && items * *fixed == room && llvm::isUInt<31>(room);
    items = room;
  }
  LayoutType layout =
      meet(declared, LayoutType::get(llvm::isUInt<31>(rows) ? rows : ShapedType::kDynamic, levels,
                                     declared.getOffsetType()));
  auto takesIt = [&](OpOperand &use) {
    auto assume = dyn_cast<AssumeOp>(use.getOwner());
    bool isStated = assume && (assume.getProved() || !assume.getLengths().empty());
    return !isStated && (isExact || !seesSpareValues(use));
  };
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : op->getUses())
    if (takesIt(use))
      uses.push_back(&use);
  if (!layout || uses.empty())
    return failure();

  rewriter.setInsertionPointAfter(op);
  Emitter emit(rewriter, op.getLoc());
  Values sizes;
  for (OpFoldResult length : ArrayRef(lengths).take_front(isExact ? 0 : lengths.size())) {
    auto value = dyn_cast<Value>(length);
    sizes.push_back(!value                           ? emit.index(length)
                    : getLayoutType(value.getType()) ? emit.fold<MaxLengthOp>(value, 1)
                                                     : emit.toIndex(value));
  }
  Value stated = emit.create<CastOp>(
      op.getType(), emit.create<AssumeOp>(op.getType().withLayout(layout), op, sizes, isExact));
  for (OpOperand *use : uses)
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(stated); });
  return success();
}

} // namespace mlir::jagged
