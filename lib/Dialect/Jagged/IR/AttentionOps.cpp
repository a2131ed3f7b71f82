// The rules of attention.

#include "Rules.h"

#include "jagged/Support/Real.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

constexpr unsigned kHeadAxis = 2, kChannelAxis = 3;

template <typename Op>
static LogicalResult checkVectors(Constraints<Op> constraints, ValueRange queries, ValueRange keys,
                                  ValueRange values) {
  for (Value own : llvm::concat<Value>(queries, keys, values))
    if (depthOf(own) != 1 || rankOf(own) != 4 || !isWordFloat(getElementType(own)) ||
        getElementType(own) != getElementType(queries[0]))
      return constraints.violated(1, "expected rows of [heads, channels], with one type of float, ",
                                  "but there are ", queries[0].getType(), " and ", own.getType());
  auto clash = [&](Value one, Value other, unsigned axis, StringRef what) {
    return differ(getStaticSize(one, axis), getStaticSize(other, axis)) &&
           failed(constraints.violated(4, "expected equal ", what, ", but there are ",
                                       one.getType(), " and ", other.getType()));
  };
  for (auto [query, key] : llvm::zip_equal(queries, keys))
    if (clash(query, key, kChannelAxis, "channels") || clash(query, queries[0], kHeadAxis, "heads"))
      return failure();
  return failure(llvm::any_of(llvm::concat<Value>(keys, values),
                              [&](Value own) { return clash(keys[0], own, kHeadAxis, "heads"); }));
}

LogicalResult AttendOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op, Types &types) {
  Constraints<AttendOp> constraints{loc};
  if (op.getQueries().empty() || op.getQueries().size() != op.getKeys().size() ||
      op.getValues().empty() || (op.getSoftmax() && op.getValues().size() > 1))
    return constraints.violated(1, "expected a key for each of one or more queries, and ",
                                op.getSoftmax() ? "one" : "some", " of values");
  if (failed(checkVectors(constraints, op.getQueries(), op.getKeys(), op.getValues())))
    return failure();
  for (Value term : llvm::concat<Value>(op.getQueryTerms(), op.getKeyTerms()))
    if (Type element = getElementType(term);
        depthOf(term) != 1 || rankOf(term) > 3 || !isWord(element) || element.isInteger(1))
      return constraints.violated(2, "expected a number for each item or head, but there is ",
                                  term.getType());
  Axes axes = axesOf(op.getQueries()[0]);
  for (Value values : op.getValues()) {
    axes.back() = axesOf(values).back();
    types.push_back(axes.getType());
  }
  axes.pop_back();
  axes.elementType = widen(axes.elementType);
  return op.getSoftmax() ? add(types, axes.getType()) : success();
}

LogicalResult AttendOp::verifyRegions() {
  Constraints<AttendOp> constraints{getLoc()};
  auto check = [&](Region &region, TypeRange arguments, TypeRange yielded) {
    if (failed(checkScalarRegion(constraints, region, arguments, 3)))
      return failure();
    return region.front().back().getOperandTypes() == yielded
               ? success()
               : constraints.violated(3, "expected a region that yields ", yielded);
  };
  Type wide = widen(getElementType(getQueries()[0]));
  SmallVector<Type> arguments(getQueries().size(), wide);
  for (Value term : llvm::concat<Value>(getQueryTerms(), getKeyTerms()))
    arguments.push_back(dropSign(getElementType(term)));
  if (failed(check(getScore(), arguments, SmallVector<Type>(getValues().size(), wide))))
    return failure();
  return getMask().empty() ? success()
                           : check(getMask(), ArrayRef(arguments).drop_front(getQueries().size()),
                                   IntegerType::get(getContext(), 1));
}

Size AttendOp::describeSize(OpResult result, unsigned axis) {
  return Size::of(axis == kChannelAxis ? getValues()[result.getResultNumber()] : getQueries()[0],
                  axis);
}

template <typename Op>
static LogicalResult checkAttention(OptionalLoc loc, typename Op::Adaptor op) {
  Constraints<Op> constraints{loc};
  if (failed(checkVectors(constraints, op.getQuery(), op.getKey(), op.getValue())))
    return failure();
  int64_t heads = getStaticSize(op.getQuery(), kHeadAxis);
  if (int64_t shared = getStaticSize(op.getKey(), kHeadAxis);
      heads > 0 && shared >= 0 && (shared == 0 || heads % shared != 0))
    return constraints.violated(4, "expected keys whose heads divide those of the queries, but ",
                                "there are ", op.getQuery().getType(), " and ",
                                op.getKey().getType());
  return success();
}

static Expr emitInnerSize(Emitter &emit, Value rows, unsigned axis) {
  return emit.fold<tensor::DimOp>(emit.create<ValuesOp>(rows), axis - 1);
}

/// `given` or else its default. `attend` would also take more heads of keys than of queries.
template <typename Adaptor>
static Real emitScale(Emitter &emit, Adaptor op, Value given) {
  Expr heads = emitInnerSize(emit, op.getQuery(), kHeadAxis);
  Expr shared = emitInnerSize(emit, op.getKey(), kHeadAxis);
  if (Expr fits = (shared - 1).isBelow(heads) | heads.equals(0);
      fits.getConstant().value_or(0) == 0)
    emit.create<cf::AssertOp>(fits, "the keys must have from 1 to as many heads as the queries");
  Real one(emit, emitFloat(emit, widen(getElementType(op.getQuery())), 1));
  if (given)
    return Real(emit, given).to(one.getType());
  Expr channels = emitInnerSize(emit, op.getQuery(), kChannelAxis).max(1);
  return one / one.fromInteger(channels.to(emit.builder.getI64Type())).sqrt();
}

