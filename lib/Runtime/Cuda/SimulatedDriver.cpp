// The stand-in for the driver. It refuses the launches, the handles and the calls during a capture
// that CUDA refuses.

#include "SimulatedBlock.h"
#include "SimulatedGpu.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <string_view>
#include <utility>

namespace jagged::simulator {
namespace {

using runtime::Driver;

struct Function {
  const Gpu *gpu;
  const Kernel *kernel;
};
using Module = std::vector<Function>;

struct Event {
  const Gpu *gpu;
  Queue *queue = nullptr;
  uint64_t count = 0;
};

constexpr int kMostParameterBytes = 32764;
constexpr unsigned kMostSharedBytes = 48 << 10;

std::atomic<bool> isInitialized = false;
std::atomic<size_t> loadedModules = 0;
thread_local int captureMode = 0;

/// For the calls that a thread may make during a capture only in the relaxed mode.
bool isUnsafeNow() { return captureMode != Driver::kRelaxedCaptureMode && spoilsCapture(); }

/// Makes a function of the driver from one that takes the current GPU first.
template <auto kFunction, typename... Arguments>
int inContext(Arguments... arguments) {
  std::scoped_lock lock(Gpu::getMutex());
  if (Gpu::getContexts().empty())
    return kInvalidContext;
  Gpu &gpu = *Gpu::getContexts().back();
  return gpu.failure != kSuccess ? gpu.failure : kFunction(gpu, arguments...);
}

int getErrorString(int error, const char **text) {
  static const std::map<int, const char *> texts = {
      {kInvalidValue, "invalid argument"},
      {kOutOfMemory, "out of memory"},
      {kNotInitialized, "the driver has not been initialized"},
      {kInvalidDevice, "invalid device ordinal"},
      {kInvalidContext, "no context is current"},
      {kInvalidPtx, "a kernel has too many bytes of parameters"},
      {kInvalidHandle, "the handle belongs to another context"},
      {kNotFound, "the module has no such kernel"},
      {kIllegalAddress, "a kernel or a copy made an access outside every allocation"},
      {kLaunchTimeout, "some threads of a block never reach a barrier or a shuffle"},
      {kMisalignedAddress, "a kernel made a misaligned access"},
      {kCaptureUnsupported, "operation not permitted when stream is capturing"},
      {kCaptureInvalidated, "an earlier call has spoiled the capture"},
      {kImplicitCapture, "the legacy stream would depend on a capture"}};
  auto found = texts.find(error);
  *text = found != texts.end() ? found->second : nullptr;
  return *text != nullptr ? kSuccess : kInvalidValue;
}

Result loadModule(Gpu &gpu, void **module, const void *image) {
  if (isUnsafeNow())
    return kCaptureUnsupported;
  Module functions;
  for (const auto *kernel = static_cast<const Kernel *>(image); kernel->name != nullptr; ++kernel) {
    std::string_view sizes = kernel->parameterBytes;
    if (std::accumulate(sizes.begin(), sizes.end(), 0) > kMostParameterBytes)
      return kInvalidPtx;
    functions.push_back({&gpu, kernel});
  }
  *module = new Module(std::move(functions));
  ++loadedModules;
  return kSuccess;
}

Result unloadModule(Gpu &, void *module) {
  if (spoilsCapture())
    return kCaptureUnsupported;
  delete static_cast<Module *>(module);
  --loadedModules;
  return kSuccess;
}

Result findKernel(Gpu &, void **found, void *module, const char *name) {
  for (Function &function : *static_cast<Module *>(module))
    if (std::strcmp(function.kernel->name, name) == 0) {
      *found = &function;
      return kSuccess;
    }
  return kNotFound;
}

void runGrid(Gpu &gpu, const Launch &launch) {
  std::vector<int32_t> order(launch.blocks);
  std::iota(order.begin(), order.end(), 0);
  if (const char *seed = std::getenv("JAGGED_SIM_SEED")) {
    std::seed_seq bytes(seed, seed + std::strlen(seed));
    std::shuffle(order.begin(), order.end(), std::mt19937(bytes));
  }
  for (int32_t block : order)
    if (gpu.failure == kSuccess && !runBlock(launch, block))
      gpu.fail(kLaunchTimeout);
}

Result launch(Gpu &gpu, void *handle, unsigned gridX, unsigned gridY, unsigned gridZ,
              unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes, void *stream,
              void **parameters, void **) {
  auto [owner, kernel] = *static_cast<Function *>(handle);
  if (owner != &gpu)
    return kInvalidHandle;
  if (gridX == 0 || gridX > INT32_MAX || blockX == 0 || blockX > 1024 || gridY != 1 || gridZ != 1 ||
      blockY != 1 || blockZ != 1 || sharedBytes > kMostSharedBytes)
    return kInvalidValue;
  if (Result refusal = gpu.admit(stream))
    return refusal;
  std::vector<std::vector<char>> values;
  for (const char *bytes = kernel->parameterBytes; *bytes != 0; ++bytes, ++parameters)
    values.emplace_back(static_cast<char *>(*parameters),
                        static_cast<char *>(*parameters) + *bytes);
  gpu.getQueue(stream).add([&gpu, kernel = kernel, values, gridX, blockX]() mutable {
    std::vector<void *> pointers(values.size());
    std::transform(values.begin(), values.end(), pointers.begin(),
                   [](std::vector<char> &value) { return value.data(); });
    runGrid(gpu,
            {kernel, pointers.data(), static_cast<int32_t>(gridX), static_cast<int32_t>(blockX)});
  });
  return kSuccess;
}

Result allocatePinned(Gpu &gpu, void **memory, size_t bytes, unsigned) {
  if (isUnsafeNow())
    return kCaptureUnsupported;
  *memory = gpu.find(gpu.allocate(bytes), bytes);
  return *memory != nullptr ? kSuccess : kOutOfMemory;
}

Result allocateAtOnce(Gpu &gpu, DeviceAddress *address, size_t bytes) {
  if (isUnsafeNow())
    return kCaptureUnsupported;
  if (bytes == 0)
    return kInvalidValue;
  *address = gpu.allocate(bytes);
  return *address != 0 ? kSuccess : kOutOfMemory;
}

Result allocateMemory(Gpu &gpu, DeviceAddress *address, size_t bytes, void *stream) {
  if (Result refusal = gpu.admit(stream))
    return refusal;
  if (!gpu.getQueue(stream).capture)
    return allocateAtOnce(gpu, address, bytes);
  *address = gpu.allocate(bytes);
  gpu.graphAllocations.insert(*address);
  return *address != 0 ? kSuccess : kOutOfMemory;
}

Result freeMemory(Gpu &gpu, DeviceAddress address, void *stream) {
  if (Result refusal = gpu.admit(stream))
    return refusal;
  if (gpu.allocations.count(address) == 0)
    return kInvalidValue;
  Queue &queue = gpu.getQueue(stream);
  if (!queue.capture && isUnsafeNow())
    return kCaptureUnsupported;
  bool isOfGraph = gpu.graphAllocations.erase(address) != 0;
  // The graph needs that memory at each replay, so it stays.
  if (queue.capture)
    return isOfGraph ? kSuccess : kInvalidValue;
  if (queue.pending.empty())
    gpu.free(address);
  else
    queue.add([&gpu, address] { gpu.free(address); });
  return kSuccess;
}

/// Queues `work` on the bytes at `address`, which must be allocated both now and when it runs.
Result queueAccess(Gpu &gpu, void *stream, DeviceAddress address, size_t bytes,
                   const std::function<void(void *)> &work) {
  if (gpu.find(address, bytes) == nullptr)
    return kInvalidValue;
  if (Result refusal = gpu.admit(stream))
    return refusal;
  gpu.getQueue(stream).add([&gpu, address, bytes, work] {
    void *memory = gpu.find(address, bytes);
    memory != nullptr ? work(memory) : gpu.fail(kIllegalAddress);
  });
  return kSuccess;
}

Result copyIn(Gpu &gpu, DeviceAddress target, const void *source, size_t bytes, void *stream) {
  return queueAccess(gpu, stream, target, bytes, [=](void *to) { std::memcpy(to, source, bytes); });
}

Result copyOut(Gpu &gpu, void *target, DeviceAddress source, size_t bytes, void *stream) {
  return queueAccess(gpu, stream, source, bytes,
                     [=](void *from) { std::memcpy(target, from, bytes); });
}

Result copyWithin(Gpu &gpu, DeviceAddress target, DeviceAddress source, size_t bytes,
                  void *stream) {
  return queueAccess(gpu, stream, target, bytes, [=, &gpu](void *to) {
    void *from = gpu.find(source, bytes);
    from != nullptr ? (void)std::memcpy(to, from, bytes) : gpu.fail(kIllegalAddress);
  });
}

template <typename Unit>
Result fill(Gpu &gpu, DeviceAddress target, Unit value, size_t count, void *stream) {
  if (target % sizeof(Unit) != 0)
    return kInvalidValue;
  return queueAccess(gpu, stream, target, count * sizeof(Unit),
                     [=](void *to) { std::fill_n(static_cast<Unit *>(to), count, value); });
}

Result synchronizeStream(Gpu &gpu, void *stream) {
  if (Result refusal = gpu.admit(stream))
    return refusal;
  Queue &queue = gpu.getQueue(stream);
  if (queue.capture ? spoilsCapture() : isUnsafeNow())
    return kCaptureUnsupported;
  queue.runUpTo(queue.added);
  return gpu.failure;
}

Result synchronizeAll(Gpu &gpu) {
  if (spoilsCapture())
    return kCaptureUnsupported;
  for (auto &[stream, queue] : gpu.queues)
    queue.runUpTo(queue.added);
  return gpu.failure;
}

Result streamIsCapturing(Gpu &gpu, void *stream, int *status) {
  if (gpu.findBlockingCapture(stream) != nullptr)
    return kImplicitCapture;
  const Queue &queue = gpu.getQueue(stream);
  *status = queue.capture ? 1 + static_cast<int>(queue.isSpoiled) : 0;
  return kSuccess;
}

Result createStream(Gpu &, void **stream, unsigned) {
  *stream = new char;
  return kSuccess;
}

Result createEvent(Gpu &gpu, void **event, unsigned) {
  *event = new Event{&gpu};
  return kSuccess;
}

Result recordEvent(Gpu &gpu, void *handle, void *stream) {
  Event &event = *static_cast<Event *>(handle);
  if (event.gpu != &gpu)
    return kInvalidHandle;
  if (Result refusal = gpu.admit(stream))
    return refusal;
  Queue &queue = gpu.getQueue(stream);
  event = {&gpu, &queue, queue.added};
  return kSuccess;
}

Result waitForEvent(Gpu &gpu, void *stream, void *handle, unsigned) {
  if (Result refusal = gpu.admit(stream))
    return refusal;
  Event event = *static_cast<Event *>(handle);
  if (event.queue == nullptr)
    return kSuccess;
  Queue &queue = gpu.getQueue(stream);
  // Stricter than CUDA, which lets a capture spread to other streams.
  if ((queue.capture || event.queue->capture) && spoilsCapture())
    return kCaptureUnsupported;
  queue.add([event] { event.queue->runUpTo(event.count); });
  return kSuccess;
}

} // namespace

size_t countLoadedModules() { return loadedModules; }

} // namespace jagged::simulator

