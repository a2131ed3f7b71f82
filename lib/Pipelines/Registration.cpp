#include "Flags.h"

#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Pass/PassRegistry.h"

#include <mutex>

namespace mlir::jagged {

static void registerAll() {
  registerJaggedTransformPasses();
  registerJaggedConversionPasses();
  registerJaggedTargetPasses();
  PassPipelineRegistration<OptimizeFlags>(
      "jagged-optimize", "Inlines, removes padding, refines facts, canonicalizes and fuses",
      [](OpPassManager &passes, const OptimizeFlags &flags) {
        buildJaggedOptimizePipeline(passes, flags.getShared(), flags.form);
      });
  PassPipelineRegistration<CpuFlags>("jagged-to-llvm",
                                     "Lowers to the LLVM dialect, with vectors and threads",
                                     [](OpPassManager &passes, const CpuFlags &flags) {
                                       buildJaggedToLlvmPipeline(passes, flags.get());
                                     });
  PassPipelineRegistration<NvvmFlags>("jagged-to-nvvm", "Lowers to host code and GPU kernels",
                                      [](OpPassManager &passes, const NvvmFlags &flags) {
                                        buildJaggedToNvvmPipeline(passes, flags.get());
                                      });
}

void registerPassesAndPipelines() {
  // Several parts of a host may ask, as when the plugin is loaded as both kinds.
  static std::once_flag once;
  std::call_once(once, registerAll);
}

} // namespace mlir::jagged
