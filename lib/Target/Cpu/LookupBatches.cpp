// A `remap` of stored ids, as one loop over those of all keys.

#include "CpuTarget.h"

#include "Lowering/Loops/Parallel.h"
#include "Lowering/Tables/Ids.h"
#include "Lowering/Tables/Lookup.h"
#include "Lowering/View/Write.h"

namespace mlir::jagged {

/// The ids of a task are hashed in a loop of their own, since a mispredicted search would throw
/// that work away. An id's place lives in the result until the slot replaces it.
Value CpuTarget::lookUp(LinalgEmitter &emit, const Tables &tables, RemapOp op,
                        const Layout *layout) const {
  constexpr int64_t kTaskIds = 8192;
  Values storage = getStorage(emit, op.getInput());
  if (size_t rank = Axes::of(storage[0].getType()).size();
      rank != 1 && (rank == 0 || !isContiguous(storage[0])))
    return Target::lookUp(emit, tables, op, layout);
  Ids ids(emit, op.getInput().getType(), storage);
  Buffer slots(emit, emit.product(ids.shape));
  auto lookUp = [&](Expr key, Span part) {
    tables.withTableOf(key, [&](const Table &table) {
      emit.loop(part.start, part.end(), emit.index(1), [&](Expr position) {
        slots.store(position, table.locate(emit.load(ids.flat, position)));
      });
      auto ask = [&](Expr position) { table.prefetch(slots[position]); };
      visitAhead(emit, part, {}, ask, [&](Expr position, ArrayRef<Expr>) {
        slots.store(position, table.find(emit.load(ids.flat, position), slots[position]));
        return Values();
      });
      return Values();
    });
  };
  forEachChunk(emit, ids.window.length, emit.index(kTaskIds), [&](Expr, Span part) {
    part.start = part.start + ids.window.start;
    if (!tables.keys)
      return lookUp({}, part);
    Expr count = tables.keys->getCount();
    emit.loop(emit.index(0), count, emit.index(1), part.start, [&](Expr key, ArrayRef<Expr> from) {
      Expr end = firstItemOf(*tables.keys, *layout, key + 1).clamp(from[0], part.end());
      end = end.when(key + 1 < count, part.end());
      emit.ifThen(from[0] < end, [&] { lookUp(key, {from[0], end - from[0]}); });
      return Values{end};
    });
  });
  return emit.unflatten(
      layout ? clearOutside(emit, slots.toTensor(), ids.window) : slots.toTensor(), ids.shape);
}

} // namespace mlir::jagged
