// The stages that the CPU and GPU pipelines share.

#ifndef JAGGED_PIPELINES_STAGES_H
#define JAGGED_PIPELINES_STAGES_H

#include "jagged/Conversion/Passes.h"
#include "jagged/Pipelines/Pipelines.h"

namespace mlir::jagged {

/// From jagged ops to linalg on buffers.
void addStagesToBuffers(OpPassManager &passes, const LoweringOptions &options, LoopForm form,
                        FaultReports faults);

/// From scheduled loops to plain loops that free their buffers.
void addStagesToLoops(OpPassManager &passes);

/// From there to the LLVM dialect.
void addStagesToLlvm(OpPassManager &passes, const LoweringOptions &options, bool isForGpu);

inline FaultReports getFaultReports(const LoweringOptions &options) {
  return options.checks ? FaultReports::All : FaultReports::Sizes;
}

/// Building a pipeline cannot fail, so bad options make one that fails when it runs.
void addRefusal(OpPassManager &passes, const Twine &message);

} // namespace mlir::jagged

#endif // JAGGED_PIPELINES_STAGES_H
