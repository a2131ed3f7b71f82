// Stores a view, by the loop shape that suits it and the target.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_WRITE_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_WRITE_H

#include "View.h"

namespace mlir::jagged {

/// A view with a size on every axis. Cells that it lacks are zero.
Value writeDense(LinalgEmitter &emit, const View &view);

/// The same for the `rows` of axis 0, on a CPU. The other cells are not touched.
Value writeRows(LinalgEmitter &emit, const View &view, Span rows);

/// Several dense views, in as few kernels as the target gains from.
Values writeSiblings(LinalgEmitter &emit, ArrayRef<View> views);

/// The storage of a view as a dense or jagged `type`. `capacity` may be null.
Values write(LinalgEmitter &emit, const View &view, Type type, Value capacity = nullptr);

/// Zeroes the items of `values` that a loop over the `used` ones has not written.
Value clearOutside(LinalgEmitter &emit, Value values, Span used);

/// The node that is row `row` of `level`, or item `row` if that is the depth, by the offsets of
/// `layout`, which has the view's rows. It is absent outside the `windows`.
Node findNode(LinalgEmitter &emit, const View &view, const Layout &layout, ArrayRef<Span> windows,
              unsigned level, Expr row);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_WRITE_H
