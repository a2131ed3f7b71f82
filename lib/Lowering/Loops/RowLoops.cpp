#include "RowLoops.h"

#include "Numbers.h"
#include "Sort.h"

#include "Lowering/View/Write.h"

namespace mlir::jagged {

Pieces::Pieces(const AxisRows &rows, Expr size)
    : rows(rows), size(size),
      slots((rows.mostItems.ceilDiv(size) * 2).when(rows.longest > size, 0)) {}

/// A row that is longer than a stretch has its first or its last item.
Pieces::Found Pieces::find(Expr slot) const {
  Span all = rows.findItems();
  Expr stretch = all.start + slot / 2 * size, isLast = (slot % 2).equals(1);
  Expr item = ((stretch + size).min(all.end()) - 1).when(isLast, stretch), row = rows.rowOf(item);
  Expr present = (stretch < all.end()) & (row < rows.findWindow().end());
  Span items = rows.locate(row, present);
  Expr first = (stretch - items.start).max(0).ceilDiv(size) * size;
  Expr exists = (items.length > size) & (first < items.length) &
                (items.start > stretch).equals(isLast) & (items.start - stretch < size);
  return {row, exists, items, {first, size.min(items.length - first).when(exists, 0)}};
}

Expr Pieces::slotOf(Expr rowStart, Expr piece) const {
  Expr skipped = rowStart - rows.findItems().start;
  Expr isLast = piece.equals(0) & (skipped % size).differs(0);
  // Bad offsets may put a row outside the window.
  return ((skipped / size + piece) * 2 + rows.emit.index(1).when(isLast, 0)).minUnsigned(slots - 1);
}

/// The totals of one pass for each piece.
class RowLoops::Partials {
public:
  Partials(const RowLoops &loops, const Monoid &monoid) : pieces(*loops.pieces), loops(loops) {
    for (Value identity : monoid.identities)
      lists.emplace_back(loops.emit, Exprs{pieces.slots, loops.cells}, identity.getType());
  }

  void store(const Row &row, ValueRange totals) const {
    row.team.once(row.isActive, [&] {
      for (auto [list, total] : llvm::zip_equal(lists, totals))
        list.store(placeOf(row, row.part.start / pieces.size), total);
    });
  }

  Values load(const Row &row, Expr piece) const {
    return llvm::map_to_vector(lists,
                               [&](const Output &own) { return own.load(placeOf(row, piece)); });
  }

  Expr count(const Row &row) const {
    return row.items.length.ceilDiv(pieces.size).when(row.isActive, 0);
  }

private:
  Expr placeOf(const Row &row, Expr piece) const {
    return pieces.slotOf(row.items.start, piece) * loops.cells + row.cell;
  }

