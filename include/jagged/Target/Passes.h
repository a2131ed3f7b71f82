// The targets of the lowering, and the passes that schedule their loops.

#ifndef JAGGED_TARGET_PASSES_H
#define JAGGED_TARGET_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::jagged {

class Target;

/// For other compilers: each result is a `linalg.generic` over its cells.
const Target &getLinalgTarget();
const Target &getCpuTarget();
const Target &getGpuTarget();

#define GEN_PASS_DECL
#include "jagged/Target/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "jagged/Target/Passes.h.inc"

} // namespace mlir::jagged

#endif // JAGGED_TARGET_PASSES_H
