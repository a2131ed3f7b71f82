#include "Support.h"

#include <cstdlib>
#include <filesystem>

namespace jagged::test {
namespace {

using testing::HasSubstr;

void append(void *self, const char *text, size_t size) {
  static_cast<std::string *>(self)->append(text, size);
}

std::string refusalOf(const char *source, const char *options = "") {
  JaggedProgram *program = nullptr;
  EXPECT_EQ(jaggedCompile(source, "main", options, "", &program), JAGGED_INVALID_VALUE);
  EXPECT_EQ(program, nullptr);
  return jaggedLastError();
}

TEST(CompilerTest, NamesTheCauseAndGoesOnWorking) {
  EXPECT_THAT(refusalOf("func.func @main("), HasSubstr("expected"));
  EXPECT_THAT(refusalOf("func.func private @main(!jagged.layout<?x[5 to 5]>)"),
              HasSubstr("write [5]"));
  EXPECT_THAT(refusalOf("func.func @other() { return }"), HasSubstr("named 'main'"));
  EXPECT_THAT(refusalOf("func.func @main(%a: tensor<*xf32>) { return }"),
              HasSubstr("tensor<*xf32>"));
  EXPECT_THAT(refusalOf("func.func private @absent()\n"
                        "func.func @main() { call @absent() : () -> ()\n return }"),
              HasSubstr("absent"));
  EXPECT_THAT(refusalOf(kPickAndPad, "chekcs=false"), HasSubstr("chekcs"));
  EXPECT_THAT(refusalOf(kPickAndPad, "cpu=z80"), HasSubstr("unknown CPU 'z80'"));
  EXPECT_THAT(refusalOf(kPickAndPad, "vector-bytes=24"), HasSubstr("24"));
  EXPECT_EQ(Call(compile(kPickAndPad), Batch().views()).cells(), paddedBatch());
}

TEST(CompilerTest, SkipsAByteOrderMark) {
  std::string source = std::string("\xEF\xBB\xBF") + kPickAndPad;
  EXPECT_EQ(Call(compile(source.c_str()), Batch().views()).cells(), paddedBatch());
}

TEST(CompilerTest, CachesForEachSetOfOptions) {
  std::string directory = testing::TempDir() + "jagged-cache-XXXXXX";
  ASSERT_NE(mkdtemp(directory.data()), nullptr);
  const char *cache = directory.c_str();
  EXPECT_FALSE(jaggedProgramIsFromCache(compile(kPickAndPad, "", cache).get()));
  Program again = compile(kPickAndPad, "", cache);
  EXPECT_TRUE(jaggedProgramIsFromCache(again.get()));
  EXPECT_EQ(Call(again, Batch().views()).cells(), paddedBatch());
  EXPECT_FALSE(jaggedProgramIsFromCache(compile(kPickAndPad, "checks=false", cache).get()));
  std::filesystem::remove_all(directory);
}

TEST(CompilerTest, EncodesFloats) {
  uint64_t bits = 0;
  ASSERT_EQ(jaggedEncodeFloat("bf16", -1.5, &bits), JAGGED_OK);
  EXPECT_EQ(bits, 0xBFC0U);
  EXPECT_EQ(jaggedEncodeFloat("i32", 1.0, &bits), JAGGED_INVALID_VALUE);
  EXPECT_THAT(jaggedLastError(), HasSubstr("i32"));
}

/// Starts with a jagged argument `x`.
class BuilderTest : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_EQ(jaggedBuilderAddArgument(builder, "!jagged.tensor<?x[?]xi64>", false, &x), JAGGED_OK);
  }
  void TearDown() override { jaggedBuilderDestroy(builder); }

  JaggedStatus add(const char *name, JaggedValue operand, const char *attributes = "{}") {
    return jaggedBuilderAddOp(builder, name, &operand, 1, attributes, &last);
  }

  std::string print(JaggedValue result) {
    std::string text;
    EXPECT_EQ(jaggedBuilderPrint(builder, &result, 1, append, &text), JAGGED_OK);
    return text;
  }

  JaggedBuilder *builder = jaggedBuilderCreate();
  JaggedValue x = 0, last = 0;
};