jagged::runtime::Driver jagged::runtime::getSimulatedDriver() {
  using namespace simulator;
  Driver driver = {};
  driver.init = [](unsigned flags) -> int {
    if (flags != 0)
      return kInvalidValue;
    isInitialized = true;
    return kSuccess;
  };
  driver.getErrorString = getErrorString;
  driver.deviceGet = [](int *device, int ordinal) -> int {
    if (!isInitialized)
      return kNotInitialized;
    *device = ordinal;
    return ordinal >= 0 && ordinal < Gpu::kCount ? kSuccess : kInvalidDevice;
  };
  driver.deviceGetAttribute = [](int *value, int attribute, int) -> int {
    *value = attribute == Driver::kMajorVersion ? 8 : 0;
    return kSuccess;
  };
  driver.devicePrimaryCtxRetain = [](void **context, int device) -> int {
    *context = &Gpu::get(device);
    return kSuccess;
  };
  driver.ctxPushCurrent = [](void *context) -> int {
    Gpu::getContexts().push_back(static_cast<Gpu *>(context));
    return kSuccess;
  };
  driver.ctxPopCurrent = [](void **) -> int {
    if (Gpu::getContexts().empty())
      return kInvalidContext;
    Gpu::getContexts().pop_back();
    return kSuccess;
  };
  driver.ctxSynchronize = inContext<synchronizeAll>;
  driver.moduleLoadData = inContext<loadModule>;
  driver.moduleUnload = inContext<unloadModule>;
  driver.moduleGetFunction = inContext<findKernel>;
  driver.launchKernel = inContext<launch>;
  driver.memHostAlloc = inContext<allocatePinned>;
  driver.memAlloc = inContext<allocateAtOnce>;
  driver.memAllocAsync = inContext<allocateMemory>;
  driver.memFreeAsync = inContext<freeMemory>;
  driver.deviceGetMemPool = [](void **pool, int device) -> int {
    *pool = &Gpu::get(device);
    return kSuccess;
  };
  driver.memPoolGetAttribute = [](void *pool, int attribute, void *value) -> int {
    *static_cast<uint64_t *>(value) = static_cast<Gpu *>(pool)->releaseThreshold;
    return attribute == Driver::kReleaseThreshold ? kSuccess : kInvalidValue;
  };
  driver.memPoolSetAttribute = [](void *pool, int attribute, void *value) -> int {
    static_cast<Gpu *>(pool)->releaseThreshold = *static_cast<uint64_t *>(value);
    return attribute == Driver::kReleaseThreshold ? kSuccess : kInvalidValue;
  };
  driver.memPoolTrimTo = [](void *pool, size_t) -> int {
    ++static_cast<Gpu *>(pool)->trims;
    return kSuccess;
  };
  driver.pointerGetAttribute = [](void *value, int attribute, DeviceAddress address) -> int {
    std::scoped_lock lock(Gpu::getMutex());
    for (int ordinal = 0; ordinal < Gpu::kCount; ++ordinal)
      if (attribute == Driver::kPointerOrdinal && Gpu::get(ordinal).find(address, 1) != nullptr) {
        *static_cast<int *>(value) = ordinal;
        return kSuccess;
      }
    return kInvalidValue;
  };
  driver.memcpyHtoDAsync = inContext<copyIn>;
  driver.memcpyDtoHAsync = inContext<copyOut>;
  driver.memcpyDtoDAsync = inContext<copyWithin>;
  driver.memsetD8Async = inContext<fill<unsigned char>>;
  driver.memsetD32Async = inContext<fill<unsigned>>;
  driver.streamCreate = inContext<createStream>;
  driver.streamDestroy = [](void *stream) -> int {
    delete static_cast<char *>(stream);
    return kSuccess;
  };
  driver.streamSynchronize = inContext<synchronizeStream>;
  driver.streamIsCapturing = inContext<streamIsCapturing>;
  driver.streamWaitEvent = inContext<waitForEvent>;
  driver.threadExchangeStreamCaptureMode = [](int *mode) -> int {
    std::swap(*mode, captureMode);
    return kSuccess;
  };
  driver.eventCreate = inContext<createEvent>;
  driver.eventRecord = inContext<recordEvent>;
  driver.eventDestroy = [](void *event) -> int {
    delete static_cast<Event *>(event);
    return kSuccess;
  };
  return driver;
}
