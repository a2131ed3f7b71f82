// The simulated GPU is worth what it catches, so these kernels have the faults that it must catch.

#include "jagged/Runtime/Simulator.h"
#include "Runtime/Cuda/Driver.h"

#include <gmock/gmock.h>

#include <array>
#include <numeric>
#include <vector>

namespace jagged::simulator {
namespace {

using runtime::DeviceAddress;
using testing::HasSubstr;

constexpr int kThreads = 64;

int32_t &cell(void **parameters, int64_t byte) {
  return *static_cast<int32_t *>(access(*static_cast<DeviceAddress *>(parameters[0]) + byte, 4, 4));
}

template <bool kHasBarrier>
void reverse(void **parameters) {
  static std::array<int32_t, kThreads> shared;
  shared[getThreadId()] = getThreadId() + 1;
  if (kHasBarrier)
    barrier(0);
  cell(parameters, 4 * getThreadId()) = shared[kThreads - 1 - getThreadId()];
}

class Simulator : public testing::Test {
protected:
  void SetUp() override {
    driver.ctxPushCurrent(nullptr);
    ASSERT_EQ(driver.memAllocAsync(&buffer, 4 * kThreads, nullptr), 0);
  }

  void TearDown() override {
    EXPECT_EQ(driver.memFreeAsync(buffer, nullptr), 0);
    driver.ctxPopCurrent(nullptr);
  }

  /// The driver's message, which is empty on success.
  std::string launch(void (*run)(void **), unsigned blocks = 1, unsigned threads = kThreads) {
    Kernel kernel = {"kernel", run, 1};
    void *parameter = &buffer;
    const char *message = "";
    if (int result = driver.launchKernel(&kernel, blocks, 1, 1, threads, 1, 1, 0, nullptr,
                                         &parameter, nullptr))
      driver.getErrorString(result, &message);
    return message;
  }

  std::vector<int32_t> read() const {
    std::vector<int32_t> cells(kThreads);
    EXPECT_EQ(driver.memcpyDtoHAsync(cells.data(), buffer, 4 * kThreads, nullptr), 0);
    return cells;
  }

  runtime::Driver driver = runtime::getSimulatedDriver();
  DeviceAddress buffer = 0;
};

TEST_F(Simulator, AMissingBarrierGivesAWrongResult) {
  std::vector<int32_t> reversed(kThreads);
  std::iota(reversed.rbegin(), reversed.rend(), 1);
  ASSERT_EQ(launch(reverse<true>), "");
  EXPECT_EQ(read(), reversed);
  ASSERT_EQ(launch(reverse<false>), "");
  EXPECT_NE(read(), reversed);
}

TEST_F(Simulator, AMissingBoundFailsTheLaunch) {
  auto write = [](void **parameters) { cell(parameters, 4 * getThreadId()) = 1; };
  EXPECT_THAT(launch(write, 1, kThreads + 1), HasSubstr("outside every allocation"));
  EXPECT_EQ(launch(write), "");
}

TEST_F(Simulator, AMisalignedAccessFailsTheLaunch) {
  EXPECT_THAT(launch([](void **parameters) { cell(parameters, 2) = 1; }), HasSubstr("misaligned"));
}

TEST_F(Simulator, ABarrierThatSomeThreadsSkipFailsTheLaunch) {
  auto diverge = [](void **) {
    if (getThreadId() > 0)
      barrier(0);
  };
  EXPECT_THAT(launch(diverge), HasSubstr("never reach a barrier"));
}

TEST_F(Simulator, RefusesAnEmptyGridAndAnOversizedBlock) {
  EXPECT_EQ(launch([](void **) {}, 0), "invalid argument");
  EXPECT_EQ(launch([](void **) {}, 1, 1025), "invalid argument");
}

TEST_F(Simulator, HostMemoryIsNotDeviceMemory) {
  int32_t host = 0;
  EXPECT_NE(driver.memcpyDtoHAsync(&host, reinterpret_cast<DeviceAddress>(&host), 4, nullptr), 0);
}

} // namespace
} // namespace jagged::simulator
