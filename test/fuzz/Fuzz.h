// The fuzz targets. Each takes any bytes, and aborts if the product breaks a promise.

#ifndef JAGGED_TEST_FUZZ_FUZZ_H
#define JAGGED_TEST_FUZZ_FUZZ_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/raw_ostream.h"

#include <string>

namespace mlir::jagged::fuzz {

void fuzzIr(StringRef input);
void fuzzBytecode(StringRef input);
void fuzzBuilder(StringRef input);
void fuzzLiterals(StringRef input);
void fuzzNpy(StringRef input);
void fuzzOptions(StringRef input);
void fuzzSignature(StringRef input);
void fuzzCache(StringRef input);

/// Replaces a type, a number or a name in IR by another of its kind.
std::string mutateIr(StringRef text, unsigned seed);

/// A context serves many inputs, since making one takes longer than most of them do.
MLIRContext &getContext();

/// The diagnostics since the last call.
std::string takeDiagnostics();

void require(bool holds, const Twine &promise);

/// The targets that read files run in a directory of their own.
void writeFile(StringRef path, StringRef bytes);

template <typename Printable>
std::string print(const Printable &printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

/// Takes a number from the front of `input`, or 0 once that is empty. Most are small.
inline int64_t takeNumber(StringRef &input) {
  uint64_t number = 0;
  size_t bytes = input.consume_front("\xFF") ? sizeof number : 1;
  for (uint8_t byte : input.take_front(bytes).bytes())
    number = number << 8 | byte;
  input = input.substr(bytes);
  return static_cast<int64_t>(number);
}

} // namespace mlir::jagged::fuzz

#endif // JAGGED_TEST_FUZZ_FUZZ_H
