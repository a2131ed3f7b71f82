// The C API's builder, which infers the types of ops that have not been verified. An input is
// lines: the name of an op, its attributes, and the type of each operand.

#include "Fuzz.h"

#include "jagged-c/Compiler.h"

#include "llvm/ADT/StringExtras.h"

namespace mlir::jagged::fuzz {

void fuzzBuilder(StringRef input) {
  // A builder has a context of its own, so it too serves many inputs.
  constexpr uint64_t kInputsPerBuilder = 100;
  static std::unique_ptr<JaggedBuilder, void (*)(JaggedBuilder *)> builder(nullptr,
                                                                           jaggedBuilderDestroy);
  static uint64_t inputs = 0;
  if (inputs++ % kInputsPerBuilder == 0)
    builder.reset(jaggedBuilderCreate());

  auto lines = llvm::to_vector_of<std::string>(llvm::split(input, '\n'));
  if (lines.size() < 2)
    return;
  SmallVector<JaggedValue> operands;
  for (const std::string &type : llvm::drop_begin(lines, 2))
    if (jaggedBuilderAddArgument(builder.get(), type.c_str(), false, &operands.emplace_back()))
      return require(*jaggedLastError() != '\0', "a bad type gets a message");
  JaggedValue result = 0;
  if (jaggedBuilderAddOp(builder.get(), lines[0].c_str(), operands.data(), operands.size(),
                         lines[1].c_str(), &result))
    require(*jaggedLastError() != '\0', "a bad op gets a message");
}

} // namespace mlir::jagged::fuzz
