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

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_TEAMS_H
