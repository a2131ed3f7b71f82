#include "Frontend.h"

#include "ForkGuard.h"

#include "jagged/Compiler/Cancellation.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"
#include "jagged/Pipelines/Pipelines.h"
#include "jagged/Runtime/LastError.h"
#include "jagged/Support/IrText.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/ScopedPrinter.h"

namespace mlir::jagged {

// Threads would cost more than a small module takes, and would not survive a fork.
Frontend::Frontend() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerNvvmDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.registerActionHandler([](function_ref<void()> step, const tracing::Action &action) {
    if (!isCancelled() || !isa<PassExecutionAction>(action))
      step();
  });
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    llvm::raw_string_ostream text(diagnostic.getSeverity() == DiagnosticSeverity::Remark ? remarks
                                                                                         : errors);
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      text << place.getFilename().getValue() << ':' << place.getLine() << ": ";
    text << diagnostic << '\n';
  });
}

bool Frontend::admit(StringRef text) {
  std::string refusal = toString(checkNesting(text));
  if (!refusal.empty())
    emitError(UnknownLoc::get(&context), refusal);
  return refusal.empty();
}

Type Frontend::readType(StringRef text, size_t *used) {
  return admit(text) ? parseType(text, &context, used) : nullptr;
}

DictionaryAttr Frontend::readDictionary(StringRef text) {
  return admit(text) ? dyn_cast_if_present<DictionaryAttr>(parseAttribute(text, &context))
                     : nullptr;
}

OwningOpRef<ModuleOp> Frontend::readModule(StringRef content, StringRef name) {
  llvm::Expected<StringRef> source = admitSource(content);
  if (source)
    return parseSourceString<ModuleOp>(*source, &context, name);
  emitError(UnknownLoc::get(&context)) << name << ": " << toString(source.takeError());
  return nullptr;
}

func::FuncOp Frontend::findFunction(ModuleOp module) {
  if (!module)
    return nullptr;
  auto functions = llvm::to_vector(module.getOps<func::FuncOp>());
  if (functions.size() > 1)
    llvm::erase_if(functions, [](func::FuncOp function) { return !function.isPublic(); });
  if (functions.size() == 1 && functions.front().getBody().hasOneBlock())
    return functions.front();
  emitError(module.getLoc(), "expected one public function, of one block");
  return nullptr;
}

JaggedStatus Frontend::fail(JaggedStatus status) {
  std::string message = StringRef(errors).rtrim().str();
  errors.clear();
  return ::jagged::runtime::recordError(status, message.c_str());
}

std::string toSource(Operation *module, bool hasLocations) {
  return llvm::to_string(
      OpWithFlags(module, OpPrintingFlags().enableDebugInfo(hasLocations).useLocalScope()));
}

JaggedStatus describeFunction(const char *source, JaggedTextCallback print, void *self,
                              function_ref<llvm::json::Value(func::FuncOp)> describe) {
  std::optional<ForkGuard> guard(std::in_place);
  Frontend frontend;
  OwningOpRef<ModuleOp> module = frontend.readModule(source);
  func::FuncOp function = Frontend::findFunction(module.get());
  if (!function)
    return frontend.fail();
  frontend.context.loadDialect<JaggedDialect>();
  std::string text = llvm::to_string(describe(function));
  guard.reset();
  print(self, text.data(), text.size());
  return JAGGED_OK;
}

} // namespace mlir::jagged
