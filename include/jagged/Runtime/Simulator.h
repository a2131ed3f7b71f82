// What the simulated GPU offers to kernels that are compiled for the host, and to tests.

#ifndef JAGGED_RUNTIME_SIMULATOR_H
#define JAGGED_RUNTIME_SIMULATOR_H

#include <cstddef>
#include <cstdint>
#include <functional>

namespace jagged::simulator {

/// The image of a module is an array of these that ends in one without a name.
struct Kernel {
  const char *name;
  void (*run)(void **parameters);
  /// The size of each parameter, and then a zero.
  const char *parameterBytes;
  /// Whether it has barriers or shuffles, for which its threads must take turns.
  int64_t synchronizes;
};

// These stand for the NVVM intrinsics, and take their operands. They have the symbols that kernels
// call, so that those can also be linked ahead of time.
int32_t getThreadId() asm("jagged.simulator.read.ptx.sreg.tid.x");
int32_t getBlockId() asm("jagged.simulator.read.ptx.sreg.ctaid.x");
int32_t getGridSize() asm("jagged.simulator.read.ptx.sreg.nctaid.x");
void barrier(int32_t number) asm("jagged.simulator.barrier.cta.sync.aligned.all");
void warpBarrier(int32_t members) asm("jagged.simulator.bar.warp.sync");
void copyLater(void *target, uint64_t source,
               int32_t bytes) asm("jagged.simulator.cp.async.cg.shared.global.16.s");
void awaitCopies() asm("jagged.simulator.cp.async.wait.all");
float raiseTwo(float exponent) asm("jagged.simulator.ex2.approx.ftz.f32");
int32_t shuffleUp(int32_t members, int32_t value, int32_t distance,
                  int32_t clamp) asm("jagged.simulator.shfl.sync.up.i32");
int32_t shuffleXor(int32_t members, int32_t value, int32_t bits,
                   int32_t clamp) asm("jagged.simulator.shfl.sync.bfly.i32");
int32_t shuffleFrom(int32_t members, int32_t value, int32_t lane,
                    int32_t clamp) asm("jagged.simulator.shfl.sync.idx.i32");

// An intrinsic with several results takes the address of its operands, and that of those.
using Words = uint32_t *;
void loadMatrices(const void *operands,
                  Words results) asm("jagged.simulator.ldmatrix.sync.aligned.m8n8.x4.b16.p3");
void loadTransposed(const void *operands, Words results) asm(
    "jagged.simulator.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3");
void multiplyHalves(const void *operands,
                    float *results) asm("jagged.simulator.mma.m16n8k16.row.col.f32.f32");
void multiplyBFloats(const void *operands,
                     float *results) asm("jagged.simulator.mma.m16n8k16.row.col.bf16");
void roundToHalves(const float *operands, Words result) asm("jagged.simulator.ff2f16x2.rn");
void roundToBFloats(const float *operands, Words result) asm("jagged.simulator.ff2bf16x2.rn");

/// Where an access to device memory really goes. A bad one fails the launch.
void *access(uint64_t address, uint64_t bytes, uint64_t alignment) asm("jagged.simulator.access");

/// Queues the captured work on a stream.
using Graph = std::function<void(void *stream)>;

/// As CUDA's capture in its global mode. The graph is null if a forbidden call has spoiled it.
void beginCapture(int ordinal, void *stream, bool isBlocking = false);
Graph endCapture(int ordinal, void *stream);

/// Lets a GPU work again after a kernel has failed, for which CUDA needs a new process.
void recover(int ordinal);

size_t countLoadedModules();

} // namespace jagged::simulator

#endif // JAGGED_RUNTIME_SIMULATOR_H
