// What the Python package needs of the runtime beyond the C API.

#ifndef JAGGED_RUNTIME_PACKAGE_H
#define JAGGED_RUNTIME_PACKAGE_H

#include "jagged-c/Runtime.h"

namespace jagged::runtime {

/// A long call on the CPU asks `isInterrupted` five times a second, on the calling thread, and
/// fails if it says so. A call with a donated argument never asks, as it cannot be undone.
void setInterruption(JaggedContext *context, bool (*isInterrupted)());

/// From now on, the default executor uses the OpenMP of the loaded library at `path`, if it has
/// one.
/// `countSymbol` is its `int()` that gives the number of threads. A process that `mayBeForked` only
/// follows that number, since the threads may be gone.
void shareOpenMp(const char *path, const char *countSymbol, bool mayBeForked);

/// The part of `jaggedReleaseMemory` that concerns GPUs.
void trimDevicePools();

JaggedStatus locate(const void *address, DLDevice *device);

JaggedStatus queryCapture(DLDevice device, void *stream, bool *isCapturing);

/// Memory that is never freed. It may be asked for during a capture.
JaggedStatus allocateForGood(DLDevice device, size_t bytes, void **block);

/// Copies from the host or within the device, and waits. It does so at once, even during a capture.
JaggedStatus copyAtOnce(DLDevice device, void *target, const void *source, bool isFromHost,
                        size_t bytes);

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_PACKAGE_H
