#include "Driver.h"

#include "../Errors.h"

#include <dlfcn.h>

namespace jagged::runtime {

Driver openCudaDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    throw makeError(JAGGED_INVALID_VALUE, "the cuda target needs NVIDIA's driver: ", dlerror());
  auto find = [&](auto &function, const char *name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    if (function == nullptr)
      throw makeError(JAGGED_INVALID_VALUE, "the CUDA driver is too old to have ", name);
  };
  // Where cuda.h maps a name to a later version, the plain symbol is the old, 32-bit one.
  Driver driver = {};
  find(driver.init, "cuInit");
  find(driver.getErrorString, "cuGetErrorString");
  find(driver.deviceGet, "cuDeviceGet");
  find(driver.deviceGetAttribute, "cuDeviceGetAttribute");
  find(driver.devicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain");
  find(driver.ctxPushCurrent, "cuCtxPushCurrent_v2");
  find(driver.ctxPopCurrent, "cuCtxPopCurrent_v2");
  find(driver.ctxSynchronize, "cuCtxSynchronize");
  find(driver.moduleLoadData, "cuModuleLoadData");
  find(driver.moduleUnload, "cuModuleUnload");
  find(driver.moduleGetFunction, "cuModuleGetFunction");
  find(driver.launchKernel, "cuLaunchKernel");
  find(driver.memHostAlloc, "cuMemHostAlloc");
  find(driver.memAlloc, "cuMemAlloc_v2");
  find(driver.memAllocAsync, "cuMemAllocAsync");
  find(driver.memFreeAsync, "cuMemFreeAsync");
  find(driver.memcpyHtoDAsync, "cuMemcpyHtoDAsync_v2");
  find(driver.memcpyDtoHAsync, "cuMemcpyDtoHAsync_v2");
  find(driver.memsetD8Async, "cuMemsetD8Async");
  find(driver.memsetD32Async, "cuMemsetD32Async");
  find(driver.streamCreate, "cuStreamCreate");
  find(driver.streamDestroy, "cuStreamDestroy_v2");
  find(driver.streamSynchronize, "cuStreamSynchronize");
  find(driver.streamIsCapturing, "cuStreamIsCapturing");
  find(driver.streamWaitEvent, "cuStreamWaitEvent");
  find(driver.threadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode");
  find(driver.eventCreate, "cuEventCreate");
  find(driver.eventRecord, "cuEventRecord");
  find(driver.eventDestroy, "cuEventDestroy_v2");
  find(driver.memcpyDtoDAsync, "cuMemcpyDtoDAsync_v2");
  find(driver.deviceGetMemPool, "cuDeviceGetMemPool");
  find(driver.memPoolGetAttribute, "cuMemPoolGetAttribute");
  find(driver.memPoolSetAttribute, "cuMemPoolSetAttribute");
  find(driver.memPoolTrimTo, "cuMemPoolTrimTo");
  find(driver.pointerGetAttribute, "cuPointerGetAttribute");
  return driver;
}

} // namespace jagged::runtime
