// What the C API and the Python package are offered for GPUs, apart from calls.

#include "Stream.h"

#include "jagged/Runtime/Package.h"

#include <algorithm>

using namespace jagged::runtime;

JaggedStatus jaggedOpenDevice(DLDevice device) {
  return guard([&] { Device::get(device); });
}

JaggedStatus jaggedCheck() {
  return guard([] {
    for (Device *device : Device::getAllOpen()) {
      Stream stream(device->place, nullptr);
      device->synchronize();
      stream.wait();
    }
  });
}

void jaggedFunctionUnload(const JaggedFunction *function) {
  guard([&] {
    for (Device *device : Device::getAllOpen())
      device->retire(function);
  });
}

JaggedStatus jaggedAllocateOnDevice(DLDevice device, void *stream, size_t bytes, void **block) {
  return guard([&] { *block = Stream(device, stream).allocate(std::max<size_t>(bytes, 1)); });
}

JaggedStatus jaggedFreeOnDevice(DLDevice device, void *stream, void *block) {
  return guard([&] { Stream(device, stream).free(block); });
}

JaggedStatus jaggedCopyToDevice(DLDevice device, void *stream, void *target, const void *source,
                                size_t bytes) {
  return guard([&] {
    Stream(device, stream).write(reinterpret_cast<DeviceAddress>(target), source, bytes);
  });
}

JaggedStatus jaggedCopyToHost(DLDevice device, void *stream, void *target, const void *source,
                              size_t bytes) {
  return guard([&] {
    Stream queue(device, stream);
    queue.read(target, reinterpret_cast<DeviceAddress>(source), bytes);
    ++counts.hostReads;
    queue.wait();
  });
}

JaggedStatus jaggedOrderStreams(DLDevice device, void *first, void *second) {
  return guard([&] { Stream(device, second).follow(first); });
}

void jagged::runtime::trimDevicePools() {
  guard([] {
    for (const Device *device : Device::getAllOpen()) {
      Device::Use use(*device);
      device->trimPool();
    }
  });
}

JaggedStatus jagged::runtime::locate(const void *address, DLDevice *device) {
  return guard([&] { *device = Device::locate(reinterpret_cast<DeviceAddress>(address)); });
}

JaggedStatus jagged::runtime::queryCapture(DLDevice device, void *stream, bool *isCapturing) {
  return guard([&] { *isCapturing = Stream(device, stream).isCapturing(); });
}

JaggedStatus jagged::runtime::allocateForGood(DLDevice device, size_t bytes, void **block) {
  return guard([&] {
    DeviceAddress address = Stream(device, nullptr).device.allocateForGood(bytes);
    *block = reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
  });
}

JaggedStatus jagged::runtime::copyAtOnce(DLDevice device, void *target, const void *source,
                                         bool isFromHost, size_t bytes) {
  return guard([&] {
    const Device &gpu = Device::get(device);
    Device::Use use(gpu);
    auto to = reinterpret_cast<DeviceAddress>(target),
         from = reinterpret_cast<DeviceAddress>(source);
    gpu.runAtOnce([&](void *stream) {
      return isFromHost ? gpu.driver.memcpyHtoDAsync(to, source, bytes, stream)
                        : gpu.driver.memcpyDtoDAsync(to, from, bytes, stream);
    });
    counts.bytesToDevice += isFromHost ? bytes : 0;
  });
}

uint64_t jaggedCountLaunches() { return counts.launches; }
uint64_t jaggedCountHostReads() { return counts.hostReads; }
uint64_t jaggedCountBytesToDevice() { return counts.bytesToDevice; }
uint64_t jaggedCountBytesToHost() { return counts.bytesToHost; }
