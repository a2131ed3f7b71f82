// Calls on tensors that live on a GPU, here the simulated one.

#include "Support.h"

#include "Runtime/Cuda/SimulatedGpu.h"
#include "jagged/Runtime/Simulator.h"

#include <list>
#include <set>

namespace jagged::test {
namespace {

using testing::HasSubstr;

constexpr DLDevice kFirst = {JAGGED_SIMULATED_GPU, 0}, kSecond = {JAGGED_SIMULATED_GPU, 1};

constexpr const char *kPad = R"(
func.func @main(%x: !jagged.tensor<?x[?]xi64>, %fill: i64) -> tensor<?x2xi64> {
  %d = jagged.to_dense %x fill %fill : (!jagged.tensor<?x[?]xi64>, i64) -> tensor<?x2xi64>
  return %d : tensor<?x2xi64>
})";

class DeviceTest : public testing::Test {
protected:
  DeviceTest() { jaggedContextSetStream(context.get(), stream); }

  ~DeviceTest() override {
    for (const DLTensor &tensor : tensors)
      EXPECT_EQ(jaggedFreeOnDevice(tensor.device, stream, tensor.data), JAGGED_OK);
    EXPECT_EQ(jaggedCheck(), JAGGED_OK);
  }

  void overwrite(const DLTensor &tensor, const Numbers &numbers) {
    EXPECT_EQ(jaggedCopyToDevice(tensor.device, stream, tensor.data, numbers.data(),
                                 sizeof(int64_t) * numbers.size()),
              JAGGED_OK);
  }

  DLTensor upload(const Numbers &numbers, DLDevice device) {
    DLTensor &tensor = tensors.emplace_back(lists.emplace_back(numbers).view());
    tensor.device = device;
    EXPECT_EQ(jaggedAllocateOnDevice(device, stream, 8 * numbers.size(), &tensor.data), JAGGED_OK);
    overwrite(tensor, numbers);
    return tensor;
  }

  /// For `kPad`.
  std::vector<DLTensor> makeArguments(DLDevice device = kFirst) {
    DLTensor fill = lists.emplace_back(Numbers({0})).view();
    fill.ndim = 0;
    return {upload({1, 2, 3}, device), upload({0, 1, 3}, device), fill};
  }

  Numbers download(const DLTensor &tensor) {
    Numbers cells(tensor.shape[0] * tensor.shape[1]);
    if (jaggedCopyToHost(tensor.device, stream, cells.data(), tensor.data, 8 * cells.size()) != 0)
      throw std::runtime_error(jaggedLastError());
    return cells;
  }

