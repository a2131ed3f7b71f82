#include "Support.h"

namespace jagged::test {
namespace {

class InvokeTest : public testing::Test {
protected:
  /// The call with `arguments` fails, and a good one works afterwards.
  void expectRefusal(JaggedStatus status, const char *message) {
    Call call(program, arguments);
    EXPECT_EQ(call.status, status);
    EXPECT_THAT(call.message, testing::HasSubstr(message));
    EXPECT_EQ(call.results[0].tensor, nullptr);
    EXPECT_EQ(Call(program, Batch().views()).cells(), paddedBatch());
  }

  Program program = compile(kPickAndPad);
  Batch batch;
  std::vector<DLTensor> arguments = batch.views();
};

TEST_F(InvokeTest, DescribesItsResults) {
  EXPECT_EQ(jaggedFunctionArgumentCount(jaggedProgramGetFunction(program.get())), 3U);
  Call call(program, arguments);
  ASSERT_EQ(call.results.size(), 2U);
  const DLTensor &dense = call.tensor(0);
  EXPECT_EQ(Numbers(dense.shape, dense.shape + dense.ndim), Numbers({3, 2}));
  EXPECT_EQ(dense.dtype.code, kDLInt);
  EXPECT_EQ(dense.dtype.bits, 64);
  EXPECT_EQ(dense.device.device_type, kDLCPU);
  EXPECT_EQ(call.tensor(1).ndim, 0);
  EXPECT_EQ(call.cells(1), Numbers({3}));
}

TEST_F(InvokeTest, HonoursTheByteOffset) {
  arguments[2].byte_offset = sizeof(int64_t);
  batch.index.size = 1;
  EXPECT_EQ(Call(program, arguments).cells(), Numbers({1, 2}));
}

TEST_F(InvokeTest, RefusesTheWrongCount) {
  arguments.pop_back();
  expectRefusal(JAGGED_INVALID_TYPE, "takes 3 tensors, but it was given 2");
}

TEST_F(InvokeTest, RefusesTheWrongElementType) {
  arguments[1].dtype = {kDLFloat, 64, 1};
  expectRefusal(JAGGED_INVALID_TYPE, "argument 1 must hold int64, but it holds float64");
}

TEST_F(InvokeTest, RefusesTheWrongRank) {
  arguments[0].ndim = 0;
  expectRefusal(JAGGED_INVALID_VALUE, "argument 0 must have rank 1, but it has rank 0");
}

TEST_F(InvokeTest, RefusesGaps) {
  int64_t stride = 2;
  batch.index.size = 2;
  arguments[2].strides = &stride;
  expectRefusal(JAGGED_INVALID_VALUE, "argument 2 must be contiguous");
}

TEST_F(InvokeTest, RefusesMisalignedData) {
  arguments[0].byte_offset = 4;
  expectRefusal(JAGGED_INVALID_VALUE, "argument 0 must have data that is aligned to 8 bytes");
}

TEST_F(InvokeTest, RefusesDeviceMemory) {
  arguments[0].device = {kDLCUDA, 0};
  expectRefusal(JAGGED_INVALID_VALUE, "argument 0 must be in host memory");
}

TEST_F(InvokeTest, ReportsBadOffsets) {
  batch.offsets.items[3] = 9;
  expectRefusal(JAGGED_INVALID_VALUE, "row 2 of axis 1 ends at offset 9, but there are only 4");
}

TEST_F(InvokeTest, ReadsABadRowAsEmptyWithChecksOff) {
  batch.offsets.items[3] = 9;
  EXPECT_EQ(Call(compile(kPickAndPad, "checks=false"), arguments).cells(),
            Numbers({0, 0, 1, 2, 0, 0}));
}

TEST(SignatureTest, StaticSizesMustMatch) {
  Program program = compile("func.func @main(%a: tensor<3xi64>) { return }");
  Call call(program, {List({1, 2}).view()});
  EXPECT_EQ(call.status, JAGGED_INVALID_VALUE);
  EXPECT_EQ(call.message, "argument 0 must have size 3 on axis 0, but it has size 2");
}

TEST(SignatureTest, StridedArgumentsMayRunBackwards) {
  Program program = compile(R"(
    func.func @main(%a: tensor<?xi64> {jagged.strided}) -> tensor<?xi64> {
      %p = jagged.pad %a low [1] high [0] : (tensor<?xi64>) -> tensor<?xi64>
      return %p : tensor<?xi64>
    })");
  List list({1, 2, 3, 4, 5});
  list.size = 3;
  int64_t stride = -2;
  DLTensor view = list.view();
  view.data = &list.items.back();
  view.strides = &stride;
  EXPECT_EQ(Call(program, {view}).cells(), Numbers({0, 5, 3, 1}));
}

TEST(SignatureTest, ArgumentsAreNeverWritten) {
  Program program = compile(R"(
    func.func @main(%a: tensor<?xi64>) -> tensor<?xi64> {
      %seven = arith.constant 7 : i64
      %b = linalg.fill ins(%seven : i64) outs(%a : tensor<?xi64>) -> tensor<?xi64>
      return %b : tensor<?xi64>
    })");
  List list({1, 2});
  EXPECT_EQ(Call(program, {list.view()}).cells(), Numbers({7, 7}));
  EXPECT_EQ(list.items, Numbers({1, 2}));
}

} // namespace
} // namespace jagged::test
