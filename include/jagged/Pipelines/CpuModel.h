// The x86-64 CPU that code is generated for.

#ifndef JAGGED_PIPELINES_CPUMODEL_H
#define JAGGED_PIPELINES_CPUMODEL_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir::jagged {

struct CpuModel {
  /// `name` is an LLVM CPU name, or `native`.
  static llvm::Expected<CpuModel> find(llvm::StringRef name);

  unsigned getVectorBytes() const;
  /// Whether its own prefetcher keeps up with a copy, so that asking as well would slow it.
  bool followsCopies() const { return llvm::StringRef(name).starts_with("znver"); }
  /// Fails if this machine lacks instructions that code for the target may use.
  llvm::Error checkRunsHere() const;

  std::string name;
  /// In LLVM's spelling, such as `+avx2`, and sorted.
  std::vector<std::string> features;
};

} // namespace mlir::jagged

#endif // JAGGED_PIPELINES_CPUMODEL_H
