// The pipelines' options as text.

#ifndef JAGGED_PIPELINES_FLAGS_H
#define JAGGED_PIPELINES_FLAGS_H

#include "jagged/Conversion/Passes.h"
#include "jagged/Pipelines/Pipelines.h"

#include "mlir/Pass/PassOptions.h"

namespace mlir::jagged {

template <typename Derived>
struct LoweringFlags : PassPipelineOptions<Derived> {
  mlir::detail::PassOptions::Option<bool> canonicalize{
      *this, "canonicalize", llvm::cl::desc("Use what the types say about row lengths"),
      llvm::cl::init(true)};
  mlir::detail::PassOptions::Option<bool> checks{
      *this, "checks", llvm::cl::desc("Report faults in the data"), llvm::cl::init(true)};
  mlir::detail::PassOptions::Option<bool> fuse{
      *this, "fuse", llvm::cl::desc("Compute chains of ops in one kernel"), llvm::cl::init(true)};
  mlir::detail::PassOptions::Option<bool> locations{
      *this, "locations", llvm::cl::desc("Name the op's place in the message of a fault"),
      llvm::cl::init(true)};
  mlir::detail::PassOptions::Option<bool> lineInfo{
      *this, "line-info", llvm::cl::desc("Give the code line tables"), llvm::cl::init(false)};

  LoweringOptions getShared() const { return {canonicalize, checks, fuse, locations, lineInfo}; }
};

struct OptimizeFlags : LoweringFlags<OptimizeFlags> {
  Option<LoopForm> form{
      *this, "form", llvm::cl::desc("The form of the conversion to linalg that fusion decides for"),
      llvm::cl::init(LoopForm::Gather),
      llvm::cl::values(clEnumValN(LoopForm::Gather, "gather", "for other compilers"),
                       clEnumValN(LoopForm::Rows, "rows", "for a CPU"),
                       clEnumValN(LoopForm::GpuRows, "gpu-rows", "for a GPU"))};
};

struct CpuFlags : LoweringFlags<CpuFlags> {
  CpuOptions get() const { return {getShared(), portable, cpu, vectorBytes}; }

  Option<bool> portable{*this, "portable", llvm::cl::desc("Run the hand-over form as plain loops"),
                        llvm::cl::init(false)};
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("An LLVM CPU name, or native"),
                          llvm::cl::init(CpuOptions().cpu)};
  Option<unsigned> vectorBytes{*this, "vector-bytes",
                               llvm::cl::desc("16, 32 or 64, or 0 for the widest of the CPU"),
                               llvm::cl::init(0)};
};

struct CompileFlags : CpuFlags {
  Option<std::string> target{*this, "target", llvm::cl::init(CompileOptions().target)};
};

struct NvvmFlags : LoweringFlags<NvvmFlags> {
  NvvmOptions get() const { return {getShared(), chip, format}; }

  Option<std::string> chip{*this, "chip", llvm::cl::desc("The GPU, such as sm_90"),
                           llvm::cl::init(NvvmOptions().chip)};
  Option<std::string> format{*this, "format", llvm::cl::desc("nvvm, isa, bin or fatbin"),
                             llvm::cl::init(NvvmOptions().format)};
};

} // namespace mlir::jagged

#endif // JAGGED_PIPELINES_FLAGS_H
