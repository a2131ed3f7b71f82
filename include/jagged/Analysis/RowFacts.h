// What is known of the rows of each jagged tensor and layout, by a sparse forward dataflow
// analysis.
//
// An op's own type inference is its transfer rule, so the two cannot disagree: the analysis adds
// what types alone lose, at casts, constants, branches, loops and calls.

#ifndef JAGGED_ANALYSIS_ROWFACTS_H
#define JAGGED_ANALYSIS_ROWFACTS_H

#include "jagged/Dialect/Jagged/IR/Facts.h"

#include "mlir/Analysis/DataFlowFramework.h"

namespace mlir::jagged {

struct RowFacts {
  /// What holds of both: `[2]` and `[3 to 5]` give `[2 to 5]`.
  static RowFacts join(const RowFacts &facts, const RowFacts &other);
  bool operator==(const RowFacts &other) const;
  void print(raw_ostream &stream) const;

  /// The row count and the lengths. It is null for a value that is never computed.
  LayoutType layout = nullptr;
  /// A value that has the same offsets, or null.
  Value origin = nullptr;
  /// Whether the offsets start at 0 and cover the values exactly.
  bool isCompact = false;
  /// Whether they are known to be valid, and the lengths as stated, where checks are on.
  bool isChecked = false;
};

class RowFactsAnalysis {
public:
  explicit RowFactsAnalysis(Operation *root);

  /// `value` is a jagged tensor or a layout.
  RowFacts get(Value value) const;

private:
  DataFlowSolver solver;
};

} // namespace mlir::jagged

#endif // JAGGED_ANALYSIS_ROWFACTS_H
