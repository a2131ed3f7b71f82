// Compiles functions ahead of time.

#ifndef JAGGED_COMPILER_OBJECTFILE_H
#define JAGGED_COMPILER_OBJECTFILE_H

#include "jagged/Pipelines/Pipelines.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::jagged {

struct ExportedFunction {
  func::FuncOp function;
  /// The object defines a `JaggedFunction` under this symbol.
  std::string symbol;
};

/// An object file, the same as LLVM's text, or only the kernels of the target `cuda`.
enum class Product : uint8_t { Object, Llvm, Ptx, Cubin };

/// Position-independent code that calls the runtime and the C library, and in which only the
/// exported symbols are visible. `module` stays as it was, and its context needs
/// `registerNvvmDialects`. On failure the result is null and the cause is an MLIR diagnostic.
std::unique_ptr<llvm::MemoryBuffer> compileObjectFile(ModuleOp module,
                                                      ArrayRef<ExportedFunction> exports,
                                                      const CompileOptions &options,
                                                      Product product = Product::Object);

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_OBJECTFILE_H