  const Pieces &pieces;
  const RowLoops &loops;
  SmallVector<Output> lists;
};

RowLoops::RowLoops(const AxisRows &rows, ArrayRef<View> operands, TypeRange types, bool givesItems)
    : rows(rows), emit(rows.emit), operands(operands), givesItems(givesItems),
      hasGaps(rows.depth > 0 && !rows.view.layout->isCompact() && (givesItems || rows.axis > 1)),
      cells(emit.product(rows.inner)) {
  for (Type type : types)
    outputs.emplace_back(emit, rows.getShape(givesItems), type);
  // Each piece reads the totals of all, so a giant row gets about as many as each has items.
  int64_t least = rows.inner.empty() ? emit.target.tuning.pieceItems : 512;
  if (rows.longest.getConstant().value_or(INT64_MAX) <= least)
    return;
  Expr size = (emit.index(1) << (countBits(emit, rows.mostItems) / 2)).max(least);
  // For few items, further launches would take longer than any row.
  constexpr int64_t kFewItems = 32768;
  pieces.emplace(rows, size.when(rows.mostItems > kFewItems, kFewItems));
}

Value RowLoops::Row::read(size_t operand, Expr position) const {
  LinalgEmitter &emit = loops.emit;
  ArrayRef<Expr> shape = loops.rows.inner;
  Node node = descend(emit, nodes[operand], position, emit.boolean(true));
  for (auto [at, size] : llvm::zip_equal(emit.delinearize(cell, shape), shape)) {
    bool isFull = size.getConstant() && node.length.getConstant() == size.getConstant();
    node = descendWithin(emit, node, at, isFull ? node.length : size);
  }
  return node.element;
}

Expr RowLoops::Row::placeOf(Expr position) const {
  return (position ? items.start + position : number) * loops.cells + cell;
}

RowLoops::Row RowLoops::makeRow(const Team &team, Expr number, Expr present, Expr cell) const {
  Row row = {*this, team, number, cell, present, {}, {}, emit.index(0), {}};
  for (const View &operand : operands) {
    // They all compare the same rows.
    llvm::SaveAndRestore quiet(emit.isQuiet, emit.isQuiet || !row.nodes.empty());
    row.nodes.push_back(rows.find(operand, number, present));
  }
  llvm::SaveAndRestore quiet(emit.isQuiet, true);
  row.items = rows.locate(number, present);
  row.items.length = row.items.length.min(row.nodes.front().length);
  return row;
}

void RowLoops::clearGaps(const Team &team, Expr number, Expr teams, Expr cell) const {
  Span used = givesItems ? rows.findItems() : rows.findWindow();
  Expr all = givesItems ? rows.items : rows.rows, share = all.ceilDiv(teams.max(1));
  Expr first = number * share;
  team.visit((all - used.length - first).clamp(0, share), emit.index(0), [&](Expr step) {
    Expr gap = first + step, place = gap + used.length.when(gap >= used.start, 0);
    for (const Output &output : outputs)
      output.store(place * cells + cell, emit.zero(output.getElementType()));
  });
}

void RowLoops::forEachShortRow(Body body) const {
  bool clearsToo = hasGaps && !emit.target.tuning.clearsGaps;
  Expr count = rows.mostRows;
  if (clearsToo)
    count = count.max((givesItems ? rows.items : rows.rows).ceilDiv(emit.target.tuning.pieceItems));
  // Rows with no cells may be any number.
  count = count.when(
      (cells > 0) & ((rows.longest > 0) | emit.boolean(rows.isJagged || !givesItems)), 0);
  Expr longest = pieces ? pieces->size.when(pieces->slots > 0, INT64_MAX) : Expr();
  auto takeRow = [&](const Team &team, Expr number, Expr cell, Expr end) {
    if (clearsToo)
      clearGaps(team, number, count, cell);
    Span window = rows.findWindow();
    Row row = makeRow(team, window.start + number,
                      end && !clearsToo ? emit.boolean(true) : number < window.length, cell);
    if (pieces)
      row.isActive = row.isActive & (row.items.length <= longest);
    row.part = {emit.index(0), row.items.length.when(row.isActive, 0)};
    // The rows that this thread takes next are yet to be written.
    if (end && !clearsToo && givesItems && rows.inner.empty())
      row.room = rows.startOf(window.start + end).clamp(0, rows.items) - row.items.start;
    body(row);
  };
  Teams teams = {count, rows.inner.empty() ? Expr() : cells, rows.mostItems / rows.mostRows.max(1),
                 takeRow};
  auto isEmpty = [&](Expr number) { return rows.isEmpty(rows.findWindow().start + number); };
  if (givesItems && !clearsToo && rows.hasEmptyRows())
    teams.isIdle = isEmpty;
  emit.target.runTeams(emit, teams);
}

void RowLoops::forEachPiece(Body body) const {
  auto takePiece = [&](const Team &team, Expr slot, Expr cell, Expr) {
    Pieces::Found piece = pieces->find(slot);
    Row row = makeRow(team, piece.row, piece.exists, cell);
    row.part = {piece.part.start, piece.part.length.min(row.items.length - piece.part.start)};
    body(row);
  };
  emit.target.runTeams(emit, {pieces->slots.when(cells > 0, 0), rows.inner.empty() ? Expr() : cells,
                              pieces->size, takePiece});
}

void RowLoops::store(const Row &row, Expr position, ValueRange results) const {
  for (auto [output, result] : llvm::zip_equal(outputs, results))
    output.store(row.placeOf(position), castSign(emit, result, output.getElementType()));
}

Values RowLoops::toTensors() const {
  return llvm::map_to_vector(outputs, [&](const Output &output) {
    if (!hasGaps || !emit.target.tuning.clearsGaps)
      return output.toTensor();
    bool countsItems = givesItems || !rows.isJagged;
    return clearOutside(emit, output.toTensor(),
                        countsItems ? rows.view.layout->findUsedItems() : rows.findWindow());
  });
}

Values RowLoops::combine(ArrayRef<Pass> passes,
                         function_ref<Values(const Row &, Expr, ArrayRef<Values>)> finish) {
  auto combinePart = [&](const Row &row, ArrayRef<Values> totals) {
    const Pass &pass = passes[totals.size()];
    return row.team.combine(row.part.length, row.room, pass.monoid, [&](Expr step) {
      return pass.terms(row, row.part.start + step, totals);
    });
  };
  auto writePart = [&](const Row &row, ArrayRef<Values> totals) {
    if (!givesItems)
      return row.team.once(row.isActive & row.part.start.equals(0),
                           [&] { store(row, {}, finish(row, {}, totals)); });
    row.team.visit(row.part.length, row.room, [&](Expr step) {
      store(row, row.part.start + step, finish(row, row.part.start + step, totals));
    });
  };
  forEachShortRow([&](const Row &row) {
    SmallVector<Values> totals;
    while (totals.size() < passes.size())
      totals.push_back(combinePart(row, totals));
    writePart(row, totals);
  });
  if (!pieces)
    return toTensors();

  SmallVector<Partials, 2> partials;
  auto joinPieces = [&](const Row &row) {
    SmallVector<Values> totals;
    for (const Partials &own : partials)
      totals.push_back(row.team.combine(own.count(row), emit.index(0), passes[totals.size()].monoid,
                                        [&](Expr piece) { return own.load(row, piece); }));
    return totals;
  };
  for (const Pass &pass : passes) {
    Partials next(*this, pass.monoid);
    forEachPiece([&](const Row &row) { next.store(row, combinePart(row, joinPieces(row))); });
    partials.push_back(next);
  }
  forEachPiece([&](const Row &row) { writePart(row, joinPieces(row)); });
  return toTensors();
}

Values RowLoops::visit(Body body) const {
  forEachShortRow(body);
  if (pieces)
    forEachPiece(body);
  return toTensors();
}

Values RowLoops::scan(const Pass &pass, bool isExclusive, bool isReversed) {
  auto inOrder = [&](Span span, Expr step) {
    return isReversed ? span.end() - 1 - step : span.start + step;
  };
  auto scanPart = [&](const Row &row, Team::Finish finish) {
    return row.team.scan(
        row.part.length, isReversed ? emit.index(0) : row.room, pass.monoid,
        [&](Expr step) { return pass.terms(row, inOrder(row.part, step), {}); }, finish);
  };
  auto writePart = [&](const Row &row, ValueRange start) {
    scanPart(row, [&](Expr step, ValueRange before, ValueRange through) {
      Values own = isExclusive ? before : through;
      store(row, inOrder(row.part, step), start.empty() ? own : pass.monoid.combine(start, own));
    });
  };
  forEachShortRow([&](const Row &row) { writePart(row, {}); });
  if (!pieces)
    return toTensors();

  Partials partials(*this, pass.monoid);
  forEachPiece([&](const Row &row) { partials.store(row, scanPart(row, nullptr)); });
  forEachPiece([&](const Row &row) {
    Expr own = row.part.start / pieces->size, all = partials.count(row);
    Expr earlier = (isReversed ? all - 1 - own : own).min(all);
    auto load = [&](Expr step) { return partials.load(row, inOrder({emit.index(0), all}, step)); };
    writePart(row, row.team.scan(earlier, emit.index(0), pass.monoid, load, nullptr));
  });
  return toTensors();
}

} // namespace mlir::jagged
