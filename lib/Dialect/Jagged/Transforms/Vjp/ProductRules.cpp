// The gradients of products and of attention, which are ops of the same kinds.

#include "Rules.h"

#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

static void addRule(VjpBuilder &vjp, ContractOp op, Value gradient) {
  Value lhs = op.getLhs(), rhs = op.getRhs();
  gradient = convertFloats(vjp, gradient, getElementType(lhs));
  auto multiply = [&](Value left, Value right, bool transposesLeft, bool transposesRight) -> Value {
    return vjp.create<ContractOp>(left, right, transposesLeft, transposesRight, op.getByRow(),
                                  /*widens=*/false);
  };
  vjp.addGradient(lhs, [&] {
    return op.getTransposeLhs() ? multiply(rhs, gradient, false, true)
                                : multiply(gradient, rhs, false, !op.getTransposeRhs());
  });
  vjp.addGradient(rhs, [&] {
    return op.getTransposeRhs() ? multiply(gradient, lhs, true, false)
                                : multiply(lhs, gradient, !op.getTransposeLhs(), false);
  });
}

static LogicalResult addRule(VjpBuilder &, ContractMapOp op) {
  return refuse(op) << "it comes of fusion, which must run after differentiation";
}

namespace {

/// Each side gets its gradients from one `attend`, in which it has the role of the queries. That
/// computes the scores again, and has the dot products of the upstreams with the values as well.
class AttendGradients {
public:
  AttendGradients(VjpBuilder &vjp, AttendOp op)
      : vjp(vjp), op(op), element(getElementType(op.getQueries()[0])), wide(widen(element)),
        sides{{{op.getQueries(), op.getQueryTerms()}, {op.getKeys(), op.getKeyTerms()}}} {
    for (auto [values, result] : llvm::zip(op.getValues(), op.getResults())) {
      Value upstream = vjp.getGradient(result);
      sides[0].vectors.push_back(upstream ? upstream : vjp.zerosLike(result));
      sides[1].vectors.push_back(values);
    }
    if (!op.getSoftmax())
      return;
    // What the softmax takes from the gradient of each weight.
    Value products = vjp.map({op.getResult(0), sides[0].vectors.back()}, [&](ValueRange own) {
      return Real(vjp, own[0]).to(wide) * Real(vjp, own[1]).to(wide);
    });
    Value mean = emitSum(vjp, products, 3);
    if (Value ofLog = vjp.getGradient(op.getResult(1)))
      mean = vjp.map({mean, ofLog}, [&](ValueRange own) { return Real(vjp, own[0]) - own[1]; });
    sides[0].terms.append({op.getResult(1), mean});
    if (mayBeHuge())
      sides[0].terms.push_back(emitShares());
  }

  /// The side of the queries also sums for the `captured` floats.
  LogicalResult add(size_t side, ValueRange captured) {
    const Side &outer = sides[side], &inner = sides[1 - side];
    SmallVector<Target> targets;
    Values values;
    auto want = [&](Value operand, size_t argument, Value factor) {
      if (!vjp.needsGradient(operand))
        return;
      targets.push_back({operand, argument, factor == nullptr});
      values.push_back(factor ? factor : emitOnes(inner.vectors[0]));
    };
    size_t dots = outer.vectors.size(), first = dots + (side == 0 ? 0 : sides[0].terms.size());
    for (size_t number : llvm::seq(side == 0 ? op.getQueries().size() : dots))
      want(outer.vectors[number], number, inner.vectors[number]);
    for (auto [number, term] : llvm::enumerate(side == 0 ? op.getQueryTerms() : op.getKeyTerms()))
      want(term, first + number, nullptr);
    for (Value number : captured)
      want(number, SIZE_MAX, nullptr);
    if (targets.empty())
      return success();

    auto sums = vjp.create<AttendOp>(outer.vectors, inner.vectors, values, outer.terms, inner.terms,
                                     side == 0 ? op.getBefore() : op.getAfter(),
                                     side == 0 ? op.getAfter() : op.getBefore(),
                                     /*longest=*/Value(), /*softmax=*/false);
    SmallVector<Type> types(dots, wide);
    for (Value term : llvm::concat<const Value>(outer.terms, inner.terms))
      types.push_back(dropSign(getElementType(term)));
    auto withQueriesFirst = [&](Values own) {
      if (side == 1)
        std::rotate(own.end() - outer.terms.size() - inner.terms.size(),
                    own.end() - inner.terms.size(), own.end());
      return own;
    };
    emitScalarRegion(vjp, sums.getScore(), types,
                     [&](ValueRange own) { return emitWeights(withQueriesFirst(own), targets); });
    if (!op.getMask().empty())
      emitScalarRegion(vjp, sums.getMask(), ArrayRef(types).drop_front(dots), [&](ValueRange own) {
        return vjp.cloneBody(op.getMask(), pickTerms(withQueriesFirst(own)));
      });
    for (auto [target, sum] : llvm::zip_equal(targets, sums.getResults()))
      vjp.addGradient(target.operand, [&, &target = target, sum = sum] {
        return target.isNumber ? sumTo(target.operand, sum) : Value(sum);
      });
    return failure(hasFailed);
  }

private:
  struct Side {
    Values vectors, terms;
  };
  struct Target {
    Value operand;
    /// What stands for it in the region, with the terms of the queries first.
    size_t argument;
    bool isNumber;
  };

