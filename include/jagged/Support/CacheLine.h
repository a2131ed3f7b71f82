// The unit in which a CPU fetches memory.

#ifndef JAGGED_SUPPORT_CACHELINE_H
#define JAGGED_SUPPORT_CACHELINE_H

#include <cstdint>

namespace mlir::jagged {

inline constexpr int64_t kLineBytes = 64;

} // namespace mlir::jagged

#endif // JAGGED_SUPPORT_CACHELINE_H
