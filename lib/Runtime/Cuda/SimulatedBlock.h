// Runs the threads of one block of a simulated kernel, on the calling thread.

#ifndef JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H
#define JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H

#include "jagged/Runtime/Simulator.h"

#include <array>

namespace jagged::simulator {

struct Launch {
  const Kernel *kernel;
  void **parameters;
  int32_t blocks, threads;
};

/// False if some threads wait for others that never come.
bool runBlock(const Launch &launch, int32_t block);

/// Runs an instruction of a whole warp for this lane, with the operands of all lanes.
using WarpOperands = std::array<const void *, 32>;
void withWarp(const void *operands,
              const std::function<void(int32_t lane, const WarpOperands &)> &run);

} // namespace jagged::simulator

#endif // JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H
