// What must be kept from MLIR's parser.

#ifndef JAGGED_SUPPORT_IRTEXT_H
#define JAGGED_SUPPORT_IRTEXT_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::jagged {

/// The lexer does not skip it.
inline constexpr StringLiteral kByteOrderMark = "\xEF\xBB\xBF";

/// The parser recurses at each bracket, so deep nesting would exhaust the stack.
inline constexpr size_t kMaxNesting = 256;

/// Fails if the brackets of some IR, type or attribute nest deeper than `kMaxNesting`.
llvm::Error checkNesting(StringRef text);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_IRTEXT_H
