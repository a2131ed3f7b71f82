// Runs the threads of one block of a simulated kernel, on the calling thread.

#ifndef JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H
#define JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H

#include "jagged/Runtime/Simulator.h"

namespace jagged::simulator {

struct Launch {
  const Kernel *kernel;
  void **parameters;
  int32_t blocks, threads;
};

/// False if some threads wait for others that never come.
bool runBlock(const Launch &launch, int32_t block);

} // namespace jagged::simulator

#endif // JAGGED_RUNTIME_CUDA_SIMULATEDBLOCK_H
