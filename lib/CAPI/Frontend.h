// An MLIR context whose diagnostics become text for the C API.

#ifndef JAGGED_CAPI_FRONTEND_H
#define JAGGED_CAPI_FRONTEND_H

#include "jagged-c/Compiler.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

#include <string>

namespace mlir::jagged {

class Frontend {
public:
  /// The file in the locations of IR that came with none.
  static constexpr StringLiteral kUnnamed = "source";

  Frontend();

  /// Whether MLIR's parser may be given `text`. If not, that is an error.
  bool admit(StringRef text);
  /// These give null after an error. Text may follow a type if `used` is there to tell of it.
  Type readType(StringRef text, size_t *used = nullptr);
  DictionaryAttr readDictionary(StringRef text);
  OwningOpRef<ModuleOp> readModule(StringRef content, StringRef name = kUnnamed);
  /// The one public function of `module`, which must be one block.
  static func::FuncOp findFunction(ModuleOp module);

  /// Reports the errors so far, and forgets them.
  JaggedStatus fail(JaggedStatus status = JAGGED_INVALID_VALUE);

  MLIRContext context;
  /// A line for each diagnostic.
  std::string errors, remarks;
};

std::string toSource(Operation *module, bool hasLocations);

/// Prints what `describe` makes of the one function of `source`.
JaggedStatus describeFunction(const char *source, JaggedTextCallback print, void *self,
                              function_ref<llvm::json::Value(func::FuncOp)> describe);

} // namespace mlir::jagged

#endif // JAGGED_CAPI_FRONTEND_H
