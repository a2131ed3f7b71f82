// The ops that compute along an axis by a region.

#include "Lowering/Loops/Across.h"
#include "Lowering/Loops/RowLoops.h"
#include "Lowering/View/Write.h"
#include "Views.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {
namespace {

using Row = RowLoops::Row;

/// A view of each input over the axes that they all broadcast to, with signless elements.
SmallVector<View, 2> broadcastViews(LinalgEmitter &emit, ValueRange inputs, unsigned rank,
                                    unsigned axis) {
  unsigned depth = *llvm::max_element(llvm::map_to_vector(inputs, depthOf));
  SmallVector<Aligned, 2> operands;
  for (Value input : inputs) {
    Axes axes = Axes::of(input.getType());
    operands.push_back({viewWithLayout(emit, input), MapOp::alignAxes(axes, rank, depth),
                        depth > 0 && axes.getDepth() == depth});
  }
  auto broadcast = [&](size_t number) {
    Type type = dropSign(operands[number].view.elementType);
    return zipViews(
        emit, operands, rank, depth, type,
        [&emit, number, type](ValueRange all) { return castSign(emit, all[number], type); },
        std::nullopt, /*spreadsChannels=*/true);
  };
  // Along an inner axis, each item would search for its row to find an input that has other
  // offsets. A CPU is faster to copy that input to the common ones.
  size_t lead = llvm::find_if(operands, std::mem_fn(&Aligned::isJagged)) - operands.begin();
  for (size_t number :
       llvm::seq(depth > 0 && axis > depth && emit.target.tuning.usesVectors ? inputs.size() : 0)) {
    if (sharesItems(operands[number], operands[lead].view, /*spreadsChannels=*/true))
      continue;
    View all = broadcast(number);
    Value values = write(emit, all, inputs[lead].getType()).front();
    operands[number] = {viewJagged(emit, *all.layout, viewDense(emit, values)),
                        llvm::to_vector(llvm::seq(rank)), /*isJagged=*/true};
  }
  return llvm::map_to_vector<2>(llvm::seq(inputs.size()), broadcast);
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
  unsigned along = op.getAxis().value_or(depthOf(first));
  auto views = broadcastViews(emit, op.getInputs(), rankOf(first), along);
  // Only the later inputs may be stretched.
  if (views.size() > 1)
    for (auto [axis, own, all] : llvm::enumerate(viewOf(emit, first).sizes, views[0].sizes))
      if (own && all)
        emit.checkSizes(own.equals(all), Fault::BroadcastSizes, axis, {own, all});
  AxisRows rows(emit, views.front(), along);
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

class RowMapPasses {
public:
  RowMapPasses(LinalgEmitter &emit, RowMapOp op, RowLoops &loops)
      : emit(emit), op(op), loops(loops), body(op.getBody().front()),
        across(emit, body, RowMapOp::findVarying(op.getInputs(), body),
               /*isLong=*/!emit.target.tuning.usesVectors || !loops.rows.inner.empty()) {
    findValueToKeep();
  }

  Values emitResults() {
    SmallVector<RowLoops::Pass, 2> passes;
    for (size_t pass : llvm::seq(across.size())) {
      auto terms = [this, pass](const Row &row, Expr position, ArrayRef<Values> known) {
        return across.getTerms(pass, evaluate(row, position, known));
      };
      passes.push_back({across.getMonoid(pass), terms});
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
    for (auto power : body.getOps<math::ExpOp>()) {
      size_t pass = across.findPass(power);
      auto isLater = [&](Operation *user) {
        return !isa<AcrossOp>(user) && across.findPass(user) > pass;
      };
      if (power.getType() == getElementType(op) && across.varying.contains(power) &&
          pass < across.size() && llvm::any_of(power->getUsers(), isLater))
        kept = power;
    }
  }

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
    auto keep = [&](Operation &step) {
      if (&step == kept && across.findPass(kept) == known.size())
        loops.outputs.front().store(row.placeOf(position), values.lookup(step.getResult(0)));
      else if (&step == kept)
        values.map(step.getResult(0), loops.outputs.front().load(row.placeOf(position)));
    };
    across.evaluate(values, known, row.items.length, static_cast<bool>(position), keep);
    return values;
  }

  LinalgEmitter &emit;
  RowMapOp op;
  RowLoops &loops;
  Block &body;
  AcrossPasses across;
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
  auto views =
      broadcastViews(emit, op.getInputs(), rankOf(op) + (givesItems ? 0 : 1), op.getAxis());
  AxisRows rows(emit, views.front(), op.getAxis());
  remarkOnRows(op, rows);
  RowLoops loops(rows, views, getElementType(op), givesItems);
  return joinLayout(rows, RowMapPasses(emit, op, loops).emitResults(), givesItems);
}

void attachRows(MLIRContext &context) { attachLowerings<CombineOp, ScanOp, RowMapOp>(context); }

} // namespace mlir::jagged
