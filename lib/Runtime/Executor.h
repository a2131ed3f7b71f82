// The default executor.

#ifndef JAGGED_RUNTIME_EXECUTOR_H
#define JAGGED_RUNTIME_EXECUTOR_H

#include <cstdint>

namespace jagged::runtime {

/// Runs the tasks on the calling thread and on a pool that starts at the first call, and again in a
/// forked child, or else on a shared OpenMP's threads. If it throws, no task is running.
void runOnPool(int64_t count, void (*task)(void *, int64_t), void *data);

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_EXECUTOR_H
