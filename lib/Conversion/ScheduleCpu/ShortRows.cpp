// The loop over a short row's cells as one masked step. The loop stays, for longer rows.

#include "RowCells.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kLanes = 32;
/// With more ops in its body, the unused lanes would cost more than the branches.
constexpr size_t kMostOps = 12;

class MaskedStep {
public:
  MaskedStep(Emitter &emit, RowCells &row, Expr count)
      : emit(emit), first(row.emitFirstPositions(emit)) {
    // A narrow count is compared in fewer instructions.
    Type narrow = emit.builder.getI8Type();
    mask = emitLaneNumbers(narrow) < splat(count.max(0).to(narrow));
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

} // namespace

void maskShortRow(RowCells &row) {
  if (row.loop.getStaticTripCount() || row.work.size() > kMostOps ||
      llvm::any_of(row.work, hasBFloat))
    return;
  OpBuilder builder(row.loop);
  Emitter emit(builder, row.loop.getLoc());
  Expr count = row.emitCount(emit);
  row.bypass(emit, count <= kLanes, [&] {
    MaskedStep step(emit, row, count);
    for (Operation *op : row.work)
      step.add(op);
  });
}

} // namespace mlir::jagged