LogicalResult AttentionOp::check(OptionalLoc loc, Adaptor op) {
  return checkAttention<AttentionOp>(loc, op);
}

Values AttentionOp::emitParts(Emitter &emit, Adaptor op) {
  Real scale = emitScale(emit, op, op.getScale());
  auto toBound = [&](Value given) -> Value {
    return given ? emit(given).minUnsigned(INT64_MAX) : Value();
  };
  Value before = toBound(op.getLeft()), after = toBound(op.getRight());
  auto attend = emit.create<AttendOp>(ValueRange(op.getQuery()), ValueRange(op.getKey()),
                                      ValueRange(op.getValue()), ValueRange(), ValueRange(), before,
                                      op.getCausal() ? emit.index(0) : after, /*longest=*/Value(),
                                      /*softmax=*/true);
  emitScalarRegion(emit, attend.getScore(), scale.getType(),
                   [&](ValueRange dot) { return Values{scale * dot[0]}; });
  return {attend.getResult(0)};
}

LogicalResult HstuAttentionOp::check(OptionalLoc loc, Adaptor op) {
  return checkAttention<HstuAttentionOp>(loc, op);
}

Values HstuAttentionOp::emitParts(Emitter &emit, Adaptor op) {
  // Ranks have 32 bits, so that twice as many fit a vector.
  constexpr int64_t kFar = int64_t{1} << 30;
  Type narrow = emit.builder.getI32Type();
  auto read = [&](Value given) { return emit(given ? given : emit.index(0)).clamp(0, kFar); };
  Expr contextual = read(op.getContextual()), window = read(op.getWindow());
  window = window.when(window > 0, INT32_MAX);
  Value queryCounts = emit.create<LengthsOp>(op.getQuery());
  Value keyCounts = emit.create<LengthsOp>(op.getKey());
  enum Term : uint8_t { Place, Rank, LastRank };
  auto emitTerm = [&](Value rows, Value counts, Term term) {
    Values operands = {emit.create<PositionsOp>(rows), counts, keyCounts, contextual,
                       op.getTargets() ? op.getTargets() : Value(emit.index(0))};
    return emitMap(emit, operands, [&](ValueRange own) {
      Expr keys = emit.toIndex(own[2]), place = emit.toIndex(own[0]) + keys - emit.toIndex(own[1]);
      Expr merged = (emit(own[3]) - 1).max(0);
      Expr last = keys - emit.toIndex(own[4]).clamp(-kFar, kFar) - merged;
      return (term == Place  ? place
              : term == Rank ? (place - merged).max(0).min(last)
                             : last)
          .to(narrow);
    });
  };
  Values queryTerms, keyTerms;
  if (op.getTargets() || op.getContextual() || op.getWindow()) {
    for (Term term : {Place, Rank, LastRank})
      queryTerms.push_back(emitTerm(op.getQuery(), queryCounts, term));
    for (Term term : {Place, Rank})
      keyTerms.push_back(emitTerm(op.getKey(), keyCounts, term));
  }

  // Where ranks are places, the window bounds the loops.
  Expr reach = op.getTargets() ? emit.index(INT64_MAX) : window.when(contextual < 1, INT64_MAX);
  Expr after = op.getCausal() ? emit.index(0).when(contextual < 1, INT64_MAX) : reach;
  Real alpha = emitScale(emit, op, op.getAlpha());
  Real share = alpha.lift(1.0) /
               alpha.fromInteger(emit(op.getMaxLength()).max(1).to(emit.builder.getI64Type()));
  auto attend = emit.create<AttendOp>(ValueRange(op.getQuery()), ValueRange(op.getKey()),
                                      ValueRange(op.getValue()), queryTerms, keyTerms, reach, after,
                                      op.getMaxLength(), /*softmax=*/false);
  SmallVector<Type> types(1 + queryTerms.size() + keyTerms.size(), narrow);
  types.front() = alpha.getType();
  emitScalarRegion(emit, attend.getScore(), types, [&](ValueRange own) {
    Real scaled = alpha * own[0];
    return Values{scaled * Real(emit, emitSigmoid(emit, scaled, /*flushes=*/true)) * share};
  });
  if (keyTerms.empty())
    return {attend.getResult(0)};
  emitScalarRegion(emit, attend.getMask(), ArrayRef(types).drop_front(), [&](ValueRange own) {
    Exprs query = emit.wrap(own.take_front(3)), key = emit.wrap(own.drop_front(3));
    Expr distance = query[Rank] - key[Rank];
    distance = op.getCausal() ? distance : distance.max(key[Rank] - query[Rank]);
    Expr isNear =
        (query[Place].equals(key[Place]) | (distance > 0)) & (distance <= window.to(narrow));
    return Values{isNear |
                  ((contextual > 0) & query[Rank].equals(0) & (key[Rank] < query[LastRank]))};
  });
  return {attend.getResult(0)};
}

} // namespace mlir::jagged
