// The loop over a short row's cells as one masked step, which has no end to mispredict. The loop
// stays, for longer rows.

#include "Tasks.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kLanes = 32;
/// With more ops in its body, the unused lanes would cost more than the branches.
constexpr size_t kMostOps = 16;

bool fitsInLanes(Type type) {
  return type.isSignlessIntOrIndex() ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type);
}

class MaskedStep {
public:
  explicit MaskedStep(scf::ForOp loop) : loop(loop) { positions.insert(loop.getInductionVar()); }

  bool canReplaceLoop() {
    return !loop.getStaticTripCount() && loop.getBody()->getOperations().size() <= kMostOps &&
           llvm::all_of(loop.getBody()->without_terminator(),
                        [&](Operation &op) { return accept(&op); });
  }

  void emitFor(Emitter &emit, Expr count) {
    firstLane.map(loop.getInductionVar(), loop.getLowerBound());
    // A narrow count is compared in fewer instructions.
    Type narrow = emit.builder.getI8Type();
    Value mask = emit(emitLaneNumbers(emit, narrow)) < splat(emit, count.max(0).to(narrow));
    for (Operation &op : loop.getBody()->without_terminator()) {
      if (auto store = dyn_cast<memref::StoreOp>(op))
        emit.create<vector::MaskedStoreOp>(store.getMemref(), getFirstLane(store.getIndices()),
                                           mask, getLanes(emit, store.getValue()));
      else if (auto load = dyn_cast<memref::LoadOp>(op))
        lanes.map(load.getResult(), emitLoad(emit, load, mask));
      else if (positions.contains(op.getResult(0)))
        emit.builder.clone(op, firstLane);
      else
        emitLanewise(emit, op);
    }
  }

private:
  bool isFixed(Value value) { return loop.isDefinedOutsideOfLoop(value); }

  bool isAdjacent(MemRefType type, ValueRange indices) {
    // A vector of `i1` is bits in memory, and a buffer of them is bytes.
    return fitsInLanes(type.getElementType()) && !type.getElementType().isInteger(1) &&
           !indices.empty() && type.isLastDimUnitStride() && positions.contains(indices.back()) &&
           llvm::all_of(indices.drop_back(), [&](Value index) { return isFixed(index); });
  }

  bool isPosition(Operation *op) {
    auto steps = [&](unsigned own) {
      return positions.contains(op->getOperand(own)) && isFixed(op->getOperand(1 - own));
    };
    return isa<arith::AddIOp>(op) ? steps(0) || steps(1) : isa<arith::SubIOp>(op) && steps(0);
  }

  bool accept(Operation *op) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      return isFixed(load.getMemref()) && isAdjacent(load.getMemRefType(), load.getIndices());
    if (auto store = dyn_cast<memref::StoreOp>(op))
      return isFixed(store.getMemref()) && isAdjacent(store.getMemRefType(), store.getIndices());
    if (isPosition(op))
      positions.insert(op->getResult(0));
    // Unused lanes are computed too, so nothing may trap.
    return isa<arith::ArithDialect>(op->getDialect()) && isPure(op) &&
           op->hasTrait<OpTrait::Vectorizable>() && op->getNumResults() == 1 &&
           llvm::all_of(op->getOperandTypes(), fitsInLanes) &&
           fitsInLanes(op->getResult(0).getType());
  }

  static Value splat(Emitter &emit, Value scalar) {
    return emit.create<vector::BroadcastOp>(VectorType::get(kLanes, scalar.getType()), scalar);
  }

  static Value emitLaneNumbers(Emitter &emit, Type type) {
    auto numbers = llvm::map_to_vector(llvm::seq(kLanes), [&](int64_t lane) -> Attribute {
      return emit.builder.getIntegerAttr(type, lane);
    });
    return emit.create<arith::ConstantOp>(
        DenseElementsAttr::get(VectorType::get(kLanes, type), numbers));
  }

  Values getFirstLane(ValueRange indices) const {
    return llvm::map_to_vector(indices,
                               [&](Value index) { return firstLane.lookupOrDefault(index); });
  }

  Value getLanes(Emitter &emit, Value value) const {
    if (positions.contains(value))
      return emit(splat(emit, firstLane.lookup(value))) + emitLaneNumbers(emit, value.getType());
    return lanes.contains(value) ? lanes.lookup(value) : splat(emit, value);
  }

  Value emitLoad(Emitter &emit, memref::LoadOp load, Value mask) const {
    auto type = VectorType::get(kLanes, load.getType());
    Value zeros = emit.create<arith::ConstantOp>(emit.builder.getZeroAttr(type));
    return emit.create<vector::MaskedLoadOp>(type, load.getMemref(),
                                             getFirstLane(load.getIndices()), mask, zeros);
  }

  void emitLanewise(Emitter &emit, Operation &op) {
    IRMapping operands;
    for (Value operand : op.getOperands())
      operands.map(operand, getLanes(emit, operand));
    Value result = emit.builder.clone(op, operands)->getResult(0);
    result.setType(VectorType::get(kLanes, result.getType()));
    lanes.map(op.getResult(0), result);
  }

  scf::ForOp loop;
  /// The values that grow by one from each cell to the next.
  DenseSet<Value> positions;
  IRMapping firstLane, lanes;
};

} // namespace

void maskShortRows(Operation *root) {
  root->walk([](scf::ForOp loop) {
    MaskedStep step(loop);
    if (!loop->removeAttr(kRowCellsTag) || !step.canReplaceLoop())
      return;
    OpBuilder builder(loop);
    Emitter emit(builder, loop.getLoc());
    Expr count = emit(loop.getUpperBound()) - loop.getLowerBound();
    auto branch = emit.create<scf::IfOp>(count <= kLanes, /*withElseRegion=*/true);
    builder.setInsertionPoint(branch.thenYield());
    step.emitFor(emit, count);
    loop->moveBefore(branch.elseYield());
  });
}

} // namespace mlir::jagged
