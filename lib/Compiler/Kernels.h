// Makes GPU kernels a part of the host's code.

#ifndef JAGGED_COMPILER_KERNELS_H
#define JAGGED_COMPILER_KERNELS_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"

namespace mlir::jagged {

/// Translates the output of a pipeline to LLVM IR. Launches become calls of the runtime. A
/// `gpu.binary` becomes data, and a `gpu.module` is compiled for the simulator. Null on failure.
std::unique_ptr<llvm::Module> translateWithKernels(ModuleOp module, llvm::LLVMContext &context);

/// Turns a module of NVVM kernels into host code that defines `image` for the simulated driver.
void prepareForSimulator(llvm::Module &kernels, StringRef image);

/// The simulator's functions, by the names under which that code calls them.
SmallVector<std::pair<std::string, void *>> getSimulatorSymbols();

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_KERNELS_H
