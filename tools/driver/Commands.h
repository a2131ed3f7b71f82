// The two tools that compile an IR file, and what they share.

#ifndef JAGGED_DRIVER_COMMANDS_H
#define JAGGED_DRIVER_COMMANDS_H

#include "Errors.h"

#include "jagged/Pipelines/Pipelines.h"
#include "jagged/Tools/Tools.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::jagged {

/// `jagged-run`.
Error runFunction(int argc, char **argv, const ToolHost &host);
/// `jagged-compile`.
Error compileLibrary(int argc, char **argv, const ToolHost &host);

namespace cl = llvm::cl;

struct CompilerFlags {
  enum class Pipeline : uint8_t { Tuned, Portable };

  Expected<CompileOptions> get() const;

  cl::OptionCategory category{"Compiler options"};
  cl::opt<Pipeline> pipeline{
      "pipeline", cl::desc("The lowering"), cl::init(Pipeline::Tuned),
      cl::values(clEnumValN(Pipeline::Tuned, "tuned", "The tuned CPU path (default)"),
                 clEnumValN(Pipeline::Portable, "portable", "Plain loops, which report no faults")),
      cl::cat(category)};
  cl::opt<bool> canonicalize{"canonicalize",
                             cl::desc("Use what types say about row lengths (default: true)"),
                             cl::init(true), cl::cat(category)};
  cl::opt<bool> fuse{"fuse", cl::desc("Compute chains of ops in one kernel (default: true)"),
                     cl::init(true), cl::cat(category)};
  cl::opt<bool> checks{"checks",
                       cl::desc("Report bad offsets, lengths and indices (default: true)"),
                       cl::init(true), cl::cat(category)};
  cl::opt<std::string> target{"target", cl::desc("cpu (default), cuda or cuda-sim"),
                              cl::init("cpu"), cl::cat(category)};
  cl::opt<std::string> cpu{"cpu", cl::desc("An LLVM CPU name such as x86-64-v3 (default: native)"),
                           cl::value_desc("name"), cl::init("native"), cl::cat(category)};
  cl::opt<unsigned> vectorBytes{"vector-bytes",
                                cl::desc("16, 32 or 64 (default: the widest of the CPU)"),
                                cl::init(0), cl::cat(category)};
};

/// The bytecode or the text in the file `path`, or on standard input.
Expected<std::unique_ptr<llvm::MemoryBuffer>> readSource(StringRef path);

/// Gives `use` the module in the file `path`, or on standard input. Diagnostics are printed.
Error withModule(StringRef path, const ToolHost &host, function_ref<Error(ModuleOp)> use);

} // namespace mlir::jagged

#endif // JAGGED_DRIVER_COMMANDS_H
