// An MLIR context whose diagnostics become text for the C API.

#ifndef JAGGED_CAPI_FRONTEND_H
#define JAGGED_CAPI_FRONTEND_H

#include "jagged-c/Compiler.h"

#include "mlir/IR/MLIRContext.h"

#include <string>

namespace mlir::jagged {

class Frontend {
public:
  Frontend();

  /// Reports the errors so far, and forgets them.
  JaggedStatus fail(JaggedStatus status = JAGGED_INVALID_VALUE);

  MLIRContext context;
  /// A line for each diagnostic.
  std::string errors, remarks;
};

} // namespace mlir::jagged

#endif // JAGGED_CAPI_FRONTEND_H
