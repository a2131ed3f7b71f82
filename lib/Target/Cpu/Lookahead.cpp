#include "Nests.h"

#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// How many lines ahead of its use a load is asked for. A short bag is over long before a row has
/// come from memory.
static int64_t getLead(Miss miss) { return miss == Miss::Picks ? 1 : miss == Miss::Rows ? 4 : 8; }

/// How many items of a line are asked for by that earlier line.
static int64_t getReach(Miss miss) {
  return miss == Miss::Picks ? int64_t{1} << 60 : miss == Miss::Rows ? 64 : 128;
}

/// If the part has no such load, nothing comes of this.
void Lookahead::prefetch(const Part &part, Expr position, Miss miss, Expr items) const {
  emit.prefetchFor(miss, [&] { part.at(position, emit.boolean(true)); }, items);
}

void Lookahead::prefetchItems(const Part &part) const {
  auto ask = [&](Expr position) {
    prefetch(part, position, Miss::Items, (part.length - position).min(kMaskedLanes));
  };
  auto loadsToAsk = [&] {
    LinalgEmitter::Scratch scratch(emit);
    ask(emit.index(0));
    return scratch.holds<tensor::ExtractOp, memref::LoadOp>();
  };
  // Asking for an item that an empty line lacks costs less than mispredicting that it is empty.
  emit.loop(emit.index(0), part.length.clamp(loadsToAsk() ? 0 : 1, getReach(Miss::Items)),
            emit.index(kMaskedLanes), ask);
}

Lookahead::Lookahead(LinalgEmitter &emit, const Node &line, bool areScattered,
                     function_ref<Node(int64_t)> lineAt, const LookupQueue *queue)
    : queue(queue), emit(emit), line(line) {
  llvm::SaveAndRestore quiet(emit.isQuiet, true);
  if (areScattered) {
    emit.prefetchFor(Miss::Offsets, [&] { lineAt(64); });
    for (const Part &part : lineAt(16).parts)
      prefetchItems(part);
  }
  // A burst of prefetches is dropped, so these are spread over the loops of the line.
  for (Miss miss : {Miss::Lookups, Miss::Rows, Miss::Picks}) {
    if (queue != nullptr && miss == Miss::Lookups)
      continue;
    Node next = lineAt(getLead(miss));
    // What the loops over this line will not come to.
    for (auto [own, part] : llvm::zip_equal(line.parts, next.parts))
      emit.loop(own.length, part.length.min(getReach(miss)), emit.index(1),
                [&, &part = part](Expr position) { prefetch(part, position, miss); });
    later.emplace_back(miss, next);
  }
}

void Lookahead::step(size_t number, Expr position) const {
  constexpr int64_t kItemsAhead = 80;
  if (const Part &own = line.parts[number]; later.empty()) {
    prefetch(own, (position + 2 * kItemsAhead).min(own.reach - 1), Miss::Lookups);
    prefetch(own, (position + kItemsAhead).min(own.reach - 1), Miss::Rows);
  }
  for (const std::pair<Miss, Node> &entry : later) {
    Miss miss = entry.first;
    const Part &own = line.parts[number], &next = entry.second.parts[number];
    Expr along = position + getReach(miss);
    emit.ifThen(position < next.length.min(getReach(miss)),
                [&] { prefetch(next, position, miss); });
    if (miss != Miss::Picks)
      emit.ifThen(along < own.length, [&] { prefetch(own, along, miss); });
  }
}

} // namespace mlir::jagged
