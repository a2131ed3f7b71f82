// The passes on jagged ops.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_PASSES_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::jagged {

/// On a `to_dense` whose result may be a view of its values whenever the data allows it.
inline constexpr StringLiteral kMayShareAttrName = "jagged.may_share";

#define GEN_PASS_DECL
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_PASSES_H
