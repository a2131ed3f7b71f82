// The ops that compute along an axis by a region.

#include "Lowering/Loops/Numbers.h"
#include "Lowering/Loops/Order.h"
#include "Lowering/Loops/RowLoops.h"
#include "Views.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"
#include "jagged/Support/Real.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {
namespace {

using Row = RowLoops::Row;

/// A view of each input over the axes that they all broadcast to, with signless elements.
std::vector<View> broadcastViews(LinalgEmitter &emit, ValueRange inputs, unsigned rank) {
  unsigned depth = *llvm::max_element(llvm::map_to_vector(inputs, depthOf));
  SmallVector<Aligned, 2> operands;
  for (Value input : inputs) {
    Axes axes = Axes::of(input.getType());
    operands.push_back({viewWithLayout(emit, input), MapOp::alignAxes(axes, rank, depth),
                        depth > 0 && axes.getDepth() == depth});
  }
  std::vector<View> views;
  for (auto [number, operand] : llvm::enumerate(operands)) {
    Type type = dropSign(operand.view.elementType);
    views.push_back(zipViews(
        emit, operands, rank, depth, type,
        [&emit, number = number, type](ValueRange all) {
          return castSign(emit, all[number], type);
        },
        std::nullopt, /*spreadsChannels=*/true));
  }
  return views;
}

Values joinLayout(const AxisRows &rows, ValueRange results, bool givesItems) {
  ValueRange offsets = rows.view.layout ? rows.view.layout->getOffsets() : ValueRange();
  Values storage;
  for (Value values : results)
    storage.append(join(values, offsets.drop_back(rows.isJagged && !givesItems ? 1 : 0)));
  return storage;
}

void remarkOnRows(Operation *op, const AxisRows &rows) {
  if (rows.isJagged && !rows.view.layout->uniformLength(rows.depth - 1))
    return remarkOnForm(op, "row-by-row", "one kernel takes each row, and long ones are split");
  remarkOnForm(op, "uniform", "all rows have one length, so no offsets are read for them");
}

template <typename Op>
Values lowerMonoid(LinalgEmitter &emit, Op op, bool givesItems,
                   function_ref<Values(RowLoops &, const RowLoops::Pass &)> run) {
  Value first = op.getInputs().front();
  std::vector<View> views = broadcastViews(emit, op.getInputs(), rankOf(first));
  // Only the later inputs may be stretched.
  if (views.size() > 1)
    for (auto [axis, own, all] : llvm::enumerate(viewOf(emit, first).sizes, views[0].sizes))
      if (own && all)
        emit.checkSizes(own.equals(all), Fault::BroadcastSizes, axis, {own, all});
  AxisRows rows(emit, views.front(), op.getAxis().value_or(depthOf(first)));
  remarkOnRows(op, rows);
  RowLoops loops(rows, views, llvm::map_to_vector(op.getInputs(), getElementType), givesItems);
  auto combine = [&](ValueRange earlier, ValueRange later) {
    return emit.cloneBody(op.getBody(), llvm::to_vector(llvm::concat<Value>(earlier, later)));
  };
  auto read = [&](const Row &row, Expr position, ArrayRef<Values>) {
    return llvm::map_to_vector(llvm::seq(views.size()),
                               [&](size_t input) { return row.read(input, position); });
  };
  return joinLayout(rows, run(loops, {{op.getIdentities(), combine}, read}), givesItems);
}

/// How an `across` is held while it is combined.
class Accumulator {
public:
  /// A sum that `isLong` has no vector lanes to keep its error small, and so is wider.
  Accumulator(LinalgEmitter &emit, AcrossOp op, bool isLong)
      : op(op), emit(&emit), kind(op.getKind()),
        hasKeys(isa<FloatType>(op.getType()) && kind >= Reduction::Max),
        numbers(emit, findType(isLong), /*widens=*/true) {}

  Value getIdentity() const { return numbers.getIdentity(kind); }
  Value combine(Value total, Value term) const { return numbers.combine(kind, total, term); }

  Value toTerm(Value element) const {
    if (hasKeys)
      return toFloatKey(*emit, element, kind == Reduction::Max);
    return isa<FloatType>(element.getType()) ? Real(*emit, element).to(numbers.getType()) : element;
  }

  Value finish(Value total, Expr length) const {
    Type type = AcrossOp(op).getType();
    if (hasKeys)
      total = fromFloatKey(*emit, (*emit)(total), type, kind == Reduction::Max);
    if (kind >= Reduction::Max)
      return (*emit)(total).when(length > 0, emit->zero(type));
    if (!isa<FloatType>(type))
      return total;
    return Real(*emit, kind == Reduction::Mean ? numbers.divide(total, length.max(1)) : total)
        .to(type);
  }

  AcrossOp op;

private:
  Type findType(bool isLong) {
    Type type = op.getType();
    if (isa<FloatType>(type) && !hasKeys)
      return isLong ? emit->builder.getF64Type() : type;
    unsigned width = type.getIntOrFloatBitWidth();
    return op.getIsUnsigned() && !hasKeys ? emit->builder.getIntegerType(width, /*isSigned=*/false)
                                          : emit->builder.getIntegerType(width);
  }