  /// A term may hide all keys of a query by -1e9, beside which the logarithm loses their number.
  bool mayBeHuge() { return !op.getQueryTerms().empty() || !op.getKeyTerms().empty(); }

  /// For each query, the factor that makes its weights add up to 1 again.
  Value emitShares() {
    Values terms = op.getQueryTerms();
    terms.push_back(op.getResult(1));
    auto sums =
        vjp.create<AttendOp>(op.getQueries(), op.getKeys(), ValueRange(emitOnes(op.getKeys()[0])),
                             terms, op.getKeyTerms(), op.getBefore(), op.getAfter(),
                             /*longest=*/Value(), /*softmax=*/false);
    auto types = llvm::to_vector(op.getScore().getArgumentTypes());
    size_t dots = op.getQueries().size(), log = dots + terms.size() - 1;
    types.insert(types.begin() + log, wide);
    emitScalarRegion(vjp, sums.getScore(), types, [&](ValueRange given) {
      Values own = given;
      own.erase(own.begin() + log);
      return Values{
          emitSmallExp(vjp, Real(vjp, vjp.cloneBody(op.getScore(), own)[0]) - given[log])};
    });
    // A small logarithm is precise, and tiles of such queries are then passed over.
    constexpr double kLeastHuge = 64;
    emitScalarRegion(vjp, sums.getMask(), ArrayRef(types).drop_front(dots), [&](ValueRange own) {
      Expr counts = Real(vjp, own[log - dots]).abs() > kLeastHuge;
      if (!op.getMask().empty())
        counts = counts & vjp.cloneBody(op.getMask(), pickTerms(Values(own)))[0];
      return Values{counts};
    });
    // Near 1 it would only add the rounding of a narrow float.
    return vjp.map(emitSum(vjp, sums.getResult(0), 3), [&](ValueRange own) {
      Real sum = Real(vjp, own[0]).to(wide);
      return sum.lift(1.0) / sum.when(sum > (element == wide ? 0.0 : 1.05), 1.0);
    });
  }

  /// Of all terms, those that `op` has itself.
  Values pickTerms(ArrayRef<Value> terms) {
    return llvm::to_vector(llvm::concat<const Value>(terms.take_front(op.getQueryTerms().size()),
                                                     terms.take_back(op.getKeyTerms().size())));
  }

  Values emitWeights(ArrayRef<Value> given, ArrayRef<Target> targets) {
    size_t pairs = op.getQueries().size(), dots = sides[0].vectors.size();
    Values own(given.take_front(pairs)), upstreams(given.slice(pairs, dots - pairs));
    own.append(pickTerms(given.drop_front(dots)));
    Values scores = vjp.cloneBody(op.getScore(), own), weights = scores;
    if (op.getSoftmax()) {
      ArrayRef<Value> added = given.drop_front(dots + op.getQueryTerms().size());
      weights[0] = emitSmallExp(vjp, Real(vjp, scores[0]) - added[0]);
      if (mayBeHuge())
        weights[0] = Real(vjp, weights[0]) * added[2];
      upstreams[0] = (Real(vjp, upstreams[0]) - added[1]) * weights[0];
    }
    auto inputOf = [&](const Target &target) {
      return target.argument < given.size() ? given[target.argument] : target.operand;
    };
    VjpBuilder scalars(vjp.builder, vjp.loc);
    hasFailed |= failed(scalars.run(llvm::map_to_vector(targets, inputOf), scores, upstreams));
    return llvm::map_to_vector(targets, [&](const Target &target) {
      if (target.argument >= pairs && target.argument < dots)
        return weights[target.argument - pairs];
      Value found = hasFailed ? nullptr : scalars.getGradient(inputOf(target));
      return found ? convertFloats(vjp, found, wide) : emitFloat(vjp, wide, 0);
    });
  }

  Value emitOnes(Value vectors) {
    return vjp.map(insertAxes(vjp, emitSum(vjp, vectors, 3), 3),
                   [&](ValueRange) { return emitFloat(vjp, element, 1); });
  }

  Value sumTo(Value operand, Value sums) {
    Type type = getElementType(operand);
    sums = convertFloats(vjp, sums, wide);
    if (rankOf(operand) > 0)
      return convertFloats(
          vjp,
          Unbroadcast(vjp, operand, sums, llvm::to_vector(llvm::seq(rankOf(operand)))).apply(sums),
          type);
    for (sums = emitSum(vjp, sums); rankOf(sums) > 0;)
      sums = emitSum(vjp, sums, 0);
    return convertFloats(vjp, vjp.create<tensor::ExtractOp>(sums, ValueRange()), type);
  }

  VjpBuilder &vjp;
  AttendOp op;
  Type element, wide;
  std::array<Side, 2> sides;
  bool hasFailed = false;
};

} // namespace

static LogicalResult addRule(VjpBuilder &vjp, AttendOp op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op.getScore(), captured);
  for (Value value : captured)
    if (vjp.needsGradient(value) && !isa<FloatType>(value.getType()))
      return refuse(op) << "its score reads a tensor that is no operand";
  AttendGradients gradients(vjp, op);
  // The keys have all the weights that the queries need, so a target may take both at the first.
  return failure(failed(gradients.add(1, {})) || failed(gradients.add(0, captured.getArrayRef())));
}

void attachProductRules(MLIRContext &context) {
  attachRules<ContractOp, ContractMapOp, AttendOp>(context);
}

} // namespace mlir::jagged
