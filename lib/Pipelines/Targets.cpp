// The choice of a pipeline for a function that is to run in this process.

#include "Flags.h"
#include "Stages.h"

namespace mlir::jagged {

std::optional<CompileOptions> parseCompileOptions(StringRef text, raw_ostream &errors) {
  CompileFlags flags;
  if (failed(flags.parseFromString(text, errors))) {
    errors << "cannot read the options '" << text << "'\n";
    return std::nullopt;
  }
  return CompileOptions{flags.get(), flags.target};
}

void buildTargetPipeline(OpPassManager &passes, const CompileOptions &options) {
  if (options.target == "cpu")
    return buildJaggedToLlvmPipeline(passes, options);
  if (options.target != "cuda" && options.target != "cuda-sim")
    return addRefusal(passes,
                      "unknown target '" + options.target + "'; expected cpu, cuda or cuda-sim");
  // The driver compiles PTX for its own chip, which may be any from the default one on.
  NvvmOptions gpu;
  static_cast<LoweringOptions &>(gpu) = static_cast<const LoweringOptions &>(options);
  gpu.chip = options.chip;
  gpu.launchers = false;
  gpu.simulated = options.target == "cuda-sim";
  gpu.format = gpu.simulated ? "nvvm" : options.assembles ? "bin" : "isa";
  buildJaggedToNvvmPipeline(passes, gpu);
}

} // namespace mlir::jagged
