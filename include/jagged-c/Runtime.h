// The runtime that compiled functions run in. It has no MLIR in it, and it never aborts, prints or
// throws: every failure is a status and a message.

#ifndef JAGGED_C_RUNTIME_H
#define JAGGED_C_RUNTIME_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#define JAGGED_EXPORT __attribute__((visibility("default")))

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

/// The default allocator keeps a bounded amount of freed memory for later results.
JAGGED_EXPORT JaggedAllocator jaggedDefaultAllocator(void);
/// Returns that memory to the operating system.
JAGGED_EXPORT void jaggedReleaseMemory(void);

/// How many GPU kernels this process has launched, and how often a function has waited for a value
/// from the GPU. The copies of a call's arguments and results are not counted.
JAGGED_EXPORT uint64_t jaggedCountLaunches(void);
JAGGED_EXPORT uint64_t jaggedCountHostReads(void);

/// A compiled function and its signature.
typedef struct JaggedFunction JaggedFunction;

/// These count tensors: a jagged tensor is its values, then its offsets, outermost first, and a
/// scalar is a tensor of rank 0.
JAGGED_EXPORT size_t jaggedFunctionArgumentCount(const JaggedFunction *function);
JAGGED_EXPORT size_t jaggedFunctionResultCount(const JaggedFunction *function);

typedef struct {
  /// The caller owns it, and frees it with its `deleter`. Its strides are never null. Results
  /// that lie in one allocation have the same `manager_ctx`.
  DLManagedTensorVersioned *tensor;
  /// The argument whose memory `tensor` views, and which must outlive it, or -1.
  int64_t viewOfArgument;
} JaggedResult;

/// Calls `function`, which never writes to its arguments. A null `context` means the defaults.
/// An argument must be contiguous and row-major unless the function marks it `jagged.strided`.
/// Tensors are in host memory: for a function that runs on a GPU they are copied there and back.
/// On failure there are no results and nothing stays allocated.
JAGGED_EXPORT JaggedStatus jaggedInvoke(const JaggedFunction *function,
                                        const JaggedContext *context, const DLTensor *arguments,
                                        size_t argumentCount, JaggedResult *results);

#ifdef __cplusplus
}
#endif

#endif // JAGGED_C_RUNTIME_H
