// On a GPU, some lanes of a warp are a team. They take the items of a row in turn.

#ifndef JAGGED_TARGET_GPU_TEAMS_H
#define JAGGED_TARGET_GPU_TEAMS_H

#include "Launch.h"

#include "Lowering/Loops/Team.h"

namespace mlir::jagged {

/// The team of `thread`. Their number of `lanes` is a power of 2.
std::unique_ptr<Team> makeWarpTeam(LinalgEmitter &emit, const Thread &thread, Expr lanes);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_TEAMS_H
