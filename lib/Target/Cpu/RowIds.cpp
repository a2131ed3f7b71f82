// Offsets from sorted row ids on a CPU, in one pass over the ids.

#include "CpuTarget.h"
#include "Teams.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::jagged {

/// Each item marks its row as ending after it, and an empty row takes the end of the one before.
static Value markEnds(LinalgEmitter &emit, Expr ids, function_ref<Expr(Expr)> idAt, Expr count,
                      IntegerType type) {
  Buffer offsets(emit, count, type.getWidth());
  Expr one = emit.index(1);
  Monoid latest = {{emit.constant(type, 0)}, [&](ValueRange earlier, ValueRange later) {
                     return Values{emit(earlier[0]).max(later[0])};
                   }};
  forEachChunk(emit, count, emit.index(2048), [&](Expr, Span rows) {
    auto countBefore = [&](Expr row) {
      return emit.partitionPoint(emit.index(0), ids, [&](Expr item) { return idAt(item) < row; });
    };
    Expr begin = countBefore(rows.start);
    emit.loop(rows.start, rows.end(), one, [&](Expr row) { offsets.store(row, begin); });
    // Ids that are out of order must not lead to another task's rows.
    emit.loop(begin, countBefore(rows.end() - 1), one, [&](Expr item) {
      Expr next = (idAt(item) + 1 - rows.start).minUnsigned(rows.length - 1);
      offsets.store(rows.start + next, item + 1);
    });
    LaneTeam(emit).scan(
        rows.length, rows.length, latest,
        [&](Expr row) {
          return Values{emit.create<memref::LoadOp>(offsets.get(), rows.start + row)};
        },
        [&](Expr row, ValueRange, ValueRange end) {
          offsets.store(rows.start + row, emit(end[0]));
        });
  });
  return offsets.toTensor();
}

Value CpuTarget::countEarlierIds(LinalgEmitter &emit, Expr ids, function_ref<Expr(Expr)> idAt,
                                 Expr count, IntegerType type) const {
  constexpr int64_t kLongRow = 128;
  return emit.chooseTensor(
      ids / kLongRow < count, [&] { return markEnds(emit, ids, idAt, count, type); },
      [&] { return Target::countEarlierIds(emit, ids, idAt, count, type); });
}

} // namespace mlir::jagged
