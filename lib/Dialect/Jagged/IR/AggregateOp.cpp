// A statistic over any axes, as maps and reductions along one axis at a time.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

using Kind = Statistic;

bool isAmong(Kind kind, std::initializer_list<Kind> kinds) {
  return llvm::is_contained(kinds, kind);
}

SmallVector<int64_t> listAxes(AggregateOp::Adaptor op) {
  return op.getAxes() ? llvm::to_vector(*op.getAxes())
                      : SmallVector<int64_t>{depthOf(op.getInput())};
}

/// The lengths of the rows of axis 2, in the rows of axis 1.
Value findInnerLengths(Emitter &emit, Value rows) {
  return emit.create<RegroupOp>(emit.create<LengthsOp>(emit.create<FlattenOp>(rows)),
                                emit.create<LengthsOp>(rows));
}

Value listInnerItems(Emitter &emit, Value rows) {
  return emit.create<FlattenOp>(emit.create<FlattenOp>(rows));
}

/// Makes one axis of the jagged axes 1 and 2.
Value mergeAxes(Emitter &emit, Value rows) {
  return emit.create<RegroupOp>(listInnerItems(emit, rows),
                                emitSum(emit, findInnerLengths(emit, rows)));
}

/// Exchanges the jagged axes 1 and 2, so that the items at one position form a row.
Value swapAxes(Emitter &emit, Value rows) {
  Value items = listInnerItems(emit, rows), lengths = findInnerLengths(emit, rows);
  Value widths = emit.create<ReduceOp>(Reduction::Max, lengths, /*weights=*/Value(), IntegerAttr());
  Value firsts = emit.create<CumsumOp>(widths, nameAxis(widths, 0), /*exclusive=*/true);
  Value numbers =
      emit.create<RegroupOp>(emit.create<RegroupOp>(emit.create<IotaOp>(countRows(emit, items)),
                                                    emit.create<FlattenOp>(lengths)),
                             emit.create<LengthsOp>(rows));
  Value ids = emitMap(emit, {emit.create<PositionsOp>(numbers), firsts}, [&](ValueRange given) {
    return emit(given[0]) + emit(given[1]).to(given[0].getType());
  });
  Expr count = emit.toIndex(emit.create<tensor::ExtractOp>(emitSum(emit, widths, 0), ValueRange()));
  return emit.create<RegroupOp>(emit.create<GroupByOp>(items, listInnerItems(emit, ids), count),
                                widths);
}

class Aggregation {
public:
  Aggregation(Emitter &emit, AggregateOp::Adaptor op)
      : emit(emit), kind(op.getKind()), element(getElementType(op.getInput())), given(listAxes(op)),
        initial(op.getInitial()), correction(op.getCorrection()), input(op.getInput()),
        terms(input), weights(op.getWeights()) {}

  Value emitResult() {
    bool isPlain = kind <= Kind::Min && given.size() == 1 && !initial;
    if (isPlain && given[0] == depthOf(terms))
      return emit.create<ReduceOp>(static_cast<Reduction>(kind), terms, weights,
                                   nameAxis(terms, given[0]));
    bool isWidened = !isPlain && isa<FloatType>(element) && widen(element) != element;
    if (isWidened)
      for (Value *part : {&terms, &weights, &initial})
        *part = *part ? convertFloats(emit, *part, widen(element)) : nullptr;
    if (weights) {
      weights = map({terms, weights}, [](ValueRange pair) { return pair[1]; });
      terms = map({terms, weights}, [&](ValueRange pair) { return apply(Kind::Prod, pair); });
      weights = arrange(weights);
    }
    terms = arrange(terms);
    Value result = emitStatistic();
    return isWidened ? convertFloats(emit, result, element) : result;
  }

private:
  Value emitStatistic() {
    switch (kind) {
    case Kind::Sum:
    case Kind::Prod:
      return joinInitial(reduce(kind, terms));
    case Kind::Mean:
      return reduce(kind, terms);
    case Kind::Max:
    case Kind::Min:
      return findExtreme(kind);
    case Kind::Any:
    case Kind::All:
      return emitTruth();
    case Kind::Argmax:
    case Kind::Argmin:
      return findPosition();
    case Kind::Logsumexp:
      return emitLogSumExp();
    case Kind::Var:
      return emitVariance();
    case Kind::Average:
      return weights ? emitAverage() : reduce(Kind::Mean, terms);
    }
    llvm_unreachable("a statistic with no rule");
  }

  /// Moves the jagged axes that go to the end, and makes one of them.
  Value arrange(Value tensor) {
    int64_t depth = depthOf(tensor), moved = 0;
    auto change = [&](int64_t axis, Value (*rule)(Emitter &, Value)) {
      tensor = onInnerRows(emit, tensor, axis - 1, [&](Value rows) { return rule(emit, rows); });
    };
    for (int64_t axis : llvm::reverse(given))
      if (depth > 0 && axis <= depth)
        for (int64_t end = depth - moved++; axis < end; ++axis)
          change(axis, swapAxes);
    int64_t merged = std::max<int64_t>(moved - 1, 0);
    for (int64_t step : llvm::seq(merged))
      change(depth - 1 - step, mergeAxes);
    axes.assign(moved - merged, depth - merged);
    for (int64_t axis : ArrayRef(given).drop_front(moved))
      axes.push_back(axis - merged);
    return tensor;
  }

