#include "Support.h"

#include <limits>
#include <map>

namespace jagged::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// Lends the default allocator's memory, keeps track of it, and refuses after `allowance` blocks.
class AllocatorTest : public testing::Test {
protected:
  AllocatorTest() { jaggedContextSetAllocator(context.get(), {this, allocate, deallocate}); }
  void TearDown() override { EXPECT_THAT(live, IsEmpty()); }

  static void *allocate(void *self, size_t bytes) {
    auto &test = *static_cast<AllocatorTest *>(self);
    EXPECT_GT(bytes, 0U);
    if (test.requests++ >= test.allowance)
      return nullptr;
    void *block = test.inner.allocate(test.inner.self, bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0U);
    test.live[block] = bytes;
    return block;
  }

  static void deallocate(void *self, void *block, size_t bytes) {
    auto &test = *static_cast<AllocatorTest *>(self);
    EXPECT_EQ(test.live[block], bytes);
    test.live.erase(block);
    test.inner.deallocate(test.inner.self, block, bytes);
  }

  JaggedAllocator inner = jaggedDefaultAllocator();
  Context context = makeContext();
  std::map<void *, size_t> live;
  int requests = 0, allowance = std::numeric_limits<int>::max();
  Batch batch;
};

TEST_F(AllocatorTest, OnlyResultsOutliveTheCall) {
  Call call(compile(kPickAndPad), batch.views(), context.get());
  // The program is gone by now, and the context goes too.
  context.reset();
  EXPECT_EQ(call.cells(), paddedBatch());
  EXPECT_EQ(live.count(call.tensor(0).data), 1U);
  EXPECT_EQ(live.size(), 2U);
}

TEST_F(AllocatorTest, EmptyResultsAskForSomeBytes) {
  batch.index = List({});
  Call call(compile(kPickAndPad), batch.views(), context.get());
  EXPECT_THAT(call.cells(), IsEmpty());
  EXPECT_GT(requests, 0);
}

TEST_F(AllocatorTest, AFaultLeavesNothing) {
  batch.index.items[1] = 3;
  Call call(compile(kPickAndPad), batch.views(), context.get());
  EXPECT_EQ(call.status, JAGGED_INDEX_OUT_OF_RANGE);
  EXPECT_GT(requests, 0);
  EXPECT_THAT(live, IsEmpty());
}

TEST_F(AllocatorTest, EachRefusalIsAStatusAndLeavesNothing) {
  Program program = compile(kPickAndPad);
  ASSERT_EQ(Call(program, batch.views(), context.get()).cells(), paddedBatch());
  int needed = requests;
  ASSERT_GT(needed, 1);
  for (allowance = 0; allowance < needed; ++allowance) {
    SCOPED_TRACE(allowance);
    requests = 0;
    Call call(program, batch.views(), context.get());
    EXPECT_EQ(call.status, JAGGED_OUT_OF_MEMORY);
    EXPECT_THAT(call.message, HasSubstr("cannot allocate"));
    EXPECT_THAT(live, IsEmpty());
  }
  requests = 0;
  EXPECT_EQ(Call(program, batch.views(), context.get()).cells(), paddedBatch());
}

TEST_F(AllocatorTest, ASizeThatWouldWrapIsNeverRequested) {
  Program program = compile(R"(
    !rows = !jagged.tensor<?x[?]xi64>
    func.func @main(%x: !rows, %size: index) -> tensor<?x?xi64> {
      %d = jagged.to_dense %x sizes [0 = %size, 1 = %size] : (!rows, index, index) -> tensor<?x?xi64>
      return %d : tensor<?x?xi64>
    })");
  batch.index = List({int64_t{1} << 32});
  std::vector<DLTensor> arguments = batch.views();
  arguments[2].ndim = 0;
  EXPECT_EQ(Call(program, arguments, context.get()).status, JAGGED_OUT_OF_MEMORY);
  EXPECT_EQ(requests, 0);
}

TEST_F(AllocatorTest, TheUniformFormIsAViewOfTheValues) {
  const char *source = R"(
    !rows = !jagged.tensor<?x[uniform]xi64>
    func.func @main(%other: tensor<?xi64>, %x: !rows) -> tensor<?x?xi64> {
      %d = jagged.to_dense %x : (!rows) -> tensor<?x?xi64>
      return %d : tensor<?x?xi64>
    })";
  List offsets({0, 2, 4});
  std::vector<DLTensor> arguments = {batch.index.view(), batch.values.view(), offsets.view()};

  Call view(compile(source), arguments, context.get());
  EXPECT_EQ(view.cells(), batch.values.items);
  EXPECT_EQ(view.tensor(0).data, batch.values.items.data());
  EXPECT_EQ(view.results[0].viewOfArgument, 1);
  EXPECT_EQ(requests, 0);

  Call copy(compile(source, "canonicalize=false"), arguments, context.get());
  EXPECT_EQ(copy.cells(), batch.values.items);
  EXPECT_EQ(copy.results[0].viewOfArgument, -1);
}

TEST_F(AllocatorTest, ConstantsOutliveTheirProgram) {
  Call call(compile(R"(
    func.func @main() -> tensor<2xi64> {
      %c = arith.constant dense<[7, 8]> : tensor<2xi64>
      return %c : tensor<2xi64>
    })"),
            {}, context.get());
  ASSERT_EQ(live.count(call.tensor(0).data), 1U);
  EXPECT_EQ(call.cells(), Numbers({7, 8}));
}

#ifndef __SANITIZE_ADDRESS__
TEST(DefaultAllocatorTest, ABlockServesSimilarSizesAndKeepsItsOwn) {
  jaggedReleaseMemory();
  auto borrow = [own = jaggedDefaultAllocator()](size_t mebibytes) {
    void *block = own.allocate(own.self, mebibytes << 20);
    own.deallocate(own.self, block, mebibytes << 20);
    return block;
  };
  void *first = borrow(12);
  EXPECT_EQ(borrow(8), first);
  EXPECT_EQ(borrow(12), first);
  EXPECT_NE(borrow(7), first);
  EXPECT_NE(borrow(13), first);
}
#endif

} // namespace
} // namespace jagged::test
