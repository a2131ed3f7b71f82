// What the GPU schedules are built from. Each emits launches that do the work of a loop over data.

#ifndef JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H
#define JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H

#include "Target/Common/DataLoops.h"
#include "Target/Common/RunLoop.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::jagged {

inline constexpr int64_t kWarpThreads = 32;
inline constexpr int64_t kBlockThreads = 256;
inline constexpr unsigned kGlobalAddressSpace = 1;

/// On a launch: how many of its blocks can share a multiprocessor, if it has few operands.
inline constexpr StringLiteral kResidentBlocksAttrName = "jagged.resident_blocks";

/// A thread of a kernel that is being emitted.
class Thread {
public:
  Thread(Emitter &emit, gpu::LaunchOp launch);

  /// Strides over `[0, size)` together with all threads of the grid.
  Exprs stride(Expr size, ValueRange initial,
               function_ref<Values(Expr, ArrayRef<Expr>)> body) const;
  /// The index `value` of another lane. The whole warp must take part.
  Expr shuffle(Expr value, gpu::ShuffleMode mode, int64_t distance) const;
  /// Memory for `size` indices that the block shares.
  Value share(int64_t size);

  const Expr number, lane, block;

private:
  Emitter &emit;
  gpu::LaunchOp launch;
};

/// A launch of `blocks` blocks, which is skipped if there are none.
gpu::LaunchOp emitLaunch(Emitter &emit, Expr blocks, function_ref<void(Thread &)> body);

/// A launch that visits each position in `[0, size)` once.
void emitForEach(Emitter &emit, Expr size, function_ref<void(Expr)> body);

/// Before loops become kernels: takes allocations and calls out of them.
void keepHostWorkOutOfKernels(RewriterBase &rewriter, Operation *root);
/// After that: leaves the host no access to a buffer but loads and stores.
LogicalResult keepDeviceWorkOffHost(RewriterBase &rewriter, Operation *root);

void scheduleRuns(Emitter &emit, const RunLoop &loop);
void scheduleMaximum(Emitter &emit, linalg::LinalgOp op);
void scheduleWarps(Emitter &emit, WarpsOp op);
void scheduleScan(Emitter &emit, PrefixSumOp op);

/// Takes the divisions out of `launch` whose divisors the host knows.
void divideOnHost(gpu::LaunchOp launch);

/// Puts the buffers of `function` on the device, and makes its own accesses to them copies.
void moveBuffersToDevice(FunctionOpInterface function, SymbolTable &symbols);

/// Calls a function of the runtime, and declares it if need be.
ValueRange callRuntime(Emitter &emit, SymbolTable &symbols, StringRef name, TypeRange results,
                       ValueRange arguments);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_SCHEDULE_KERNEL_H
