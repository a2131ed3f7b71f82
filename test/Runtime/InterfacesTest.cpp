// Every op of ours answers the interfaces, and the ops of another dialect can too.

#include "Support.h"

#include "jagged/Compiler/Program.h"
#include "jagged/Dialect/Jagged/Transforms/Vjp.h"
#include "jagged/Lowering/Lowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::jagged {
namespace {

template <typename Self, template <typename> class... Traits>
using GuestOp = Op<Self, OpTrait::OneOperand, OpTrait::OneResult,
                   OpTrait::OneTypedResult<Type>::Impl, Traits...>;

// NOLINTBEGIN(readability-convert-member-functions-to-static): the interfaces call them on an op.

/// A primitive on rows of floats.
struct NegateOp : GuestOp<NegateOp, FusableOpInterface::Trait, LoweringOpInterface::Trait,
                          VjpOpInterface::Trait, MemoryEffectOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(NegateOp)
  using Op::Op;
  static StringRef getOperationName() { return "guest.negate"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &) {}

  static Value emitOn(Emitter &emit, Value input) {
    OperationState state(emit.loc, getOperationName(), input, input.getType());
    return emit.builder.create(state)->getResult(0);
  }

  View emitView(LinalgEmitter &emit) {
    View rows = viewOf(emit, getOperand());
    return mapAxis(emit, rows, rows.getRank(), rows.sizes, [&emit](const Node &item, Expr, Expr) {
      return Node::of(emit.create<arith::NegFOp>(item.element));
    });
  }

  LogicalResult addGradients(VjpBuilder &vjp) {
    vjp.addGradient(getOperand(), [&] { return emitOn(vjp, vjp.getGradient(getResult())); });
    return success();
  }
};

/// A composite: the rows, and then their negations.
struct MirrorOp : GuestOp<MirrorOp, DecomposableOpInterface::Trait> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MirrorOp)
  using Op::Op;
  static StringRef getOperationName() { return "guest.mirror"; }
  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  Values decompose(Emitter &emit) {
    Values parts = {getOperand(), NegateOp::emitOn(emit, getOperand())};
    return {emit.create<ConcatOp>(parts, /*capacity=*/Value(), /*axis=*/1)};
  }
};

// NOLINTEND(readability-convert-member-functions-to-static)

struct GuestDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(GuestDialect)
  explicit GuestDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<GuestDialect>()) {
    addOperations<NegateOp, MirrorOp>();
  }
  static StringRef getDialectNamespace() { return "guest"; }
};

class InterfacesTest : public testing::Test {
protected:
  InterfacesTest() {
    DialectRegistry registry;
    registerNvvmDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadDialect<JaggedDialect, GuestDialect>();
    module = parseSourceString<ModuleOp>(R"(
      !rows = !jagged.tensor<?x[?]xf64>
      func.func @main(%x: !rows) -> tensor<?x2xf64> {
        %y = "guest.mirror"(%x) : (!rows) -> !rows
        %d = jagged.to_dense %y : (!rows) -> tensor<?x2xf64>
        return %d : tensor<?x2xf64>
      })",
                                         &context);
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
};

TEST_F(InterfacesTest, EachOpDecomposesOrLowersAndSaysItsGradient) {
  auto ops = llvm::filter_to_vector(context.getRegisteredOperations(), [](OperationName op) {
    return op.getDialectNamespace() == JaggedDialect::getDialectNamespace();
  });
  ASSERT_FALSE(ops.empty());
  for (RegisteredOperationName op : ops) {
    SCOPED_TRACE(op.getStringRef().str());
    // `across` is a part of the region of a `row_map`.
    if (op.hasInterface<DecomposableOpInterface>() || op.getTypeID() == TypeID::get<AcrossOp>())
      continue;
    EXPECT_TRUE(op.hasInterface<LoweringOpInterface>() || op.hasTrait<OpTrait::IsTerminator>());
    EXPECT_TRUE(op.hasInterface<VjpOpInterface>());
  }
}

TEST_F(InterfacesTest, AGuestIsFused) {
  PassManager passes(&context);
  buildJaggedOptimizePipeline(passes, {});
  ASSERT_TRUE(succeeded(passes.run(*module)));
  auto guests = module->lookupSymbol<func::FuncOp>("main").getOps<NegateOp>();
  ASSERT_TRUE(llvm::hasSingleElement(guests));
  EXPECT_TRUE(isFused((*guests.begin()).getResult()));
}

TEST_F(InterfacesTest, AGuestRunsAndHasAGradientOnEachTarget) {
  ASSERT_TRUE(succeeded(addVjpFunction(module->lookupSymbol<func::FuncOp>("main"), {0})));
  std::array<double, 3> items = {1, 2, 3};
  std::array<double, 4> slopes = {1, 10, 100, 1000};
  std::array<int64_t, 3> sizes = {3, 2, 2};
  DLTensor values = {items.data(), {kDLCPU, 0}, 1, {kDLFloat, 64, 1}, sizes.data(), nullptr, 0};
  DLTensor upstream = {slopes.data(), {kDLCPU, 0}, 2, values.dtype, &sizes[1], nullptr, 0};
  ::jagged::test::List offsets({0, 1, 3});

  for (const char *target : {"cpu", "cuda-sim"}) {
    CompileOptions options;
    options.target = target;
    auto run = [&](StringRef name, const std::vector<DLTensor> &arguments, size_t count) {
      std::unique_ptr<Program> program = Program::compile(*module, name, options);
      ::jagged::test::Call call(program->getFunction(), arguments);
      const auto *cells = static_cast<const double *>(call.tensor(0).data);
      return std::vector(cells, cells + count);
    };
    EXPECT_THAT(run("main", {values, offsets.view()}, 4), testing::ElementsAre(1, -1, 2, 3));
    EXPECT_THAT(run("main_vjp", {upstream, values, offsets.view()}, 3),
                testing::ElementsAre(-9, 100, 1000));
  }
}

} // namespace
} // namespace mlir::jagged
