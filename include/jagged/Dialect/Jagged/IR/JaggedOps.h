// The ops of the jagged dialect.

#ifndef JAGGED_DIALECT_JAGGED_IR_JAGGEDOPS_H
#define JAGGED_DIALECT_JAGGED_IR_JAGGEDOPS_H

#include "jagged/Dialect/Jagged/IR/Indexing.h"
#include "jagged/Dialect/Jagged/IR/JaggedInterfaces.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "jagged/Dialect/Jagged/IR/JaggedEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "jagged/Dialect/Jagged/IR/JaggedAttributes.h.inc"

#define GET_OP_CLASSES
#include "jagged/Dialect/Jagged/IR/JaggedOps.h.inc"

namespace mlir::jagged {

/// Says `text` of `op`, as an MLIR remark of the category `jagged` that is called `name`.
void remarkOn(Operation *op, StringRef name, const Twine &text);
/// Says which form an op was given, and why.
void remarkOnForm(Operation *op, StringRef form, StringRef reason);

struct ConstantRows {
  int64_t start, end;
  SmallVector<int64_t> lengths;
};
/// The rows of a jagged tensor or layout of one jagged axis, if they are valid constants.
std::optional<ConstantRows> findConstantRows(Value rows);

/// The one op of the region of a `combine` or a `scan`, if that takes both elements and gives the
/// result. Otherwise null.
Operation *findOnlyOp(Region &combiner);
/// Whether such a region only adds.
bool isSum(Region &combiner);

/// The parts of a keyed tensor, in the order of `keyed_pack`, and a tensor `like` one of such
/// parts.
Values unpackKeyed(Emitter &emit, Value keyed);
Value packKeyed(Emitter &emit, KeyedType like, ValueRange parts);

/// Replaces `op` by dense or jagged values whose types may say more.
void replaceAllWithRefined(RewriterBase &rewriter, Operation *op, Values values);
inline void replaceWithRefined(RewriterBase &rewriter, Operation *op, Value replacement) {
  replaceAllWithRefined(rewriter, op, {replacement});
}

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_JAGGEDOPS_H
