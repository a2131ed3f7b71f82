// All that differs between the machines that the lowering writes loops for. The rules of the ops
// name no target, and ask this class. Each default is right anywhere, and tuned for nothing.

#ifndef JAGGED_LOWERING_TARGET_H
#define JAGGED_LOWERING_TARGET_H

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"
#include "jagged/Lowering/View.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::jagged {

struct Contributions;
class Mask;
class Output;
struct Packing;
struct RowReduction;
class RowSort;
struct RowUser;
struct Scan;
struct Sorted;
struct Teams;
class Tiles;

struct Tuning {
  /// The elements that one iteration of a parallel loop takes, and the same if it counts them.
  int64_t taskCells = 16384, countedCells = 16384;
  /// The least items of a piece of a long row.
  int64_t pieceItems = 1024;
  /// The items that `sortRuns` sorts together, those that one iteration of a merge gives, and the
  /// parts of those that it works on together.
  int64_t runItems = 128, mergedItems = 16, mergedAtOnce = 1;
  /// The most that the tiles of a product have, with `float` sums, and the queries or keys of one.
  int64_t productRows = 64, productColumns = 64, productDepthBytes = 128, attendedItems = 64;
  /// The fast memory of a task, and the tasks with tiles that keep the machine busy.
  int64_t tileBytes = 48 << 10, busyTiles = 256;
  /// Unless it is 0, tiles of sums are in registers, of which a column should take no more.
  int64_t columnBytes = 0;
  /// The keys among whose tables a jump chooses. Those of more are found through arrays.
  int64_t mostJumps = std::numeric_limits<int64_t>::max();
  /// A load outside a parallel loop makes the host wait for the device, so kernels load instead.
  bool avoidsHostReads = false;
  /// There are many light threads, and neighbours should touch neighbouring memory.
  bool coalesces = false;
  /// Loads that miss the caches are asked for ahead of time.
  bool prefetches = false;
  /// One thread computes in vectors, so views say which items can be taken as one list.
  bool usesVectors = false;
  /// `writePacked` takes the places of scattered rows from the scan of their lengths.
  bool keepsRowStarts = false;
  /// The rows of a nested level are told their parents by a list, which spares each a search.
  bool listsParents = false;
  /// `writePacked` zeroes the spare values itself, whatever has written the others.
  bool clearsGaps = false;
  /// A maximum is taken of a stored list. IREE's Vulkan back end cannot reduce over a loop's index.
  bool storesTerms = false;
  /// A table is updated in a copy. Upstream's canonicalizer, which another compiler will run, takes
  /// a load from the buffer of a tensor for a read of that tensor, whatever has been written since.
  bool updatesCopies = false;
};

class Target {
public:
  explicit Target(Tuning tuning) : tuning(tuning) {}
  virtual ~Target() = default;

  /// Why `op` is faster stored than fused as it and its neighbours are marked, or nothing.
  virtual StringRef findReasonToStore(Operation * /*op*/) const { return {}; }

  /// The results of an op that the target has an op of its own for, in place of the op's rule.
  virtual std::optional<Values> lowerWhole(LinalgEmitter &, Operation *) const { return {}; }
  /// The same for `op` and a later `partner`, which it sets, if one kernel serves both.
  virtual std::optional<Values> lowerPair(LinalgEmitter &, Operation * /*op*/,
                                          Operation *& /*partner*/) const {
    return {};
  }

  /// A view with a size on every axis. Cells that it lacks are zero.
  virtual Value writeDense(LinalgEmitter &emit, const View &view) const;
  /// The values of a jagged result.
  virtual Value writePacked(const Packing &packing) const;
  /// Whether a dense view gains from one kernel with its siblings, and that kernel.
  virtual bool sharesKernel(LinalgEmitter &, const View &) const { return false; }
  virtual Values writeSiblings(LinalgEmitter &emit, ArrayRef<View> views) const;

