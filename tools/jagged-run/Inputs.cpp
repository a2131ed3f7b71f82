#include "Inputs.h"
#include "Literals.h"
#include "Npy.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"

namespace mlir::jagged {

static bool isPath(StringRef input) { return input.ends_with_insensitive(".npy"); }

static Expected<Array> readArray(StringRef input, Type type) {
  auto tensorType = dyn_cast<RankedTensorType>(type);
  if (!tensorType)
    tensorType = RankedTensorType::get({}, type);
  if (!isPath(input))
    return parseDenseLiteral(input, tensorType);
  Expected<Array> array = readNpy(input, tensorType);
  if (!array)
    return withPlace(input, array.takeError());
  return array;
}

/// Checks the lengths of rows `begin` to `end` of one jagged axis.
static Error checkLengths(const Array &offsets, int64_t begin, int64_t end, RowLengths facts) {
  for (int64_t row = begin; row < end; ++row) {
    int64_t start = offsets.getInteger(row);
    int64_t stop = offsets.getInteger(row + 1);
    if (start < 0 || stop < start)
      return makeError("row {0} has the bad offsets {1} and {2}", row, start, stop);
    int64_t length = stop - start;
    if (length < facts.min || length > facts.max) {
      StringRef relation = facts.getFixed() ? "" : length < facts.min ? "at least " : "at most ";
      return makeError("expected row {0} to have length {1}{2}, found {3}", row, relation,
                       std::clamp(length, facts.min, facts.max), length);
    }
    if (facts.uniform)
      facts = RowLengths::fixed(length);
  }
  return Error::success();
}

/// Checks what `layout` states, because compiled code trusts it. The offsets of an axis with no
/// facts are left for compiled code to check.
static Error checkFacts(LayoutType layout, ArrayRef<Array> storage) {
  ArrayRef<Array> levels = storage.take_back(layout.getDepth());
  // The rows that the windows of the outer axes reach.
  int64_t begin = 0;
  int64_t end = RowLengths::kUnbounded;
  for (auto [level, offsets, facts] : enumerate(levels, layout.getLevels())) {
    std::string place = "axis " + std::to_string(level + 1);
    int64_t rows = offsets.shape[0] - 1;
    if (rows < 0)
      return makeError("{0}: expected at least one offset, found none", place);
    begin = std::clamp<int64_t>(begin, 0, rows);
    end = std::clamp(end, begin, rows);
    // A uniform axis makes a promise about all of its offsets, reached or not.
    if (!(facts == RowLengths()))
      if (Error error = facts.uniform ? checkLengths(offsets, 0, rows, facts)
                                      : checkLengths(offsets, begin, end, facts))
        return withPlace(place, std::move(error));

    int64_t first = offsets.getInteger(0);
    int64_t last = offsets.getInteger(rows);
    int64_t items = last; // A layout alone has no values to cover.
    if (level + 1 < levels.size())
      items = std::max<int64_t>(levels[level + 1].shape[0] - 1, 0);
    else if (storage.size() > levels.size())
      items = storage.front().shape[0];
    if (facts.uniform && (first != 0 || last != items))
      return makeError("{0}: expected fixed or uniform rows to cover 0 to {1}, found {2} to {3}",
                       place, items, first, last);
    begin = offsets.getInteger(begin);
    end = offsets.getInteger(end);
  }
  return Error::success();
}

/// Reads one argument from the front of `inputs`, and removes what it used.
static Expected<SmallVector<Array, 2>> consumeArgument(Type type, ArrayRef<std::string> &inputs) {
  if (inputs.empty())
    return makeError("no input is left for it");
  auto jaggedType = dyn_cast<JaggedTensorType>(type);
  if (jaggedType && !isPath(inputs.front()) && !StringRef(inputs.front()).starts_with("values="))
    return parseJaggedLiteral(inputs.consume_front(), jaggedType);

  SmallVector<Array, 2> storage;
  unsigned axis = jaggedType ? 0 : 1;
  for (Type storageType : getStorageTypes(type)) {
    std::string part = axis == 0 ? "values" : "offsets of axis " + std::to_string(axis);
    if (inputs.empty())
      return makeError("no input is left for the {0}", part);
    StringRef input = inputs.consume_front();
    if (getLayoutType(type))
      input.consume_front(axis++ == 0 ? "values=" : "offsets=");
    Expected<Array> array = readArray(input, storageType);
    if (!array)
      return getLayoutType(type) ? withPlace(part, array.takeError()) : array.takeError();
    storage.push_back(std::move(*array));
  }
  return storage;
}

Expected<SmallVector<Array, 2>> readArguments(ArrayRef<Type> types, ArrayRef<std::string> inputs) {
  SmallVector<Array, 2> arguments;
  for (auto [index, type] : enumerate(types)) {
    std::string place = llvm::formatv("argument {0} ({1})", index, type);
    Expected<SmallVector<Array, 2>> storage = consumeArgument(type, inputs);
    if (!storage)
      return withPlace(place, storage.takeError());
    if (LayoutType layout = getLayoutType(type))
      if (Error error = checkFacts(layout, *storage))
        return withPlace(place, std::move(error));
    append_range(arguments, *storage);
  }
  if (!inputs.empty())
    return makeError("too many inputs: {0} is left over after the function's {1} argument(s)",
                     quote(inputs.front()), types.size());
  return arguments;
}

} // namespace mlir::jagged
