// The loop over a short row's cells as masked steps. The loop stays, for longer rows.

#include "RowCells.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kLanes = kMaskedLanes, kMostCells = 4 * kLanes;
/// With more ops in its body, the unused lanes would cost more than the branches.
constexpr size_t kMostOps = 12;

class MaskedStep {
public:
  /// For the `count` cells after the `skipped` ones.
  MaskedStep(Emitter &emit, RowCells &row, Expr skipped, Expr count)
      : emit(emit), first(row.emitFirstPositions(emit)) {
    // Even unused lanes wait for their cache lines, so a step with no cells stays at the start.
    for (Value position : row.positions)
      first.map(position, Value(skipped.when(count > 0, 0) + first.lookup(position)));
    // A narrow count is compared in fewer instructions.
    Type narrow = emit.builder.getI8Type();
    mask = emitLaneNumbers(narrow) < splat(count.to(narrow));
  }

  void add(Operation *op) {
    if (auto store = dyn_cast<memref::StoreOp>(op))
      emit.create<vector::MaskedStoreOp>(store.getMemref(), atFirstCell(store.getIndices()), mask,
                                         getLanes(store.getValue()));
    else if (auto load = dyn_cast<memref::LoadOp>(op))
      lanes.map(load.getResult(), emitLoad(load));
    else
      lanes.map(op->getResult(0), emitLanewise(op));
  }

private:
  Expr splat(Value scalar) const {
    return emit(
        emit.create<vector::BroadcastOp>(VectorType::get(kLanes, scalar.getType()), scalar));
  }

  Expr emitLaneNumbers(Type type) const {
    auto numbers = llvm::map_to_vector(llvm::seq(kLanes), [&](int64_t lane) -> Attribute {
      return emit.builder.getIntegerAttr(type, lane);
    });
    return emit(emit.create<arith::ConstantOp>(
        DenseElementsAttr::get(VectorType::get(kLanes, type), numbers)));
  }

  Values atFirstCell(ValueRange indices) const {
    return llvm::map_to_vector(indices, [&](Value index) { return first.lookupOrDefault(index); });
  }

  Value getLanes(Value value) const {
    if (first.contains(value))
      return splat(first.lookup(value)) + emitLaneNumbers(value.getType());
    return lanes.contains(value) ? lanes.lookup(value) : splat(value);
  }

  Value emitLoad(memref::LoadOp load) const {
    auto type = VectorType::get(kLanes, load.getType());
    Value zeros = emit.create<arith::ConstantOp>(emit.builder.getZeroAttr(type));
    return emit.create<vector::MaskedLoadOp>(type, load.getMemref(), atFirstCell(load.getIndices()),
                                             mask, zeros);
  }

  Value emitLanewise(Operation *op) const {
    IRMapping operands;
    for (Value operand : op->getOperands())
      operands.map(operand, getLanes(operand));
    Value result = emit.builder.clone(*op, operands)->getResult(0);
    result.setType(VectorType::get(kLanes, result.getType()));
    return result;
  }

  Emitter &emit;
  IRMapping first, lanes;
  Value mask;
};

/// The conversion to LLVM makes an integer of a `bf16`, but not of the lanes of a vector.
bool hasBFloat(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BFloat16Type>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<BFloat16Type>);
}

/// Whether the loop has the same bounds in all iterations of the one around it.
bool isCountSteady(scf::ForOp loop) {
  auto outer = loop->getParentOfType<scf::ForOp>();
  return outer && outer.isDefinedOutsideOfLoop(loop.getLowerBound()) &&
         outer.isDefinedOutsideOfLoop(loop.getUpperBound());
}

} // namespace

void maskShortRow(RowCells &row) {
  if (row.loop.getStaticTripCount() || row.work.size() > kMostOps ||
      llvm::any_of(row.work, hasBFloat))
    return;
  OpBuilder builder(row.loop);
  Emitter emit(builder, row.loop.getLoc());
  Expr count = row.emitCount(emit);
  // Steps with no cells cost less than mispredicting how many are needed.
  int64_t steps = isCountSteady(row.loop) ? 1 : 2;
  bypass(emit, row.loop, count <= kMostCells, [&] {
    Expr cells = count.max(0);
    emit.loop(emit.index(0), cells.max(1), emit.index(steps * kLanes), [&](Expr start) {
      for (int64_t number : llvm::seq(steps)) {
        Expr skipped = start + number * kLanes;
        MaskedStep step(emit, row, skipped, cells - skipped);
        for (Operation *op : row.work)
          step.add(op);
      }
    });
    return Values();
  });
}

} // namespace mlir::jagged
