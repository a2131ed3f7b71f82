// The row form: a loop whose iterations copy and fill runs of the flat result.

#ifndef JAGGED_TARGET_COMMON_WRITERUNS_H
#define JAGGED_TARGET_COMMON_WRITERUNS_H

#include "Lowering/View/Write.h"

namespace mlir::jagged {

/// The first axis from `first` on whose nodes are nothing but copies, or one copy within a fill.
/// A lone copy may be a map.
std::optional<unsigned> findRunAxis(LinalgEmitter &emit, const View &view, unsigned first = 0);

struct RunLoopShape {
  /// Otherwise the runs have one length.
  bool isPacked;
  Exprs counts;
  /// The axis of the result that a run lies along.
  size_t axis;
  /// The node at a position in `counts`, and its items among those of the result.
  std::function<std::pair<Node, Span>(ArrayRef<Expr>)> place;
  /// Whether the loop zeroes the cells that packed runs leave over.
  bool hasGaps = false;
};

/// A result of `shape`, with the elements of `view`.
Value writeRuns(LinalgEmitter &emit, const View &view, ArrayRef<Expr> shape,
                const RunLoopShape &loop);

/// The node of a dense view at a position, cut to the size of its axis.
Node findLine(LinalgEmitter &emit, const View &view, ArrayRef<Expr> position);
/// A dense view whose runs lie along `axis`.
Value writeEqualRuns(LinalgEmitter &emit, const View &view, unsigned axis);
/// The values of a jagged view whose last rows are runs.
Value writePackedRuns(const Packing &packing, bool zeroesGaps);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_COMMON_WRITERUNS_H
