// An op that moves data describes where each part of its result comes from. One description gives
// both the row form and the gather form.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_COPIES_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_COPIES_H

#include "Layout.h"

namespace mlir::jagged {

/// What all copies have. The axes after those that a description speaks of are the same in the
/// source and the result, and travel whole.
struct Copy {
  Value source;
  Exprs shape;
  /// A scalar, a tensor of the result's last axes, or null if no cell needs one.
  Value fill;
  /// Whether neighbours in the result may lie far apart in the source.
  bool isScattered = false;
};

/// A line of the result: `before` fills, then `count` items of the source, then more fills.
struct Run {
  /// The position of the first item in the source. It means nothing if there are no items.
  Exprs source;
  Expr count, before;
};

/// One item of the result.
struct Item {
  Exprs source;
  Expr present;
};

/// Runs along `runAxis` into a rectangle. `locate` is given the position on the axes before it.
Value emitRuns(LinalgEmitter &emit, const Copy &copy, size_t runAxis,
               function_ref<Run(ArrayRef<Expr>)> locate);

/// Single items. `locate` is given the position on the first `itemAxes` axes, and sees every such
/// position even if the items are empty.
Value emitItems(LinalgEmitter &emit, const Copy &copy, size_t itemAxes,
                function_ref<Item(ArrayRef<Expr>)> locate);

/// Runs into packed values: one for each of `rows` in the last level of `layout`. `locate` is given
/// a row and its length.
Value emitPackedRuns(LinalgEmitter &emit, const Copy &copy, const Layout &layout, Span rows,
                     function_ref<Run(Expr, Expr)> locate);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_COPIES_H
