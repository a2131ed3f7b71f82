// Compiles a function to machine code and loads it into this process.

#ifndef JAGGED_COMPILER_PROGRAM_H
#define JAGGED_COMPILER_PROGRAM_H

#include "jagged-c/Runtime.h"
#include "jagged/Pipelines/Pipelines.h"

#include "mlir/IR/BuiltinOps.h"

#include <memory>

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace mlir::jagged {

class Program {
public:
  /// Compiles the function `name`, and leaves `module` as it was. Its context needs
  /// `registerNvvmDialects`. On failure the result is null and the cause is an MLIR diagnostic.
  /// Machine code is kept in `cacheDirectory`, unless that is empty.
  static std::unique_ptr<Program> compile(ModuleOp module, StringRef name,
                                          const CompileOptions &options,
                                          StringRef cacheDirectory = {});

  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program();

  /// What to pass to `jaggedInvoke`. It lives as long as the program.
  const JaggedFunction *getFunction() const { return function; }

  bool isFromCache() const { return fromCache; }

private:
  Program(llvm::orc::JITDylib &library, bool fromCache, bool isSimulated)
      : library(library), fromCache(fromCache), isSimulated(isSimulated) {}

  llvm::orc::JITDylib &library;
  const JaggedFunction *function = nullptr;
  bool fromCache, isSimulated;
};

/// A copy of `module` whose only public symbol is the function `name`. Null after an error.
OwningOpRef<ModuleOp> isolateFunction(ModuleOp module, StringRef name);

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_PROGRAM_H
