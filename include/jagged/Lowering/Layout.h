// The one door to the buffers of a layout. Whatever the offsets hold, what it gives is in bounds.

#ifndef JAGGED_LOWERING_LAYOUT_H
#define JAGGED_LOWERING_LAYOUT_H

#include "jagged/Lowering/LinalgEmitter.h"

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"

namespace mlir::jagged {

/// The items that a layout reaches. The host of a GPU does not read where they are, so kernels
/// `find` that, and are launched for the `most` that there can be.
struct ItemWindow {
  Expr most;
  std::function<Span()> find;
};

class Layout {
public:
  /// `storage` stands for a value of `rowsType`, a jagged tensor or a layout. Emits the checks that
  /// sizes alone decide.
  Layout(LinalgEmitter &emit, Type rowsType, ValueRange storage);
  /// The first levels of a `type` that have just been made, and so start at 0.
  Layout(LinalgEmitter &emit, LayoutType type, ValueRange offsets, ArrayRef<Expr> counts,
         ArrayRef<Expr> uniformLengths);
  /// The same rows over another number of items.
  Layout withItems(Expr items) const;

  unsigned getDepth() const { return offsets.size(); }
  IntegerType getOffsetType() const { return type.getOffsetType(); }
  /// Whether every level may be taken as used from start to end.
  bool isCompact() const { return isNew || type.isUniform(); }
  const RowLengths &getFacts(unsigned level) const { return type.getLevels()[level]; }
  /// Null for a layout alone.
  Value getValues() const { return values; }
  ValueRange getOffsets() const { return offsets; }

  /// The rows that `level` stores, or the items if it is the depth.
  Expr count(unsigned level) const { return counts[level]; }
  /// The length of all rows of a level, or null if that is not uniform.
  Expr uniformLength(unsigned level) const { return uniformLengths[level]; }

  /// Entry `row` of the offsets, unchecked. `row` may be `count(level)`.
  Expr offset(unsigned level, Expr row) const;
  /// The items of a row. A row that is bad, or not `present`, is empty. A bad one is reported.
  Span span(unsigned level, Expr row, Value present = nullptr) const;
  /// Whether a row has neither items nor a fault. It reports nothing, and so can be vectorized.
  Expr isEmpty(unsigned level, Expr row) const;
  /// The rows that are reachable in each level up to `last`, and the items if that is the depth.
  SmallVector<Span> windows(unsigned last) const;
  ItemWindow findItems() const;
  /// The same window on a CPU, without the spare items of a layout that was made with a capacity.
  Span findUsedItems() const;
  /// The items that `rows` of `level` reach.
  Span reach(unsigned level, Span rows) const;
  /// The row among `rows` that holds `item`, or the end of `rows`.
  Expr findRow(unsigned level, Span rows, Expr item) const;
  /// The same among the `windows`, with no search if the level is listed.
  Expr findParent(unsigned level, ArrayRef<Span> windows, Expr item) const;
  /// Lists the row of `level` that holds each item in its window, if the target `listsParents`.
  void listParents(unsigned level);

  Expr maxLength(unsigned level) const;
  /// Checks every reachable row, and that it is as `claimed` says.
  void validate(LayoutType claimed) const;

private:
  void checkCover(unsigned level);

  LinalgEmitter &emit;
  LayoutType type;
  Value values;
  Values offsets;
  Exprs counts, uniformLengths;
  bool isNew = false;

public:
  /// What `listParents` has made, by level.
  llvm::SmallDenseMap<unsigned, Value, 2> parents;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LAYOUT_H
