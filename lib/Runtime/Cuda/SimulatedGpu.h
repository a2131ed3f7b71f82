// The state of the simulated GPUs: their memory, and the work that is queued on their streams.

#ifndef JAGGED_RUNTIME_CUDA_SIMULATEDGPU_H
#define JAGGED_RUNTIME_CUDA_SIMULATEDGPU_H

#include "Driver.h"

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

namespace jagged::simulator {

using runtime::DeviceAddress;

/// CUDA's own numbers.
enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = runtime::Driver::kOutOfMemory,
  kNotInitialized = 3,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kIllegalAddress = 700,
  kLaunchTimeout = 702,
  kMisalignedAddress = 716,
  kCaptureUnsupported = 900,
  kCaptureInvalidated = 901,
  kImplicitCapture = runtime::Driver::kImplicitCapture,
};

using Work = std::function<void()>;

/// Work runs only when someone waits for it, so a missing wait or event gives a wrong result.
struct Queue {
  void add(Work work);
  void runUpTo(uint64_t count);

  std::deque<Work> pending;
  uint64_t added = 0;
  std::optional<std::vector<Work>> capture;
  /// Both concern the capture.
  bool isSpoiled = false, isBlocking = false;
};

struct Gpu {
  static constexpr int kCount = 2;
  static constexpr size_t kAlignment = 256;

  /// Held by every call of the driver, since kernels run on the calling thread.
  static std::mutex &getMutex();
  static Gpu &get(int ordinal);
  /// The contexts of this thread, of which the last is current.
  static std::vector<Gpu *> &getContexts();

  /// Every handle names a stream, and none waits for the default one.
  Queue &getQueue(void *stream);
  /// The capture that puts `stream` out of use, if any.
  Queue *findBlockingCapture(void *stream);
  /// Whether a capture keeps `stream` from taking work. The attempt spoils it.
  Result admit(void *stream);

  /// Null if memory has run out. The address is not valid on the host.
  DeviceAddress allocate(size_t bytes);
  void free(DeviceAddress address);
  /// Null unless all the bytes lie in one allocation of this GPU.
  void *find(DeviceAddress address, size_t bytes) const;

  /// The first failure of queued work is the result of every later call.
  void fail(Result result);

  std::map<void *, Queue> queues;
  /// The size of each allocation.
  std::map<DeviceAddress, size_t> allocations;
  /// Those that a capture has made and not freed.
  std::set<DeviceAddress> graphAllocations;
  Result failure = kSuccess;
  /// The pool keeps nothing, and only remembers these.
  uint64_t releaseThreshold = 0, trims = 0;
};

/// For a call that CUDA forbids during a capture: spoils those under way, and gives whether any is.
bool spoilsCapture();

} // namespace jagged::simulator

#endif // JAGGED_RUNTIME_CUDA_SIMULATEDGPU_H
