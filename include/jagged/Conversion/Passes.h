// The passes that the pipelines are made of.

#ifndef JAGGED_CONVERSION_PASSES_H
#define JAGGED_CONVERSION_PASSES_H

#include "jagged/Lowering/LinalgEmitter.h"
#include "jagged/Target/Passes.h"

namespace mlir::jagged {

enum class LoopForm : uint8_t { Gather, Rows, GpuRows };
const Target &getTarget(LoopForm form);

#define GEN_PASS_DECL
#include "jagged/Conversion/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "jagged/Conversion/Passes.h.inc"

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_PASSES_H
