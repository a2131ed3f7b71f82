// What a type says about the row lengths of one jagged axis.

#ifndef JAGGED_DIALECT_JAGGED_IR_ROWLENGTHS_H
#define JAGGED_DIALECT_JAGGED_IR_ROWLENGTHS_H

#include "llvm/ADT/Hashing.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

namespace mlir::jagged {

struct RowLengths {
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

  int64_t min = 0;
  int64_t max = kUnbounded;
  /// All rows have one length, and `offsets[i] = i * length` covers the next level exactly.
  bool uniform = false;

  /// `[length]`.
  static RowLengths fixed(int64_t length) { return {length, length, true}; }

  std::optional<int64_t> getFixed() const { return min == max ? std::optional(min) : std::nullopt; }

  /// Whether all that `other` says follows from this.
  bool implies(const RowLengths &other) const {
    return min >= other.min && max <= other.max && (uniform || !other.uniform);
  }

  /// Both sets of facts at once. If they contradict each other, `min` passes `max`.
  RowLengths meet(const RowLengths &other) const {
    int64_t least = std::max(min, other.min);
    int64_t greatest = std::min(max, other.max);
    return {least, greatest, uniform || other.uniform || least == greatest};
  }

  bool operator==(const RowLengths &other) const { return implies(other) && other.implies(*this); }
};

// NOLINTNEXTLINE(readability-identifier-naming): LLVM finds it by this name.
inline llvm::hash_code hash_value(const RowLengths &lengths) {
  return llvm::hash_combine(lengths.min, lengths.max, lengths.uniform);
}

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_IR_ROWLENGTHS_H
