#include "Frontend.h"

#include "jagged/Pipelines/Pipelines.h"
#include "jagged/Runtime/LastError.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/raw_ostream.h"

namespace mlir::jagged {

// Threads would cost more than a small module takes, and would not survive a fork.
Frontend::Frontend() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerNvvmDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    llvm::raw_string_ostream text(diagnostic.getSeverity() == DiagnosticSeverity::Remark ? remarks
                                                                                         : errors);
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      text << place.getFilename().getValue() << ':' << place.getLine() << ": ";
    text << diagnostic << '\n';
  });
}

JaggedStatus Frontend::fail(JaggedStatus status) {
  std::string message = StringRef(errors).rtrim().str();
  errors.clear();
  return ::jagged::runtime::recordError(status, message.c_str());
}

} // namespace mlir::jagged
