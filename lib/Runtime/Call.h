// One run of a compiled function: the memory that it holds, its tasks and its first fault.

#ifndef JAGGED_RUNTIME_CALL_H
#define JAGGED_RUNTIME_CALL_H

#include "Cuda/Device.h"

#include <csetjmp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

struct JaggedContext {
  JaggedAllocator allocator = jaggedDefaultAllocator();
  /// Without a function, tasks run on the runtime's own pool.
  JaggedExecutor executor = {};
};

namespace jagged::runtime {

/// Memory that goes back to its allocator with its last owner.
struct Block {
  Block(JaggedAllocator allocator, size_t bytes);
  Block(const Block &) = delete;
  ~Block();

  JaggedAllocator allocator;
  size_t bytes;
  void *data;
};

class Call {
public:
  Call(const JaggedContext &context, abi::Target target);

  /// Null if the call runs on the CPU.
  Device *getDevice() const { return device; }

  /// Throws if the function ends early.
  void run(const JaggedFunction &function, const int64_t *arguments, int64_t *results);

  /// The block that starts at `data`, or null if this call does not hold one.
  std::shared_ptr<Block> find(const void *data) const;
  std::shared_ptr<Block> allocate(size_t bytes);
  std::shared_ptr<Block> allocateOnDevice(size_t bytes);
  void free(const void *data);
  void report(const FaultRecord &reported);
  void parallelFor(int64_t count, void (*task)(void *, int64_t), void *data);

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

private:
  void leaveIfFailed();

  const JaggedContext &context;
  Device *const device;
  /// It outlives the blocks, which may be on the device.
  std::optional<Device::Use> deviceUse;
  std::jmp_buf exit;
  /// Guards the rest while tasks run.
  std::mutex mutex;
  std::vector<std::shared_ptr<Block>> blocks;
  FaultRecord fault;
  std::exception_ptr exception;
};

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_CALL_H
