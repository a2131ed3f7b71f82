// The loop over a short row's cells as steps of vectors. The loop stays, if rows may be longer.

#include "Lanes.h"
#include "RowCells.h"

#include "Target/Common/DataLoops.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kLanes = kMaskedLanes, kMostCells = 4 * kLanes;
/// With more ops in its body, the unused lanes would cost more than the branches.
constexpr size_t kMostOps = 12;

/// Computes the `count` cells after the `skipped` ones.
void emitMaskedStep(Emitter &emit, RowCells &row, Expr skipped, Expr count,
                    int64_t width = kLanes) {
  IRMapping first = row.emitFirstPositions(emit);
  Lanes lanes(emit, width);
  for (Value position : row.positions) {
    // Even unused lanes wait for their cache lines, so a step with no cells stays at the start.
    first.map(position, Value(skipped.when(count > 0, 0) + first.lookup(position)));
    lanes.set(position,
              lanes.splat(first.lookup(position)) + lanes.emitNumbers(position.getType()));
  }
  // A narrow count is compared in fewer instructions.
  Type narrow = emit.builder.getI8Type();
  Value mask = lanes.emitNumbers(narrow) < lanes.splat(count.to(narrow));
  auto atFirstCell = [&](ValueRange indices) {
    return llvm::map_to_vector(indices, [&](Value index) { return first.lookupOrDefault(index); });
  };
  for (Operation *op : row.work) {
    auto store = dyn_cast<memref::StoreOp>(op);
    if (store && store.getValue().getType().isInteger(1)) {
      // Unlike a vector of bools, a buffer has a byte for each.
      emit.create<LLVM::MaskedStoreOp>(
          emit.create<arith::ExtUIOp>(lanes.typeOf(narrow), lanes.get(store.getValue())),
          toPointer(emit, emitAddress(emit, store.getMemref(), store.getIndices(), first)), mask,
          1);
    } else if (store) {
      emit.create<vector::MaskedStoreOp>(store.getMemref(), atFirstCell(store.getIndices()), mask,
                                         lanes.get(store.getValue()));
    } else if (auto load = dyn_cast<memref::LoadOp>(op)) {
      VectorType type = lanes.typeOf(load.getType());
      Value zeros = emit.create<arith::ConstantOp>(emit.builder.getZeroAttr(type));
      lanes.set(load, emit.create<vector::MaskedLoadOp>(
                          type, load.getMemref(), atFirstCell(load.getIndices()), mask, zeros));
    } else {
      lanes.add(op);
    }
  }
}

/// A masked access takes its lanes' type from the buffer, which rules out `bf16`. A division or
/// root of so many lanes takes longer than the loop.
bool suitsMasks(Operation *op) {
  return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<BFloat16Type>) &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<BFloat16Type>) &&
         !isa<arith::DivFOp, math::SqrtOp>(op);
}

bool suitsSteps(const RowCells &row) {
  return row.work.size() <= kMostOps && llvm::all_of(row.work, suitsMasks);
}

/// Whether the loop has the same bounds in all iterations of the one around it.
bool isCountSteady(scf::ForOp loop) {
  auto outer = loop->getParentOfType<scf::ForOp>();
  return outer && outer.isDefinedOutsideOfLoop(loop.getLowerBound()) &&
         outer.isDefinedOutsideOfLoop(loop.getUpperBound());
}

} // namespace

bool unrollFixedRow(RowCells &row) {
  std::optional<APInt> known = row.loop.getStaticTripCount();
  int64_t cells = known ? known->getSExtValue() : 0;
  if (cells < 2 || cells > kMostCells || !suitsSteps(row))
    return false;
  OpBuilder builder(row.loop);
  Emitter emit(builder, row.loop.getLoc());
  for (int64_t done = 0, width = kLanes; done < cells; done += width) {
    width = std::min<int64_t>(kLanes, llvm::bit_floor<uint64_t>(cells - done));
    emitMaskedStep(emit, row, emit.index(done), emit.index(width), width);
  }
  row.loop.erase();
  return true;
}

void maskShortRow(RowCells &row) {
  if (row.loop.getStaticTripCount() || !suitsSteps(row))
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
        emitMaskedStep(emit, row, skipped, cells - skipped);
      }
    });
    return Values();
  });
}

} // namespace mlir::jagged
