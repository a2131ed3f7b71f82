// The views that the rules of several ops are made of.

#ifndef JAGGED_LOWERING_OPS_VIEWS_H
#define JAGGED_LOWERING_OPS_VIEWS_H

#include "Rules.h"

#include "jagged/Support/Slices.h"

namespace mlir::jagged {

/// What `getitem` and `pad` do, for any view of the input's axes. `capacity` may be null.
View select(LinalgEmitter &emit, const View &input, const Indexing &indexing, Value capacity);
/// The same for an `input` that stands for that of `op`, with a remark on its form.
View viewSelection(LinalgEmitter &emit, GetItemOp op, Value input, const Indexing &indexing);
void remarkOnGather(GetItemOp op);

struct Padding {
  Padding(LinalgEmitter &emit, ArrayRef<int64_t> staticLow, ValueRange low,
          ArrayRef<int64_t> staticHigh, ValueRange high, PadMode mode);
  bool leavesAlone(size_t axis) const;

  Exprs low, high;
  PadMode mode;
};

/// Gives `length` items of fill on `axis`, which are followed by axes of `sizes`.
using Filler = std::function<Part(Expr length, ArrayRef<Expr> sizes)>;
/// `fill` is a scalar, a tensor that broadcasts to the last of `shape`, or null for zero.
Filler makeFiller(LinalgEmitter &emit, Value fill, Type elementType, ArrayRef<Expr> shape = {},
                  size_t innerRank = 0);
View pad(LinalgEmitter &emit, View input, const Axes &axes, const Padding &padding,
         const Filler &filler);

/// Cuts or fills every row of `axis` to `size`. The later axes must have sizes, or get no items.
View fitAxis(LinalgEmitter &emit, const View &view, unsigned axis, Expr size, const Filler &filler,
             PadSide side = PadSide::Right, Keep keep = Keep::First);

/// `viewOf`, with a layout if `value` is jagged. If need be it is stored for that.
View viewWithLayout(LinalgEmitter &emit, Value value);

/// A view, and the axis of the result that each of its own lies on.
struct Aligned {
  View view;
  SmallVector<unsigned> axes;
  bool isJagged;
};
Aligned align(LinalgEmitter &emit, Value value, unsigned rank, unsigned depth);
/// Null unless all ops of `map` suit lanes.
std::optional<size_t> countLaneOps(MapOp map);
/// Whether an item of `lead` finds that of `operand` with no need for its row.
bool sharesItems(const Aligned &operand, const View &lead, bool spreadsChannels);
/// Computes each element from those of `operands`, the first jagged one of which gives the rows.
/// `laneOps` counts the ops of `combine`, if all of them suit lanes. With `spreadsChannels`, the
/// view has `items` even if some operands are vectors for all of them.
View zipViews(LinalgEmitter &emit, ArrayRef<Aligned> operands, unsigned rank, unsigned depth,
              Type elementType, const std::function<Value(ValueRange)> &combine,
              std::optional<size_t> laneOps = std::nullopt, bool spreadsChannels = false);

/// The parts of a slice as indices, each null if it is left out.
struct Bounds {
  Bounds(LinalgEmitter &emit, const IndexItem &slice);
  Range resolve(LinalgEmitter &emit, Expr length) const {
    return resolveSlice(emit, start, stop, step, length);
  }

  Expr start, stop, step;
};

/// A position that counts from the end if it is negative.
struct Position {
  Position(LinalgEmitter &emit, Value integer);
  /// Of an item that is one number.
  Position(LinalgEmitter &emit, const IndexItem &item);

  /// Its place in a row of `length`, and whether it lies inside.
  std::pair<Expr, Expr> resolve(Expr length) const;
  /// The numbers of the fault if it does not.
  Exprs listNumbers(Expr length) const;
  /// As the bound of a slice, which any large number serves as.
  Expr toBound() const;

  LinalgEmitter *emit;
  Expr number;
  bool isUnsigned;
};

/// The place of `item` in a row of `length`, which the host checks. `row` is null on a dense axis.
Expr checkPosition(LinalgEmitter &emit, const IndexItem &item, Expr length, Expr row = {});
/// An id as a row of a table of `rows`. It is reported if it is `present` and not among them.
Expr checkId(LinalgEmitter &emit, Value id, Expr rows, Expr present);

/// The storage of a `getitem` as slices of that of `input`, unless it has to copy.
std::optional<Values> sliceStorage(LinalgEmitter &emit, const Indexing &indexing, Value input);
/// The storage of some `rows` of `level`, with `inner` applied to the inner axes.
Values sliceRows(LinalgEmitter &emit, const Layout &layout, unsigned level, Span rows,
                 ArrayRef<IndexItem> inner);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_OPS_VIEWS_H
