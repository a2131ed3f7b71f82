// Reads a bufferized `jagged_loop.runs`, for a schedule that writes it in its own way.

#ifndef JAGGED_TARGET_COMMON_RUNLOOP_H
#define JAGGED_TARGET_COMMON_RUNLOOP_H

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

class RunLoop {
public:
  /// The fill becomes bits here, so that kernels see only integers.
  RunLoop(Emitter &emit, RunsOp loop);

  bool isPacked() const { return loop.getPacked(); }
  bool hasGaps() const { return loop.getGaps(); }
  bool isScattered() const { return loop.getScattered(); }
  /// What computes the items from those of several sources, or null if they are copied.
  Block *getMap() const { return run.getMap().empty() ? nullptr : &run.getMap().front(); }
  /// Whether it is one copy along one axis, with no fill if the runs are packed.
  bool isPlain() const;
  /// Whether the runs along the last axis of the loop differ only in places that step evenly.
  bool isRegular() const;
  Type getElementType() const {
    return cast<MemRefType>(loop.getDest().getType()).getElementType();
  }
  int64_t getElementBytes() const;
  /// The size of the flat result.
  Expr emitCellCount(Emitter &emit) const;
  Expr emitRunCount(Emitter &emit) const { return emit.product(emit.wrap(loop.getCounts())); }

  int64_t countSources() const { return static_cast<int64_t>(run.getSources().size()); }
  int64_t getSourceBytes(int64_t source) const;
  bool hasStridedSource() const;
  /// The bits of the fill, or null.
  Value getFill() const { return fill; }
  /// What the fill and the map use of the values that each run computes.
  Values getRunValues() const;

private:
  friend class RunReader;

  // The accessors of ops are not const.
  mutable RunsOp loop;
  mutable RunOp run;
  Value fill;
};

/// The cells `[at, at + length)` of the result: `before` fills, `count` items, then more fills.
struct Segment {
  Expr at, length, before, count;
  /// The bits of the fill, or null.
  Value fill;
  /// The line of the source, whose element `first` is the first item.
  Expr lineAddress, lineLength, lineStride, first;
  /// Whether that line exists. It may not if there are no items.
  Expr hasLine;
  /// The size of an element of the source.
  int64_t sourceBytes;
};

/// Emits, inside a kernel, what the loop would do in one iteration.
class RunReader {
public:
  RunReader(Emitter &emit, const RunLoop &loop);

  struct Run {
    /// Its cells are `[at, end)`.
    Expr at, end;
    /// Those of a map all have the same cells, and one of its sources each.
    SmallVector<Segment, 2> segments;
    /// What the values of the loop's body are in this run.
    IRMapping values;
  };
  /// Reports the faults of the run as well.
  Run read(ArrayRef<Expr> position) const;

  /// The end of the cells of a packed run. Its block then reports no faults.
  Expr readEnd(Expr run) const;
  /// The number of the first run from `from` on that ends after `cell`. It may be `runs`.
  Expr findRunAt(Expr cell, Expr from) const;

  /// The size of the last tensor that is copied from.
  Expr emitSourceBytes() const { return emit.product(sources.back().sizes) * elementBytes; }

  Expr targetOf(Expr cell) const { return target.address + cell * elementBytes; }
  /// The address of the item that goes to `cell`.
  Expr sourceOf(const Segment &segment, Expr cell) const;

  Emitter &emit;
  const RunLoop &loop;
  const int64_t elementBytes;
  const RawBuffer target;
  const Expr cells;
  /// The bounds of the loop, and their product.
  const Exprs counts;
  const Expr runs;
  /// Otherwise segments are all items.
  const bool hasFill;

protected:
  SmallVector<RawBuffer, 2> sources;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_COMMON_RUNLOOP_H
