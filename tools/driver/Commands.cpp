#include "Commands.h"

#include "jagged/Conversion/Passes.h"
#include "jagged/Support/IrText.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::jagged {

Expected<CompileOptions> CompilerFlags::get() const {
  if (!llvm::is_contained({0U, 16U, 32U, 64U}, vectorBytes.getValue()))
    return makeError("expected --vector-bytes to be 16, 32 or 64, found {0}",
                     vectorBytes.getValue());
  return CompileOptions{
      {{canonicalize, checks, fuse}, pipeline == Pipeline::Portable, cpu, vectorBytes}, target};
}

Expected<std::unique_ptr<llvm::MemoryBuffer>> readSource(StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return makeError("cannot read '{0}': {1}", path, file.getError().message());
  Expected<StringRef> source = admitSource((*file)->getBuffer());
  if (!source)
    return withPlace(path, source.takeError());
  if (source->size() < (*file)->getBufferSize())
    return llvm::MemoryBuffer::getMemBufferCopy(*source, (*file)->getBufferIdentifier());
  return std::move(*file);
}

Error withModule(StringRef path, const ToolHost &host, function_ref<Error(ModuleOp)> use) {
  auto file = readSource(path);
  if (!file)
    return file.takeError();
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(*file), SMLoc());

  DialectRegistry registry;
  registerNvvmDialects(registry);
  host.registerOwn(registry);
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);
  SourceMgrDiagnosticHandler handler(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  return module && succeeded(flattenModules(*module)) ? use(*module)
                                                      : makeError("'{0}' is not valid IR", path);
}

} // namespace mlir::jagged
