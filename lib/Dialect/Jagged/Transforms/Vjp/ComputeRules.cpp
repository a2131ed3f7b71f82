// The gradients of the ops that compute with the values.

#include "Rules.h"

namespace mlir::jagged {

/// Each operand gets a map of its own, whose region is the gradient of the op's.
static LogicalResult addRule(VjpBuilder &vjp, MapOp op) {
  Values operands = {vjp.getGradient(op), op};
  llvm::append_range(operands, op.getInputs());
  LogicalResult status = success();
  for (OpOperand &use : op->getOpOperands()) {
    if (failed(status) || op.getBody().getArgument(use.getOperandNumber()).use_empty())
      continue;
    vjp.addGradient(use.get(), [&]() -> Value {
      std::optional<Unbroadcast> sum;
      auto emitBody = [&](ValueRange elements) -> Value {
        Value input = elements[2 + use.getOperandNumber()];
        Value output = vjp.cloneBody(op.getBody(), elements.drop_front(2)).front();
        VjpBuilder inner(vjp.builder, vjp.loc);
        status = inner.run(input, output, elements[0]);
        Value own = succeeded(status) ? inner.getGradient(input) : nullptr;
        if (!own)
          return nullptr;
        // The op's result may be stored anyway, and then need not be computed again.
        if (output.getDefiningOp() != nullptr)
          output.replaceAllUsesWith(elements[1]);
        sum.emplace(vjp, use.get(), op,
                    MapOp::alignAxes(Axes::of(use.get().getType()), rankOf(op), depthOf(op)));
        return sum->isNeeded() ? toTerm(vjp, own) : own;
      };
      Value terms = vjp.map(operands, emitBody, /*kept=*/1);
      return terms ? sum->apply(terms) : nullptr;
    });
  }
  return status;
}

/// The op that has only permuted the rows of the input, and of the weights alike, or null.
static SelectKeysOp findPermutation(VjpBuilder &vjp, ReduceOp op) {
  auto find = [&](Value rows) {
    return vjp.isInput(rows) ? nullptr : rows.getDefiningOp<SelectKeysOp>();
  };
  SelectKeysOp items = find(op.getInput()),
               weights = op.getWeights() ? find(op.getWeights()) : items;
  bool isSame = items && weights && !op.getAxis() && depthOf(items) == 1 && isPermutation(items) &&
                items.getProperties() == weights.getProperties() &&
                llvm::equal(items.getKeyRows(), weights.getKeyRows()) &&
                items->getBlock() == op->getBlock() && weights->getBlock() == op->getBlock();
  return isSame ? items : nullptr;
}

namespace {

/// A reduction. Its `axes` ascend, and the first is null if it is the last jagged one.
struct Reduced {
  Reduction kind;
  Value input, weights, result;
  SmallVector<std::optional<uint64_t>> axes;
};

} // namespace

/// The gradient of each term of a reduction. Terms that tie for a maximum or a minimum share it.
static Value spread(VjpBuilder &vjp, const Reduced &op, Value gradient) {
  Value input = op.input, count, takes;
  Type type = getElementType(input), wide = widen(type);
  auto alongRows = [&](Value result) {
    unsigned skipped = op.axes[0] ? 0 : 1;
    for (std::optional<uint64_t> axis : llvm::drop_begin(op.axes, skipped))
      result = restoreAxis(vjp, result, *axis - skipped);
    return result;
  };
  if (op.kind == Reduction::Mean) {
    std::optional<uint64_t> axis = op.axes[0];
    count = axis ? vjp.size(input, *axis)
                 : onInnerRows(vjp, input, depthOf(input) - 1,
                               [&](Value rows) { return vjp.create<LengthsOp>(rows); });
  } else if (op.kind != Reduction::Sum) {
    Values operands = {input, alongRows(op.result)};
    if (op.weights)
      operands.push_back(op.weights);
    takes = vjp.map(operands, [&](ValueRange elements) {
      Value term = op.weights ? vjp.create<arith::MulFOp>(elements[0], elements[2]) : elements[0];
      // A NaN is the result of its row.
      Value isNan = vjp.create<arith::CmpFOp>(arith::CmpFPredicate::UNO, term, term);
      return vjp.create<arith::OrIOp>(
          isNan, vjp.create<arith::CmpFOp>(arith::CmpFPredicate::OEQ, term, elements[1]));
    });
    auto countOne = [&](ValueRange truth) { return vjp.create<arith::UIToFPOp>(wide, truth[0]); };
    count = vjp.map(takes, countOne);
    for (std::optional<uint64_t> axis : llvm::reverse(op.axes))
      count = emitSum(vjp, count, axis);
  }
  if (count)
    gradient = vjp.map({gradient, count}, [&](ValueRange elements) {
      Value shares = elements[1];
      if (shares.getType() != wide)
        shares = vjp.create<arith::SIToFPOp>(wide, vjp(shares).to(vjp.builder.getI64Type()));
      // No item gets the quotient of an empty row, but its own gradient would be NaN.
      shares = vjp.create<arith::MaximumFOp>(shares, emitFloat(vjp, wide, 1));
      return convertFloats(
          vjp, vjp.create<arith::DivFOp>(convertFloats(vjp, elements[0], wide), shares), type);
    });
  Value rows = takes ? takes : emitShapeOperand(vjp, input);
  return vjp.map({rows, alongRows(gradient)}, [&](ValueRange elements) -> Value {
    return takes ? vjp.create<arith::SelectOp>(elements[0], elements[1], emitFloat(vjp, type, 0))
                 : elements[1];
  });
}

Value shareAmongTies(VjpBuilder &vjp, CombineOp op) {
  Value input = op.getInputs().front(), result = op.getResult(0);
  return spread(vjp, {Reduction::Max, input, /*weights=*/nullptr, result, {op.getAxis()}},
                vjp.getGradient(result));
}

static void addRule(VjpBuilder &vjp, ReduceOp op, Value gradient) {
  // It is cheaper to put the pooled rows back in order than their items.
  if (SelectKeysOp permutation = findPermutation(vjp, op)) {
    gradient = emitInversePermutation(vjp, permutation, gradient);
    op = vjp.create<ReduceOp>(
        op.getKind(), permutation.getInput(),
        op.getWeights() ? op.getWeights().getDefiningOp<SelectKeysOp>().getInput() : Value(),
        IntegerAttr());
  }
  Value input = op.getInput(), weights = op.getWeights();
  Value terms = spread(vjp, {op.getKind(), input, weights, op, {op.getAxis()}}, gradient);
  auto multiply = [&](ValueRange pair) { return vjp.create<arith::MulFOp>(pair[0], pair[1]); };
  vjp.addGradient(input, [&] { return weights ? vjp.map({terms, weights}, multiply) : terms; });
  vjp.addGradient(weights, [&] {
    return Unbroadcast(vjp, weights, input, llvm::to_vector(llvm::seq(rankOf(weights))))
        .apply(vjp.map({terms, input}, multiply));
  });
}

/// Axis by axis, each step would divide the share of a tie again. Any other `aggregate` that takes
/// an extreme over several axes decomposes into such a one.
static bool hasOwnRule(Operation *composite) {
  auto op = dyn_cast<AggregateOp>(composite);
  if (!op || op.getWeights() || op.getInitial())
    return false;
  ArrayRef<int64_t> axes = op.getAxes().value_or(ArrayRef<int64_t>());
  return llvm::is_contained({Statistic::Max, Statistic::Min}, op.getKind()) && axes.size() > 1 &&
         axes[0] >= depthOf(op.getInput());
}

void decomposeForGradients(Operation *root) {
  decomposeComposites(root, [](Operation *op) { return !hasOwnRule(op); });
}

static LogicalResult addRule(VjpBuilder &vjp, AggregateOp op) {
  if (!hasOwnRule(op))
    return refuse(op) << "it has to be decomposed first";
  Reduced reduced{static_cast<Reduction>(op.getKind()), op.getInput(), /*weights=*/nullptr, op, {}};
  for (int64_t axis : op.getAxesAttr().asArrayRef())
    reduced.axes.push_back(nameAxis(op.getInput(), axis) ? std::optional(axis) : std::nullopt);
  vjp.addGradient(op.getInput(), [&] { return spread(vjp, reduced, vjp.getGradient(op)); });
  return success();
}

/// All tables take one `embed_grad`, as if they lay one after another.
static void addRule(VjpBuilder &vjp, EmbedOp op, Value gradient) {
  ValueRange tables = op->getOperands().slice(1, op.getMoreWeights().size() + 1);
  SetVector<Value> wanted;
  SmallVector<int64_t> keys, choices;
  Values keyRows;
  for (auto [key, choice] : llvm::enumerate(op.getKeys())) {
    if (!vjp.needsGradient(tables[choice]))
      continue;
    wanted.insert(tables[choice]);
    keys.push_back(key);
    choices.push_back(llvm::find(wanted, tables[choice]) - wanted.begin());
    keyRows.push_back(op.getKeyRows()[key]);
  }
  if (op.getKeys().empty())
    wanted.insert(op.getWeights());
  if (wanted.empty())
    return;
  Value ids = op.getIds();
  if (keys.size() < op.getKeys().size())
    for (Value *rows : {&ids, &gradient})
      *rows = vjp.create<SelectKeysOp>(*rows, op.getKeyRows(), /*samples=*/Value(), keys);
  Exprs ends = {vjp.index(0)};
  for (Value table : wanted)
    ends.push_back(ends.back() + vjp.size(table, 0));
  auto split = [&](Value whole) {
    return llvm::map_to_vector(llvm::seq(wanted.size()), [&](size_t number) {
      return wanted.size() == 1 ? whole : sliceAxis(vjp, whole, 0, ends[number], ends[number + 1]);
    });
  };
  if (wanted.size() > 1) {
    // Looking the places up also checks each id against the rows of its own table.
    Values places = split(vjp.create<IotaOp>(ends.back()));
    ids = vjp.create<EmbedOp>(ids, places[0], ValueRange(places).drop_front(), keyRows, choices);
  }
  Values sums = split(vjp.create<EmbedGradOp>(gradient, ids, ends.back()));
  for (size_t number : llvm::seq(wanted.size()))
    vjp.addGradient(wanted[number], [&] { return sums[number]; });
}

static void addRule(VjpBuilder &vjp, EmbedGradOp op, Value gradient) {
  vjp.addGradient(op.getUpstream(), [&] {
    return vjp.create<EmbedOp>(op.getIds(), gradient, ValueRange(), ValueRange());
  });
}

/// The ids in use are a sorted table, in which each id finds the row of its sum.
static LogicalResult addRule(VjpBuilder &vjp, SparseEmbedGradOp op) {
  vjp.addGradient(op.getUpstream(), [&] {
    Value places = vjp.create<IotaOp>(vjp.size(op.getUsed(), 0));
    Value miss = vjp.constant(vjp.builder.getI64Type(), -1);
    Value rows =
        vjp.create<RemapOp>(op.getIds(), ValueRange{op.getUsed(), places, miss}, ValueRange(),
                            vjp.builder.getArrayAttr(SortedTableAttr::get(op.getContext())));
    return vjp.create<EmbedOp>(rows, vjp.getGradient(op.getSums()), ValueRange(), ValueRange());
  });
  return success();
}

static LogicalResult addRule(VjpBuilder &, ScatterOp op) {
  return refuse(op) << "a step of training has no gradient";
}

void attachComputeRules(MLIRContext &context) {
  attachRules<MapOp, ReduceOp, AggregateOp, EmbedOp, EmbedGradOp, SparseEmbedGradOp, ScatterOp>(
      context);
}

} // namespace mlir::jagged
