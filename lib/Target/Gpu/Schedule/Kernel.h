// What the GPU schedules are built from. Each emits launches that do the work of a loop over data.

#ifndef JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H
#define JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H

#include "Target/Common/DataLoops.h"
#include "Target/Common/RunLoop.h"
#include "Target/Gpu/Launch.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

/// Before loops become kernels: takes allocations and calls out of them.
void keepHostWorkOutOfKernels(RewriterBase &rewriter, Operation *root);
/// After that: leaves the host no access to a buffer but loads and stores.
LogicalResult keepDeviceWorkOffHost(RewriterBase &rewriter, Operation *root);

void scheduleRuns(Emitter &emit, const RunLoop &loop);
void scheduleMaximum(Emitter &emit, linalg::LinalgOp op);
/// Within a kernel. It may replace `op`.
void schedulePackBits(Emitter &emit, PackBitsOp op);
void scheduleScan(Emitter &emit, PrefixSumOp op);

/// Takes the divisions out of `launch` whose divisors the host knows.
void divideOnHost(gpu::LaunchOp launch);

/// Moves the body of each launch to a kernel, which notes its faults in the status buffer.
void outlineKernels(ModuleOp module, SymbolTable &symbols);

/// Puts the buffers of `function` on the device, and makes its own accesses to them copies.
void moveBuffersToDevice(FunctionOpInterface function, SymbolTable &symbols);

/// Calls a function of the runtime, and declares it if need be.
ValueRange callRuntime(Emitter &emit, SymbolTable &symbols, StringRef name, TypeRange results,
                       ValueRange arguments);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H