  /// The offsets of rows, from their lengths.
  virtual Value scan(const Scan &scan) const;
  /// For each number below `count`, how many are less among so many `ids`, which ascend.
  virtual Value countEarlierIds(LinalgEmitter &emit, Expr ids, function_ref<Expr(Expr)> idAt,
                                Expr count, IntegerType type) const;
  /// Removes axis 1 of `rows`, whose elements are numbers as `reduction` holds them.
  virtual Value reduce(LinalgEmitter &emit, const View &rows, const RowReduction &reduction) const;
  /// Hands each row of that result to a `user`. By default, all are stored first.
  virtual void reduceFor(LinalgEmitter &emit, const View &rows, const RowReduction &reduction,
                         const RowUser &user) const;
  virtual void runTeams(LinalgEmitter &emit, const Teams &teams) const;
  /// All tiles that a task holds have so many `columns`.
  virtual void runTiles(LinalgEmitter &emit, Expr tasks, int64_t columns,
                        function_ref<void(Tiles &, Expr task)> body) const;
  /// The type in which tiles hold floats that are to be multiplied.
  virtual Type getFactorType(Type element) const;
  /// Sorts each run of each row. Unless it `clearsGaps`, it also zeroes the values in no row.
  virtual void sortRuns(const RowSort &sort) const;
  /// Merges two sorted spans of values, which together are no longer than a run, to `first` on. It
  /// is asked only of a target that `usesVectors`.
  virtual void merge(const RowSort &, const Output & /*from*/, Span /*left*/, Span /*right*/,
                     const Output & /*to*/, Expr /*first*/) const {}
  /// Sorts the positions in `[0, count)` by the low bits of their keys, which `keyMask` has set.
  virtual Sorted sort(LinalgEmitter &emit, Expr count, Expr keyMask,
                      function_ref<Expr(Expr)> keyOf) const;
  /// All `rows`. Unless `mayRepeat`, each gets at most one item, and so needs no care in rounding.
  virtual Value scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows,
                           bool mayRepeat) const;

  /// For each of `items`, which of the `rows` of `offsets` holds it, or else their end. By default
  /// it is null, and each item searches. With null `items`, they are all up to the last offset
  /// itself.
  virtual Value findRows(LinalgEmitter &, Value /*offsets*/, Span /*rows*/, Expr /*items*/) const {
    return {};
  }

  /// A bit for each of at most 64 `entries` of `list`.
  virtual Expr packBits(LinalgEmitter &emit, Value list, Span entries) const;
  /// Whether `compress` beats a view that searches the mask, for items with inner axes or not.
  virtual bool compressesWell(bool /*hasInnerAxes*/) const { return false; }
  /// The items of `source` along `axis` whose entries are set, in `room` places. With `fillsRest`,
  /// spare places are zero. It is asked only of a target that `compressesWell`.
  virtual Value compress(const Mask & /*mask*/, const View & /*source*/, size_t /*axis*/,
                         Expr /*room*/, bool /*fillsRest*/) const {
    return {};
  }

  /// The storage of a `getitem` that copies, if there is a faster way than to write its view.
  virtual std::optional<Values> gather(LinalgEmitter &, GetItemOp) const { return {}; }
  /// May give `dense`, which is what `fit` makes of `rows`, a faster way to be written.
  virtual void stageRows(LinalgEmitter &emit, ToDenseOp op, const View &rows,
                         const std::function<View(View)> &fit, View &dense) const {}
  /// The slots of stored ids. `layout` is null if those are dense.
  virtual Value lookUp(LinalgEmitter &emit, const Tables &tables, RemapOp op,
                       const Layout *layout) const;
  virtual Values insert(LinalgEmitter &emit, UpdateHashedOp op) const;

  /// Comes last. It applies `patterns`, folds, and erases what is dead.
  virtual void finish(ModuleOp module, RewritePatternSet patterns) const;

  const Tuning tuning;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TARGET_H
