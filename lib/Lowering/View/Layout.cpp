#include "jagged/Lowering/Layout.h"

#include "Lowering/Loops/Parallel.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/CacheLine.h"

namespace mlir::jagged {

Layout::Layout(LinalgEmitter &emit, Type rowsType, ValueRange storage)
    : emit(emit), type(getLayoutType(rowsType)),
      values(isa<JaggedTensorType>(rowsType) ? storage.front() : nullptr),
      offsets(storage.take_back(type.getDepth())), uniformLengths(type.getDepth()) {
  for (auto [level, list] : llvm::enumerate(offsets)) {
    Expr size = emit.dim(list, 0);
    emit.checkSizes(size > 0, Fault::NoOffsets, static_cast<int64_t>(level) + 1);
    counts.push_back(size.max(1) - 1);
  }

  unsigned last = getDepth() - 1;
  if (values)
    counts.push_back(emit.dim(values, 0));
  else if (std::optional<int64_t> length = getFacts(last).getFixed())
    counts.push_back((counts[last] * *length).max(0));
  else if (getFacts(last).uniform)
    counts.push_back(emit.load(offsets[last], counts[last]).max(0));
  else
    counts.push_back(emit.index(RowLengths::kUnbounded));

  for (unsigned level : llvm::seq(getDepth()))
    if (getFacts(level).uniform)
      checkCover(level);
}

Layout::Layout(LinalgEmitter &emit, LayoutType type, ValueRange offsets, ArrayRef<Expr> counts,
               ArrayRef<Expr> uniformLengths)
    : emit(emit), type(type), offsets(offsets), counts(counts), uniformLengths(uniformLengths),
      isNew(true) {}

Layout Layout::withItems(Expr items) const {
  Layout resized = *this;
  resized.counts.back() = items;
  return resized;
}

void Layout::checkCover(unsigned level) {
  Expr rows = counts[level], items = counts[level + 1];
  std::optional<int64_t> fixed = getFacts(level).getFixed();
  Expr length = items / rows.max(1);
  Expr covers = (length * rows).equals(items);
  if (fixed)
    covers = covers & (length.equals(*fixed) | rows.equals(0));
  emit.checkSizes(covers, Fault::NotCovered, level + 1,
                  {rows, emit.index(fixed.value_or(-1)), items});
  // Where the call goes on after a fault, a quotient can never reach past the items.
  uniformLengths[level] = fixed && emit.stopsAtFault() ? emit.index(*fixed) : length;
}

Expr Layout::offset(unsigned level, Expr row) const {
  if (uniformLengths[level])
    return row * uniformLengths[level];
  Value exists = emit.afterCheck(emit.dim(offsets[level], 0) > 0);
  return emit.ifElse(
      exists, [&] { return Values{emit.load(offsets[level], row)}; },
      [&] { return Values{emit.index(0)}; })[0];
}

Span Layout::span(unsigned level, Expr row, Value present) const {
  auto read = [&]() -> Values {
    if (uniformLengths[level])
      return {offset(level, row), uniformLengths[level]};
    Expr start = emit.load(offsets[level], row), end = emit.load(offsets[level], row + 1);
    if (isNew)
      return {start, end - start};
    if (level + 1 == getDepth())
      emit.noteMiss(Miss::Offsets, Values{start, end}, [&](Expr) {
        emit.ifThen(counts[level] > kNearBytes / (getOffsetType().getWidth() / 8),
                    [&] { emit.prefetch(offsets[level], {row, emit.index(2)}); });
      });
    // With the length found first, LLVM lets the check's own branch choose it.
    Expr length = end - start, valid = start.isUpTo(end) & end.isUpTo(counts[level + 1]);
    emit.checkData(valid, Fault::BadSpan, level + 1, row, {start, end, counts[level + 1]});
    // The offsets may have been overwritten since their bounds were checked.
    if (RowLengths facts = getFacts(level); facts.min > 0 || facts.max != RowLengths::kUnbounded) {
      Expr least = emit.index(facts.min), greatest = emit.index(facts.max);
      emit.checkData(~valid | (length - least).isUpTo(facts.max - facts.min), Fault::FalseLength,
                     level + 1, row, {length, least, greatest});
    }
    return {start, length.when(valid, 0)};
  };
  Exprs span = emit.ifElse(present ? present : emit.boolean(true), read,
                           [&] { return Values(2, emit.index(0)); });
  return {span[0], span[1]};
}

Expr Layout::isEmpty(unsigned level, Expr row) const {
  Expr start = offset(level, row);
  return start.equals(offset(level, row + 1)) & start.isUpTo(counts[level + 1]) &
         emit.boolean(getFacts(level).min == 0);
}

Span Layout::reach(unsigned level, Span rows) const {
  if (uniformLengths[level])
    return {offset(level, rows.start), rows.length * uniformLengths[level]};
  Expr start = offset(level, rows.start), end = offset(level, rows.end());
  Expr valid = start.isUpTo(end) & end.isUpTo(counts[level + 1]);
  emit.checkData(valid, Fault::BadWindow, level + 1, rows.start, {start, end, counts[level + 1]});
  return {start.when(valid, 0), (end - start).when(valid, 0)};
}

SmallVector<Span> Layout::windows(unsigned last) const {
  SmallVector<Span> windows = {{emit.index(0), counts[0]}};
  for (unsigned level : llvm::seq(last))
    windows.push_back(isNew ? Span{emit.index(0), counts[level + 1]}
                            : reach(level, windows.back()));
  return windows;
}

ItemWindow Layout::findItems() const {
  if (emit.target.tuning.avoidsHostReads && !isCompact())
    return {counts.back(), [*this] { return windows(getDepth()).back(); }};
  Span items = windows(getDepth()).back();
  return {items.length, [items] { return items; }};
}

Span Layout::findUsedItems() const {
  if (!isNew)
    return windows(getDepth()).back();
  Expr end = counts.front();
  for (unsigned level : llvm::seq(getDepth()))
    end = offset(level, end).min(counts[level + 1]);
  return {emit.index(0), end};
}

Expr Layout::findRow(unsigned level, Span rows, Expr item) const {
  if (uniformLengths[level])
    return (item / uniformLengths[level].max(1)).minUnsigned(rows.end());
  return emit.partitionPoint(rows.start, rows.end(),
                             [&](Expr row) { return emit.load(offsets[level], row + 1) <= item; });
}

void Layout::listParents(unsigned level) {
  if (!emit.target.tuning.listsParents || uniformLengths[level])
    return;
  llvm::SaveAndRestore quiet(emit.isQuiet, true);
  SmallVector<Span> all = windows(level + 1);
  auto lastOf = [&](Expr row) {
    return emit.load(offsets[level], all[level].start + row + 1) - all.back().start - 1;
  };
  parents[level] = emit.target.countEarlierIds(emit, all[level].length, lastOf, all.back().length,
                                               emit.builder.getI64Type());
}

Expr Layout::findParent(unsigned level, ArrayRef<Span> windows, Expr item) const {
  Span rows = windows[level], items = windows[level + 1];
  auto search = [&] { return findRow(level, rows, item); };
  if (!parents.contains(level))
    return search();
  Expr listed = emit(
      emit.choose((item - items.start).isBelow(items.length),
                  [&] { return rows.start + emit.load(parents.at(level), item - items.start); },
                  [&] { return rows.end(); }));
  if (isNew)
    return listed;
  // Bad offsets mislead the list, whereas a search still finds a row that has the item.
  Value holds = emit.choose(listed < rows.end(), [&] {
    return (offset(level, listed) <= item) & (item < offset(level, listed + 1));
  });
  return emit(emit.choose(emit(holds), [&] { return listed; }, search));
}

Expr Layout::maxLength(unsigned level) const {
  // The host of a GPU would have to read the window first.
  if (emit.target.tuning.avoidsHostReads && level > 0 && !isCompact())
    return emit.maximum(offsets[level], {emit.index(0), counts[level]}, [&](Expr row) {
      Span rows = windows(level).back();
      return span(level, row, (row - rows.start).isBelow(rows.length)).length;
    });
  Span rows = windows(level).back();
  if (uniformLengths[level])
    return uniformLengths[level].when(rows.length > 0, 0);
  return emit.maximum(offsets[level], rows, [&](Expr row) { return span(level, row).length; });
}

void Layout::validate(LayoutType claimed) const {
  if (!emit.checksData())
    return;
  Span rows = {emit.index(0), counts[0]};
  for (auto [level, claim] : llvm::enumerate(claimed.getLevels())) {
    bool isKnown = getFacts(level).implies(claim);
    auto checkRow = [&, level = level, claim = claim](Expr row) {
      Expr length = span(level, row).length;
      if (isKnown)
        return length;
      Expr least = emit.index(claim.min), greatest = emit.index(claim.max);
      if (claim.uniform)
        least = greatest = span(level, rows.start).length.clamp(least, greatest);
      emit.checkData((length >= least) & (length <= greatest), Fault::FalseLength,
                     static_cast<int64_t>(level) + 1, row, {length, least, greatest});
      return length;
    };
    Span checked = rows;
    // Of offsets that ascend, only the last can be too large, and then its row is looked for.
    if (isKnown && emit.ascending.contains(offsets[level]))
      checked.length = rows.length.when(offset(level, rows.end()) > counts[level + 1], 0);
    bool isDevicesLast = level + 1 == getDepth() && emit.target.tuning.avoidsHostReads;
    if (isDevicesLast && !getFacts(level).uniform) {
      // The host must not wait, so one kernel also checks the lone offset of no rows.
      Expr hasRows = rows.length > 0;
      forEach(emit, checked.length.when(hasRows, 1), [&, level = level](Expr own) {
        emit.ifThen(hasRows, [&] { checkRow(rows.start + own); }, [&] { reach(level, rows); });
      });
    } else if (!isKnown || !getFacts(level).uniform) {
      emit.maximum(offsets[level], checked, checkRow);
    }
    if (!isDevicesLast)
      rows = reach(level, rows);
  }
}

} // namespace mlir::jagged