TEST_F(BuilderTest, InfersExplainsAndRuns) {
  ASSERT_EQ(jaggedBuilderAddAssume(builder, x, 1, 1, 1, false, &last), JAGGED_OK);
  std::string type;
  ASSERT_EQ(jaggedBuilderPrintType(builder, last, append, &type), JAGGED_OK);
  EXPECT_EQ(type, "!jagged.tensor<?x[1]xi64>");
  jaggedBuilderSetLocation(builder, "model.py", 12);
  ASSERT_EQ(add("jagged.to_dense", last, "{operandSegmentSizes = array<i32: 1, 0, 0>}"), JAGGED_OK)
      << jaggedLastError();

  std::string source = print(last), remarks;
  ASSERT_EQ(jaggedExplain(source.c_str(), append, &remarks), JAGGED_OK);
  EXPECT_THAT(remarks, HasSubstr("model.py:12"));
  EXPECT_THAT(remarks, HasSubstr("length-1 form"));
  List values({7, 8, 9}), offsets({1, 2, 3});
  EXPECT_EQ(Call(compile(source.c_str()), {values.view(), offsets.view()}).cells(),
            Numbers({8, 9}));
}

TEST_F(BuilderTest, AFailureLeavesTheFunctionAsItWas) {
  std::string before = print(x);
  auto expectRefusal = [&](JaggedStatus status, JaggedStatus expected, const char *message) {
    EXPECT_EQ(status, expected) << message;
    EXPECT_THAT(jaggedLastError(), HasSubstr(message));
    EXPECT_EQ(print(x), before);
  };
  expectRefusal(add("jagged.nothing", x), JAGGED_INVALID_VALUE, "jagged.nothing");
  expectRefusal(add("jagged.values", 99), JAGGED_INVALID_VALUE, "there is no value 99");
  expectRefusal(add("jagged.values", x, "[1]"), JAGGED_INVALID_VALUE, "dictionary");
  expectRefusal(add("jagged.from_offsets", x), JAGGED_INVALID_TYPE, "operand #0");
  expectRefusal(add("jagged.pack", x), JAGGED_INVALID_VALUE, "expected 2 operands");
  expectRefusal(add("jagged.offsets", x, "{axis = 2}"), JAGGED_INVALID_VALUE, "but it is 2");
  expectRefusal(add("jagged.max_length", x, "{axis = 2}"), JAGGED_INVALID_VALUE, "but it is 2");
  expectRefusal(add("jagged.to_dense", x), JAGGED_INVALID_VALUE, "operandSegmentSizes");
  expectRefusal(add("jagged.to_dense", x, "{keep = 9, operandSegmentSizes = array<i32: 1, 0, 0>}"),
                JAGGED_INVALID_VALUE, "cannot take 9 : i64 as \"keep\"");
  expectRefusal(add("jagged.sparse_embed_grad", x), JAGGED_INVALID_VALUE, "expected 3 operands");
  expectRefusal(add("jagged.update_hashed", x), JAGGED_INVALID_VALUE,
                "expected 5 or more operands");
  expectRefusal(add("jagged.keyed_unpack", x), JAGGED_INVALID_TYPE, "operand #0");
  expectRefusal(jaggedBuilderAddArgument(builder, "!jagged.layout<?x[2 to 2]>", false, &last),
                JAGGED_INVALID_VALUE, "write [2]");
  expectRefusal(jaggedBuilderAddAssume(builder, x, 2, 0, 9, false, &last), JAGGED_INVALID_VALUE,
                "axis 2 is not a jagged axis");
  expectRefusal(jaggedBuilderAddAssume(builder, x, 1, 5, 3, false, &last), JAGGED_INVALID_VALUE,
                "at least 5 and at most 3");
  EXPECT_EQ(add("jagged.lengths", x), JAGGED_OK);
}

TEST_F(BuilderTest, RefusesDeepNestingInEveryText) {
  std::string deep;
  for (int level = 0; level < 100000; ++level)
    deep += "tuple<";
  std::string dictionary = "{a = " + deep, region = "{^bb(%a: " + deep;
  auto expectRefusal = [](JaggedStatus status) {
    EXPECT_EQ(status, JAGGED_INVALID_VALUE);
    EXPECT_THAT(jaggedLastError(), HasSubstr("brackets may nest 256 deep"));
  };
  expectRefusal(jaggedBuilderAddArgument(builder, deep.c_str(), false, &last));
  expectRefusal(jaggedBuilderAddCast(builder, x, deep.c_str(), &last));
  expectRefusal(jaggedBuilderAddMap(builder, &x, 1, region.c_str(), "i64", &last));
  expectRefusal(add("jagged.values", x, dictionary.c_str()));
  expectRefusal(jaggedExplain(("!a = " + deep).c_str(), append, nullptr));
}

} // namespace
} // namespace jagged::test
