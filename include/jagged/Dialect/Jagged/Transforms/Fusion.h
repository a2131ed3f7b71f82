// What fusion tells the conversion to linalg. The marks change no result, and one that no
// longer fits the ops around it is ignored.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_FUSION_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_FUSION_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

/// A number that ops have in common if one kernel may write all their results.
inline constexpr StringLiteral kSiblingsAttrName = "jagged.siblings";

/// Why a target would rather store the result of an op that is marked as fused, or nothing.
using ReasonToStore = function_ref<StringRef(Operation *)>;
/// Decides what is fused, and marks it.
void markFusion(Operation *root, ReasonToStore askTarget, bool liftsChains);

/// Makes a `contract_map` of a product and the maps that follow it.
void fuseEpilogues(Operation *root);
/// Makes a `row_map` of maps and reductions whose results return to the items of their rows.
void fuseRowScopes(Operation *root);

/// Removes the marks that cannot be followed, and gives the groups of siblings, each in order.
SmallVector<SmallVector<Operation *>> readFusionMarks(Operation *root);

/// Turns upstream's elementwise ops beside jagged ones into `map`, and makes ops on the values of a
/// jagged tensor ops on the tensor. `liftsChains` also takes pads, and ops beside each other.
void populateLiftingPatterns(RewritePatternSet &patterns, bool liftsChains);

/// Whether the user can compute that operand as it goes.
bool takesView(OpOperand &use);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_FUSION_H