  void *stream = this;
  Context context = makeContext();
  Program program = compile(kPad, "target=cuda-sim");
  std::list<List> lists;
  std::vector<DLTensor> tensors;
};

TEST_F(DeviceTest, ThePoolKeepsMemoryUntilThatIsReleased) {
  upload({1}, kFirst);
  const simulator::Gpu &gpu = simulator::Gpu::get(0);
  EXPECT_EQ(gpu.releaseThreshold, 1U << 30);
  uint64_t before = gpu.trims;
  jaggedReleaseMemory();
  EXPECT_EQ(gpu.trims, before + 1);
}

TEST_F(DeviceTest, RunsOnTheDeviceOfItsArgumentsWithTheHostsAllocator) {
  std::set<void *> blocks;
  auto allocate = [](void *self, DLDevice device, void *stream, size_t bytes) {
    void *block = nullptr;
    EXPECT_EQ(jaggedAllocateOnDevice(device, stream, bytes, &block), JAGGED_OK);
    return *static_cast<std::set<void *> *>(self)->insert(block).first;
  };
  auto deallocate = [](void *self, DLDevice device, void *stream, void *block, size_t) {
    EXPECT_EQ(static_cast<std::set<void *> *>(self)->erase(block), 1U);
    EXPECT_EQ(jaggedFreeOnDevice(device, stream, block), JAGGED_OK);
  };
  jaggedContextSetDeviceAllocator(context.get(), {&blocks, allocate, deallocate});
  for (DLDevice device : {kFirst, kSecond}) {
    std::vector<DLTensor> arguments = makeArguments(device);
    uint64_t copied = jaggedCountBytesToDevice() + jaggedCountBytesToHost();
    Call call(program, arguments, context.get());
    EXPECT_EQ(jaggedCountBytesToDevice() + jaggedCountBytesToHost(), copied);
    EXPECT_EQ(call.tensor(0).device.device_id, device.device_id);
    EXPECT_THAT(blocks, testing::ElementsAre(call.tensor(0).data));
    EXPECT_EQ(download(call.tensor(0)), Numbers({1, 0, 2, 3}));
  }
  EXPECT_THAT(blocks, testing::IsEmpty());
}

TEST_F(DeviceTest, RefusesTensorsInTheWrongPlace) {
  auto refusal = [&](size_t position, DLDevice device) {
    std::vector<DLTensor> arguments = makeArguments();
    arguments[position].device = device;
    return Call(program, arguments).message;
  };
  EXPECT_THAT(refusal(1, kSecond), HasSubstr("on simulated GPU 0 and argument 1 is on simulated"));
  EXPECT_THAT(refusal(0, {kDLCPU, 0}), HasSubstr("one device, but argument 0 is on the host"));
  EXPECT_THAT(refusal(0, {kDLCUDA, 0}), HasSubstr("function's target, but it is on CUDA device 0"));
  EXPECT_THAT(refusal(2, kFirst), HasSubstr("argument 2 must be in host memory"));
  EXPECT_EQ(jaggedOpenDevice({JAGGED_SIMULATED_GPU, 9}), JAGGED_INVALID_VALUE);
  EXPECT_THAT(jaggedLastError(), HasSubstr("cannot find simulated GPU 9"));
}

TEST_F(DeviceTest, AFaultWaitsForTheNextCheck) {
  std::vector<DLTensor> arguments = makeArguments();
  overwrite(arguments[1], {0, 1, 9});
  EXPECT_EQ(Call(program, arguments, context.get()).status, JAGGED_OK);
  EXPECT_EQ(jaggedCheck(), JAGGED_INVALID_VALUE);
  EXPECT_THAT(jaggedLastError(), HasSubstr("row 1 of axis 1 ends at offset 9"));
}

TEST_F(DeviceTest, AReplaySeesOffsetsThatWereOverwritten) {
  std::vector<DLTensor> arguments = makeArguments();
  simulator::beginCapture(0, stream);
  Call call(program, arguments, context.get());
  EXPECT_THAT(Call(compile(kPickAndPad, "target=cuda-sim"), Batch().views(), context.get()).message,
              HasSubstr("cannot be captured"));
  simulator::Graph replay = simulator::endCapture(0, stream);
  ASSERT_NE(replay, nullptr);
  program.reset();
  ASSERT_EQ(jaggedCheck(), JAGGED_OK);
  overwrite(arguments[1], {0, 2, 2});
  replay(stream);
  EXPECT_EQ(download(call.tensor(0)), Numbers({1, 2, 0, 0}));
}

TEST_F(DeviceTest, KernelsLoadOnceForEachDeviceAndGoWithTheProgram) {
  ASSERT_EQ(jaggedCheck(), JAGGED_OK);
  size_t before = simulator::countLoadedModules();
  for (DLDevice device : {kFirst, kSecond, kFirst, kSecond})
    EXPECT_EQ(Call(program, makeArguments(device), context.get()).status, JAGGED_OK);
  EXPECT_EQ(simulator::countLoadedModules(), before + 2);

  // A garbage collector may do this during someone's capture.
  simulator::beginCapture(0, stream);
  program.reset();
  EXPECT_NE(simulator::endCapture(0, stream), nullptr);
  ASSERT_EQ(jaggedCheck(), JAGGED_OK);
  EXPECT_EQ(simulator::countLoadedModules(), before);
}

TEST_F(DeviceTest, AFirstCallLeavesTheCaptureOfAnotherStreamAlone) {
  std::vector<DLTensor> arguments = makeArguments();
  EXPECT_EQ(Call(compile(kPad, "target=cuda-sim"), arguments, context.get()).status, JAGGED_OK);
  int other = 0;
  simulator::beginCapture(0, &other);
  EXPECT_EQ(Call(program, arguments, context.get()).message, "");
  EXPECT_NE(simulator::endCapture(0, &other), nullptr);
}

TEST_F(DeviceTest, MemoryThatIsGivenUpDuringACaptureIsFreedAfterIt) {
  for (void *own : {stream, static_cast<void *>(nullptr)}) {
    void *block = nullptr;
    int64_t cell = 0;
    ASSERT_EQ(jaggedAllocateOnDevice(kFirst, own, sizeof cell, &block), JAGGED_OK);
    simulator::beginCapture(0, stream, /*isBlocking=*/true);
    EXPECT_EQ(jaggedFreeOnDevice(kFirst, own, block), JAGGED_OK);
    EXPECT_NE(simulator::endCapture(0, stream), nullptr);
    EXPECT_EQ(jaggedCopyToHost(kFirst, own, &cell, block, sizeof cell), JAGGED_OK);
    // Either frees it. The new block is too large to take its place.
    if (own == stream)
      upload(Numbers(4096), kFirst);
    else
      ASSERT_EQ(jaggedCheck(), JAGGED_OK);
    EXPECT_NE(jaggedCopyToHost(kFirst, own, &cell, block, sizeof cell), JAGGED_OK);
  }
}

TEST_F(DeviceTest, WhatWouldSpoilACaptureIsRefusedFirst) {
  std::vector<DLTensor> arguments = makeArguments();
  int other = 0;
  simulator::beginCapture(0, stream, /*isBlocking=*/true);
  EXPECT_THAT(Call(program, arguments).message, HasSubstr("the default stream cannot be used"));
  EXPECT_EQ(jaggedOrderStreams(kFirst, &other, stream), JAGGED_INVALID_VALUE);
  EXPECT_THAT(jaggedLastError(), HasSubstr("cannot be ordered with one that is not"));
  EXPECT_NE(simulator::endCapture(0, stream), nullptr);
}

TEST_F(DeviceTest, IndependentReadsCountAsOne) {
  Program reads = compile(R"(
    func.func @main(%a: tensor<?xi64>) -> (i64, i64) {
      %zero = arith.constant 0 : index
      %two = arith.constant 2 : index
      %b = jagged.pad %a low [0] high [1] : (tensor<?xi64>) -> tensor<?xi64>
      %first = tensor.extract %b[%zero] : tensor<?xi64>
      %last = tensor.extract %b[%two] : tensor<?xi64>
      return %first, %last : i64, i64
    })",
                          "target=cuda-sim");
  uint64_t before = jaggedCountHostReads();
  Call call(reads, {upload({5, 6, 7}, kFirst)}, context.get());
  EXPECT_EQ(jaggedCountHostReads(), before + 1);
  EXPECT_EQ(call.cells(0), Numbers({5}));
  EXPECT_EQ(call.cells(1), Numbers({7}));
}

} // namespace
} // namespace jagged::test
