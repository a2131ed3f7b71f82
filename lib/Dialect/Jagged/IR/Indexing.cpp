// NumPy's rules of indexing, and Awkward Array's for jagged axes.

#include "Rules.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::jagged {
namespace {

/// The rank of a dense operand, or -1 for a number.
int64_t getRank(OpFoldResult part) {
  auto value = dyn_cast_if_present<Value>(part);
  auto tensor = value ? dyn_cast<RankedTensorType>(value.getType()) : nullptr;
  return tensor ? tensor.getRank() : -1;
}

bool isInteger(Type type) {
  return type.isIndex() || (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
}

/// Turns the attribute and the operands into items.
class ItemReader {
public:
  ItemReader(OptionalLoc loc, ValueRange operands) : constraints{loc}, operands(operands) {}

  LogicalResult read(Attribute encoded) {
    auto word = dyn_cast<StringAttr>(encoded);
    if (word && word == "ellipsis") {
      if (std::exchange(ellipsis, items.size()))
        return constraints.violated(1, "expected at most one ellipsis");
      return success();
    }
    IndexItem &item = items.emplace_back(IndexItem{IndexItem::NewAxis});
    if (word && word == "new") {
      item.axisCount = 0;
      return success();
    }
    if (auto slice = dyn_cast<ArrayAttr>(encoded); slice && slice.size() == 3)
      return readSlice(slice, item);
    if (word || failed(readNumber(encoded, item.value)))
      return word ? malformed(word) : failure();
    return classify(item);
  }

  Constraints<GetItemOp> constraints;
  ValueRange operands;
  SmallVector<IndexItem> items;
  /// The number of items before the ellipsis.
  std::optional<size_t> ellipsis;

private:
  LogicalResult malformed(Attribute encoded) const {
    return constraints.violated(1, "expected an item and its operands, but there is ", encoded);
  }

  LogicalResult readNumber(Attribute encoded, OpFoldResult &number) {
    if (auto integer = dyn_cast<IntegerAttr>(encoded); integer && integer.getType().isInteger(64)) {
      number = getAsIndexOpFoldResult(encoded.getContext(), integer.getValue().getSExtValue());
    } else if (isa<UnitAttr>(encoded) && !operands.empty()) {
      Value operand = operands.front();
      operands = operands.drop_front();
      number = operand;
      if (!isInteger(getElementType(operand)) || operand.getType().isInteger())
        return constraints.violated(1, "expected an index, or a tensor of integers or i1, but ",
                                    "there is ", operand.getType());
    } else if (encoded != StringAttr::get(encoded.getContext(), "none")) {
      return malformed(encoded);
    }
    return success();
  }

  LogicalResult readSlice(ArrayAttr slice, IndexItem &item) {
    item.kind = IndexItem::Slice;
    for (auto [encoded, part] : llvm::zip(slice, std::array{&item.start, &item.stop, &item.step})) {
      if (failed(readNumber(encoded, *part)))
        return failure();
      auto operand = dyn_cast_if_present<Value>(*part);
      if (operand && (getLayoutType(operand.getType()) || getElementType(operand).isInteger(1) ||
                      getRank(operand) > (part == &item.step ? 0 : 1)))
        return constraints.violated(2, "expected a number in a slice, or a bound for each row, ",
                                    "but there is ", operand.getType());
    }
    if (item.step && isa<Attribute>(item.step) && isZeroInteger(item.step))
      return constraints.violated(2, "expected a step other than 0");
    return success();
  }

  LogicalResult classify(IndexItem &item) const {
    item.kind = IndexItem::Position;
    auto operand = dyn_cast<Value>(item.value);
    if (!operand)
      return success();
    bool isMask = getElementType(operand).isInteger(1);
    if (auto rows = dyn_cast<JaggedTensorType>(operand.getType())) {
      item.kind = isMask ? IndexItem::JaggedMask : IndexItem::JaggedArray;
      item.axisCount = rows.getRank();
      if (items.size() > 1 || ellipsis || !rows.getInnerShape().empty())
        return constraints.violated(3, "expected a jagged index to come first, with no inner axes");
    } else if (isMask) {
      item.kind = IndexItem::Mask;
      item.axisCount = getRank(operand);
    } else if (getRank(operand) > 0) {
      item.kind = IndexItem::Array;
    }
    return success();
  }
};

/// The bounds of a slice, if none is an operand.
struct StaticSlice {
  int64_t getLength(int64_t size) const {
    auto locate = [&](std::optional<int64_t> bound, int64_t otherwise) {
      int64_t shift = step < 0 ? -1 : 0;
      return std::clamp(bound ? *bound + (*bound < 0 ? size : 0) : otherwise, shift, size + shift);
    };
    int64_t first = locate(start, step < 0 ? size : 0), end = locate(stop, step < 0 ? -1 : size);
    int64_t distance = step < 0 ? first - end : end - first;
    return distance > 0 ? (distance - 1) / std::abs(step) + 1 : 0;
  }

  std::optional<int64_t> start, stop;
  int64_t step;
};

RowLengths inferSlice(const IndexItem &item, RowLengths lengths) {
  // Far enough from both the largest length and the largest number.
  constexpr int64_t kFar = int64_t{1} << 60;
  auto get = [&](OpFoldResult part) {
    return part ? std::optional(std::clamp(*getConstantIntValue(part), -kFar, kFar)) : std::nullopt;
  };
  if (item.isWhole())
    return lengths;
  if (llvm::any_of(std::array{item.start, item.stop, item.step}, llvm::IsaAndPresentPred<Value>) ||
      lengths.min > kFar)
    return RowLengths{0, lengths.max, lengths.uniform && !item.hasBoundsForEachRow()}.meet({});

  // The length of the slice is monotonic between the sizes at which a bound meets an end.
  StaticSlice slice = {get(item.start), get(item.stop), get(item.step).value_or(1)};
  int64_t longest = std::min(lengths.max, 4 * kFar);
  RowLengths result = {slice.getLength(longest), slice.getLength(longest), lengths.uniform};
  for (int64_t bend : {lengths.min, slice.start.value_or(0), slice.stop.value_or(0)}) {
    for (int64_t size : llvm::seq_inclusive(std::abs(bend) - 1, std::abs(bend) + 1)) {
      int64_t length = slice.getLength(std::clamp(size, lengths.min, longest));
      result.min = std::min(result.min, length);
      result.max = std::max(result.max, length);
    }
  }
  if (result.max >= kFar || slice.getLength(longest) > slice.getLength(std::min(longest, 3 * kFar)))
    result.max = lengths.max;
  return result.meet({});
}

} // namespace

bool IndexItem::hasUnitStep() const {
  return kind == Slice && (!step || (isa<Attribute>(step) && isOneInteger(step)));
}

bool IndexItem::isWhole() const {
  return hasUnitStep() && !stop && (!start || (isa<Attribute>(start) && isZeroInteger(start)));
}

bool IndexItem::hasBoundsForEachRow() const { return getRank(start) > 0 || getRank(stop) > 0; }

FailureOr<Indexing> Indexing::read(OptionalLoc loc, const Axes &input, ArrayAttr encoded,
                                   ValueRange operands) {
  ItemReader reader(loc, operands);
  for (Attribute item : encoded)
    if (failed(reader.read(item)))
      return failure();
  const Constraints<GetItemOp> &constraints = reader.constraints;
  if (!reader.operands.empty())
    return constraints.violated(1, "expected ", reader.operands.size(), " fewer operands");

  Indexing indexing = {input, std::move(reader.items)};
  SmallVector<IndexItem> &items = indexing.items;
  size_t named = 0;
  SmallVector<size_t> advanced;
  for (auto [number, item] : llvm::enumerate(items)) {
    named += item.axisCount;
    if (item.isArrayOrMask() || item.kind == IndexItem::Position)
      advanced.push_back(number);
    if (item.isArrayOrMask())
      indexing.broadcastRank = std::max<int64_t>(
          indexing.broadcastRank, item.kind == IndexItem::Mask ? 1 : getRank(item.value));
  }
  if (named > input.size())
    return constraints.violated(1, "expected an index of at most ", input.size(),
                                " axes, like the input, but it has ", named);

  size_t gap = reader.ellipsis.value_or(items.size()), unnamed = input.size() - named;
  if (indexing.broadcastRank > 0) {
    size_t first = advanced.front(), last = advanced.back();
    bool areApart = last - first >= advanced.size() || (first < gap && gap <= last);
    if (items.front().isJagged() || (areApart && input.getDepth() > 0))
      return constraints.violated(3, "expected the arrays and positions of a jagged tensor's ",
                                  "index to be neighbours, and none to follow a jagged index");
    indexing.broadcastItem = areApart ? 0 : first + (first >= gap ? unnamed : 0);
  }
  items.insert(items.begin() + gap, unnamed, IndexItem{IndexItem::Slice});
  unsigned axis = 0;
  for (IndexItem &item : items)
    item.axis = std::exchange(axis, axis + item.axisCount);
  return indexing;
}

bool Indexing::isBasic() const {
  return llvm::none_of(items, [](const IndexItem &item) {
    return item.isArrayOrMask() || item.isJagged() || item.hasBoundsForEachRow();
  });
}

bool Indexing::isView() const {
  unsigned depth = input.getDepth(), axis = 0;
  while (axis < depth && items[axis].kind == IndexItem::Position)
    ++axis;
  // Behind a new axis the last jagged one stays jagged, and so needs offsets of its own.
  if (axis == depth)
    return isBasic() && (depth == 0 || items[depth].kind != IndexItem::NewAxis);
  return isBasic() && items[axis].hasUnitStep() &&
         llvm::all_of(ArrayRef(items).slice(axis + 1, depth - axis),
                      std::mem_fn(&IndexItem::isWhole));
}

const IndexItem *Indexing::getLoneMask() const {
  auto arrays = llvm::make_filter_range(items, std::mem_fn(&IndexItem::isArrayOrMask));
  bool isAlone = llvm::hasSingleElement(arrays) && arrays.begin()->kind == IndexItem::Mask;
  return isAlone ? &*arrays.begin() : nullptr;
}

bool Indexing::isMaskBounded() const {
  return getLoneMask() != nullptr &&
         (getLoneMask() == items.begin() || inferResult({}, false)->getDepth() == 0);
}

/// The shape that the arrays broadcast to. Sizes that clash are a fault at run time.
static SmallVector<Axis> inferBroadcast(const Indexing &indexing) {
  SmallVector<int64_t> shape(indexing.broadcastRank, 1);
  for (const IndexItem &item : indexing.items) {
    if (!item.isArrayOrMask())
      continue;
    ArrayRef<int64_t> own = item.kind == IndexItem::Mask ? ArrayRef(ShapedType::kDynamic)
                                                         : denseType(item.getOperand()).getShape();
    for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(own)))
      if (size == 1 || (ShapedType::isDynamic(size) && other != 1))
        size = other;
  }
  return llvm::map_to_vector(shape, &Axis::dense);
}