  LinalgEmitter *emit;
  Reduction kind;
  bool hasKeys;
  Numbers numbers;
};

/// The region of a `row_map` as passes. Each computes again what it needs of the ones before.
class RowMapPasses {
public:
  RowMapPasses(LinalgEmitter &emit, RowMapOp op, RowLoops &loops)
      : emit(emit), op(op), loops(loops), body(op.getBody().front()),
        varying(RowMapOp::findVarying(op.getInputs(), body)) {
    bool isLong = !emit.target.tuning.usesVectors || !loops.rows.inner.empty();
    for (Operation &step : body) {
      size_t pass = 0;
      step.walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          pass = std::max(pass, passOf.lookup(operand.getDefiningOp()));
      });
      passOf[&step] = pass;
      if (auto across = dyn_cast<AcrossOp>(step)) {
        totals.resize(std::max(totals.size(), ++passOf[&step]));
        totals[pass].emplace_back(emit, across, isLong);
      }
    }
    findValueToKeep();
  }

  Values emitResults() {
    SmallVector<RowLoops::Pass, 2> passes;
    for (ArrayRef<Accumulator> own : totals) {
      auto combine = [own](ValueRange earlier, ValueRange later) {
        return llvm::map_to_vector(llvm::seq(own.size()), [&](size_t number) {
          return own[number].combine(earlier[number], later[number]);
        });
      };
      auto terms = [this, own](const Row &row, Expr position, ArrayRef<Values> known) {
        IRMapping values = evaluate(row, position, known);
        return llvm::map_to_vector(
            own, [&](Accumulator one) { return one.toTerm(values.lookup(one.op.getTerm())); });
      };
      passes.push_back(
          {{llvm::map_to_vector(own, std::mem_fn(&Accumulator::getIdentity)), combine}, terms});
    }
    return loops.combine(passes, [&](const Row &row, Expr position, ArrayRef<Values> known) {
      return Values{evaluate(row, position, known).lookup(body.back().getOperand(0))};
    });
  }

private:
  /// A CPU is faster to leave a power in the result than to compute it again.
  void findValueToKeep() {
    if (!emit.target.tuning.usesVectors || op.getReduces())
      return;
    for (auto power : body.getOps<math::ExpOp>())
      if (power.getType() == getElementType(op) && varying.contains(power) &&
          passOf[power] < totals.size() &&
          llvm::any_of(
              power->getUsers(),
              [&](Operation *user) {
                return !isa<AcrossOp>(user) && passOf.lookup(user) > passOf[power];
              }))
        kept = power;
  }

  /// All that follows from the `known` totals. What is not used goes later.
  IRMapping evaluate(const Row &row, Expr position, ArrayRef<Values> known) const {
    IRMapping values;
    for (auto [number, input] : llvm::enumerate(RowMapOp(op).getInputs())) {
      Value element = body.getArgument(number);
      if (rankOf(input) == 0)
        values.map(element, castSign(emit, viewOf(emit, input).root().element, element.getType()));
      else if (position && !element.use_empty())
        values.map(element, row.read(number, position));
    }
    values.map(body.getArguments().back(), Value(row.items.length));
    for (auto [accumulators, found] : llvm::zip(totals, known))
      for (auto [one, total] : llvm::zip_equal(accumulators, found))
        values.map(AcrossOp(one.op).getResult(), one.finish(total, row.items.length));
    for (Operation &step : body.without_terminator()) {
      size_t pass = passOf.lookup(&step);
      if (isa<AcrossOp>(step) || pass > known.size() ||
          (!position &&
           llvm::any_of(step.getResults(), [&](Value v) { return varying.contains(v); })))
        continue;
      Operation *own = emit.builder.clone(step, values);
      if (&step == kept && pass == known.size())
        loops.outputs.front().store(row.placeOf(position), own->getResult(0));
      else if (&step == kept)
        values.map(step.getResult(0), loops.outputs.front().load(row.placeOf(position)));
    }
    return values;
  }

  LinalgEmitter &emit;
  RowMapOp op;
  RowLoops &loops;
  Block &body;
  DenseSet<Value> varying;
  /// The first pass in which an op's result is known.
  DenseMap<Operation *, size_t> passOf;
  SmallVector<SmallVector<Accumulator, 2>, 2> totals;
  Operation *kept = nullptr;
};

} // namespace

static Values lower(LinalgEmitter &emit, CombineOp op, Storage<CombineOp>) {
  return lowerMonoid(
      emit, op, /*givesItems=*/false, [](RowLoops &loops, const RowLoops::Pass &pass) {
        return loops.combine(pass,
                             [](const Row &, Expr, ArrayRef<Values> totals) { return totals[0]; });
      });
}

static Values lower(LinalgEmitter &emit, ScanOp op, Storage<ScanOp>) {
  return lowerMonoid(emit, op, /*givesItems=*/true,
                     [&](RowLoops &loops, const RowLoops::Pass &pass) {
                       return loops.scan(pass, op.getExclusive(), op.getReverse());
                     });
}

static Values lower(LinalgEmitter &emit, RowMapOp op, Storage<RowMapOp>) {
  bool givesItems = !op.getReduces();
  std::vector<View> views = broadcastViews(emit, op.getInputs(), rankOf(op) + (givesItems ? 0 : 1));
  AxisRows rows(emit, views.front(), op.getAxis());
  remarkOnRows(op, rows);
  RowLoops loops(rows, views, getElementType(op), givesItems);
  return joinLayout(rows, RowMapPasses(emit, op, loops).emitResults(), givesItems);
}

void attachRows(MLIRContext &context) { attachLowerings<CombineOp, ScanOp, RowMapOp>(context); }

} // namespace mlir::jagged
