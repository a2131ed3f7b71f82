#include "Linker.h"

#include "Kernels.h"

#include "jagged-c/Runtime.h"
#include "jagged/Runtime/Abi.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace mlir::jagged {
namespace {

namespace abi = ::jagged::abi;
namespace orc = llvm::orc;

/// What the linker has reported on this thread. Its own errors only say that linking failed.
thread_local std::string linkerReport;

/// One linker serves all programs. It is never destroyed, since they may outlive static objects.
llvm::Expected<orc::LLJIT &> getLinker() {
  static std::mutex mutex;
  static orc::LLJIT *linker = nullptr;
  std::scoped_lock lock(mutex);
  if (linker == nullptr) {
    initializeNativeTarget();
    auto created = orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create();
    if (!created)
      return created.takeError();
    // LLVM calls these helpers for what a CPU lacks, such as f16 or a division of 128 bits. Python
    // loads the library so that a search of the process does not see it.
    auto helpers = orc::EPCDynamicLibrarySearchGenerator::Load((*created)->getExecutionSession(),
                                                               "libgcc_s.so.1");
    if (!helpers)
      return helpers.takeError();
    (*created)->getProcessSymbolsJITDylib()->addGenerator(std::move(*helpers));
    linker = created->release();
    linker->getExecutionSession().setErrorReporter(
        [](llvm::Error error) { linkerReport = llvm::toString(std::move(error)); });
  }
  return *linker;
}

llvm::Error defineRuntime(orc::LLJIT &linker, orc::JITDylib &library) {
  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *function) {
    symbols[linker.mangleAndIntern(name)] = {orc::ExecutorAddr::fromPtr(function),
                                             llvm::JITSymbolFlags::Exported};
  };
  define(abi::kAllocate, &jaggedRuntimeAllocate);
  define(abi::kFree, &jaggedRuntimeFree);
  define(abi::kClear, &jaggedRuntimeClear);
  define(abi::kFault, &jaggedRuntimeFault);
  define(abi::kAbandon, &jaggedRuntimeAbandon);
  define(abi::kListArguments, &jaggedRuntimeListArguments);
  define(abi::kGetConstant, &jaggedRuntimeGetConstant);
  define(abi::kParallelFor, &jaggedRuntimeParallelFor);
  define(abi::kAllocateOnDevice, &jaggedRuntimeAllocateOnDevice);
  define(abi::kReadDevice, &jaggedRuntimeReadDevice);
  define(abi::kWaitForDevice, &jaggedRuntimeWaitForDevice);
  define(abi::kWriteDevice, &jaggedRuntimeWriteDevice);
  define(abi::kGetStatusBuffer, &jaggedRuntimeGetStatusBuffer);
  define(abi::kLaunch, &jaggedRuntimeLaunch);
  for (const auto &[name, function] : getSimulatorSymbols())
    define(name, function);
  return library.define(orc::absoluteSymbols(std::move(symbols)));
}

} // namespace

llvm::Expected<std::pair<orc::JITDylib *, const void *>> loadObject(Object object,
                                                                    StringRef symbol) {
  llvm::Expected<orc::LLJIT &> linker = getLinker();
  if (!linker)
    return linker.takeError();
  static std::atomic<uint64_t> programs = 0;
  auto library = linker->createJITDylib("program " + std::to_string(programs++));
  if (!library)
    return library.takeError();
  llvm::Error error = llvm::joinErrors(defineRuntime(*linker, *library),
                                       linker->addObjectFile(*library, std::move(object)));
  auto address = error ? llvm::Expected<orc::ExecutorAddr>(std::move(error))
                       : linker->lookup(*library, symbol);
  if (address)
    return std::pair(&*library, address->toPtr<const void *>());
  unloadLibrary(*library);
  std::string message = llvm::toString(address.takeError());
  return llvm::createStringError(linkerReport.empty() ? message : std::exchange(linkerReport, {}));
}

void unloadLibrary(orc::JITDylib &library) {
  llvm::consumeError(library.getExecutionSession().removeJITDylib(library));
}

} // namespace mlir::jagged