  /// A result with the type of the terms keeps their sign.
  Value map(ValueRange operands, function_ref<Value(ValueRange)> emitElement) const {
    return emitMap(emit, operands, emitElement, isa<FloatType>(element) ? Type() : element);
  }

  Value apply(Kind step, ValueRange pair) const {
    using Op = arith::AtomicRMWKind;
    bool isReal = isa<FloatType>(element), isUnsigned = element.isUnsignedInteger();
    Op op = step == Kind::Sum    ? (isReal ? Op::addf : Op::addi)
            : step == Kind::Prod ? (isReal ? Op::mulf : Op::muli)
            : step == Kind::Max  ? (isReal       ? Op::maximumf
                                    : isUnsigned ? Op::maxu
                                                 : Op::maxs)
                                 : (isReal       ? Op::minimumf
                                    : isUnsigned ? Op::minu
                                                 : Op::mins);
    return arith::getReductionOp(op, emit.builder, emit.loc, pair[0], pair[1]);
  }

  Value reduce(Kind step, Value tensor) const {
    // An extreme over several axes is an op of its own, since it has a rule for its gradient.
    bool isWholeOp = step == kind && tensor == input && !initial && llvm::equal(axes, given);
    if (isAmong(step, {Kind::Max, Kind::Min}) && axes.size() > 1 && !isWholeOp)
      return emit.create<AggregateOp>(
          step, tensor, /*weights=*/Value(), /*initial=*/Value(),
          emit.builder.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(axes)));
    for (unsigned axis : llvm::reverse(axes)) {
      IntegerAttr named = nameAxis(tensor, axis);
      tensor = step == Kind::Prod ? multiply(tensor, named)
                                  : emit.create<ReduceOp>(static_cast<Reduction>(step), tensor,
                                                          /*weights=*/Value(), named);
    }
    return tensor;
  }

  Value multiply(Value tensor, IntegerAttr axis) const {
    Type type = dropSign(getElementType(tensor));
    Value one = isa<FloatType>(type) ? emitFloat(emit, type, 1) : emit.constant(type, 1);
    Axes result = axesOf(tensor);
    result.erase(result.begin() + (axis ? axis.getInt() : result.getDepth()));
    auto product = emit.create<CombineOp>(TypeRange(result.getType()), ValueRange(tensor),
                                          ValueRange(one), axis);
    emitCombiner(emit, product.getBody(), type, [&](ValueRange left, ValueRange right) {
      return Values{apply(Kind::Prod, {left[0], right[0]})};
    });
    return product.getResult(0);
  }

  /// Lines a result up with the terms.
  Value spread(Value result) const {
    unsigned skipped = depthOf(terms) - depthOf(result);
    for (unsigned axis : ArrayRef(axes).drop_front(skipped))
      result = restoreAxis(emit, result, axis - skipped);
    return result;
  }

  Value countTerms() const {
    auto one = [&](ValueRange) { return emit.constant(emit.builder.getI64Type(), 1); };
    return reduce(Kind::Sum, emitMap(emit, terms, one));
  }

  Value joinInitial(Value result) const {
    return initial ? map({result, initial}, [&](ValueRange pair) { return apply(kind, pair); })
                   : result;
  }

  Value findExtreme(Kind step) const {
    if (!initial)
      return reduce(step, terms);
    return map({reduce(step, terms), initial, countTerms()}, [&](ValueRange own) {
      return emit(apply(step, own)).when(emit(own[2]) > 0, own[1]);
    });
  }

  Value emitTruth() const {
    bool isAll = kind == Kind::All;
    Value witnesses = emitMap(emit, terms, [&](ValueRange own) {
      Expr isZero =
          isa<FloatType>(element) ? Real(emit, own[0]).equals(0.0) : emit(own[0]).equals(0);
      return emit.create<arith::ExtUIOp>(emit.builder.getI32Type(), isAll ? isZero : ~isZero);
    });
    Value start = initial ? initial : emit.boolean(isAll);
    return emitMap(emit, {reduce(Kind::Max, witnesses), start}, [&](ValueRange own) {
      return isAll ? emit(own[0]).equals(0) & own[1] : emit(own[0]).differs(0) | own[1];
    });
  }

  Value listPositions() const {
    unsigned axis = axes.front(), depth = depthOf(terms);
    if (!nameAxis(terms, axis))
      return emit.create<PositionsOp>(terms);
    SizeEmitter sizes(emit, /*followsDense=*/true);
    return insertAxes(emit, emit.create<IotaOp>(sizes.emitAxis(terms, axis)), 0, axis - depth);
  }

  /// Positions count from 1 here, since the minimum of an empty row is 0.
  Value findPosition() const {
    Value extreme = spread(reduce(kind == Kind::Argmax ? Kind::Max : Kind::Min, terms));
    Value places = emitMap(emit, {terms, extreme, listPositions()}, [&](ValueRange own) {
      Real term(emit, own[0]);
      Expr isIt = isa<FloatType>(element) ? term.equals(own[1]) | term.isNan()
                                          : emit(own[0]).equals(own[1]);
      return (emit(own[2]) + 1).when(isIt, INT64_MAX);
    });
    Value none = initial ? initial : emit.constant(emit.builder.getI64Type(), -1);
    return emitMap(emit, {reduce(Kind::Min, places), none}, [&](ValueRange own) {
      return (emit(own[0]) - 1).when(emit(own[0]) > 0, own[1]);
    });
  }

  Value emitLogSumExp() const {
    Value shift = emitMap(emit, findExtreme(Kind::Max), [&](ValueRange own) {
      Real most = Real(emit, own[0]).detach();
      return most.when(most.abs() < kInfinity, 0.0);
    });
    auto power = [&](Value term, Value by) { return (Real(emit, term) - by).apply<math::ExpOp>(); };
    Value powers = emitMap(emit, {terms, spread(shift)},
                           [&](ValueRange own) { return power(own[0], own[1]); });
    Values operands = {reduce(Kind::Sum, powers), shift};
    if (initial)
      operands.push_back(initial);
    return emitMap(emit, operands, [&](ValueRange own) {
      Real sum = initial ? power(own[2], own[1]) + own[0] : Real(emit, own[0]);
      return sum.apply<math::LogOp>() + own[1];
    });
  }

  Value emitVariance() const {
    Value squares = emitMap(emit, {terms, spread(reduce(Kind::Mean, terms))}, [&](ValueRange own) {
      Real distance = Real(emit, own[0]) - own[1];
      return distance * distance;
    });
    if (correction == 0)
      return reduce(Kind::Mean, squares);
    return emitMap(emit, {reduce(Kind::Sum, squares), countTerms()}, [&](ValueRange own) {
      Real sum(emit, own[0]);
      return sum / sum.fromInteger((emit(own[1]) - correction).max(0).when(emit(own[1]) > 0, 1));
    });
  }

  Value emitAverage() const {
    return emitMap(emit, {reduce(Kind::Sum, terms), reduce(Kind::Sum, weights), countTerms()},
                   [&](ValueRange own) {
                     return Real(emit, own[0]) / Real(emit, own[1]).when(emit(own[2]) > 0, 1.0);
                   });
  }

  Emitter &emit;
  Kind kind;
  Type element;
  SmallVector<int64_t> given;
  Value initial;
  int64_t correction;
  Value input, terms, weights;
  /// Those of the arranged terms, of which only the first may be jagged.
  SmallVector<unsigned> axes;
};

} // namespace

