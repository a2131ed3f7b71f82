// The small programs on dense and jagged tensors that composites and gradients are made of.

#ifndef JAGGED_DIALECT_JAGGED_IR_BUILDERS_H
#define JAGGED_DIALECT_JAGGED_IR_BUILDERS_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace mlir::jagged {

inline unsigned rankOf(Value value) { return Axes::of(value.getType()).size(); }
inline unsigned depthOf(Value value) { return Axes::of(value.getType()).getDepth(); }

/// The type in which floats of `type` are added up.
Type widen(Type type);
Value emitFloat(Emitter &emit, Type type, double number);
/// `exp(x)` for an `x` of at most about 0, but 0 where that is nearly subnormal. Some CPUs are slow
/// to multiply by those.
Value emitSmallExp(Emitter &emit, Value x);
/// On a `math.exp` whose result is a normal number or NaN, which takes fewer steps. It may be lost.
inline constexpr StringLiteral kNormalAttrName = "jagged.normal";
/// The same for one whose operand is not positive.
inline constexpr StringLiteral kDecayAttrName = "jagged.decay";
/// The power never overflows, so the gradient is finite too. If it `flushes`, it is a small one.
Value emitSigmoid(Emitter &emit, Value x, bool flushes = false);

/// A `map`. With an `element` type, that gives the result its sign.
Value emitMap(Emitter &emit, ValueRange operands, function_ref<Value(ValueRange)> emitElement,
              Type element = nullptr);
/// A float or a tensor of floats, with the elements of `type`. Integers stay as they are.
Value convertFloats(Emitter &emit, Value value, Type type);
/// Gives `region` a block that takes `types`, and yields what `body` gives.
void emitScalarRegion(Emitter &emit, Region &region, TypeRange types,
                      function_ref<Values(ValueRange)> body);
/// Fills the region of a `combine` or a `scan`.
void emitCombiner(Emitter &emit, Region &region, TypeRange types,
                  function_ref<Values(ValueRange earlier, ValueRange later)> combine);
/// The `axis` attribute of an op like `reduce`, which is null for the last jagged axis.
IntegerAttr nameAxis(Value tensor, unsigned axis);

/// `tensor[items]`.
Value emitGetItem(Emitter &emit, Value tensor, ArrayRef<IndexItem> items, Value capacity = nullptr);
/// `tensor[:, ..., start:stop]`. A bound may be null, or have an entry for each row.
Value sliceAxis(Emitter &emit, Value tensor, unsigned axis, Value start, Value stop,
                Value capacity = nullptr);
Value insertAxes(Emitter &emit, Value tensor, unsigned axis, unsigned count = 1);
/// Lines `reduced`, which has lost `axis`, up with the tensor that had it, for a `map`.
Value restoreAxis(Emitter &emit, Value reduced, std::optional<uint64_t> axis);
/// Of the last jagged axis, or of a dense `axis`.
Value emitSum(Emitter &emit, Value tensor, std::optional<uint64_t> axis = std::nullopt);
/// Flattens `count` axes, applies `change`, and groups the rows as they were.
Value onInnerRows(Emitter &emit, Value rows, unsigned count, function_ref<Value(Value)> change);
/// For a reshape of `rank` axes, in which those from `begin` to below `end` are one.
SmallVector<ReassociationIndices> groupAxes(int64_t rank, int64_t begin, int64_t end);
/// The size of axis 0.
Expr countRows(Emitter &emit, Value tensor);

/// The types of the `parts` of a composite, which are built on stand-ins for its operands.
LogicalResult inferFromParts(MLIRContext *context, std::optional<Location> loc, ValueRange operands,
                             SmallVectorImpl<Type> &types,
                             function_ref<Values(Emitter &, ValueRange)> parts);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_BUILDERS_H
