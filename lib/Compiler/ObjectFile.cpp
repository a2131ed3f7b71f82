#include "jagged/Compiler/ObjectFile.h"

#include "Boundary.h"
#include "MachineCode.h"

#include "jagged/Runtime/Abi.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::jagged {

Object compileObjectFile(ModuleOp module, ArrayRef<ExportedFunction> exports,
                         const CompileOptions &options, Product product) {
  auto fail = [&](llvm::Error error) {
    emitError(UnknownLoc::get(module.getContext()), llvm::toString(std::move(error)));
    return nullptr;
  };
  llvm::Expected<CpuModel> target = CpuModel::find(options.cpu);
  if (!target)
    return fail(target.takeError());

  OwningOpRef<ModuleOp> copy = module.clone();
  SymbolTable symbols(*copy);
  for (auto function : copy->getOps<func::FuncOp>())
    function.setPrivate();
  // Under its own name, a function could clash with one of the C library.
  auto functions = llvm::map_to_vector(exports, [&](ExportedFunction exported) {
    return symbols.lookup<func::FuncOp>(exported.function.getName());
  });
  SmallVector<std::string> records, visible;
  for (auto [number, function] : llvm::enumerate(functions)) {
    std::string name = "jagged.main." + std::to_string(number);
    while (symbols.lookup(name))
      name += '_';
    if (failed(checkBoundary(function)) || failed(symbols.rename(function, name)))
      return nullptr;
    function.setPublic();
    records.push_back(::jagged::abi::kFunctionPrefix + name);
  }

  PassManager passes(module.getContext());
  CompileOptions chosen = options;
  chosen.assembles = product == Product::Cubin;
  buildTargetPipeline(passes, chosen);
  if (failed(passes.run(*copy)))
    return nullptr;
  if (product == Product::Ptx || product == Product::Cubin) {
    auto binaries = copy->getOps<gpu::BinaryOp>();
    if (binaries.empty())
      return fail(llvm::createStringError("the functions need no kernel"));
    return llvm::MemoryBuffer::getMemBufferCopy(
        cast<gpu::ObjectAttr>((*binaries.begin()).getObjects()[0]).getObject());
  }
  SymbolTable lowered(*copy);
  for (auto [record, exported] : llvm::zip_equal(records, exports)) {
    SymbolTable::setSymbolName(lowered.lookup(record), exported.symbol);
    visible.push_back(exported.symbol);
  }
  llvm::Expected<Object> object = emitObject(*copy, *target, visible, product == Product::Llvm);
  return object ? std::move(*object) : fail(object.takeError());
}

} // namespace mlir::jagged
