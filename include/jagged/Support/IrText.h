// MLIR's parser recurses at each bracket, so deep nesting would exhaust the stack.

#ifndef JAGGED_SUPPORT_NESTING_H
#define JAGGED_SUPPORT_NESTING_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"

namespace mlir::jagged {

inline constexpr size_t kMaxNesting = 256;

/// Fails if the brackets of some IR, type or attribute nest deeper than `kMaxNesting`.
llvm::Error checkNesting(StringRef text);

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_NESTING_H
