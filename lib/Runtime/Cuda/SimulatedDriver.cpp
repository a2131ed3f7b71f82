// The stand-in for the driver. Its addresses are not valid on the host, every access of a kernel is
// held against the allocations, and it refuses the launches that CUDA refuses.

#include "Driver.h"
#include "SimulatedBlock.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace jagged::simulator {
namespace {

using runtime::DeviceAddress;

/// CUDA's own numbers.
enum Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = runtime::Driver::kOutOfMemory,
  kInvalidContext = 201,
  kNotFound = 500,
  kIllegalAddress = 700,
  kLaunchTimeout = 702,
  kMisalignedAddress = 716,
};

constexpr DeviceAddress kDeviceBit = DeviceAddress{1} << 62;
constexpr size_t kAllocationAlignment = 256;

/// The size of each allocation.
std::map<DeviceAddress, size_t> allocations;
Result launchResult = kSuccess;
thread_local int currentContexts = 0;

/// Null unless all the bytes lie in one allocation.
void *findMemory(DeviceAddress address, size_t bytes) {
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin())
    return nullptr;
  auto [start, size] = *std::prev(next);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a device address is a number.
  return address - start + bytes <= size ? reinterpret_cast<void *>(address ^ kDeviceBit) : nullptr;
}

int describe(int error, const char **text) {
  static const std::map<int, const char *> texts = {
      {kInvalidValue, "invalid argument"},
      {kOutOfMemory, "out of memory"},
      {kInvalidContext, "no context is current"},
      {kNotFound, "the module has no such kernel"},
      {kIllegalAddress, "a kernel made an access outside every allocation"},
      {kLaunchTimeout, "some threads of a block never reach a barrier or a shuffle"},
      {kMisalignedAddress, "a kernel made a misaligned access"}};
  *text = texts.at(error);
  return kSuccess;
}

int allocate(DeviceAddress *address, size_t bytes, void *) {
  void *memory = nullptr;
  if (currentContexts == 0)
    return kInvalidContext;
  if (posix_memalign(&memory, kAllocationAlignment, bytes) != 0)
    return kOutOfMemory;
  // So that a cell that no kernel writes does not pass for a zero.
  std::memset(memory, 0xCD, bytes);
  *address = reinterpret_cast<DeviceAddress>(memory) | kDeviceBit;
  allocations[*address] = bytes;
  return kSuccess;
}

int deallocate(DeviceAddress address, void *) {
  void *memory = findMemory(address, 0);
  if (allocations.erase(address) == 0)
    return kInvalidValue;
  std::free(memory);
  return kSuccess;
}

int copy(void *target, const void *source, size_t bytes) {
  if (target == nullptr || source == nullptr)
    return kInvalidValue;
  std::memcpy(target, source, bytes);
  return kSuccess;
}

int findKernel(void **function, void *module, const char *name) {
  for (auto *kernel = static_cast<Kernel *>(module); kernel->name != nullptr; ++kernel)
    if (std::strcmp(kernel->name, name) == 0) {
      *function = kernel;
      return kSuccess;
    }
  return kNotFound;
}

int launch(void *function, unsigned gridX, unsigned gridY, unsigned gridZ, unsigned blockX,
           unsigned blockY, unsigned blockZ, unsigned, void *, void **parameters, void **) {
  if (currentContexts == 0)
    return kInvalidContext;
  if (gridX == 0 || gridX > INT32_MAX || blockX == 0 || blockX > 1024 || gridY != 1 || gridZ != 1 ||
      blockY != 1 || blockZ != 1)
    return kInvalidValue;
  std::vector<int32_t> order(gridX);
  std::iota(order.begin(), order.end(), 0);
  if (const char *seed = std::getenv("JAGGED_SIM_SEED")) {
    std::seed_seq bytes(seed, seed + std::strlen(seed));
    std::shuffle(order.begin(), order.end(), std::mt19937(bytes));
  }
  Launch shape = {static_cast<Kernel *>(function), parameters, static_cast<int32_t>(gridX),
                  static_cast<int32_t>(blockX)};
  for (int32_t block : order)
    if (launchResult == kSuccess && !runBlock(shape, block))
      launchResult = kLaunchTimeout;
  return std::exchange(launchResult, kSuccess);
}

} // namespace

void *access(uint64_t address, uint64_t bytes, uint64_t alignment) {
  void *memory = findMemory(address, bytes);
  if (memory != nullptr && address % alignment == 0)
    return memory;
  launchResult = memory == nullptr ? kIllegalAddress : kMisalignedAddress;
  alignas(kAllocationAlignment) static std::array<char, kAllocationAlignment> nowhere;
  nowhere = {};
  return nowhere.data();
}

} // namespace jagged::simulator

jagged::runtime::Driver jagged::runtime::getSimulatedDriver() {
  using namespace simulator;
  auto succeed = [](auto...) -> int { return kSuccess; };
  Driver driver = {};
  driver.init = succeed;
  driver.getErrorString = describe;
  driver.deviceGet = succeed;
  driver.devicePrimaryCtxRetain = succeed;
  driver.ctxPushCurrent = [](void *) -> int {
    ++currentContexts;
    return kSuccess;
  };
  driver.ctxPopCurrent = [](void **) -> int {
    --currentContexts;
    return kSuccess;
  };
  driver.moduleLoadData = [](void **module, const void *image) -> int {
    *module = const_cast<void *>(image);
    return kSuccess;
  };
  driver.moduleGetFunction = findKernel;
  driver.launchKernel = launch;
  driver.memAllocAsync = allocate;
  driver.memFreeAsync = deallocate;
  driver.memcpyHtoDAsync = [](DeviceAddress target, const void *source, size_t bytes, void *) {
    return copy(findMemory(target, bytes), source, bytes);
  };
  driver.memcpyDtoHAsync = [](void *target, DeviceAddress source, size_t bytes, void *) {
    return copy(target, findMemory(source, bytes), bytes);
  };
  driver.streamSynchronize = succeed;
  return driver;
}
