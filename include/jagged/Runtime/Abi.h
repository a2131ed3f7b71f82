// What generated code and the runtime agree on. Hosts use jagged-c/Runtime.h instead.

#ifndef JAGGED_RUNTIME_ABI_H
#define JAGGED_RUNTIME_ABI_H

#include "jagged-c/Runtime.h"
#include "jagged/Runtime/Faults.h"

#include <cstdint>

namespace jagged::abi {

/// The operands of `jaggedRuntimeFault`. A GPU's status buffer has them too, and then a word that
/// the first thread with a fault sets to claim the buffer.
inline constexpr int kFaultWords = 6;

inline constexpr int64_t kVersion = 2;

/// A signature is 64-bit words: these, and then for each argument and result its DLPack type code,
/// its bits, its `Passing`, its rank and its sizes, of which a dynamic one is negative.
enum HeaderWord : uint8_t { kVersionWord, kTargetWord, kArgumentsWord, kResultsWord, kHeaderWords };
enum class Target : uint8_t { Cpu, Cuda, CudaSim };
enum class Passing : uint8_t { Scalar, Contiguous, Strided };
/// Set beside the `Passing` of an argument that the function may write.
inline constexpr int64_t kDonatedBit = 1 << 8;
/// Set if the function reaches an argument only through `jaggedRuntimeListArguments`, if at all.
inline constexpr int64_t kListedBit = 1 << 9;
/// In that list, an argument is its value or its first element's address, and its element count.
inline constexpr int64_t kListedWords = 2;

/// Arguments and results are arrays of 64-bit words too. A tensor is a memref descriptor: its
/// allocation, its data, an offset, its sizes and its strides. A scalar takes two words.
inline constexpr int kScalarWords = 2;
constexpr int64_t getDescriptorWords(int64_t rank) { return 3 + 2 * rank; }

inline constexpr const char *kFunctionPrefix = "jagged_function_";
inline constexpr const char *kAllocate = "jaggedRuntimeAllocate";
inline constexpr const char *kFree = "jaggedRuntimeFree";
inline constexpr const char *kClear = "jaggedRuntimeClear";
inline constexpr const char *kFault = "jaggedRuntimeFault";
inline constexpr const char *kAbandon = "jaggedRuntimeAbandon";
inline constexpr const char *kParallelFor = "jaggedRuntimeParallelFor";
inline constexpr const char *kListArguments = "jaggedRuntimeListArguments";
inline constexpr const char *kAllocateOnDevice = "jaggedRuntimeAllocateOnDevice";
inline constexpr const char *kGetConstant = "jaggedRuntimeGetConstant";
inline constexpr const char *kReadDevice = "jaggedRuntimeReadDevice";
inline constexpr const char *kWaitForDevice = "jaggedRuntimeWaitForDevice";
inline constexpr const char *kWriteDevice = "jaggedRuntimeWriteDevice";
inline constexpr const char *kGetStatusBuffer = "jaggedRuntimeGetStatusBuffer";
inline constexpr const char *kLaunch = "jaggedRuntimeLaunch";

} // namespace jagged::abi

/// Its signature follows it in memory, and then its notes: C strings, up to an empty one.
struct JaggedFunction {
  void (*entry)(const int64_t *arguments, int64_t *results);
};

// Generated code calls these. Outside a task, a fault or a failed allocation does not return: it
// ends the `jaggedInvoke` that is under way. In a task, it does so once all tasks have finished.
extern "C" {
JAGGED_EXPORT void *jaggedRuntimeAllocate(size_t bytes);
JAGGED_EXPORT void jaggedRuntimeFree(void *block);
JAGGED_EXPORT void jaggedRuntimeClear(void *data, size_t bytes);
JAGGED_EXPORT void jaggedRuntimeFault(int64_t kind, int64_t axis, int64_t row, int64_t first,
                                      int64_t second, int64_t third);
/// A fault with no numbers, which ends even a task at once.
[[noreturn]] JAGGED_EXPORT void jaggedRuntimeAbandon(int64_t kind);
JAGGED_EXPORT void jaggedRuntimeParallelFor(int64_t count, void (*task)(void *, int64_t),
                                            void *data);
/// The address of a list that describes each argument of the call, on the device that runs it.
JAGGED_EXPORT uint64_t jaggedRuntimeListArguments();

// The host code of the GPU path calls these as well. What is read arrives with the next wait, which
// raises the fault that a kernel recorded.
JAGGED_EXPORT void *jaggedRuntimeAllocateOnDevice(size_t bytes);
/// The device's copy of a global, which is made once and lasts as long as the function.
JAGGED_EXPORT uint64_t jaggedRuntimeGetConstant(const void *host, size_t bytes);
JAGGED_EXPORT void jaggedRuntimeReadDevice(void *host, uint64_t device, size_t bytes);
JAGGED_EXPORT void jaggedRuntimeWaitForDevice();
JAGGED_EXPORT void jaggedRuntimeWriteDevice(const void *host, uint64_t device, size_t bytes);
JAGGED_EXPORT uint64_t jaggedRuntimeGetStatusBuffer();
JAGGED_EXPORT void jaggedRuntimeLaunch(const void *image, const char *name, int64_t blocks,
                                       int64_t threads, void **parameters);
}

#endif // JAGGED_RUNTIME_ABI_H
