#include "Support.h"

#include <algorithm>
#include <numeric>
#include <thread>

namespace jagged::test {
namespace {

/// Runs tasks from the last to the first, on enough rows to make several.
class ExecutorTest : public testing::Test {
protected:
  ExecutorTest() {
    jaggedContextSetExecutor(backwards.get(), {this, runBackwards});
    Numbers offsets = {0}, index;
    for (int64_t row = 0; row < kRows; ++row) {
      offsets.push_back(offsets.back() + row % 4);
      index.push_back(row * 7 % kRows);
    }
    Numbers values(offsets.back());
    std::iota(values.begin(), values.end(), 1);
    for (int64_t row : index)
      for (int64_t cell : {0, 1})
        expected.push_back(cell < row % 4 ? values[offsets[row] + cell] : 0);
    batch = {List(values), List(offsets), List(index)};
  }

  static void runBackwards(void *self, int64_t count, void (*task)(void *, int64_t), void *data) {
    int64_t &mostTasks = static_cast<ExecutorTest *>(self)->mostTasks;
    mostTasks = std::max(mostTasks, count);
    while (count > 0)
      task(data, --count);
  }

  static constexpr int64_t kRows = 200000;
  Program program = compile(kPickAndPad);
  Context backwards = makeContext();
  int64_t mostTasks = 0;
  Batch batch;
  Numbers expected;
};

TEST_F(ExecutorTest, AnyOrderGivesTheSameResults) {
  Call call(program, batch.views(), backwards.get());
  EXPECT_GT(mostTasks, 1);
  EXPECT_EQ(call.cells(0), expected);
  EXPECT_EQ(call.cells(1), Numbers({3}));
}

TEST_F(ExecutorTest, AnyOrderReportsTheFirstFault) {
  batch.index.items[5] = kRows;
  batch.index.items.back() = kRows + 1;
  const char *first =
      "index 200000 at position 5 is out of range for axis 0 with size 200000 (at source:4:8)";
  EXPECT_EQ(Call(program, batch.views()).message, first);
  EXPECT_EQ(Call(program, batch.views(), backwards.get()).message, first);
  EXPECT_GT(mostTasks, 1);
}

TEST_F(ExecutorTest, CallsAtOnceKeepTheirFaultsApart) {
  Context shared = makeContext();
  Batch faulty = batch;
  faulty.index.items.back() = kRows;
  std::thread other([&] {
    for (int round = 0; round < 5; ++round)
      EXPECT_EQ(Call(program, faulty.views(), shared.get()).status, JAGGED_INDEX_OUT_OF_RANGE);
  });
  for (int round = 0; round < 5; ++round)
    EXPECT_EQ(Call(program, batch.views(), shared.get()).cells(), expected);
  other.join();
}

} // namespace
} // namespace jagged::test
