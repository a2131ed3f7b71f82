#include "jagged/Compiler/Program.h"

#include "Boundary.h"
#include "Linker.h"
#include "ObjectCache.h"

#include "jagged/Compiler/Cancellation.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Runtime/Abi.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::jagged {
namespace {

namespace abi = ::jagged::abi;

/// The function is compiled under this name, so that its own cannot clash with the C library's.
constexpr StringLiteral kName = "jagged_main";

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
    emitError(UnknownLoc::get(module.getContext()), llvm::toString(std::move(error)));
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

  auto linked = loadObject(std::move(object), symbol);
  if (!linked)
    return fail(linked.takeError());
  auto program = std::unique_ptr<Program>(
      new Program(*linked->first, fromCache, options.target == "cuda-sim"));
  program->function = static_cast<const JaggedFunction *>(linked->second);
  return program;
}

Program::~Program() {
  jaggedFunctionUnload(function);
  // The simulator's kernels are this code, and a stream or a graph may still hold them.
  if (!isSimulated)
    unloadLibrary(library);
}

} // namespace mlir::jagged
