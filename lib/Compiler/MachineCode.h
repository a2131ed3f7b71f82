// From the LLVM dialect to an object file.

#ifndef JAGGED_COMPILER_MACHINECODE_H
#define JAGGED_COMPILER_MACHINECODE_H

#include "jagged/Pipelines/CpuModel.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::jagged {

using Object = std::unique_ptr<llvm::MemoryBuffer>;

void initializeNativeTarget();

/// An optimized object file in which only the `exported` symbols are visible, or its LLVM IR.
llvm::Expected<Object> emitObject(ModuleOp module, const CpuModel &target,
                                  ArrayRef<std::string> exported, bool asText = false);

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_MACHINECODE_H
