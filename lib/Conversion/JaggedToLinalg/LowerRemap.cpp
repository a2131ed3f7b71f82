// Lookup in a sorted table, by a bisection without branches whose steps are the same for every id.

#include "Layout.h"
#include "Lowerings.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

class SortedTable {
public:
  SortedTable(LinalgEmitter &emit, Value ids, Value slots, Value missSlot)
      : emit(emit), ids(ids), slots(slots), missSlot(missSlot) {
    Expr idCount = emit.dim(ids, 0), slotCount = emit.dim(slots, 0);
    emit.checkSizes(slotCount.equals(idCount), Fault::SlotCount, 0, {slotCount, idCount});
    size = idCount.min(slotCount);
    Expr last = (size.max(1) - 1).to(missSlot.getType());
    steps = emit.index(64) - emit.toIndex(emit.fold<math::CountLeadingZerosOp>(last));
  }

  /// Carries `state` through the steps. `step` is given the distance that a search may move on.
  Value bisect(Value state, function_ref<Value(Value, Expr)> step) const {
    return emit.loop(emit.index(0), steps, emit.index(1), Values{state, size},
                     [&](Expr, ArrayRef<Expr> carried) {
                       Expr half = carried[1] / 2;
                       return Values{step(carried[0], half), carried[1] - half};
                     })[0];
  }

  Expr advance(Expr position, Expr half, Expr id) const {
    return position + half.when(emit.load(ids, position + half - 1) < id, 0);
  }

  Value slotAt(Expr position, Expr id) const {
    auto read = [&] {
      Expr isUsed = id.differs(std::numeric_limits<int64_t>::max());
      Expr slot = emit(emit.create<tensor::ExtractOp>(slots, position));
      return Values{slot.when(emit.load(ids, position).equals(id) & isUsed, missSlot)};
    };
    return emit.ifElse(size > 0, read, [&] { return Values{missSlot}; })[0];
  }

private:
  LinalgEmitter &emit;
  Value ids, slots, missSlot;
  Expr size, steps;
};

/// Each id searches on its own.
Value emitGatherForm(LinalgEmitter &emit, const SortedTable &table, Value ids,
                     const Layout *layout) {
  Type word = emit.builder.getI64Type();
  return emit.generate(emit.shapeOf(ids), word, [&](ArrayRef<Expr> at) {
    Expr isReached = emit.boolean(true);
    if (layout) {
      Span items = layout->windows(layout->getDepth()).back();
      isReached = (at[0] - items.start).isBelow(items.length);
    }
    auto lookUp = [&] {
      Expr id = emit.load(ids, at);
      Value position = table.bisect(emit.index(0), [&](Value from, Expr half) {
        return table.advance(emit(from), half, id);
      });
      return Values{table.slotAt(emit(position), id)};
    };
    return emit.ifElse(isReached, lookUp, [&] { return Values{emit.constant(word, 0)}; })[0];
  });
}

/// A batch of ids takes each step together, so that their cache misses overlap. Their positions
/// live in the result until the slots replace them.
Value emitBatches(LinalgEmitter &emit, const SortedTable &table, Value ids, const Layout *layout) {
  constexpr int64_t kBatch = 1024;
  Type word = emit.builder.getI64Type();
  Exprs shape = emit.shapeOf(ids);
  Span cells = {emit.index(0), emit.product(shape)};
  Value target = emit.empty(cells.length, word), flat = emit.flatten(ids);
  if (layout) {
    Span items = layout->windows(layout->getDepth()).back();
    Expr itemSize = emit.product(ArrayRef(shape).drop_front());
    cells = {items.start * itemSize, items.length * itemSize};
  }

  auto lookUp = [&](ArrayRef<Expr> at, ValueRange targets) {
    Span part = {cells.start + at[0] * kBatch, (cells.length - at[0] * kBatch).min(kBatch)};
    Value batch = emit.slice(flat, part);
    Value positions =
        emit.create<linalg::FillOp>(emit.constant(word, 0), emit.slice(targets[0], part))
            .getResult(0);
    positions = table.bisect(positions, [&](Value from, Expr half) {
      return emit.update(from, batch, [&](Expr position, ValueRange id) {
        return table.advance(emit.toIndex(position), half, emit.toIndex(id[0])).to(word);
      });
    });
    Value slots = emit.update(positions, batch, [&](Expr position, ValueRange id) {
      return table.slotAt(emit.toIndex(position), emit.toIndex(id[0]));
    });
    return SmallVector<LinalgEmitter::Piece>{{slots, part}};
  };
  return emit.unflatten(emit.forall(kTasksTag, cells.length.ceilDiv(kBatch), target, lookUp)[0],
                        shape);
}

} // namespace

Values lower(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands) {
  SortedTable table(emit, operands.getSortedIds().front(), operands.getSlots().front(),
                    operands.getMissSlot().front());
  ValueRange storage = operands.getInput();
  std::optional<Layout> layout;
  if (isa<JaggedTensorType>(op.getInput().getType()))
    layout.emplace(emit, op.getInput().getType(), storage);

  Value ids = storage.front();
  int64_t rank = cast<RankedTensorType>(ids.getType()).getRank();
  bool isFlat = rank == 1 || (rank > 1 && isContiguous(ids));
  auto *emitForm = emit.form == LoopForm::Rows && isFlat ? emitBatches : emitGatherForm;
  return join(emitForm(emit, table, ids, layout ? &*layout : nullptr), storage.drop_front());
}

} // namespace mlir::jagged
