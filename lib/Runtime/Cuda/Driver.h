// The part of CUDA's driver API that the runtime uses. Handles are pointers, and 0 is success.

#ifndef JAGGED_RUNTIME_CUDA_DRIVER_H
#define JAGGED_RUNTIME_CUDA_DRIVER_H

#include <cstddef>
#include <cstdint>

namespace jagged::runtime {

using DeviceAddress = uint64_t;

struct Driver {
  static constexpr int kOutOfMemory = 2;

  int (*init)(unsigned flags);
  int (*getErrorString)(int error, const char **text);
  int (*deviceGet)(int *device, int ordinal);
  int (*devicePrimaryCtxRetain)(void **context, int device);
  int (*ctxPushCurrent)(void *context);
  int (*ctxPopCurrent)(void **context);
  int (*moduleLoadData)(void **module, const void *image);
  int (*moduleGetFunction)(void **function, void *module, const char *name);
  int (*launchKernel)(void *function, unsigned gridX, unsigned gridY, unsigned gridZ,
                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                      void *stream, void **parameters, void **extra);
  int (*memAllocAsync)(DeviceAddress *address, size_t bytes, void *stream);
  int (*memFreeAsync)(DeviceAddress address, void *stream);
  int (*memcpyHtoDAsync)(DeviceAddress target, const void *source, size_t bytes, void *stream);
  int (*memcpyDtoHAsync)(void *target, DeviceAddress source, size_t bytes, void *stream);
  int (*streamSynchronize)(void *stream);
};

/// Opens NVIDIA's driver, or throws.
Driver openCudaDriver();

/// A stand-in, for kernels that are compiled for the host. One thread may use it at a time.
Driver getSimulatedDriver();

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_CUDA_DRIVER_H
