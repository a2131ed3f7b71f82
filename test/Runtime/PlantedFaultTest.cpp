// Tests on the simulated GPU must be able to fail, so these damage the kernels that were generated.

#include "Support.h"

#include "jagged/Compiler/Program.h"
#include "jagged/Runtime/Simulator.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"

#include <numeric>

namespace jagged::test {
namespace {

using namespace mlir;

/// Compiles `source` for the simulator, with `damage` done to each op of its NVVM kernels.
Program compileWith(const char *source, function_ref<void(Operation *)> damage) {
  DialectRegistry registry;
  mlir::jagged::registerNvvmDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.registerActionHandler([&](function_ref<void()> run, const tracing::Action &action) {
    run();
    const auto *pass = dyn_cast<PassExecutionAction>(&action);
    if (pass != nullptr && pass->getPass().getArgument() == "jagged-attach-chip")
      for (auto kernels : cast<ModuleOp>(pass->getOp()).getOps<gpu::GPUModuleOp>())
        kernels.walk(damage);
  });
  mlir::jagged::CompileOptions options;
  options.target = "cuda-sim";
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(source, &context);
  auto program = module ? mlir::jagged::Program::compile(*module, "main", options) : nullptr;
  if (!program)
    throw std::runtime_error("the program does not compile");
  return {reinterpret_cast<JaggedProgram *>(program.release()), jaggedProgramDestroy};
}

void leaveAlone(Operation *) {}

TEST(PlantedFault, AMissingBoundOnOffsetsIsCaught) {
  constexpr const char *kSource = R"(
    func.func @main(%x: !jagged.tensor<?x[?]xi64>) -> tensor<?x8xi64> {
      %d = jagged.to_dense %x : (!jagged.tensor<?x[?]xi64>) -> tensor<?x8xi64>
      return %d : tensor<?x8xi64>
    })";
  auto removeBound = [](Operation *op) {
    auto bound = dyn_cast<LLVM::ICmpOp>(op);
    if (bound && bound.getPredicate() == LLVM::ICmpPredicate::ule)
      bound.getRhsMutable().set(bound.getLhs());
  };
  List values({1, 2, 3}), offsets({0, 1, 9});
  EXPECT_THAT(Call(compileWith(kSource, leaveAlone), {values.view(), offsets.view()}).message,
              testing::HasSubstr("ends at offset 9"));
  EXPECT_THAT(Call(compileWith(kSource, removeBound), {values.view(), offsets.view()}).message,
              testing::HasSubstr("outside every allocation"));
  simulator::recover(0);
}

TEST(PlantedFault, AMissingBarrierInAScanIsCaught) {
  constexpr const char *kSource = R"(
    func.func @main(%lengths: tensor<?xi64>) -> !jagged.layout<?x[?]> {
      %layout = jagged.from_lengths %lengths : (tensor<?xi64>) -> !jagged.layout<?x[?]>
      return %layout : !jagged.layout<?x[?]>
    })";
  List lengths(Numbers(700, 1));
  Numbers offsets(701);
  std::iota(offsets.begin(), offsets.end(), 0);
  EXPECT_EQ(Call(compileWith(kSource, leaveAlone), {lengths.view()}).cells(), offsets);

  // Barriers come in pairs: before the sums of the warps are read, and before they are reused.
  for (int missing : {0, 1}) {
    int count = 0;
    auto removeBarrier = [&](Operation *op) {
      if (op->getName().getStringRef().starts_with("nvvm.barrier") && count++ % 2 == missing)
        op->erase();
    };
    EXPECT_NE(Call(compileWith(kSource, removeBarrier), {lengths.view()}).cells(), offsets);
  }
}

} // namespace
} // namespace jagged::test