LogicalResult AggregateOp::check(OptionalLoc loc, Adaptor op) {
  Constraints<AggregateOp> constraints{loc};
  Kind kind = op.getKind();
  StringRef name = stringifyEnum(kind);
  Value input = op.getInput(), weights = op.getWeights(), initial = op.getInitial();
  Type element = getElementType(input);
  bool isTruth = isAmong(kind, {Kind::Any, Kind::All});
  bool isPosition = isAmong(kind, {Kind::Argmax, Kind::Argmin});
  bool divides = isAmong(kind, {Kind::Mean, Kind::Average, Kind::Var});
  bool takesComplex = isAmong(kind, {Kind::Sum, Kind::Mean}) && !weights && !initial;
  if (isa<ComplexType>(element) ? !takesComplex
                                : !isWord(element) || (element.isInteger(1) && !isTruth) ||
                                      (element.isInteger() && (divides || kind == Kind::Logsumexp)))
    return constraints.violated(1, "cannot take the ", name, " of ", element);
  if (weights && kind > Kind::Min && kind != Kind::Average)
    return constraints.violated(2, "expected no weights for ", name);
  if (failed(checkWeights(constraints, input, weights)))
    return failure();

  SmallVector<int64_t> axes = listAxes(op);
  int64_t depth = depthOf(input), rank = rankOf(input);
  if (axes.empty() || (depth == 0 && !op.getAxes()) ||
      llvm::adjacent_find(axes, std::greater_equal<>()) != axes.end())
    return constraints.violated(3, "expected one or more axes in ascending order");
  for (int64_t axis : axes)
    if (axis < (depth > 0 ? 1 : 0) || axis >= rank)
      return constraints.violated(3, "expected an axis from ", depth > 0 ? 1 : 0, " to ", rank - 1,
                                  ", but there is axis ", axis);
  if (isPosition && (axes.size() > 1 || axes[0] < depth))
    return constraints.violated(3, "expected one axis for ", name,
                                ", which no jagged axis follows");

  Type wanted = isTruth || isPosition ? IntegerType::get(input.getContext(), isTruth ? 1 : 64)
                                      : dropSign(element);
  if (initial && divides)
    return constraints.violated(4, "expected no initial value for ", name);
  if (initial && initial.getType() != wanted)
    return constraints.violated(4, "expected an initial value of type ", wanted);
  return success();
}

Values AggregateOp::emitParts(Emitter &emit, Adaptor op) {
  return {Aggregation(emit, op).emitResult()};
}

} // namespace mlir::jagged
