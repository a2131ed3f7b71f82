// The row form: a loop whose iterations copy and fill runs of the flat result.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_RUNS_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_RUNS_H

#include "View.h"

namespace mlir::jagged {

/// The first axis from `first` on whose nodes are nothing but copies, or one copy within a fill.
/// A lone copy may be a map.
std::optional<unsigned> findRunAxis(LinalgEmitter &emit, const View &view, unsigned first = 0);

struct RunLoopShape {
  StringRef tag;
  Exprs counts;
  /// The axis of the result that a run lies along.
  size_t axis;
  /// The node at a position in `counts`, and its items among those of the result.
  std::function<std::pair<Node, Span>(ArrayRef<Expr>)> place;
  /// Whether packed runs may leave cells over, which on a GPU the loop itself then zeroes.
  bool hasGaps = false;
};

/// A result of `shape`, with the elements of `view`.
Value writeRuns(LinalgEmitter &emit, const View &view, ArrayRef<Expr> shape,
                const RunLoopShape &loop);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_RUNS_H
