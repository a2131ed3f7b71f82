// Where host code meets the runtime.

#ifndef JAGGED_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H
#define JAGGED_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

/// Hands a loop over tasks, whose body is one call, to the executor.
void lowerTasks(scf::ForallOp tasks, const LLVMTypeConverter &converter, SymbolTable &symbols);

/// A function that takes the arguments of `function` from words, and stores its results as words.
func::FuncOp emitEntry(func::FuncOp function, ArrayRef<int64_t> signature,
                       const LLVMTypeConverter &converter, SymbolTable &symbols);

/// The `JaggedFunction` called `name`, for an entry that is in the LLVM dialect by now.
void emitFunctionRecord(ModuleOp module, StringRef name, StringAttr entry,
                        DenseI64ArrayAttr signature);

/// Lowers `gpu.alloc`, and the operands of `gpu.launch_func`. Kernels are left as they are.
void addGpuCalls(const LLVMTypeConverter &converter, RewritePatternSet &patterns,
                 ConversionTarget &target);

/// Drops the unused parameters of each kernel that has too many, and fails if that is not enough.
LogicalResult fitKernelParameters(ModuleOp module);
/// That sets this on a `gpu.module` in which a kernel keeps more than 4096 bytes of them.
inline constexpr StringLiteral kManyParametersAttrName = "jagged.many_parameters";

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_HOSTTOLLVM_RUNTIMECALLS_H
