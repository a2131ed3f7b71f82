#include "jagged/Analysis/RowFacts.h"

#include "mlir/Analysis/DataFlow/SparseAnalysis.h"
#include "mlir/Analysis/DataFlow/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::jagged {
namespace {

class FactsLattice : public dataflow::Lattice<RowFacts> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FactsLattice)
  using Lattice::Lattice;

  ChangeResult join(const AbstractSparseLattice &other) override {
    return widen(static_cast<const FactsLattice &>(other).getValue());
  }

  /// A loop that pads its rows would move their bounds for ever, so those that move on are let go.
  ChangeResult widen(RowFacts facts) {
    constexpr int kMostChanges = 4;
    LayoutType known = getValue().layout;
    if (known && facts.layout && changes >= kMostChanges) {
      SmallVector<RowLengths> levels(facts.layout.getLevels());
      for (auto [level, old] : llvm::zip_equal(levels, known.getLevels()))
        level = {level.min < old.min ? 0 : level.min,
                 level.max > old.max ? RowLengths::kUnbounded : level.max, level.uniform};
      facts.layout = LayoutType::get(facts.layout.getRows(), levels, known.getOffsetType());
    }
    ChangeResult result = Lattice::join(facts);
    changes += result == ChangeResult::Change ? 1 : 0;
    return result;
  }

private:
  int changes = 0;
};

/// The facts of one jagged axis whose lengths are constant, over `items` values if that is static.
LayoutType inferFromConstants(Value layout, int64_t items) {
  std::optional<ConstantRows> rows = findConstantRows(layout);
  if (!rows || rows->lengths.empty() || (ShapedType::isStatic(items) && rows->end > items))
    return nullptr;
  RowLengths lengths = {*llvm::min_element(rows->lengths), *llvm::max_element(rows->lengths)};
  // One length would promise that the rows cover the values.
  if (lengths.getFixed() && (rows->start != 0 || rows->end != items))
    ++lengths.max;
  return LayoutType::get(static_cast<int64_t>(rows->lengths.size()), lengths.meet({}),
                         getLayoutType(layout.getType()).getOffsetType());
}

class Transfer : public dataflow::SparseForwardDataFlowAnalysis<FactsLattice> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Transfer)
  using SparseForwardDataFlowAnalysis::SparseForwardDataFlowAnalysis;

  void setToEntryState(FactsLattice *lattice) override {
    Value value = lattice->getAnchor();
    if (LayoutType layout = getLayoutType(value.getType()))
      propagateIfChanged(lattice, lattice->widen({layout, value, layout.isUniform()}));
  }

  LogicalResult visitOperation(Operation *op, ArrayRef<const FactsLattice *> operands,
                               ArrayRef<FactsLattice *> results) override {
    bool givesRows = results.size() == 1 && getLayoutType(op->getResult(0).getType());
    if (!givesRows || !isa<RowsOpInterface, arith::SelectOp>(op)) {
      setAllToEntryStates(results);
      return success();
    }
    auto facts = llvm::map_to_vector(
        operands, [](const FactsLattice *operand) { return operand->getValue(); });
    for (auto [operand, known] : llvm::zip_equal(op->getOperands(), facts)) {
      if (getLayoutType(operand.getType()) && !known.layout)
        return success();
      known.origin = known.origin ? known.origin : operand;
    }
    propagateIfChanged(results[0], results[0]->widen(isa<arith::SelectOp>(op)
                                                         ? RowFacts::join(facts[1], facts[2])
                                                         : transfer(op, facts)));
    return success();
  }

