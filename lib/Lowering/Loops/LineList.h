// A stored tensor as a list of lines in rows, as products and attention read it. A line is what
// lies on the last axes.

#ifndef JAGGED_LOWERING_LOOPS_LINELIST_H
#define JAGGED_LOWERING_LOOPS_LINELIST_H

#include "Output.h"

#include "jagged/Lowering/Layout.h"

namespace mlir::jagged {

class LineList {
public:
  /// Unless it `hasRows` along axis 0, all lines in use are one row.
  LineList(LinalgEmitter &emit, Value tensor, unsigned lineAxes, bool hasRows);

  /// The lines in use, and those of a row.
  Span findWindow() const;
  Span locate(Expr row) const;
  /// The row that has a line in use.
  Expr rowOf(Expr line) const;
  /// Those of the row of `other` that lies at `own`. Both get the length that they agree on.
  Span locateBeside(Expr row, Span &own) const;
  /// The values with as few axes as their order allows, and the indices of a cell in those.
  Value getCells() const { return flat ? flat : values; }
  Exprs findCell(Expr line, ArrayRef<Expr> position) const;
  Value read(ArrayRef<Expr> cell) const;
  /// Asks for so many `cells` from there on, which need not exist.
  void prefetch(Expr line, ArrayRef<Expr> position, int64_t cells) const;

  /// Rows are cut into blocks of `size` lines, and the window into stretches of as many, one for
  /// each task. A task visits the rows that reach into its own, and takes the blocks that start
  /// there. Where tasks are cheap, each row has another for its first block, so none has two.
  Expr countTasks(Expr size) const;
  using Blocks = function_ref<void(Span row, function_ref<void(Span)>)>;
  void visitTask(Expr number, Expr size, function_ref<void(Expr row, Blocks)> body) const;

  /// The storage of a result that has these lines, with zeros outside the window.
  Values toStorage(const Output &output) const;
  Values joinOffsets(Value newValues) const;

  LinalgEmitter *emit;
  Value values;
  std::shared_ptr<const Layout> layout;
  bool hasRows;
  /// The axes of the values before a line, and those of a line.
  Exprs outer, inner;
  /// The rows, and how many lines the host must take to be in use.
  Expr rows, most;

private:
  bool hasTaskForEachRow() const;
  Expr countStretches(Expr size) const { return most.ceilDiv(size).max(1); }

  Value flat;
  ItemWindow window;
  Expr linesPerItem;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_LINELIST_H
