// One run of a compiled function: the memory that it holds, its tasks and its first fault.

#ifndef JAGGED_RUNTIME_CALL_H
#define JAGGED_RUNTIME_CALL_H

#include "Cuda/Stream.h"

#include <csetjmp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

struct JaggedContext {
  JaggedAllocator allocator = jaggedDefaultAllocator();
  /// Without a function, tasks run on the runtime's own pool.
  JaggedExecutor executor = {};
  /// Without functions, memory comes from the device's own pool.
  JaggedDeviceAllocator deviceAllocator = {};
  void *stream = nullptr;
  bool (*isInterrupted)() = nullptr;
};

namespace jagged::runtime {

/// Memory that goes back to its allocator with its last owner.
using Block = std::shared_ptr<void>;

class Call {
public:
  /// It runs on `place`. `isStaged` says that its tensors are copied there from the host, and back.
  Call(const JaggedFunction &function, const JaggedContext &context, DLDevice place, bool isStaged);

  /// Null if the call runs on the CPU.
  Stream *getStream() { return stream ? &*stream : nullptr; }

  /// Throws if the function ends early.
  void run(const int64_t *arguments, int64_t *results);

  /// The block that starts at `data`, or null if this call does not hold one.
  Block find(const void *data) const;
  Block allocate(size_t bytes);
  Block allocateOnDevice(size_t bytes);
  uint64_t listArguments();
  void free(const void *data);
  void report(const FaultRecord &reported);
  void parallelFor(int64_t count, void (*task)(void *, int64_t), void *data);
  /// Whether the tasks that have not begun are to be skipped. The call then fails.
  bool checkInterruption();

  /// Runs `step` for generated code, which no exception may pass through. If the call has failed
  /// and this is not a task, it leaves the generated code instead of returning.
  template <typename Step>
  void serve(Step step) noexcept {
    try {
      step();
    } catch (...) {
      std::scoped_lock lock(mutex);
      exception = std::current_exception();
    }
    leaveIfFailed();
  }

  const JaggedFunction &function;
  const bool isStaged;
  bool isInterruptible;

private:
  void leaveIfFailed();

  const JaggedContext &context;
  /// It outlives the blocks, which may be on the device.
  std::optional<Stream> stream;
  const int64_t *argumentWords = nullptr;
  std::jmp_buf exit;
  const pthread_t caller = pthread_self();
  int64_t loopCount = 0;
  /// When the caller next asks the host, in milliseconds. It is 0 until the clock has been read.
  int64_t nextCheck = 0;
  std::atomic<bool> wasInterrupted = false;
  /// Guards the rest while tasks run.
  std::mutex mutex;
  std::vector<Block> blocks;
  FaultRecord fault;
  std::exception_ptr exception;
};

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_CALL_H
