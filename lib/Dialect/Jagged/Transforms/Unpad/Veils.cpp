#include "Veils.h"

#include "jagged/Support/Real.h"

#include "mlir/IR/Matchers.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::jagged::unpad {
namespace {

/// A score up to this has no weight beside one that a model can compute, whose size is far less.
double getHidingScore(Type type) { return type.isF16() ? -65504 : -0.99e9; }

/// Also through conversions, by which a front end gives its numbers their types.
std::optional<double> findNumber(Value scalar) {
  APFloat real(0.0);
  APInt integer;
  if (matchPattern(scalar, m_ConstantFloat(&real)))
    return real.convertToDouble();
  if (matchPattern(scalar, m_ConstantInt(&integer)))
    return integer.getBitWidth() == 1 ? integer.roundToDouble() : integer.signedRoundToDouble();
  Operation *op = scalar.getDefiningOp();
  if (!isa_and_present<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp>(op))
    return std::nullopt;
  return findNumber(op->getOperand(0));
}

class VeilFinder {
public:
  VeilFinder(Cells &cells, FloatMasks floatMasks)
      : cells(cells), emit(cells.emit), floatMasks(floatMasks) {}

  void requireNonzero(Value scalar) {
    if (scalar.getType().isInteger(1))
      return require(scalar, true);
    Operation *op = scalar.getDefiningOp();
    if (findNumber(scalar) || !seen.insert({scalar, 2}).second)
      return;
    if (isa_and_present<arith::MulFOp, arith::MulIOp>(op)) {
      for (Value factor : op->getOperands())
        requireNonzero(factor);
    } else if (isa_and_present<arith::DivFOp, arith::NegFOp, arith::ExtFOp, arith::TruncFOp,
                               arith::SIToFPOp, arith::UIToFPOp, arith::ExtUIOp, arith::ExtSIOp>(
                   op)) {
      requireNonzero(op->getOperand(0));
    } else if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
      for (bool side : {true, false})
        if (findNumber(select->getOperand(side ? 2 : 1)) == 0.0) {
          require(select.getCondition(), side);
          requireNonzero(select->getOperand(side ? 1 : 2));
        }
    } else if (scalar.getType().isIntOrIndex()) {
      add(emit(scalar).differs(0));
    } else if (auto softmax = readSoftmax(cells, scalar)) {
      inner.push_back(findVeilOfScore(cells, softmax->first, softmax->second, floatMasks));
    } else if (isFloatMask(scalar)) {
      add(Real(emit, scalar).is(arith::CmpFPredicate::UNE, 0.0));
    }
  }

  void requireScore(Value score) {
    Operation *op = score.getDefiningOp();
    if (!seen.insert({score, needsOther ? 7 : 3}).second)
      return;
    if (isa_and_present<arith::AddFOp, arith::ExtFOp, arith::TruncFOp>(op)) {
      for (Value term : op->getOperands())
        requireScore(term);
    } else if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
      for (bool side : {true, false})
        if (double fill = findNumber(select->getOperand(side ? 2 : 1)).value_or(0);
            fill <= getHidingScore(score.getType())) {
          // A finite fill also replaces the -inf of an earlier one.
          llvm::SaveAndRestore finite(needsOther, needsOther || std::isfinite(fill));
          require(select.getCondition(), side);
          requireScore(select->getOperand(side ? 1 : 2));
        }
    } else if (isa_and_present<arith::SubFOp>(op)) {
      requireScore(op->getOperand(0));
      requireBias(op->getOperand(1), -1);
    } else {
      requireBias(score, 1);
    }
  }

  Veil own;
  Veils inner;

