#include "Device.h"
#include "Stream.h"

#include <cstring>
#include <memory>
#include <utility>

namespace jagged::runtime {
namespace {

static_assert(offsetof(Status, isClaimed) == sizeof(int64_t) * abi::kFaultWords);

/// Kernels are PTX for sm_80.
constexpr int kOldestChip = 8;

/// Never destroyed: at exit the driver may be gone already.
struct OpenDevices {
  static OpenDevices &get() {
    static auto &devices = *new OpenDevices;
    return devices;
  }

  std::mutex mutex;
  std::vector<Device *> list;
};

/// While a graph is captured, CUDA refuses calls that a replay would not repeat, unless the thread
/// says that it means them to happen once.
class OutsideCapture {
public:
  explicit OutsideCapture(const Device &device) : driver(device.driver) {
    device.check(driver.threadExchangeStreamCaptureMode(&mode), "set the capture mode");
  }
  OutsideCapture(const OutsideCapture &) = delete;
  ~OutsideCapture() { driver.threadExchangeStreamCaptureMode(&mode); }

private:
  const Driver &driver;
  int mode = Driver::kRelaxedCaptureMode;
};

} // namespace

std::string describe(DLDevice place) {
  std::string ordinal = std::to_string(place.device_id);
  if (place.device_type == kDLCUDA)
    return "CUDA device " + ordinal;
  if (place.device_type == JAGGED_SIMULATED_GPU)
    return "simulated GPU " + ordinal;
  if (place.device_type == kDLCPU || place.device_type == kDLCUDAHost)
    return "the host";
  return "a device of DLPack type " + std::to_string(place.device_type);
}

Device &Device::get(DLDevice place) {
  place = normalize(place);
  OpenDevices &open = OpenDevices::get();
  std::scoped_lock lock(open.mutex);
  for (Device *device : open.list)
    if (device->place.device_type == place.device_type &&
        device->place.device_id == place.device_id)
      return *device;
  if (place.device_type != kDLCUDA && place.device_type != JAGGED_SIMULATED_GPU)
    throw makeError(JAGGED_INVALID_VALUE, "expected a GPU, but got ", describe(place));
  return *open.list.emplace_back(
      new Device(place, place.device_type == kDLCUDA ? openCudaDriver() : getSimulatedDriver()));
}

std::vector<Device *> Device::getAllOpen() {
  OpenDevices &open = OpenDevices::get();
  std::scoped_lock lock(open.mutex);
  return open.list;
}

DLDevice Device::locate(DeviceAddress address) {
  int ordinal = 0;
  for (const Device *device : getAllOpen())
    if (device->driver.pointerGetAttribute(&ordinal, Driver::kPointerOrdinal, address) == 0)
      return {device->place.device_type, ordinal};
  Driver driver = openCudaDriver();
  if (driver.init(0) != 0 ||
      driver.pointerGetAttribute(&ordinal, Driver::kPointerOrdinal, address) != 0)
    throw makeError(JAGGED_INVALID_VALUE, "CUDA does not know the array's address");
  return {kDLCUDA, ordinal};
}

Device::Device(DLDevice place, Driver driver) : place(place), driver(driver) {
  int device = 0, major = 0, minor = 0;
  check(driver.init(0), "start");
  check(driver.deviceGet(&device, place.device_id), ("find " + describe(place)).c_str());
  check(driver.deviceGetAttribute(&major, Driver::kMajorVersion, device), "name the chip");
  check(driver.deviceGetAttribute(&minor, Driver::kMinorVersion, device), "name the chip");
  if (major < kOldestChip)
    throw makeError(JAGGED_INVALID_VALUE, describe(place), " is sm_", major, minor,
                    ", but the kernels need sm_", kOldestChip, "0 or later");
  check(driver.devicePrimaryCtxRetain(&context, device), "open the device");
  Use use(*this);
  // The first call may come during a capture.
  keepFreedMemory(device);
  status = allocateForGood(sizeof(Status));
  runAtOnce([&](void *stream) { return driver.memsetD8Async(status, 0, sizeof(Status), stream); });
}

/// By default the pool gives up all free memory at each wait, and the next call must map it again.
/// A limit that the host has chosen stays.
void Device::keepFreedMemory(int device) {
  OutsideCapture once(*this);
  uint64_t chosen = 0, most = uint64_t{1} << 30;
  if (driver.deviceGetMemPool(&pool, device) == 0 &&
      driver.memPoolGetAttribute(pool, Driver::kReleaseThreshold, &chosen) == 0 && chosen == 0)
    check(driver.memPoolSetAttribute(pool, Driver::kReleaseThreshold, &most), "set up its pool");
}

void Device::trimPool() const {
  OutsideCapture ofOthers(*this);
  if (pool != nullptr)
    check(driver.memPoolTrimTo(pool, 0), "release memory");
}

DeviceAddress Device::allocateForGood(size_t bytes) const {
  OutsideCapture once(*this);
  DeviceAddress block = 0;
  check(driver.memAlloc(&block, bytes), "allocate");
  return block;
}

void Device::runAtOnce(const std::function<int(void *stream)> &write) const {
  // A capture leaves a stream alone that blocks no other.
  OutsideCapture once(*this);
  void *stream = nullptr;
  check(driver.streamCreate(&stream, Driver::kNonBlockingStream), "create a stream");
  std::unique_ptr<void, int (*)(void *)> owner(stream, driver.streamDestroy);
  check(write(stream), "write to the device");
  check(driver.streamSynchronize(stream), "wait for the device");
}

void Device::check(int result, const char *action) const {
  if (result == 0)
    return;
  const char *cause = nullptr;
  driver.getErrorString(result, &cause);
  throw makeError(result == Driver::kOutOfMemory ? JAGGED_OUT_OF_MEMORY : JAGGED_INVALID_VALUE,
                  "CUDA cannot ", action, ": ", cause != nullptr ? cause : "unknown error", " (",
                  result, ")");
}

Device::Use::Use(const Device &device) : device(device) {
  device.check(device.driver.ctxPushCurrent(device.context), "use the device");
}

Device::Use::~Use() {
  void *popped = nullptr;
  device.driver.ctxPopCurrent(&popped);
}

Device::Module &Device::findModule(const JaggedFunction *owner) {
  std::scoped_lock lock(mutex);
  return modules[owner];
}

DeviceAddress Device::findConstant(const JaggedFunction *owner, const void *host, size_t bytes,
                                   bool isCaptured) {
  Module &module = findModule(owner);
  std::scoped_lock loading(module.mutex);
  module.isInGraph |= isCaptured;
  DeviceAddress &known = module.constants[host];
  if (known == 0) {
    DeviceAddress copy = allocateForGood(std::max<size_t>(bytes, 1));
    runAtOnce([&](void *stream) { return driver.memcpyHtoDAsync(copy, host, bytes, stream); });
    counts.bytesToDevice += bytes;
    known = copy;
  }
  return known;
}

void *Device::findKernel(const JaggedFunction *owner, const void *image, const char *name,
                         bool isCaptured) {
  Module &module = findModule(owner);
  std::scoped_lock loading(module.mutex);
  module.isInGraph |= isCaptured;
  void *&kernel = module.kernels[name];
  if (kernel != nullptr)
    return kernel;
  OutsideCapture once(*this);
  if (module.handle == nullptr) {
    keepNotes(*owner);
    check(driver.moduleLoadData(&module.handle, image), "load the kernels");
  }
  check(driver.moduleGetFunction(&kernel, module.handle, name), "find a kernel");
  return kernel;
}

void Device::retire(const JaggedFunction *owner) {
  // A garbage collector may call this at any time. Unloading now would spoil a capture that is
  // under way, and a graph may be replayed for as long as the process lives.
  std::scoped_lock lock(mutex);
  auto module = modules.extract(owner);
  if (!module || module.mapped().isInGraph)
    return;
  if (module.mapped().handle != nullptr)
    retired.push_back(module.mapped().handle);
  // No stream has this handle, so they wait until all have finished.
  for (auto [host, copy] : module.mapped().constants)
    if (copy != 0)
      unfreed.emplace(this, copy);
}

void Device::synchronize() {
  std::unique_lock lock(mutex);
  std::vector<void *> unused = std::exchange(retired, {});
  std::multimap<void *, DeviceAddress> blocks = std::exchange(unfreed, {});
  lock.unlock();
  if (int result = driver.ctxSynchronize()) {
    lock.lock();
    retired.insert(retired.end(), unused.begin(), unused.end());
    unfreed.merge(blocks);
    check(result, "wait for the device");
  }
  for (void *module : unused)
    check(driver.moduleUnload(module), "unload kernels");
  for (auto [stream, block] : blocks)
    check(driver.memFreeAsync(block, nullptr), "free memory");
}

DeviceAddress Device::allocate(size_t bytes, void *stream, bool isCaptured) {
  OutsideCapture ofOthers(*this);
  std::unique_lock lock(mutex);
  while (auto late = isCaptured ? decltype(unfreed)::node_type() : unfreed.extract(stream))
    check(driver.memFreeAsync(late.mapped(), stream), "free memory");
  lock.unlock();
  DeviceAddress block = 0;
  int result = driver.memAllocAsync(&block, bytes, stream);
  if (result == Driver::kOutOfMemory)
    throw makeError(JAGGED_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes on ", describe(place));
  check(result, "allocate");
  if (isCaptured) {
    lock.lock();
    graphBlocks.insert(block);
  }
  return block;
}

void Device::free(DeviceAddress block, void *stream) {
  int capture = 0;
  int result = driver.streamIsCapturing(stream, &capture);
  std::unique_lock lock(mutex);
  bool isOfGraph = graphBlocks.erase(block) != 0;
  // A garbage collector may call this during a capture, which can free only what a graph has
  // allocated, and which may have put the legacy stream out of use.
  if (result == Driver::kImplicitCapture || (capture != 0 && !isOfGraph)) {
    unfreed.emplace(stream, block);
    return;
  }
  lock.unlock();
  OutsideCapture ofOthers(*this);
  check(driver.memFreeAsync(block, stream), "free memory");
}

void *Device::allocatePinned(size_t bytes) const {
  OutsideCapture once(*this);
  void *memory = nullptr;
  check(driver.memHostAlloc(&memory, bytes, 0), "allocate pinned memory");
  return memory;
}

Mailbox *Device::borrowMailbox() {
  std::scoped_lock lock(mutex);
  if (spareMailboxes.empty()) {
    // So that taking one back cannot fail.
    spareMailboxes.reserve(++mailboxCount);
    return new (allocatePinned(sizeof(Mailbox))) Mailbox;
  }
  Mailbox *mailbox = spareMailboxes.back();
  spareMailboxes.pop_back();
  return mailbox;
}

void Device::takeBack(Mailbox *mailbox) noexcept {
  std::scoped_lock lock(mutex);
  spareMailboxes.push_back(mailbox);
}

const void *Device::keep(const void *source, size_t bytes) {
  std::scoped_lock lock(mutex);
  const void *&copy = kept[std::string(static_cast<const char *>(source), bytes)];
  if (copy == nullptr)
    copy = std::memcpy(allocatePinned(bytes), source, bytes);
  return copy;
}

} // namespace jagged::runtime
