#include "RowCells.h"

#include "Target/Common/DataLoops.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

template <typename Access>
static bool isAdjacent(RowCells &row, Access access) {
  auto isFixed = [&](Value value) { return row.loop.isDefinedOutsideOfLoop(value); };
  MemRefType type = access.getMemRefType();
  Type element = type.getElementType();
  ValueRange indices = access.getIndices();
  bool isMask = std::is_same_v<Access, memref::StoreOp> && element.isInteger(1);
  return (isLaneElement(element) || isMask) && element.isSignlessIntOrFloat() &&
         isFixed(access.getMemref()) && !indices.empty() && type.isLastDimUnitStride() &&
         row.positions.contains(indices.back()) && llvm::all_of(indices.drop_back(), isFixed);
}

static bool isPosition(RowCells &row, Operation *op) {
  auto steps = [&](unsigned own) {
    return row.positions.contains(op->getOperand(own)) &&
           row.loop.isDefinedOutsideOfLoop(op->getOperand(1 - own));
  };
  return isa<arith::AddIOp>(op) ? steps(0) || steps(1) : isa<arith::SubIOp>(op) && steps(0);
}

static bool suitsVectors(RowCells &row, Operation *op) {
  if (auto load = dyn_cast<memref::LoadOp>(op))
    return isAdjacent(row, load);
  if (auto store = dyn_cast<memref::StoreOp>(op))
    return isAdjacent(row, store);
  return suitsLanes(op);
}

std::optional<RowCells> RowCells::match(scf::ForOp loop) {
  RowCells row = {loop, {}, {}};
  row.positions.insert(loop.getInductionVar());
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (isPosition(row, &op))
      row.positions.insert(op.getResult(0));
    else if (suitsVectors(row, &op))
      row.work.push_back(&op);
    else
      return std::nullopt;
  }
  return row;
}

IRMapping RowCells::emitFirstPositions(Emitter &emit) {
  IRMapping first;
  first.map(loop.getInductionVar(), loop.getLowerBound());
  for (Value position : llvm::drop_begin(positions))
    emit.builder.clone(*position.getDefiningOp(), first);
  return first;
}

Expr emitAddress(Emitter &emit, Value memory, ValueRange indices, const IRMapping &first) {
  RawBuffer buffer(emit, memory);
  Expr cell = emit.index(0);
  for (auto [index, stride] : llvm::zip_equal(indices, buffer.strides))
    cell = cell + stride * first.lookupOrDefault(index);
  return buffer.address +
         cell * getElementBytes(cast<MemRefType>(memory.getType()).getElementType());
}

/// LLVM would check at each row that the result overlaps no source, and take a row that is read
/// backwards for an overlap.
static void declareParallel(scf::ForOp loop) {
  auto accesses = LLVM::AccessGroupAttr::get(loop.getContext());
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(loop.getContext(), {}, {}, {}, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}, accesses));
}

void scheduleRowCells(Operation *root, Sweeps &sweeps) {
  SmallVector<RowCells> rows;
  root->walk([&](CellsOp cells) {
    auto loop = cast<scf::ForOp>(expandLoop(cells));
    if (std::optional<RowCells> row = RowCells::match(loop))
      rows.push_back(std::move(*row));
  });
  for (RowCells &row : rows) {
    streamWideRow(row, sweeps);
    if (unrollFixedRow(row))
      continue;
    declareParallel(row.loop);
    // Narrower vectors have no mask registers, and their masked stores are slow.
    if (sweeps.getVectorBytes() == 64)
      maskShortRow(row);
  }
}

} // namespace mlir::jagged
