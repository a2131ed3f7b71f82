// Finds the conditions without which a cell does not count: where one is false, the cell is 0, or
// so low that a softmax gives it no weight.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_VEILS_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_VEILS_H

#include "Cells.h"

namespace mlir::jagged::unpad {

/// The numbers of the arguments that are masks if they are factors. Any other float may have a
/// gradient where it is 0.
using FloatMasks = ArrayRef<int64_t>;

struct Condition {
  /// A scalar of `i1`.
  Value holds;
  /// A finite low number hides a cell only while another of its row is not hidden.
  bool needsOther = false;
};

/// The conditions of one product, or of one softmax or maximum.
struct Veil {
  SmallVector<Condition> conditions;
  /// The loop of that softmax or maximum.
  int along = kNoLoop;
};
using Veils = SmallVector<Veil, 2>;

/// `scalar` is 0 unless all conditions hold, or else NaN because of what it is multiplied by.
Veils findVeilsOfZero(Cells &cells, Value scalar, FloatMasks floatMasks);
/// `score` is too low to count along that loop unless all conditions hold.
Veil findVeilOfScore(Cells &cells, Value score, int along, FloatMasks floatMasks);

/// If `scalar` is a cell of a softmax: its score, and the loop that it is taken along.
std::optional<std::pair<Value, int>> readSoftmax(Cells &cells, Value scalar);

} // namespace mlir::jagged::unpad

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_VEILS_H
