#include "Attention.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/Real.h"

namespace mlir::jagged {

Attention::Attention(LinalgEmitter &emit, AttendOp op)
    : emit(emit), op(op), pairs(op.getQueries().size()),
      element(getElementType(op.getQueries()[0])), wide(widen(element)),
      isValid(emit.boolean(true)) {
  auto requireFit = [&](const LineList &one, const LineList &other, Expr fits) {
    emit.checkShapes(Fault::HeadShapes, 0, one.inner, other.inner, fits);
    isValid = isValid & emit.afterCheck(fits);
  };
  auto add = [&](Side &side, ValueRange operands, bool areTerms) {
    for (Value operand : operands) {
      const LineList &own = side.operands.emplace_back(emit, operand, rankOf(operand) - 2, true);
      Expr rows = queries.operands.front().rows;
      emit.checkSizes(own.rows.equals(rows), Fault::RowCounts, 0, {rows, own.rows});
      isValid = isValid & emit.afterCheck(own.rows.equals(rows));
      side.heads = side.operands.front().inner.front();
      if (!own.inner.empty())
        requireFit(side.operands.front(), own,
                   own.inner[0].equals(side.heads) |
                       (own.inner[0].equals(1) & emit.boolean(areTerms)));
    }
    if (!areTerms)
      side.vectorCount = side.operands.size();
  };
  add(queries, op.getQueries(), false);
  add(queries, op.getQueryTerms(), true);
  add(keys, op.getKeys(), false);
  add(keys, op.getValues(), false);
  add(keys, op.getKeyTerms(), true);
  Expr divides = (queries.heads.max(keys.heads) % queries.heads.min(keys.heads).max(1)).equals(0);
  for (size_t pair : llvm::seq(pairs))
    requireFit(queries.operands[pair], keys.operands[pair],
               queries.operands[pair].inner.back().equals(countChannels(pair)) & divides);

  constexpr int64_t kFar = int64_t{1} << 61;
  for (auto [given, bound] : {std::pair(op.getBefore(), &before), std::pair(op.getAfter(), &after)})
    if (given && emit(given).getConstant() != INT64_MAX)
      *bound = emit(given).clamp(-kFar, kFar);
}

Attention::Row::Row(const Side &side, Expr number) : side(side) {
  Span first = side.operands.front().locate(number);
  starts.push_back(first.start);
  for (const LineList &other : llvm::drop_begin(side.operands))
    starts.push_back(other.locateBeside(number, first).start);
  length = first.length;
}

Value Attention::Row::read(size_t vector, Expr item, Expr head, Expr channel, Type element) const {
  Expr zero = side.operands[vector].emit->index(0);
  return findVectors(vector, item, head, channel).read(zero, zero, element);
}

Value Attention::Row::readTerm(size_t term, Expr item, Expr head) const {
  const LineList &own = side.operands[side.vectorCount + term];
  return own.read(own.findCell(starts[side.vectorCount + term] + item,
                               own.inner.empty() ? Exprs() : Exprs{head.min(own.inner[0] - 1)}));
}

Values Attention::Row::readTerms(Expr item, Expr head) const {
  return llvm::map_to_vector(llvm::seq(side.operands.size() - side.vectorCount),
                             [&](size_t term) { return readTerm(term, item, head); });
}

std::pair<Attention::Row, Attention::Row> Attention::findRows(Expr number) const {
  std::pair<Row, Row> rows = {{queries, number}, {keys, number}};
  if (Value longest = op.getLongest())
    emit.checkData(rows.second.length <= longest, Fault::OverMaxLength, 1, number,
                   {rows.second.length, emit(longest)});
  return rows;
}

Span Attention::findHeads(Expr head) const {
  Expr divisor = queries.heads.max(1);
  return {head * keys.heads / divisor, keys.heads.ceilDiv(divisor)};
}

Expr Attention::isSeen(Expr isInBand, function_ref<Values()> readTerms) const {
  if (op.getMask().empty())
    return isInBand;
  return emit.ifElse(
      isInBand, [&] { return emit.cloneBody(op.getMask(), readTerms()); },
      [&] { return Values{emit.boolean(false)}; })[0];
}

Values Attention::weigh(Expr isSeen, function_ref<Values()> readArguments, double otherwise) const {
  return toValues(emit.ifElse(
      isSeen, [&] { return emit.cloneBody(op.getScore(), readArguments()); },
      [&] { return Values(op.getValues().size(), emitFloat(emit, wide, otherwise)); }));
}

Value Attention::normalize(Value sum, Value total) const {
  Real divisor(emit, total);
  return (Real(emit, sum) / divisor).unless(divisor.equals(0.0), 0.0);
}

Value Attention::toLogarithm(Value largest, Value total) const {
  Real divisor(emit, total);
  return (divisor.apply<math::LogOp>() + largest).unless(divisor.equals(0.0), kInfinity);
}

} // namespace mlir::jagged