FailureOr<Axes> Indexing::inferResult(OptionalLoc loc, bool hasCapacity) const {
  Axes result = input;
  result.clear();
  for (auto [number, item] : llvm::enumerate(items)) {
    if (number == broadcastItem)
      result.append(inferBroadcast(*this));
    if (item.kind == IndexItem::NewAxis)
      result.push_back(Axis::dense(1));
    if (item.isJagged()) {
      result.append(axesOf(item.getOperand()));
      if (item.kind == IndexItem::JaggedMask)
        result.back().lengths = RowLengths{0, result.back().lengths.max}.meet({});
    }
    if (item.kind != IndexItem::Slice)
      continue;
    if (item.hasBoundsForEachRow() && result.size() != 1)
      return Constraints<GetItemOp>{loc}.violated(
          2, "expected bounds for each row on axis 1 of the result, but they are on axis ",
          result.size());
    result.push_back({inferSlice(item, input[item.axis].lengths),
                      input[item.axis].isJagged || item.hasBoundsForEachRow()});
  }
  // The rows that the mask leaves out become empty ones at the end.
  if (hasCapacity && result.getDepth() > 0 && isMaskBounded())
    result[1].lengths = RowLengths{0, result[1].lengths.max}.meet({});
  return result;
}

} // namespace mlir::jagged
