// The op interfaces and traits of JaggedInterfaces.td, and the questions that they answer.

#ifndef JAGGED_DIALECT_JAGGED_IR_JAGGEDINTERFACES_H
#define JAGGED_DIALECT_JAGGED_IR_JAGGEDINTERFACES_H

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Dialect/Jagged/IR/Sizes.h"

#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::jagged {

/// Replaces the composites in `root` by their parts. With `isChosen`, only those that it picks. A
/// keyed tensor is packed or unpacked only where it is passed on whole.
void decomposeComposites(Operation *root, function_ref<bool(Operation *)> isChosen = nullptr);

struct KeptValues {
  /// Null if the result has values of its own.
  OpOperand *operand = nullptr;
  /// Whether they are certainly all of the operand's. Otherwise they may be a slice of them.
  bool areAll = true;
};

enum class NewOffsets : uint8_t {
  /// The offsets may be those of an operand.
  None,
  /// They are valid, and cover all values.
  Compact,
  /// They are valid, but a capacity may leave values to spare.
  WithCapacity,
};

/// The operand whose very layout the result of `op` has, or null. `op` may be null.
OpOperand *findLayoutOperand(Operation *op);
/// The same, if the result's values are also as many as that operand's rows were checked against.
OpOperand *findCheckedLayoutOperand(Operation *op);
/// The earliest value that has the same row structure as the jagged tensor or layout `rows`.
Value findRowsOrigin(Value rows);
/// The earliest jagged tensor with the very offsets of `rows`, and as many values. Taking them from
/// there keeps no later op from being fused.
Value findStorageOrigin(Value rows);
/// Whether `rows` may have values that lie in no row, and whether its users could see such.
bool mayHaveGaps(Value rows);
bool showsAllValues(Value rows);

/// For an op that cannot fault if its operands have valid rows and `isOtherwiseSafe`.
Speculation::Speculatability speculateOnValidRows(Operation *op, bool isOtherwiseSafe = true);

struct FusionCost {
  /// The amount of code, in ops.
  int size = 1;
  /// Whether an element costs more than reading it back from memory would.
  bool isExpensive = false;
};

/// On an op whose result is never stored: each user computes the part that it needs.
inline constexpr StringLiteral kFusedAttrName = "jagged.fused";

inline bool isFused(Value value) {
  Operation *producer = value.getDefiningOp();
  return producer != nullptr && producer->hasAttr(kFusedAttrName);
}

/// Whether `value` comes of an op that can be fused into its users.
bool isFusable(Value value);

template <typename Op>
struct KeepsLayout : OpTrait::TraitBase<Op, KeepsLayout> {};
template <typename Op>
struct ReadsOnlyRows : OpTrait::TraitBase<Op, ReadsOnlyRows> {};
template <typename Op>
struct EndsFusion : OpTrait::TraitBase<Op, EndsFusion> {};
template <typename Op>
struct FaultsOnlyOnBadRows : OpTrait::TraitBase<Op, FaultsOnlyOnBadRows> {
  Speculation::Speculatability getSpeculatability() {
    return speculateOnValidRows(this->getOperation());
  }
};

} // namespace mlir::jagged

#include "jagged/Dialect/Jagged/IR/JaggedInterfaces.h.inc"

#endif // JAGGED_DIALECT_JAGGED_IR_JAGGEDINTERFACES_H
