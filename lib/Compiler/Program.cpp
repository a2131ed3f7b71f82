#include "jagged/Compiler/Program.h"

#include "Boundary.h"
#include "Kernels.h"
#include "ObjectCache.h"

#include "jagged/Compiler/Cancellation.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Runtime/Abi.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/EPCDynamicLibrarySearchGenerator.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace mlir::jagged {
namespace {

namespace abi = ::jagged::abi;
namespace orc = llvm::orc;

/// The function is compiled under this name, so that its own cannot clash with the C library's.
constexpr StringLiteral kName = "jagged_main";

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

std::string describe(ModuleOp module, const CompileOptions &options, const CpuModel &target) {
  std::string description;
  llvm::raw_string_ostream stream(description);
  stream << options.canonicalize << options.checks << options.fuse << options.portable
         << options.locations << options.lineInfo << options.chip << options.vectorBytes << ' '
         << options.target << ' ' << target.name << llvm::join(target.features, ",") << '\n';
  module.print(stream, OpPrintingFlags().assumeVerified().enableDebugInfo(options.locations ||
                                                                          options.lineInfo));
  return description;
}

} // namespace

OwningOpRef<ModuleOp> isolateFunction(ModuleOp module, StringRef name) {
  OwningOpRef<ModuleOp> copy = module.clone();
  if (failed(flattenModules(*copy)))
    return nullptr;
  SymbolTable symbols(*copy);
  auto function = symbols.lookup<func::FuncOp>(name);
  if (!function || function.isExternal()) {
    emitError(module.getLoc()) << "there is no function with a body named '" << name << "'";
    return nullptr;
  }
  if (failed(checkBoundary(function)))
    return nullptr;
  for (auto other : copy->getOps<SymbolOpInterface>())
    other == function ? other.setPublic() : other.setPrivate();
  return copy;
}

std::unique_ptr<Program> Program::compile(ModuleOp module, StringRef name,
                                          const CompileOptions &options, StringRef cacheDirectory) {
  auto fail = [&](llvm::Error error) {
    std::string message = llvm::toString(std::move(error));
    emitError(UnknownLoc::get(module.getContext()),
              linkerReport.empty() ? message : std::exchange(linkerReport, {}));
    return nullptr;
  };
  llvm::Expected<CpuModel> target = CpuModel::find(options.cpu);
  if (llvm::Error error = target ? target->checkRunsHere() : target.takeError())
    return fail(std::move(error));
  OwningOpRef<ModuleOp> copy = isolateFunction(module, name);
  if (!copy)
    return nullptr;
  if (SymbolTable symbols(*copy);
      name != kName &&
      (symbols.lookup(kName) || failed(symbols.rename(symbols.lookup(name), kName))))
    return fail(llvm::createStringError("the name '" + kName + "' is reserved"));

  std::string symbol = (abi::kFunctionPrefix + kName).str();
  std::optional<CacheEntry> entry;
  if (!cacheDirectory.empty())
    entry.emplace(cacheDirectory, describe(*copy, options, *target));
  Object object = entry ? entry->read() : nullptr;
  bool fromCache = object != nullptr;
  if (!fromCache) {
    PassManager passes(module.getContext());
#ifdef NDEBUG
    // The input has been verified. Doing so after each pass would add a tenth to the time.
    passes.enableVerifier(false);
#endif
    buildTargetPipeline(passes, options);
    if (failed(passes.run(*copy)) || isCancelled())
      return nullptr;
    if (llvm::Error error = emitObject(*copy, *target, symbol).moveInto(object))
      return fail(std::move(error));
    if (entry)
      entry->write(*object);
  }

  llvm::Expected<orc::LLJIT &> linker = getLinker();
  if (!linker)
    return fail(linker.takeError());
  static std::atomic<uint64_t> programs = 0;
  auto library = linker->createJITDylib("program " + std::to_string(programs++));
  if (!library)
    return fail(library.takeError());
  auto program =
      std::unique_ptr<Program>(new Program(*library, fromCache, options.target == "cuda-sim"));
  if (llvm::Error error = llvm::joinErrors(defineRuntime(*linker, *library),
                                           linker->addObjectFile(*library, std::move(object))))
    return fail(std::move(error));
  auto address = linker->lookup(*library, symbol);
  if (!address)
    return fail(address.takeError());
  program->function = address->toPtr<const JaggedFunction *>();
  return program;
}

Program::~Program() {
  jaggedFunctionUnload(function);
  // The simulator's kernels are this code, and a stream or a graph may still hold them.
  if (!isSimulated)
    llvm::consumeError(library.getExecutionSession().removeJITDylib(library));
}

} // namespace mlir::jagged
