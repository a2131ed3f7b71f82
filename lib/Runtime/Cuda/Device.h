// A GPU, real or simulated, and what all calls on it share.

#ifndef JAGGED_RUNTIME_CUDA_DEVICE_H
#define JAGGED_RUNTIME_CUDA_DEVICE_H

#include "../Errors.h"
#include "Driver.h"

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace jagged::runtime {

/// A status buffer, which is in device memory.
struct Status {
  FaultRecord fault;
  int64_t isClaimed = 0;
};

/// Where a host read arrives. It is pinned, since a copy to any other memory is a wait of its own.
struct Mailbox {
  Status status;
  std::array<char, 1024> values;
};

class Device {
public:
  /// Opens the device at the first call, or throws.
  static Device &get(DLDevice place);
  static std::vector<Device *> getAllOpen();

  /// The GPU that holds `address`, or throws. It opens none, since a context takes much memory.
  static DLDevice locate(DeviceAddress address);

  /// Makes the primary context current on this thread. All but `retire` needs one to be alive.
  class Use {
  public:
    explicit Use(const Device &device);
    Use(const Use &) = delete;
    ~Use();

  private:
    const Device &device;
  };

  /// Throws unless the driver's `result` is success.
  void check(int result, const char *action) const;

  /// Loads the kernels of `owner` at their first use. `name` must live as long as `owner`.
  void *findKernel(const JaggedFunction *owner, const void *image, const char *name,
                   bool isCaptured);
  /// The same for a copy of the bytes at `host`.
  DeviceAddress findConstant(const JaggedFunction *owner, const void *host, size_t bytes,
                             bool isCaptured);
  /// Gives up the kernels and the constants of `owner`.
  void retire(const JaggedFunction *owner);
  /// Waits for all streams, and releases the kernels and the memory that were given up. It spoils a
  /// capture on any stream, and CUDA cannot say whether there is one, so only the host may ask.
  void synchronize();

  /// From the stream-ordered pool or, during a capture, from the graph.
  DeviceAddress allocate(size_t bytes, void *stream, bool isCaptured);
  void free(DeviceAddress block, void *stream);
  /// Returns what the pool keeps for later to the driver.
  void trimPool() const;

  /// These two take effect now even during a capture. `write` queues work, and gives its result.
  DeviceAddress allocateForGood(size_t bytes) const;
  void runAtOnce(const std::function<int(void *stream)> &write) const;

  /// Where the kernels of calls that do not wait record a fault.
  DeviceAddress getStatusBuffer() const { return status; }

  Mailbox *borrowMailbox();
  void takeBack(Mailbox *mailbox) noexcept;

  /// A pinned copy that lasts, for a graph to read at each replay. Equal contents share one.
  const void *keep(const void *source, size_t bytes);

  const DLDevice place;
  const Driver driver;
  /// Held to take a fault from the status buffer, so that only one call raises it.
  std::mutex faultMutex;

private:
  struct Module {
    /// Held while it loads, which must not stall other programs.
    std::mutex mutex;
    void *handle = nullptr;
    std::map<const char *, void *> kernels;
    std::map<const void *, DeviceAddress> constants;
    bool isInGraph = false;
  };

  Device(DLDevice place, Driver driver);
  Module &findModule(const JaggedFunction *owner);
  void *allocatePinned(size_t bytes) const;

  void keepFreedMemory(int device);

  void *context = nullptr, *pool = nullptr;
  DeviceAddress status = 0;
  /// Guards the rest.
  std::mutex mutex;
  std::map<const JaggedFunction *, Module> modules;
  std::vector<void *> retired;
  std::set<DeviceAddress> graphBlocks;
  /// For each stream, the blocks that a capture kept it from freeing, and under `this` the
  /// constants of retired programs.
  std::multimap<void *, DeviceAddress> unfreed;
  std::vector<Mailbox *> spareMailboxes;
  size_t mailboxCount = 0;
  std::map<std::string, const void *> kept;
};

/// Managed memory counts as that of its GPU.
inline DLDevice normalize(DLDevice place) {
  return {place.device_type == kDLCUDAManaged ? kDLCUDA : place.device_type, place.device_id};
}

/// Such as "the host" or "CUDA device 1".
std::string describe(DLDevice place);

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_CUDA_DEVICE_H
