#include "Team.h"

#include "Parallel.h"

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

Values Team::combine(Expr count, Expr room, const Monoid &monoid, Terms terms) const {
  return Team::scan(count, room, monoid, terms, nullptr);
}

Values Team::scan(Expr count, Expr, const Monoid &monoid, Terms terms, Finish finish) const {
  auto step = [&](Expr position, ArrayRef<Expr> carried) {
    Values before = toValues(carried), through = monoid.combine(before, terms(position));
    if (finish)
      finish(position, before, through);
    return through;
  };
  return toValues(emit.loop(emit.index(0), count, emit.index(1), monoid.identities, step));
}

void Team::visit(Expr count, Expr room, function_ref<void(Expr)> body) const {
  combine(count, room, {{}, [](ValueRange, ValueRange) { return Values(); }}, [&](Expr position) {
    body(position);
    return Values();
  });
}

void Target::runTeams(LinalgEmitter &emit, const Teams &teams) const {
  Expr cells = teams.cells ? teams.cells : emit.index(1);
  forEach(emit, teams.count * cells, [&](Expr thread) {
    teams.body(Team(emit), thread / cells.max(1), thread % cells.max(1), {});
  });
}

} // namespace mlir::jagged
