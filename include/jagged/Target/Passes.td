// The schedules, which come after bufferization.

#ifndef JAGGED_TARGET_PASSES
#define JAGGED_TARGET_PASSES

include "mlir/Pass/PassBase.td"

def JaggedScheduleCpuPass : Pass<"jagged-schedule-cpu", "ModuleOp"> {
  let summary = "Turns the bufferized row form into vectorized tasks";
  let description = [{
    Each loop over data becomes an `scf.forall` over tasks, whose body calls a kernel function.
  }];
  let options = [
    Option<"vectorBytes", "vector-bytes", "unsigned", "16", "The width of a vector: 16, 32 or 64">,
    Option<"prefetchRuns", "prefetch-runs", "bool", "true",
           "Prefetch ahead of the copies and fills of runs">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "complex::ComplexDialect", "func::FuncDialect", "LLVM::LLVMDialect",
    "memref::MemRefDialect", "scf::SCFDialect", "vector::VectorDialect"
  ];
}

def JaggedScheduleGpuPass : Pass<"jagged-schedule-gpu", "ModuleOp"> {
  let summary = "Turns the bufferized row form into GPU kernels and their launches";
  let description = [{
    Each loop over data becomes a kernel of one `gpu.module`, whose threads stride over the work.
    Buffers live on the device, and a load by the host becomes a read from it.
  }];
  let options = [
    Option<"simulated", "simulated", "bool", "false", "Have the runtime use its simulated GPU">
  ];
  let dependentDialects = [
    "affine::AffineDialect", "complex::ComplexDialect", "func::FuncDialect", "gpu::GPUDialect",
    "LLVM::LLVMDialect", "memref::MemRefDialect", "NVVM::NVVMDialect", "scf::SCFDialect",
    "vector::VectorDialect"
  ];
}

#endif // JAGGED_TARGET_PASSES
