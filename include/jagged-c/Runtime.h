// The runtime that compiled functions run in. It has no MLIR in it, and it never aborts, prints or
// throws: every failure is a status and a message.

#ifndef JAGGED_C_RUNTIME_H
#define JAGGED_C_RUNTIME_H

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JAGGED_EXPORT __attribute__((visibility("default")))

/// The DLPack device type of the simulator's memory, which takes the place of `kDLCUDA`.
#define JAGGED_SIMULATED_GPU kDLExtDev

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  JAGGED_OK = 0,
  /// Bad offsets, lengths, row ids, sizes or shapes, a false fact, or malformed IR.
  JAGGED_INVALID_VALUE = 1,
  /// An argument of the wrong element type, or the wrong number of arguments.
  JAGGED_INVALID_TYPE = 2,
  JAGGED_INDEX_OUT_OF_RANGE = 3,
  JAGGED_OUT_OF_MEMORY = 4,
} JaggedStatus;

/// The cause of the last failure on this thread. It is valid until the next failure.
JAGGED_EXPORT const char *jaggedLastError(void);

/// Supplies the memory of results and temporaries. `allocate` returns a block that is aligned to 64
/// bytes, or null; `bytes` is never 0. A result calls `deallocate` when it is deleted, on the
/// deleting thread, so `self` must outlive every result.
typedef struct {
  void *self;
  void *(*allocate)(void *self, size_t bytes);
  void (*deallocate)(void *self, void *block, size_t bytes);
} JaggedAllocator;

/// The same for the memory of a GPU. A block is used on `stream`, and is given back while that work
/// may still be queued, so it must be reused in the stream's order. Caching allocators do that.
typedef struct {
  void *self;
  void *(*allocate)(void *self, DLDevice device, void *stream, size_t bytes);
  void (*deallocate)(void *self, DLDevice device, void *stream, void *block, size_t bytes);
} JaggedDeviceAllocator;

/// Runs `task(data, i)` once for each i in [0, count), in any order and on any threads, and returns
/// when all have finished.
typedef struct {
  void *self;
  void (*parallelFor)(void *self, int64_t count, void (*task)(void *data, int64_t i), void *data);
} JaggedExecutor;

/// What the host lends to a call. Any number of calls may use one context at once.
typedef struct JaggedContext JaggedContext;

/// A context with the default allocator and executor, or null if memory has run out.
JAGGED_EXPORT JaggedContext *jaggedContextCreate(void);
JAGGED_EXPORT void jaggedContextDestroy(JaggedContext *context);
JAGGED_EXPORT void jaggedContextSetAllocator(JaggedContext *context, JaggedAllocator allocator);
JAGGED_EXPORT void jaggedContextSetExecutor(JaggedContext *context, JaggedExecutor executor);
/// By default, memory comes from `jaggedAllocateOnDevice`.
JAGGED_EXPORT void jaggedContextSetDeviceAllocator(JaggedContext *context,
                                                   JaggedDeviceAllocator allocator);
/// A `CUstream` of the arguments' device, which must outlive every result. Null is the default one.
JAGGED_EXPORT void jaggedContextSetStream(JaggedContext *context, void *stream);

/// The default allocator keeps a bounded amount of freed memory for later results.
JAGGED_EXPORT JaggedAllocator jaggedDefaultAllocator(void);
/// Returns that memory to the operating system, and what the pools of GPUs keep to the driver.
JAGGED_EXPORT void jaggedReleaseMemory(void);

/// Fails if there is no driver or no such GPU, or if it is too old. Any other use opens it too.
JAGGED_EXPORT JaggedStatus jaggedOpenDevice(DLDevice device);

/// Waits for every GPU that calls have used, and gives a fault that a kernel has recorded, once.
JAGGED_EXPORT JaggedStatus jaggedCheck(void);

/// Memory from the device's stream-ordered pool. Unless the host has given that a release
/// threshold, it keeps up to 1 GiB for later.
JAGGED_EXPORT JaggedStatus jaggedAllocateOnDevice(DLDevice device, void *stream, size_t bytes,
                                                  void **block);
JAGGED_EXPORT JaggedStatus jaggedFreeOnDevice(DLDevice device, void *stream, void *block);
/// When it returns, `source` is no longer needed, even by a graph that has captured the copy.
JAGGED_EXPORT JaggedStatus jaggedCopyToDevice(DLDevice device, void *stream, void *target,
                                              const void *source, size_t bytes);
/// A host read: it waits for `stream`, and gives a fault that a kernel has recorded.
JAGGED_EXPORT JaggedStatus jaggedCopyToHost(DLDevice device, void *stream, void *target,
                                            const void *source, size_t bytes);
/// Makes later work on `second` wait for the work that is queued on `first`.
JAGGED_EXPORT JaggedStatus jaggedOrderStreams(DLDevice device, void *first, void *second);

/// How many GPU kernels this process has launched, and how often it has waited for values from a
/// GPU. The copies that stage a call on host tensors are no host reads, but their bytes count.
JAGGED_EXPORT uint64_t jaggedCountLaunches(void);
JAGGED_EXPORT uint64_t jaggedCountHostReads(void);
JAGGED_EXPORT uint64_t jaggedCountBytesToDevice(void);
JAGGED_EXPORT uint64_t jaggedCountBytesToHost(void);

/// A compiled function and its signature.
typedef struct JaggedFunction JaggedFunction;

/// These count tensors: a jagged tensor is its values, then its offsets, outermost first, and a
/// scalar is a tensor of rank 0.
JAGGED_EXPORT size_t jaggedFunctionArgumentCount(const JaggedFunction *function);
JAGGED_EXPORT size_t jaggedFunctionResultCount(const JaggedFunction *function);
/// Whether argument `position` is a scalar, which is in host memory wherever the function runs.
JAGGED_EXPORT bool jaggedFunctionTakesScalar(const JaggedFunction *function, size_t position);

/// Gives up the GPU kernels of a function that is about to go. `jaggedProgramDestroy` calls it.
JAGGED_EXPORT void jaggedFunctionUnload(const JaggedFunction *function);

typedef struct {
  /// The caller owns it, and frees it with its `deleter`. Its strides are never null. Results
  /// that lie in one allocation have the same `manager_ctx`.
  DLManagedTensorVersioned *tensor;
  /// The argument whose memory `tensor` views, and which must outlive it, or -1.
  int64_t viewOfArgument;
} JaggedResult;

/// Calls `function`, with the defaults if `context` is null. Unless the function marks them
/// `jagged.donated` or `jagged.strided`, arguments are only read, and must be row-major without
/// gaps. Scalars are in host memory, and the other tensors all in one place, which the results
/// share. On a GPU the call only queues its work. A GPU function copies host tensors to device 0
/// and back. On failure there are no results and nothing stays allocated.
JAGGED_EXPORT JaggedStatus jaggedInvoke(const JaggedFunction *function,
                                        const JaggedContext *context, const DLTensor *arguments,
                                        size_t argumentCount, JaggedResult *results);

#ifdef __cplusplus
}
#endif

#endif // JAGGED_C_RUNTIME_H
