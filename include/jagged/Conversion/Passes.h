// The passes that the pipelines are made of.

#ifndef JAGGED_CONVERSION_PASSES_H
#define JAGGED_CONVERSION_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::jagged {

enum class LoopForm : uint8_t { Gather, Rows, GpuRows };
enum class FaultReports : uint8_t { None, Sizes, All };

#define GEN_PASS_DECL
#include "jagged/Conversion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "jagged/Conversion/Passes.h.inc"

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_PASSES_H
