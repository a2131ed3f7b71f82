// The queries, the keys and the channels that the tiles of attention hold.

#ifndef JAGGED_LOWERING_LOOPS_ATTENDEDSIDES_H
#define JAGGED_LOWERING_LOOPS_ATTENDEDSIDES_H

#include "Attention.h"

namespace mlir::jagged {

struct AttendedSides {
  explicit AttendedSides(const Attention &all);

  /// Whether all channels of a vector of the keys are known to fit a tile.
  bool holdsWhole(size_t vector) const;

  const Attention &all;
  Type factor;
  int64_t queries, keys = 64, channels = kTileStep;
  /// Whether every vector of the keys has a tile, so that all are filled in one wait for memory.
  bool fillsAhead = false;

private:
  void fitMemory();
  void fitRegisters();
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ATTENDEDSIDES_H
