// The passes on LLVM IR that come before a CPU's back end.

#ifndef JAGGED_COMPILER_OPTIMIZE_H
#define JAGGED_COMPILER_OPTIMIZE_H

#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::jagged {

void optimizeForCpu(llvm::Module &module, llvm::TargetMachine &machine);

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_OPTIMIZE_H
