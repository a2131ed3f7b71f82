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

void CpuTarget::runTeams(LinalgEmitter &emit, const Teams &teams) const {
  // A row costs as much as a few items, however short it is.
  Expr work = (teams.length + 8) * (teams.cells ? teams.cells : emit.index(1));
  Expr grain = (getChunkSize(emit) * 2 / work.max(1)).max(1);
  forEachChunk(emit, teams.count, grain, [&](Expr, Span own) {
    emit.loop(own.start, own.end(), emit.index(1), [&](Expr number) {
      if (!teams.cells)
        return teams.body(LaneTeam(emit), number, emit.index(0), own.end());
      LaneTeam(emit).visit(teams.cells, emit.index(0),
                           [&](Expr cell) { teams.body(Team(emit), number, cell, own.end()); });
    });
  });
}

} // namespace mlir::jagged
