// What must be kept from MLIR's parser.

#ifndef JAGGED_SUPPORT_IRTEXT_H
#define JAGGED_SUPPORT_IRTEXT_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::jagged {

/// The parser recurses at each bracket, so deep nesting would exhaust the stack.
inline constexpr size_t kMaxNesting = 256;

/// Fails if the brackets of some IR, type or attribute nest deeper than `kMaxNesting`.
llvm::Error checkNesting(StringRef text);

/// What the parser may be given of a file of text or bytecode.
llvm::Expected<StringRef> admitSource(StringRef content);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_IRTEXT_H
