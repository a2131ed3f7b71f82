#include "Reduce.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

Reducer::Reducer(LinalgEmitter &emit, const View &rows, const RowReduction &reduction)
    : RowReduction(reduction), emit(emit), rows(rows), inner(ArrayRef(rows.sizes).drop_front(2)),
      shape(inner), type(numbers.getElementType()) {
  shape.insert(shape.begin(), rows.sizes.front());
}

Node Reducer::findRow(Expr number) const {
  return descendWithin(emit, rows.root(), number, shape.front());
}

Value Reducer::finish(Value number, Expr length) const {
  if (kind == Reduction::Mean)
    return numbers.toElement(numbers.divide(number, length.max(1)));
  if (kind != Reduction::Sum)
    number = emit(number).when(length > 0, emit.zero(numbers.getType()));
  return numbers.toElement(number);
}

Value Reducer::readTerm(const Node &, const Part &part, Expr position, ArrayRef<Expr> cell) const {
  return descendWithin(emit, part.at(position, emit.boolean(true)), cell, inner).element;
}

Value Reducer::combineItems(const Node &row, const Part &part, Span items, ArrayRef<Expr> cell,
                            Value before) const {
  auto add = [&](Expr step, ArrayRef<Expr> carried) {
    Value term = readTerm(row, part, items.start + step, cell);
    return Values{numbers.combine(kind, carried[0], term, !isInOrder && inner.empty())};
  };
  return emit.loop(emit.index(0), items.length, emit.index(1), before, add)[0];
}

Value Reducer::combinePart(const Node &row, const Part &part, ArrayRef<Expr> cell,
                           Value start) const {
  return combineBlocks(part, start, [&](Span items, ValueRange before) {
    return Values{combineItems(row, part, items, cell, before[0])};
  })[0];
}

Value Reducer::combineCell(const Node &row, ArrayRef<Expr> cell) const {
  Value total;
  for (const Part &part : row.parts) {
    Value own =
        combinePart(row, part, cell, total && isInOrder ? total : numbers.getIdentity(kind));
    total = total && !isInOrder ? numbers.combine(kind, total, own) : own;
  }
  return total;
}

Value Reducer::reduceCell(Expr number, ArrayRef<Expr> cell) const {
  Node row = findRow(number);
  return finish(combineCell(row, cell), row.length);
}

bool Reducer::sumsInBlocks() const {
  return numbers.rounds() && (kind == Reduction::Sum || kind == Reduction::Mean);
}

/// A block is longer where lanes share it, or where the result is narrower than the sum.
int64_t Reducer::getBlockTerms(const Part &part) const {
  return hasLanes(part) || numbers.isWidened() ? 32 * kBlockTerms : kBlockTerms;
}

int64_t Reducer::getFirstTerms(const Part &part) const {
  return std::max(getBlockTerms(part), isInOrder ? kFirstGradientTerms : 0);
}

Values Reducer::forEachBlock(const Part &part, ValueRange initial, AddItems add,
                             function_ref<Values(ValueRange)> carry) const {
  if (!sumsInBlocks())
    return add({emit.index(0), part.length}, initial);
  Expr terms = emit.index(getBlockTerms(part)), firstTerms = emit.index(getFirstTerms(part));
  Exprs state = emit.wrap(initial);
  state.push_back(emit.index(0));
  state = emit.loopWhile(
      state, [&](ArrayRef<Expr> now) { return now.back() < part.length; },
      [&](ArrayRef<Expr> now) {
        Expr begin = now.back();
        Span block = {begin, terms.when(begin > 0, firstTerms).min(part.length - begin)};
        Values sums = add(block, toValues(now.drop_back()));
        Values next = toValues(emit.ifElse(
            block.end() < part.length, [&] { return carry(sums); }, [&] { return sums; }));
        next.push_back(block.end());
        return next;
      });
  return toValues(ArrayRef(state).drop_back());
}

Values Reducer::combineBlocks(const Part &part, ValueRange starts, AddItems add) const {
  if (!sumsInBlocks())
    return add({emit.index(0), part.length}, starts);
  size_t count = starts.size();
  auto addToOpen = [&](Span items, ValueRange before) {
    Values after = add(items, before.take_front(count));
    llvm::append_range(after, before.drop_front(count));
    return after;
  };
  return endBlocks(forEachBlock(part, startBlocks(starts), addToOpen,
                                [&](ValueRange state) { return carry(state); }));
}

Values Reducer::startBlocks(ValueRange sums) const {
  Values state = sums;
  state.append(2 * sums.size(), numbers.getIdentity(kind));
  return state;
}

Values Reducer::carry(ValueRange state) const {
  size_t count = state.size() / 3;
  Values next = state;
  for (size_t cell : llvm::seq(count)) {
    std::tie(next[count + cell], next[2 * count + cell]) = numbers.carry(
        state[count + cell], numbers.combine(kind, state[cell], state[2 * count + cell]));
    next[cell] = numbers.getIdentity(kind);
  }
  return next;
}

Values Reducer::endBlocks(ValueRange state) const {
  size_t count = state.size() / 3;
  return llvm::map_to_vector(llvm::seq(count), [&](size_t cell) {
    return numbers.combine(kind, state[count + cell],
                           numbers.combine(kind, state[cell], state[2 * count + cell]));
  });
}

Value Target::reduce(LinalgEmitter &emit, const View &rows, const RowReduction &reduction) const {
  Reducer reducer(emit, rows, reduction);
  return emit.generate(reducer.shape, reducer.type, [&](ArrayRef<Expr> at) {
    return reducer.reduceCell(at.front(), at.drop_front());
  });
}

void Target::reduceFor(LinalgEmitter &emit, const View &rows, const RowReduction &reduction,
                       const RowUser &user) const {
  Value all = emit.flatten(reduce(emit, rows, reduction));
  Expr cells = emit.product(ArrayRef(rows.sizes).drop_front(2));
  auto use = [&](const Team &team, Expr number, Expr, Expr) {
    user.use(team, number, [&](Expr cell) {
      return emit.create<tensor::ExtractOp>(all, number * cells + cell).getResult();
    });
  };
  runTeams(emit, {rows.sizes.front(), {}, cells, use});
}

} // namespace mlir::jagged
