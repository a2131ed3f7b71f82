#include "Teams.h"

#include "CpuTarget.h"

#include "Lowering/Loops/Parallel.h"
#include "jagged/Dialect/Loop/LoopOps.h"

namespace mlir::jagged {

static LanesOp emitLanes(LinalgEmitter &emit, Expr count, Expr room, const Monoid &monoid,
                         Team::Terms terms) {
  auto types = llvm::to_vector(ValueRange(monoid.identities).getTypes());
  auto op = emit.create<LanesOp>(types, count, room, monoid.identities);
  emitRegion(emit, op.getTerms(), count.getType(), [&](ArrayRef<Expr> at) { return terms(at[0]); });
  emitRegion(emit, op.getCombiner(), llvm::to_vector(llvm::concat<Type>(types, types)),
             [&](ArrayRef<Expr> both) {
               return monoid.combine(toValues(both.take_front(types.size())),
                                     toValues(both.take_back(types.size())));
             });
  return op;
}

Values LaneTeam::combine(Expr count, Expr room, const Monoid &monoid, Terms terms) const {
  return emitLanes(emit, count, room, monoid, terms).getResults();
}

Values LaneTeam::scan(Expr count, Expr room, const Monoid &monoid, Terms terms,
                      Finish finish) const {
  LanesOp op = emitLanes(emit, count, room, monoid, terms);
  SmallVector<Type> types = {count.getType()};
  llvm::append_range(types, op.getCombiner().getArgumentTypes());
  emitRegion(emit, op.getFinish(), types, [&](ArrayRef<Expr> given) {
    size_t size = monoid.identities.size();
    if (finish)
      finish(given[0], toValues(given.slice(1, size)), toValues(given.take_back(size)));
    return Values();
  });
  return op.getResults();
}

void forEachBusyRow(LinalgEmitter &emit, Span rows, Expr areSparse,
                    function_ref<Expr(Expr)> isEmpty, function_ref<void(Expr)> body) {
  Expr zero = emit.index(0), one = emit.index(1);
  if (!isEmpty)
    return emit.loop(rows.start, rows.end(), one, body);
  emit.loop(rows.start, rows.end(), emit.index(kWordBits), [&](Expr first) {
    Expr count = (rows.end() - first).min(kWordBits);
    auto addBit = [&](Expr bit, ArrayRef<Expr> before) {
      return Values{before[0] | (one.when(~isEmpty(first + bit), 0) << bit)};
    };
    Expr busy = emit.ifElse(
        areSparse, [&] { return toValues(emit.loop(zero, count, one, zero, addBit)); },
        [&] { return Values{emit.index(-1) >> (emit.index(kWordBits) - count)}; })[0];
    emit.loopWhile(
        busy, [](Expr bits) { return bits.differs(0); },
        [&](Expr bits) {
          body(first + bits.lowestBit());
          return bits & (bits - 1);
        });
  });
}

void CpuTarget::runTeams(LinalgEmitter &emit, const Teams &teams) const {
  // A row costs as much as a few items, however short it is.
  Expr work = (teams.length + 8) * (teams.cells ? teams.cells : emit.index(1));
  Expr grain = (getChunkSize(emit) * 2 / work.max(1)).max(1);
  forEachChunk(emit, teams.count, grain, [&](Expr, Span own) {
    forEachBusyRow(emit, own, teams.length < kSparseLength, teams.isIdle, [&](Expr number) {
      if (!teams.cells)
        return teams.body(LaneTeam(emit), number, emit.index(0), own.end());
      LaneTeam(emit).visit(teams.cells, emit.index(0),
                           [&](Expr cell) { teams.body(Team(emit), number, cell, own.end()); });
    });
  });
}

} // namespace mlir::jagged
