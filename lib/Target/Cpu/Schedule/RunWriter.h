// Writes one run of a task, in whole vectors or exactly.
//
// A short run is written with no branch on its contents: each vector is loaded from the source, and
// the fill is blended over the lanes that lie outside the run's items. The last vector spills into
// the next runs, which are written later. This needs no masked access, so it serves every x86-64
// CPU and every element size. A run that is long, or so near the end of the source or of the task
// that whole vectors would pass it, is written exactly.

#ifndef JAGGED_TARGET_CPU_SCHEDULE_RUNWRITER_H
#define JAGGED_TARGET_CPU_SCHEDULE_RUNWRITER_H

#include "Tasks.h"

namespace mlir::jagged {

class RunWriter : public RunReader {
public:
  /// The smallest vector.
  static constexpr int64_t kTinyBytes = 16;

  /// For the task that has the cells `[begin, end)`.
  RunWriter(Emitter &emit, Sweeps &sweeps, const RunLoop &loop, Expr begin, Expr end);

  /// Whether `run`, which has just been read, may be written in vectors. Its fault reports are
  /// taken out, and left to the exact path. The caller sees to it that an equal run lies within
  /// the task, with `getSpillCells()` to spare.
  Expr isShort(const Run &run) const;
  int64_t getSpillCells() const { return getStepBytes() / elementBytes; }

  /// Asks for the first cache lines of a run. The hardware follows a longer one by itself.
  void prefetch(const Run &run) const;
  /// `isTiny` asks for the smallest vectors. An equal run must then fit in one.
  void writeVectors(const Run &run, bool isTiny = false) const;
  void writeExactly(const Run &run) const;

  Sweeps &sweeps;
  const Expr begin, end;
  /// Whether stores may bypass the caches, so that the task must end in a fence.
  const Expr streams;
  const Expr meanCells;
  /// Whether a run of the mean length fits in the smallest vector.
  const Expr areTiny;
  /// Whether the source is large enough for scattered runs to gain from a prefetch.
  const Expr isFar;

private:
  int64_t getStepBytes() const;
  int64_t getMostShortCells() const;
  Expr fitsIfPacked(const Segment &segment) const;
  Expr fitsIfEqual(const Segment &segment) const;
  /// Each of these has the segments that give the same cells: one that is copied, or all of a map.
  SmallVector<ArrayRef<Segment>, 2> groupSegments(const Run &run) const;
  /// The result's `bytes` from the elements at the address that `locate` gives in each source.
  Value emitItems(const Run &run, ArrayRef<Segment> group, int64_t bytes,
                  function_ref<Expr(const Segment &)> locate) const;
  /// The address of the item that goes `offset` bytes after `cell`, in a source with no gaps.
  Expr locateAdjacent(const Segment &segment, Expr cell, Expr offset) const;
  void writeVectors(const Run &run, ArrayRef<Segment> group, bool isTiny) const;
  void writeExactly(const Run &run, ArrayRef<Segment> group) const;
};

/// Writes the runs `[first, last)` of a packed loop.
void writeInBatches(const RunWriter &writer, Expr first, Expr last);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_SCHEDULE_RUNWRITER_H
