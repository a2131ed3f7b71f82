// The jagged dialect and its types.

#ifndef JAGGED_DIALECT_JAGGED_IR_JAGGEDTYPES_H
#define JAGGED_DIALECT_JAGGED_IR_JAGGEDTYPES_H

#include "jagged/Dialect/Jagged/IR/RowLengths.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include "jagged/Dialect/Jagged/IR/JaggedOpsDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "jagged/Dialect/Jagged/IR/JaggedOpsTypes.h.inc"

namespace mlir::jagged {

/// The most axes, jagged ones included, that a tensor may have.
inline constexpr unsigned kMaxRank = 64;

/// The layout of a jagged tensor type, a layout type itself, or null.
LayoutType getLayoutType(Type type);

/// The plain tensors that stand for `type` at a function boundary: a jagged tensor's values and
/// then its offsets, a layout's offsets, or any other type itself.
SmallVector<Type> getStorageTypes(Type type);

/// Whether every value of type `narrow` is also one of type `wide`.
bool refines(Type narrow, Type wide);

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_JAGGEDTYPES_H
