#include "jagged/Support/IrText.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::jagged {

/// Removes a string, up to its closing quote.
static void skipString(StringRef &rest) {
  while (!rest.empty() && !rest.consume_front("\""))
    rest = rest.substr(rest.front() == '\\' ? 2 : 1);
}

llvm::Error checkNesting(StringRef text) {
  constexpr StringLiteral kOpening = "([{<", kClosing = ")]}>";
  std::string expected;
  for (StringRef rest = text; !rest.empty();) {
    if (rest.consume_front("//")) {
      rest = rest.substr(rest.find_first_of("\r\n"));
    } else if (rest.consume_front("\"")) {
      skipString(rest);
    } else if (!rest.consume_front("->") && !rest.consume_front("<=")) {
      if (size_t kind = kOpening.find(rest.front()); kind != StringRef::npos)
        expected.push_back(kClosing[kind]);
      else if (!expected.empty() && expected.back() == rest.front())
        expected.pop_back();
      if (expected.size() > kMaxNesting)
        return llvm::createStringError("brackets may nest %zu deep, but line %zu goes deeper",
                                       kMaxNesting, text.drop_back(rest.size()).count('\n') + 1);
      rest = rest.drop_front();
    }
  }
  return llvm::Error::success();
}

llvm::Expected<StringRef> admitSource(StringRef content) {
  if (llvm::hasUTF16ByteOrderMark({content.data(), content.size()}))
    return llvm::createStringError("it is in UTF-16; save it as UTF-8");
  if (isBytecode({content, ""}))
    return content;
  if (llvm::Error error = checkNesting(content))
    return error;
  // The lexer does not skip a byte order mark.
  content.consume_front("\xEF\xBB\xBF");
  return content;
}

} // namespace mlir::jagged
