// On a CPU, the lanes of a vector are a team.

#ifndef JAGGED_TARGET_CPU_TEAMS_H
#define JAGGED_TARGET_CPU_TEAMS_H

#include "Lowering/Loops/Team.h"

namespace mlir::jagged {

struct LaneTeam : Team {
  using Team::Team;

  Values combine(Expr count, Expr room, const Monoid &monoid, Terms terms) const override;
  Values scan(Expr count, Expr room, const Monoid &monoid, Terms terms,
              Finish finish) const override;
};

/// Below this mean length, so many rows are empty that a branch would often be mispredicted.
inline constexpr int64_t kSparseLength = 4;

/// Visits `rows` in order. If they `areSparse`, a word of bits says which `isEmpty`, and those are
/// passed over with no branch.
void forEachBusyRow(LinalgEmitter &emit, Span rows, Expr areSparse,
                    function_ref<Expr(Expr)> isEmpty, function_ref<void(Expr)> body);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_TEAMS_H