private:
  static RowFacts transfer(Operation *op, ArrayRef<RowFacts> operands) {
    Block standIns;
    for (auto [operand, facts] : llvm::zip_equal(op->getOperands(), operands))
      standIns.addArgument(facts.layout ? withLayout(operand.getType(), facts.layout)
                                        : operand.getType(),
                           op->getLoc());
    Value result = op->getResult(0);
    RowFacts facts = {getLayoutType(result.getType()), result};
    auto learn = [&](LayoutType more) {
      if (LayoutType both = more ? meet(facts.layout, more) : nullptr)
        facts.layout = both;
    };
    if (isa<PackOp>(op) && wouldBindValues(op, operands[1].layout))
      return {facts.layout, operands[1].origin};
    learn(inferLayout(op, standIns.getArguments()));

    auto rules = cast<RowsOpInterface>(op);
    if (OpOperand *source = rules.getLayoutOperand()) {
      const RowFacts &same = operands[source->getOperandNumber()];
      learn(same.layout);
      facts.origin = same.origin;
      // A bare layout gets values that may be more or fewer than its offsets were checked against.
      bool getsValues =
          isa<LayoutType>(source->get().getType()) && !isa<LayoutType>(result.getType());
      facts.isCompact = same.isCompact && !getsValues;
      facts.isChecked = same.isChecked && findCheckedLayoutOperand(op) != nullptr;
    } else if (auto assume = dyn_cast<AssumeOp>(op)) {
      learn(operands[0].layout);
      bool mayTrim = llvm::any_of(facts.layout.getLevels(), std::mem_fn(&RowLengths::uniform)) &&
                     facts.layout != operands[0].layout;
      // A proof may rest on the type of an argument, whose offsets nothing has read.
      bool isChecked = !assume.getProved() || operands[0].isChecked || facts.layout.isUniform();
      facts = {facts.layout, mayTrim ? result : operands[0].origin, operands[0].isCompact,
               isChecked};
    } else if (isa<CompactOp>(op)) {
      facts = {facts.layout, result, /*isCompact=*/true, operands[0].isChecked};
    } else if (NewOffsets offsets = rules.getNewOffsets(); offsets != NewOffsets::None) {
      facts.isCompact = offsets == NewOffsets::Compact;
      facts.isChecked = true;
    }
    if (auto pack = dyn_cast<PackOp>(op))
      learn(inferFromConstants(pack.getLayout(), pack.getValues().getType().getDimSize(0)));
    facts.isCompact |= facts.layout.isUniform();
    return facts;
  }
};

} // namespace

RowFacts RowFacts::join(const RowFacts &facts, const RowFacts &other) {
  if (!facts.layout || !other.layout)
    return facts.layout ? facts : other;
  SmallVector<RowLengths> levels;
  for (auto [level, more] : llvm::zip_equal(facts.layout.getLevels(), other.layout.getLevels()))
    levels.push_back({std::min(level.min, more.min), std::max(level.max, more.max),
                      level.uniform && more.uniform});
  int64_t rows = facts.layout.getRows() == other.layout.getRows() ? facts.layout.getRows()
                                                                  : ShapedType::kDynamic;
  return {LayoutType::get(rows, levels, facts.layout.getOffsetType()),
          facts.origin == other.origin ? facts.origin : nullptr, facts.isCompact && other.isCompact,
          facts.isChecked && other.isChecked};
}

bool RowFacts::operator==(const RowFacts &other) const {
  return layout == other.layout && origin == other.origin && isCompact == other.isCompact &&
         isChecked == other.isChecked;
}

void RowFacts::print(raw_ostream &stream) const {
  stream << layout << (isCompact ? ", compact" : "") << (isChecked ? ", checked" : "");
}

RowFactsAnalysis::RowFactsAnalysis(Operation *root) {
  dataflow::loadBaselineAnalyses(solver);
  solver.load<Transfer>();
  // It fails only if a transfer rule does, and then values keep what their types say.
  if (failed(solver.initializeAndRun(root)))
    solver.eraseAllStates();
}

RowFacts RowFactsAnalysis::get(Value value) const {
  const auto *lattice = solver.lookupState<FactsLattice>(value);
  RowFacts facts = lattice != nullptr ? lattice->getValue() : RowFacts();
  LayoutType declared = getLayoutType(value.getType());
  LayoutType both = facts.layout ? meet(facts.layout, declared) : nullptr;
  facts.layout = both ? both : declared;
  return facts;
}

} // namespace mlir::jagged
