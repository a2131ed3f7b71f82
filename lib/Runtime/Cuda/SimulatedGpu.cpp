#include "SimulatedGpu.h"

#include "jagged/Runtime/Simulator.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace jagged::simulator {

static constexpr DeviceAddress kDeviceBit = DeviceAddress{1} << 62;

static void *toHost(DeviceAddress address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a device address is a number.
  return reinterpret_cast<void *>(address & ~kDeviceBit);
}

void Queue::add(Work work) {
  if (capture)
    return capture->push_back(std::move(work));
  pending.push_back(std::move(work));
  ++added;
}

void Queue::runUpTo(uint64_t count) {
  while (added - pending.size() < count) {
    Work work = std::move(pending.front());
    pending.pop_front();
    work();
  }
}

std::mutex &Gpu::getMutex() {
  static std::mutex mutex;
  // A forked child must not find it held by a thread that it does not have.
  auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static int forks = pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

Gpu &Gpu::get(int ordinal) {
  // Never destroyed, since results may outlive static objects.
  static auto &gpus = *new std::array<Gpu, kCount>;
  return gpus.at(ordinal);
}

std::vector<Gpu *> &Gpu::getContexts() {
  static thread_local std::vector<Gpu *> contexts;
  return contexts;
}

Queue &Gpu::getQueue(void *stream) {
  return queues[runtime::isLegacyStream(stream) ? nullptr : stream];
}

Queue *Gpu::findBlockingCapture(void *stream) {
  if (runtime::isLegacyStream(stream))
    for (auto &[handle, queue] : queues)
      if (queue.capture && queue.isBlocking)
        return &queue;
  return nullptr;
}

Result Gpu::admit(void *stream) {
  if (Queue *blocking = findBlockingCapture(stream)) {
    blocking->isSpoiled = true;
    return kImplicitCapture;
  }
  return getQueue(stream).isSpoiled ? kCaptureInvalidated : kSuccess;
}

DeviceAddress Gpu::allocate(size_t bytes) {
  void *memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes) != 0)
    return 0;
  // So that a cell that no kernel writes does not pass for a zero.
  std::memset(memory, 0xCD, bytes);
  DeviceAddress address = reinterpret_cast<DeviceAddress>(memory) | kDeviceBit;
  allocations[address] = bytes;
  return address;
}

void Gpu::free(DeviceAddress address) {
  if (allocations.erase(address) == 0)
    return fail(kInvalidValue);
  std::free(toHost(address));
}

void *Gpu::find(DeviceAddress address, size_t bytes) const {
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin())
    return nullptr;
  auto [start, size] = *std::prev(next);
  return address - start + bytes <= size ? toHost(address) : nullptr;
}

void Gpu::fail(Result result) {
  if (failure == kSuccess)
    failure = result;
}

bool spoilsCapture() {
  bool isCapturing = false;
  for (int ordinal = 0; ordinal < Gpu::kCount; ++ordinal)
    for (auto &[stream, queue] : Gpu::get(ordinal).queues)
      if (queue.capture)
        isCapturing = queue.isSpoiled = true;
  return isCapturing;
}

void *access(uint64_t address, uint64_t bytes, uint64_t alignment) {
  Gpu &gpu = *Gpu::getContexts().back();
  void *memory = gpu.find(address, bytes);
  if (memory != nullptr && address % alignment == 0)
    return memory;
  gpu.fail(memory == nullptr ? kIllegalAddress : kMisalignedAddress);
  alignas(Gpu::kAlignment) static std::array<char, Gpu::kAlignment> nowhere;
  nowhere = {};
  return nowhere.data();
}

void recover(int ordinal) {
  std::scoped_lock lock(Gpu::getMutex());
  Gpu::get(ordinal).failure = kSuccess;
}

void beginCapture(int ordinal, void *stream, bool isBlocking) {
  std::scoped_lock lock(Gpu::getMutex());
  Queue &queue = Gpu::get(ordinal).getQueue(stream);
  queue.capture.emplace();
  queue.isSpoiled = runtime::isLegacyStream(stream);
  queue.isBlocking = isBlocking;
}

Graph endCapture(int ordinal, void *stream) {
  std::scoped_lock lock(Gpu::getMutex());
  Queue &queue = Gpu::get(ordinal).getQueue(stream);
  std::optional<std::vector<Work>> captured = std::exchange(queue.capture, std::nullopt);
  if (std::exchange(queue.isSpoiled, false) || !captured)
    return nullptr;
  return [ordinal, nodes = std::move(*captured)](void *target) {
    std::scoped_lock lock(Gpu::getMutex());
    for (const Work &node : nodes)
      Gpu::get(ordinal).getQueue(target).add(node);
  };
}

} // namespace jagged::simulator
