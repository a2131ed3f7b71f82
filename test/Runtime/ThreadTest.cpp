// Many threads in the runtime at once. The functions are written as the compiler would write them,
// so that ThreadSanitizer sees their accesses too, and the test needs no MLIR.

#include "jagged/Runtime/Abi.h"
#include "jagged/Runtime/Simulator.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

namespace jagged::test {
namespace {

using Numbers = std::vector<int64_t>;

constexpr int kCallers = 6, kRounds = 60;
constexpr int64_t kChunk = 32;
constexpr auto kBadLength = static_cast<int64_t>(abi::Fault::BadLength);

struct Descriptor {
  int64_t *allocation, *data;
  int64_t offset, size, stride;
};

/// Doubles a list of numbers, of which a negative one is a fault.
struct Function {
  Function(void (*entry)(const int64_t *, int64_t *), abi::Target target)
      : function{entry}, header{abi::kVersion, static_cast<int64_t>(target), 1, 1} {}
  ~Function() { jaggedFunctionUnload(&function); }

  static constexpr std::array<int64_t, 5> kList = {
      kDLInt, 64, static_cast<int64_t>(abi::Passing::Contiguous), 1, -1};
  JaggedFunction function;
  std::array<int64_t, abi::kHeaderWords> header;
  std::array<int64_t, 5> argument = kList, result = kList;
  char noNotes = 0;
};

/// The argument, and a new result of its size.
std::array<Descriptor, 2> prepare(const int64_t *arguments, int64_t *results,
                                  void *(*allocate)(size_t)) {
  Descriptor input;
  std::memcpy(&input, arguments, sizeof input);
  auto *cells = static_cast<int64_t *>(allocate(sizeof(int64_t) * input.size));
  Descriptor output = {cells, cells, 0, input.size, 1};
  std::memcpy(results, &output, sizeof output);
  return {input, output};
}

void doubleChunk(void *data, int64_t chunk) {
  auto [input, output] = *static_cast<std::array<Descriptor, 2> *>(data);
  auto *scratch = static_cast<int64_t *>(jaggedRuntimeAllocate(sizeof(int64_t) * kChunk));
  if (scratch == nullptr)
    return;
  for (int64_t cell = 0, row = chunk * kChunk; cell < kChunk; ++cell, ++row) {
    if (input.data[row] < 0)
      jaggedRuntimeFault(kBadLength, 1, row, input.data[row], 0, 0);
    scratch[cell] = 2 * input.data[row];
  }
  // On a machine with few cores, the caller would else finish before a helper wakes.
  if (chunk % 64 == 0)
    std::this_thread::yield();
  std::copy_n(scratch, kChunk, output.data + chunk * kChunk);
  jaggedRuntimeFree(scratch);
}

void doubleOnCpu(const int64_t *arguments, int64_t *results) {
  std::array<Descriptor, 2> lists = prepare(arguments, results, jaggedRuntimeAllocate);
  jaggedRuntimeParallelFor(lists[0].size / kChunk, doubleChunk, &lists);
}

/// Takes the input, the output and the status buffer.
void doubleInKernel(void **parameters) {
  auto word = [&](int parameter, int64_t position) -> int64_t & {
    return *static_cast<int64_t *>(
        simulator::access(*static_cast<uint64_t *>(parameters[parameter]) + 8 * position, 8, 8));
  };
  int64_t row = simulator::getBlockId() * kChunk + simulator::getThreadId();
  if (word(0, row) < 0 && std::exchange(word(2, abi::kFaultWords), 1) == 0)
    std::tie(word(2, 0), word(2, 1), word(2, 2), word(2, 3)) =
        std::tuple(kBadLength, 1, row, word(0, row));
  word(1, row) = 2 * word(0, row);
}

void doubleOnGpu(const int64_t *arguments, int64_t *results) {
  static const simulator::Kernel image[] = {{"double", doubleInKernel, "\x08\x08\x08", 0}, {}};
  auto [input, output] = prepare(arguments, results, jaggedRuntimeAllocateOnDevice);
  uint64_t status = jaggedRuntimeGetStatusBuffer();
  void *parameters[] = {static_cast<void *>(&input.data), static_cast<void *>(&output.data),
                        &status};
  jaggedRuntimeLaunch(image, image[0].name, input.size / kChunk, kChunk, parameters);
}

using Result = std::unique_ptr<DLManagedTensorVersioned, void (*)(DLManagedTensorVersioned *)>;

/// Null if the call fails.
Result call(const Function &callee, const JaggedContext *context, void *data, int64_t size,
            DLDevice place = {kDLCPU, 0}) {
  DLTensor argument = {data, place, 1, {kDLInt, 64, 1}, &size, nullptr, 0};
  JaggedResult result = {};
  jaggedInvoke(&callee.function, context, &argument, 1, &result);
  return {result.tensor, [](DLManagedTensorVersioned *tensor) { tensor->deleter(tensor); }};
}

Numbers countFrom(int64_t first, int64_t size) {
  Numbers numbers(size);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

bool isDouble(const void *cells, const Numbers &numbers) {
  return std::equal(numbers.begin(), numbers.end(), static_cast<const int64_t *>(cells),
                    [](int64_t number, int64_t cell) { return cell == 2 * number; });
}

class ThreadTest : public testing::Test {
protected:
  ThreadTest() { setenv("JAGGED_NUM_THREADS", "4", /*replace=*/1); }
  ~ThreadTest() override { jaggedContextDestroy(shared); }

  template <typename Step>
  static void runAtOnce(Step step) {
    std::array<std::thread, kCallers> callers;
    for (int caller = 0; caller < kCallers; ++caller)
      callers[caller] = std::thread([=] {
        for (int round = 0; round < kRounds; ++round)
          step(caller, round);
      });
    for (std::thread &caller : callers)
      caller.join();
  }

  /// Every third call has two faults. A result is deleted by whichever thread comes next.
  void callOnHostMemory(const Function &callee, int64_t chunks, int caller, int round) {
    Numbers numbers = countFrom(caller + round, chunks * kChunk);
    bool isFaulty = round % 3 == caller % 3;
    if (isFaulty)
      numbers[caller] = numbers.back() = -1 - round;
    Result result = call(callee, shared, numbers.data(), chunks * kChunk);
    if (isFaulty) {
      EXPECT_EQ(result, nullptr);
      EXPECT_EQ(jaggedLastError(), "row " + std::to_string(caller) +
                                       " of axis 1 has the negative length " +
                                       std::to_string(-1 - round));
      return;
    }
    ASSERT_NE(result, nullptr) << jaggedLastError();
    EXPECT_TRUE(isDouble(result->dl_tensor.data, numbers));
    std::scoped_lock lock(mutex);
    std::swap(result, handedOver);
  }

  Function onCpu{doubleOnCpu, abi::Target::Cpu}, onGpu{doubleOnGpu, abi::Target::CudaSim};
  JaggedContext *shared = jaggedContextCreate();
  std::mutex mutex;
  Result handedOver = {nullptr, nullptr};
};

TEST_F(ThreadTest, CallsShareAContextThePoolAndTheKeptBlocks) {
  runAtOnce([&](int caller, int round) {
    callOnHostMemory(onCpu, round % 4 == 0 ? 600 + 50 * caller : 1 + round, caller, round);
    if (round % 16 == caller)
      jaggedReleaseMemory();
  });
}

TEST_F(ThreadTest, TasksRunOnTheHostsThreads) {
  auto spread = [](void *, int64_t count, void (*task)(void *, int64_t), void *data) {
    std::vector<std::thread> threads;
    while (count > 0)
      threads.emplace_back(task, data, --count);
    for (std::thread &thread : threads)
      thread.join();
  };
  jaggedContextSetExecutor(shared, {nullptr, spread});
  runAtOnce([&](int caller, int round) { callOnHostMemory(onCpu, 3, caller, round); });
}

TEST_F(ThreadTest, MemoryThatRunsOutInTasksLeavesNothing) {
  struct Counts {
    std::atomic<int> requests = 0, live = 0, refusedCalls = 0;
  } counts;
  auto allocate = [](void *self, size_t bytes) -> void * {
    if (++static_cast<Counts *>(self)->requests % 301 == 0)
      return nullptr;
    ++static_cast<Counts *>(self)->live;
    return jaggedDefaultAllocator().allocate(nullptr, bytes);
  };
  auto deallocate = [](void *self, void *block, size_t bytes) {
    --static_cast<Counts *>(self)->live;
    jaggedDefaultAllocator().deallocate(nullptr, block, bytes);
  };
  jaggedContextSetAllocator(shared, {&counts, allocate, deallocate});
  runAtOnce([&](int caller, int) {
    Numbers numbers = countFrom(caller, 100 * kChunk);
    if (Result result = call(onCpu, shared, numbers.data(), 100 * kChunk)) {
      EXPECT_TRUE(isDouble(result->dl_tensor.data, numbers));
      return;
    }
    EXPECT_THAT(jaggedLastError(), testing::HasSubstr("cannot allocate"));
    ++counts.refusedCalls;
  });
  EXPECT_GT(counts.refusedCalls, 0);
  EXPECT_EQ(counts.live, 0);
}

TEST_F(ThreadTest, StagedCallsKeepTheirFaultsApartWhileKernelsComeAndGo) {
  runAtOnce([&](int caller, int round) {
    Function own(doubleOnGpu, abi::Target::CudaSim);
    callOnHostMemory(round % 2 == 0 ? onGpu : own, 1 + round % 8, caller, round);
    if (round % 8 == caller)
      EXPECT_EQ(jaggedCheck(), JAGGED_OK) << jaggedLastError();
  });
}

TEST_F(ThreadTest, EachThreadHasStreamsOfItsOwn) {
  std::array<std::array<char, 2>, kCallers> streams;
  runAtOnce([&](int caller, int round) {
    DLDevice place = {JAGGED_SIMULATED_GPU, caller % 2};
    void *computing = &streams[caller][0], *copying = &streams[caller][1], *input = nullptr;
    Numbers numbers = countFrom(caller + round, 4 * kChunk), cells(numbers.size());
    size_t bytes = sizeof(int64_t) * numbers.size();
    std::unique_ptr<JaggedContext, void (*)(JaggedContext *)> context(jaggedContextCreate(),
                                                                      jaggedContextDestroy);
    jaggedContextSetStream(context.get(), computing);
    ASSERT_EQ(jaggedAllocateOnDevice(place, computing, bytes, &input), JAGGED_OK);
    ASSERT_EQ(jaggedCopyToDevice(place, computing, input, numbers.data(), bytes), JAGGED_OK);
    Result result = call(onGpu, context.get(), input, 4 * kChunk, place);
    ASSERT_NE(result, nullptr) << jaggedLastError();
    EXPECT_EQ(jaggedFreeOnDevice(place, computing, input), JAGGED_OK);
    EXPECT_EQ(jaggedOrderStreams(place, computing, copying), JAGGED_OK);
    EXPECT_EQ(jaggedCopyToHost(place, copying, cells.data(), result->dl_tensor.data, bytes),
              JAGGED_OK);
    EXPECT_TRUE(isDouble(cells.data(), numbers));
    if (round % 8 == caller)
      EXPECT_EQ(jaggedCheck(), JAGGED_OK) << jaggedLastError();
  });
}

TEST_F(ThreadTest, OneOfTheThreadsThatCheckGetsAFault) {
  DLDevice place = {JAGGED_SIMULATED_GPU, 0};
  Numbers numbers(kChunk, -1);
  void *input = nullptr;
  ASSERT_EQ(jaggedAllocateOnDevice(place, nullptr, 8 * kChunk, &input), JAGGED_OK);
  ASSERT_EQ(jaggedCopyToDevice(place, nullptr, input, numbers.data(), 8 * kChunk), JAGGED_OK);
  ASSERT_NE(call(onGpu, shared, input, kChunk, place), nullptr);
  std::atomic<int> faults = 0;
  runAtOnce([&](int, int) { faults += jaggedCheck() == JAGGED_OK ? 0 : 1; });
  EXPECT_EQ(faults, 1);
  EXPECT_EQ(jaggedFreeOnDevice(place, nullptr, input), JAGGED_OK);
}

} // namespace
} // namespace jagged::test
