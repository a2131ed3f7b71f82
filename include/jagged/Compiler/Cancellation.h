// Lets one thread give up the compilation that another runs.

#ifndef JAGGED_COMPILER_CANCELLATION_H
#define JAGGED_COMPILER_CANCELLATION_H

#include <atomic>

namespace mlir::jagged {

/// Once this flag is set, a compilation on this thread skips its remaining passes, and fails.
inline thread_local const std::atomic<bool> *cancellation = nullptr;

inline bool isCancelled() { return cancellation != nullptr && *cancellation; }

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_CANCELLATION_H
