// What kernels whose threads work together are built from, in the lowering and in the schedule.

#ifndef JAGGED_TARGET_GPU_LAUNCH_H
#define JAGGED_TARGET_GPU_LAUNCH_H

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::jagged {

inline constexpr int64_t kWarpThreads = 32;
inline constexpr int64_t kBlockThreads = 256;
inline constexpr int64_t kBlockWarps = kBlockThreads / kWarpThreads;
inline constexpr unsigned kGlobalAddressSpace = 1, kSharedAddressSpace = 3;
/// Memory moves in sectors of this size, however little of one is used.
inline constexpr int64_t kSectorBytes = 32;
/// The most that one instruction loads or stores for a thread.
inline constexpr int64_t kVectorBytes = 16;

/// On a launch: how many of its blocks can share a multiprocessor, if it has few operands.
inline constexpr StringLiteral kResidentBlocksAttrName = "jagged.resident_blocks";
/// In place of that: how many registers a thread needs.
inline constexpr StringLiteral kRegistersAttrName = "jagged.registers";

/// Calls the intrinsic `llvm.nvvm.NAME`. If the `type` is null, so is the result.
Value callNvvm(Emitter &emit, StringRef name, Type type, ValueRange operands);

/// A memref of one axis.
struct List {
  Expr operator[](Expr position) const;
  void store(Expr position, Value element) const;

  Emitter &emit;
  Value memory;
};

/// A thread of a kernel that is being emitted.
class Thread {
public:
  Thread(Emitter &emit, gpu::LaunchOp launch);

  /// Its number in the whole grid.
  Expr getGridNumber() const { return block * kBlockThreads + number; }
  /// Strides over `[0, size)` together with all threads of the grid.
  Exprs stride(Expr size, ValueRange initial,
               function_ref<Values(Expr, ArrayRef<Expr>)> body) const;
  /// Strides over `[begin, end)` together with the threads of its block.
  void strideInBlock(Expr begin, Expr end, function_ref<void(Expr)> body) const;

  /// The integer or float `value` of another lane. The whole warp must take part.
  Expr shuffle(Value value, gpu::ShuffleMode mode, Expr distance) const;
  /// Memory that the threads of the block share. By default the elements are indices.
  List share(int64_t size, Type element = nullptr);
  Value share(ArrayRef<int64_t> shape, Type element);
  /// A pointer to a variable, which becomes a register if it is only loaded and stored.
  Value makeVariable(Type type);
  /// The whole block, or the whole warp, must take part.
  void waitForBlock() const { emit.create<gpu::BarrierOp>(); }
  void waitForWarp() const;

  const Expr number, lane, block;

private:
  Emitter &emit;
  gpu::LaunchOp launch;
};

struct BlockSums {
  /// The sum of the threads before this one, and that of all.
  Expr before, total;
};

/// Sums that stop at 2^63-1. The whole block must take part, and lend an index for each warp.
BlockSums scanBlock(Emitter &emit, const Thread &thread, const List &warpSums, Expr term);

/// A launch of `blocks` blocks, which is skipped if there are none. The strides of a `Thread` are
/// for the usual number of `threads`.
gpu::LaunchOp emitLaunch(Emitter &emit, Expr blocks, function_ref<void(Thread &)> body,
                         int64_t threads = kBlockThreads);

/// A launch that visits each position in `[0, size)` once.
void emitForEach(Emitter &emit, Expr size, function_ref<void(Expr)> body);

/// A loop over `[0, count)` whose `body` only loads and reports faults. A thread stalls at the
/// first use of what it has loaded, so `steps` turns are taken together, with their loads first.
Values loopWithLoadsAhead(Emitter &emit, Expr count, int64_t steps, ValueRange initial,
                          function_ref<Values(Expr, ArrayRef<Expr>)> body);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_LAUNCH_H
