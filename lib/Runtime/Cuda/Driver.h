// The part of CUDA's driver API that the runtime uses. Handles are pointers, and 0 is success.

#ifndef JAGGED_RUNTIME_CUDA_DRIVER_H
#define JAGGED_RUNTIME_CUDA_DRIVER_H

#include <cstddef>
#include <cstdint>

namespace jagged::runtime {

using DeviceAddress = uint64_t;

struct Driver {
  // The numbers of cuda.h.
  static constexpr int kOutOfMemory = 2, kImplicitCapture = 906;
  static constexpr int kMajorVersion = 75, kMinorVersion = 76;
  static constexpr int kRelaxedCaptureMode = 2, kReleaseThreshold = 4, kPointerOrdinal = 9;
  static constexpr unsigned kNonBlockingStream = 1;
  static constexpr unsigned kEventWithoutTiming = 2;

  int (*init)(unsigned flags);
  int (*getErrorString)(int error, const char **text);
  int (*deviceGet)(int *device, int ordinal);
  int (*deviceGetAttribute)(int *value, int attribute, int device);
  int (*devicePrimaryCtxRetain)(void **context, int device);
  int (*ctxPushCurrent)(void *context);
  int (*ctxPopCurrent)(void **context);
  int (*ctxSynchronize)();
  int (*moduleLoadData)(void **module, const void *image);
  int (*moduleUnload)(void *module);
  int (*moduleGetFunction)(void **function, void *module, const char *name);
  int (*launchKernel)(void *function, unsigned gridX, unsigned gridY, unsigned gridZ,
                      unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                      void *stream, void **parameters, void **extra);
  int (*memHostAlloc)(void **memory, size_t bytes, unsigned flags);
  int (*memAlloc)(DeviceAddress *address, size_t bytes);
  int (*memAllocAsync)(DeviceAddress *address, size_t bytes, void *stream);
  int (*memFreeAsync)(DeviceAddress address, void *stream);
  int (*deviceGetMemPool)(void **pool, int device);
  int (*memPoolGetAttribute)(void *pool, int attribute, void *value);
  int (*memPoolSetAttribute)(void *pool, int attribute, void *value);
  int (*memPoolTrimTo)(void *pool, size_t keptBytes);
  int (*pointerGetAttribute)(void *value, int attribute, DeviceAddress address);
  int (*memcpyHtoDAsync)(DeviceAddress target, const void *source, size_t bytes, void *stream);
  int (*memcpyDtoHAsync)(void *target, DeviceAddress source, size_t bytes, void *stream);
  int (*memcpyDtoDAsync)(DeviceAddress target, DeviceAddress source, size_t bytes, void *stream);
  int (*memsetD8Async)(DeviceAddress target, unsigned char value, size_t count, void *stream);
  int (*memsetD32Async)(DeviceAddress target, unsigned value, size_t count, void *stream);
  int (*streamCreate)(void **stream, unsigned flags);
  int (*streamDestroy)(void *stream);
  int (*streamSynchronize)(void *stream);
  int (*streamIsCapturing)(void *stream, int *status);
  int (*streamWaitEvent)(void *stream, void *event, unsigned flags);
  int (*threadExchangeStreamCaptureMode)(int *mode);
  int (*eventCreate)(void **event, unsigned flags);
  int (*eventRecord)(void *event, void *stream);
  int (*eventDestroy)(void *event);
};

/// Both 0 and 1 name the stream that cannot be captured, and that waits for all blocking streams.
inline bool isLegacyStream(void *stream) { return reinterpret_cast<uintptr_t>(stream) <= 1; }

/// Opens NVIDIA's driver, or throws.
Driver openCudaDriver();

/// A stand-in, for kernels that are compiled for the host.
Driver getSimulatedDriver();

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_CUDA_DRIVER_H
