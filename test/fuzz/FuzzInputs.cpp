// What jagged-run reads. The first line of an input is a type.

#include "Fuzz.h"

#include "jagged-run/Inputs.h"
#include "jagged-run/Npy.h"
#include "jagged-run/Printing.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::jagged::fuzz {

/// Null unless a function of jagged-run can take the type.
static Type parseArgumentType(StringRef text) {
  Type type = parseType(text, &getContext());
  auto dense = dyn_cast_if_present<RankedTensorType>(type);
  if (dense)
    return isElementType(dense.getElementType()) && dense.getRank() <= kMaxRank ? type : Type();
  return type && (getLayoutType(type) || isElementType(type)) ? type : Type();
}

static void requireMessage(Error error) {
  require(!toString(std::move(error)).empty(), "a bad input gets a message");
}

/// The value as jagged-run prints it, or nothing if it has bad offsets.
static std::string printValue(Type type, ArrayRef<Array> storage) {
  std::string line;
  llvm::raw_string_ostream stream(line);
  if (Error error = printResult(stream, type, storage))
    requireMessage(std::move(error));
  return StringRef(line).rsplit(" = ").second.str();
}

/// The other lines are what the command line gives for one argument.
void fuzzLiterals(StringRef input) {
  auto [typeText, literals] = input.split('\n');
  Type type = parseArgumentType(typeText);
  if (!type || literals.contains_insensitive(".npy"))
    return;
  auto storage = readArguments(type, llvm::to_vector_of<std::string>(llvm::split(literals, '\n')));
  if (!storage)
    return requireMessage(storage.takeError());
  std::string value = printValue(type, *storage);
  if (value.empty() || isa<LayoutType>(type))
    return;
  auto again = readArguments(type, value);
  require(again && printValue(type, *again) == value, "what is printed reads back: " + value);
}

static std::string getBytes(const Array &array) {
  std::string bytes;
  array.forEachRun([&](StringRef run) { bytes += run; });
  return bytes;
}

/// The rest is a file.
void fuzzNpy(StringRef input) {
  auto [typeText, file] = input.split('\n');
  auto type = dyn_cast_if_present<RankedTensorType>(parseArgumentType(typeText));
  if (!type)
    return;
  writeFile("input.npy", file);
  Expected<Array> array = readNpy("input.npy", type);
  if (!array)
    return requireMessage(array.takeError());
  require(getBytes(*array).size() < file.size(), "an array is smaller than its file");
  cantFail(writeNpy("output.npy", *array));
  Expected<Array> again = readNpy("output.npy", type);
  require(again && again->shape == array->shape && getBytes(*again) == getBytes(*array),
          "what is saved reads back");
}

} // namespace mlir::jagged::fuzz