private:
  /// Of a term that is computed from a mask, such as `(1 - mask) * -1e9`, or given as one.
  void requireBias(Value bias, double sign) {
    double least = getHidingScore(bias.getType());
    auto isHuge = [&](Value factor) { return std::abs(findNumber(factor).value_or(0)) >= -least; };
    auto product = bias.getDefiningOp<arith::MulFOp>();
    if (!findMatrix(bias) && !(product && llvm::any_of(product->getOperands(), isHuge)))
      return;
    llvm::SaveAndRestore finite(needsOther, true);
    add((Real(emit, bias) * sign).is(arith::CmpFPredicate::UGT, least));
  }

  /// The argument of the function that it is a cell of, if that has two axes.
  BlockArgument findMatrix(Value scalar) const {
    const Cell *cell = cells.findCell(scalar);
    bool isMatrix = cell != nullptr && llvm::popcount(toLoopSet(cell->loops)) == 2;
    return isMatrix ? dyn_cast<BlockArgument>(cell->tensor) : nullptr;
  }

  bool isFloatMask(Value scalar) const {
    BlockArgument argument = findMatrix(scalar);
    return argument && llvm::is_contained(floatMasks, argument.getArgNumber());
  }

  void add(Value holds) { own.conditions.push_back({holds, needsOther}); }

  void require(Value truth, bool wanted) {
    Operation *op = truth.getDefiningOp();
    if (!seen.insert({truth, (wanted ? 1 : 0) + (needsOther ? 4 : 0)}).second)
      return;
    if (wanted ? isa_and_present<arith::AndIOp>(op) : isa_and_present<arith::OrIOp>(op)) {
      for (Value part : op->getOperands())
        require(part, wanted);
      return;
    }
    if (isa_and_present<arith::XOrIOp>(op) && findNumber(op->getOperand(1)) == 1.0)
      return require(op->getOperand(0), !wanted);
    if (findNumber(truth) != (wanted ? 1.0 : 0.0))
      add(wanted ? emit(truth) : ~emit(truth));
    // What is compared with 0 may be a product of masks.
    std::optional<bool> isEqual;
    if (auto integers = dyn_cast_if_present<arith::CmpIOp>(op))
      if (integers.getPredicate() <= arith::CmpIPredicate::ne)
        isEqual = integers.getPredicate() == arith::CmpIPredicate::eq;
    if (auto reals = dyn_cast_if_present<arith::CmpFOp>(op))
      if (llvm::is_contained({arith::CmpFPredicate::OEQ, arith::CmpFPredicate::UNE},
                             reals.getPredicate()))
        isEqual = reals.getPredicate() == arith::CmpFPredicate::OEQ;
    // Only a product with a mask may turn a NaN into 0, and this one is just compared.
    if (isEqual == !wanted && findNumber(op->getOperand(1)) == 0.0 && isCounted(op->getOperand(0)))
      requireNonzero(op->getOperand(0));
  }

  /// Whether it is made of integers alone, and so is no NaN.
  bool isCounted(Value scalar) const {
    Operation *op = scalar.getDefiningOp();
    return scalar.getType().isIntOrIndex() || isFloatMask(scalar) ||
           (isa_and_present<arith::MulFOp, arith::SIToFPOp, arith::UIToFPOp, arith::SelectOp,
                            arith::ConstantOp>(op) &&
            llvm::all_of(op->getOperands(), [&](Value own) { return isCounted(own); }));
  }

  Cells &cells;
  Emitter &emit;
  FloatMasks floatMasks;
  bool needsOther = false;
  /// Each scalar, with a number for what has been asked of it.
  DenseSet<std::pair<Value, int>> seen;
};

} // namespace

std::optional<std::pair<Value, int>> readSoftmax(Cells &cells, Value scalar) {
  const Cell *cell = cells.findCell(scalar);
  auto softmax = cell != nullptr ? cell->tensor.getDefiningOp<SoftmaxOp>() : nullptr;
  if (!softmax || softmax.getLog() || cell->loops[*softmax.getAxis()] == kNoLoop)
    return std::nullopt;
  return std::pair(cells.read({softmax.getInput(), cell->loops}), cell->loops[*softmax.getAxis()]);
}

Veils findVeilsOfZero(Cells &cells, Value scalar, FloatMasks floatMasks) {
  VeilFinder finder(cells, floatMasks);
  finder.requireNonzero(scalar);
  finder.inner.push_back(finder.own);
  return finder.inner;
}

Veil findVeilOfScore(Cells &cells, Value score, int along, FloatMasks floatMasks) {
  VeilFinder finder(cells, floatMasks);
  finder.requireScore(score);
  return {finder.own.conditions, along};
}

} // namespace mlir::jagged::unpad
