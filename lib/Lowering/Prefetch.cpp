// Prefetches, as the part of a view's own code that finds the addresses of its slow loads.

#include "jagged/Lowering/Target.h"
#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::jagged {
namespace {

/// Erases the prefetches in `op` that would have to wait for a `slow` value, and adds to those.
void dropWaitingPrefetches(Operation *op, DenseSet<Value> &slow, bool waits = false) {
  auto usesSlow = [&](Operation *user) {
    return llvm::any_of(user->getOperands(), [&](Value value) { return slow.contains(value); });
  };
  waits |= usesSlow(op);
  if (isa<memref::PrefetchOp>(op) && waits)
    return op->erase();
  bool givesSlow = waits;
  for (Region &region : op->getRegions()) {
    for (Operation &inner : llvm::make_early_inc_range(region.getOps()))
      dropWaitingPrefetches(&inner, slow, waits);
    givesSlow |= !region.empty() && usesSlow(&region.back().back());
  }
  if (givesSlow)
    slow.insert_range(op->getResults());
}

/// Erases `op` if it is dead, and otherwise what is dead in it.
void eraseUnneeded(Operation *op) {
  if (isOpTriviallyDead(op))
    return op->erase();
  for (Region &region : op->getRegions()) {
    for (Block &block : region) {
      OpBuilder builder(&block.back());
      for (OpResult result : op->getResults())
        if (isa<scf::IfOp, scf::IndexSwitchOp>(op) && result.use_empty())
          block.back().setOperand(result.getResultNumber(),
                                  ub::PoisonOp::create(builder, op->getLoc(), result.getType()));
      for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(block)))
        eraseUnneeded(&inner);
    }
  }
}

} // namespace

Value LinalgEmitter::viewMemory(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  auto anywhere = StridedLayoutAttr::get(type.getContext(), ShapedType::kDynamic,
                                         SmallVector(type.getRank(), ShapedType::kDynamic));
  return create<bufferization::ToBufferOp>(
      MemRefType::get(type.getShape(), type.getElementType(), anywhere), tensor,
      /*read_only=*/true);
}

void LinalgEmitter::prefetch(Value list, Span cells, ArrayRef<Expr> outer) {
  // The hardware follows a longer run by itself.
  constexpr int64_t kMostLines = 8;
  if (!target.tuning.prefetches)
    return;
  auto type = cast<ShapedType>(list.getType());
  Value memory = isa<TensorType>(type) ? viewMemory(list) : list;
  int64_t line = kLineBytes / getElementBytes(type.getElementType());
  Expr last = cells.length.min(kMostLines * line) - 1;
  auto ask = [&](Expr cell) {
    Values position = toValues(outer);
    position.push_back(cells.start + cell.min(last));
    create<memref::PrefetchOp>(memory, position, /*isWrite=*/false,
                               /*localityHint=*/3, /*isDataCache=*/true);
  };
  if (!last.getConstant())
    return loop(index(0), last + line, index(line), ask);
  for (int64_t cell = 0; cell < *last.getConstant() + line; cell += line)
    ask(index(cell));
}

void LinalgEmitter::noteMiss(Miss miss, ValueRange loaded, function_ref<void(Expr)> ask) {
  if (wanted == nullptr || wanted->miss != miss)
    return;
  wanted->slow.insert_range(loaded);
  if (ask)
    ask(wanted->items);
}

void LinalgEmitter::prefetchFor(Miss miss, function_ref<void()> read, Expr items) {
  if (!target.tuning.prefetches)
    return;
  Wanted own = {miss, items};
  llvm::SaveAndRestore listening(wanted, &own);
  llvm::SaveAndRestore quiet(isQuiet, true);
  Operation *start = create<ub::PoisonOp>(builder.getIndexType());
  read();
  auto emitted = [&] {
    return llvm::make_range(start->getIterator(), builder.getInsertionPoint());
  };
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(emitted())))
    dropWaitingPrefetches(op, own.slow);
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(llvm::reverse(emitted()))))
    eraseUnneeded(op);
}

} // namespace mlir::jagged
