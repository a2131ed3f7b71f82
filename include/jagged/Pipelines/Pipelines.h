// Whole lowerings, from the jagged dialect to the LLVM dialect.

#ifndef JAGGED_PIPELINES_PIPELINES_H
#define JAGGED_PIPELINES_PIPELINES_H

#include "jagged/Conversion/LoopForm.h"

#include "mlir/Support/LLVM.h"

#include <optional>
#include <string>

namespace mlir {
class Operation;
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace mlir::jagged {

struct LoweringOptions {
  /// Use what the types say about row lengths. Results are the same without.
  bool canonicalize = true;
  /// Report bad offsets, lengths, row ids, indices and facts. Accesses stay in bounds without.
  bool checks = true;
  /// Compute chains of ops in one kernel. Results are the same without, but for the order of sums.
  bool fuse = true;
  /// The message of a fault names the place of its op in the source.
  bool locations = true;
  /// The code has line tables, for debuggers and profilers.
  bool lineInfo = false;
};

struct CpuOptions : LoweringOptions {
  /// Run the form that is handed to other compilers as plain loops. It reports nothing.
  bool portable = false;
  /// An LLVM CPU name such as `x86-64` or `x86-64-v3`, or `native`.
  std::string cpu = "native";
  /// 16, 32 or 64, or 0 for the widest vectors of `cpu`.
  unsigned vectorBytes = 0;
};

struct NvvmOptions : LoweringOptions {
  std::string chip = "sm_80";
  /// `nvvm`, `isa`, `bin` or `fatbin`.
  std::string format = "isa";
  /// The code is for the runtime's simulated GPU.
  bool simulated = false;
  /// The output is for `mlir-translate`, and so must define how a kernel is launched.
  bool launchers = true;
};

/// How to compile a function that is to run in this process.
struct CompileOptions : CpuOptions {
  /// `cpu`, `cuda` or `cuda-sim`. For the last two, the CPU's options only concern host code.
  std::string target = "cpu";
  /// For `cuda`, the oldest GPU that runs the kernels.
  std::string chip = "sm_80";
  /// Assemble them for that very chip, which needs the CUDA Toolkit.
  bool assembles = false;
};

/// Reads options as `--jagged-to-llvm` takes them, and `target`: `checks=false target=cuda-sim`.
std::optional<CompileOptions> parseCompileOptions(StringRef text, raw_ostream &errors);

/// `--jagged-optimize`, the passes on jagged ops that every lowering starts with. One for a target
/// also `legalizes`.
void buildJaggedOptimizePipeline(OpPassManager &passes, const LoweringOptions &options,
                                 LoopForm form = LoopForm::Gather, bool legalizes = false);

/// `--jagged-to-llvm`. It runs on a module.
void buildJaggedToLlvmPipeline(OpPassManager &passes, const CpuOptions &options);

/// `--jagged-to-nvvm`. It runs on a module.
void buildJaggedToNvvmPipeline(OpPassManager &passes, const NvvmOptions &options);

/// One of the two, as `options.target` says. Kernels are PTX, or stay NVVM for the simulator.
void buildTargetPipeline(OpPassManager &passes, const CompileOptions &options);

/// Whether the host of a GPU would wait for a value in `module`, which this lowers to find out.
FailureOr<bool> waitsForDevice(Operation *module);

/// Adds the jagged dialect, and the dialects and interfaces that `--jagged-to-llvm` needs.
void registerCpuDialects(DialectRegistry &registry);

/// Adds those that `--jagged-to-nvvm` needs as well.
void registerNvvmDialects(DialectRegistry &registry);

/// Makes the passes and pipelines available by name.
void registerPassesAndPipelines();

} // namespace mlir::jagged

#endif // JAGGED_PIPELINES_PIPELINES_H
