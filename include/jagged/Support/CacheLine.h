// The unit in which a CPU fetches memory.

#ifndef JAGGED_SUPPORT_CACHELINE_H
#define JAGGED_SUPPORT_CACHELINE_H

#include <cstdint>

namespace mlir::jagged {

inline constexpr int64_t kLineBytes = 64;
/// Data up to this size stays in the second cache, from which prefetching only costs time.
inline constexpr int64_t kNearBytes = 512 << 10;

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_CACHELINE_H
