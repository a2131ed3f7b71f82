// What the conversion to linalg tells the schedules about its loops. A loop without its tag still
// means the same, and only runs more slowly.

#ifndef JAGGED_CONVERSION_LOOPSHAPES_H
#define JAGGED_CONVERSION_LOOPSHAPES_H

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::jagged {

/// An `scf.forall` whose iterations, in order, write adjacent runs of one flat buffer, by at most
/// a `linalg.fill` of the run and `linalg.copy` ops into parts of it. For a CPU, a lone copy may
/// be an elementwise `linalg.generic` of ops that suit lanes. With equal runs, iteration `i` starts
/// at `i` times the run length.
inline constexpr StringLiteral kEqualRunsTag = "jagged.equal_runs";
inline constexpr StringLiteral kPackedRunsTag = "jagged.packed_runs";

/// Beside one of those: the runs come from all over the source, in no order that a cache foresees.
inline constexpr StringLiteral kScatteredTag = "jagged.scattered";

/// An `scf.forall` of one axis, each of whose iterations is worth a thread.
inline constexpr StringLiteral kTasksTag = "jagged.tasks";

/// An `scf.for` by steps of 1 over the cells of a row, whose iterations do not depend on each
/// other.
inline constexpr StringLiteral kRowCellsTag = "jagged.row_cells";
/// A short row is taken in masked steps of this many cells.
inline constexpr int64_t kMaskedLanes = 16;

/// An `scf.for` from 0 that carries one sum, to which each iteration adds a term of its own. The
/// sum stops at 2^63-1.
inline constexpr StringLiteral kScanTag = "jagged.scan";
inline constexpr int64_t kLargestSum = std::numeric_limits<int64_t>::max();
inline Expr addToSum(Expr sum, Expr more) { return (sum + more).minUnsigned(kLargestSum); }

/// An `scf.for` over a list of at most `kWordBits` entries, which gives a bit for each that is not
/// 0.
inline constexpr StringLiteral kPackBitsTag = "jagged.pack_bits";
inline constexpr int64_t kWordBits = 64;

/// An `scf.for` that carries such bits, and copies the items at the set ones to the start of a list
/// whose later places are yet to be written.
inline constexpr StringLiteral kCompressTag = "jagged.compress";

/// A `linalg.generic` whose body has loops with the second tag. Each is an `scf.for` from 0 whose
/// last op combines what it carries with a term, in a way that is indifferent to their order.
inline constexpr StringLiteral kWarpForEachCellTag = "jagged.warp_for_each_cell";
inline constexpr StringLiteral kAcrossLanesTag = "jagged.across_lanes";

/// A `linalg.fill` of contiguous cells with zeros, which may be many more than were computed.
/// Beside packed runs on a GPU: the cells before the first and after the last become zeros.
inline constexpr StringLiteral kClearTag = "jagged.clear";

/// On a function that hosts may call: its signature, in the words of the runtime's ABI.
inline constexpr StringLiteral kEntryAttrName = "jagged.entry";

/// Whether a vector of `element` is laid out as a buffer of it is.
bool isLaneElement(Type element);

/// Whether the map of a run may read or write `element`. It takes a boolean as a byte.
bool isMappedElement(Type element);

/// Whether `op` may be computed in vectors some of whose lanes are unused: x86 does it quickly, and
/// it cannot trap.
bool suitsLanes(Operation *op);

/// Whether `op` reduces one axis to the unsigned maximum of a 64-bit value.
bool isMaximum(linalg::LinalgOp op);

/// Emits the value that iteration `position` of a bufferized maximum offers.
Expr emitCandidate(Emitter &emit, linalg::LinalgOp maximum, Expr position);

/// The outermost loops over data in `root`: its linalg ops, scans and `scf.forall` ops.
SmallVector<Operation *> findDataLoops(Operation *root);

/// Whether `op` is a call that reports a fault.
bool isFaultReport(Operation *op);

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_LOOPSHAPES_H
