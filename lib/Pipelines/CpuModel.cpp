#include "jagged/Pipelines/CpuModel.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

namespace mlir::jagged {

/// Asking takes long in a virtual machine.
static const llvm::StringMap<bool> &getHostFeatures() {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features;
}

llvm::Expected<CpuModel> CpuModel::find(llvm::StringRef name) {
  CpuModel target = {name.str(), {}};
  if (name == "native") {
    static const llvm::StringRef hostName = llvm::sys::getHostCPUName();
    target.name = hostName;
    for (const auto &[feature, isPresent] : getHostFeatures())
      target.features.push_back((isPresent ? "+" : "-") + feature.str());
  } else if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) != llvm::X86::CK_None) {
    llvm::SmallVector<llvm::StringRef> features;
    llvm::X86::getFeaturesForCPU(name, features, /*NeedPlus=*/true);
    target.features.assign(features.begin(), features.end());
  } else {
    return llvm::createStringError("unknown CPU '" + name +
                                   "'; expected native, x86-64, x86-64-v3, x86-64-v4 or another "
                                   "of LLVM's names for an x86-64 CPU");
  }
  llvm::sort(target.features);
  return target;
}

unsigned CpuModel::getVectorBytes() const {
  if (llvm::is_contained(features, "+avx512bw"))
    return 64;
  return llvm::is_contained(features, "+avx2") ? 32 : 16;
}

llvm::Error CpuModel::checkRunsHere() const {
  for (llvm::StringRef feature : features) {
    auto host = getHostFeatures().find(feature.drop_front());
    if (feature.starts_with("+") && host != getHostFeatures().end() && !host->second)
      return llvm::createStringError("code for " + name + " cannot run here: this CPU lacks " +
                                     feature.drop_front());
  }
  return llvm::Error::success();
}

} // namespace mlir::jagged
