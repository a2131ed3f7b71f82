// What a CPU is tuned by, and what it is faster to store than to fuse.

#include "CpuTarget.h"

#include "Lowering/Loops/Attention.h"
#include "Lowering/Ops/Views.h"
#include "Target/Common/WriteRuns.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Target/Passes.h"

namespace mlir::jagged {
namespace {

/// Whether `slots` are all embedded and pooled. A keyed reduction takes them sample by sample.
bool areAllPooled(Value slots) {
  return llvm::any_of(slots.getUsers(), [&](Operation *user) {
    auto embed = dyn_cast<EmbedOp>(user);
    return embed && embed.getIds() == slots && llvm::any_of(embed->getUsers(), [](Operation *next) {
             auto groups = dyn_cast<SelectKeysOp>(next);
             bool takesAll = groups && groups.getOrder().size() >= groups.getKeyRows().size();
             return takesAll ? llvm::any_of(next->getUsers(), llvm::IsaPred<ReduceOp>)
                             : isa<ReduceOp>(next);
           });
  });
}

bool combinesRows(Operation *op) { return isa<ReduceOp, ScanOp>(op); }

/// The maps that `source` is fused into, if nothing else reads it and they have only scalars beside
/// it. Otherwise none. The last may be fused into ops that combine rows.
SmallVector<MapOp> findOnlyMaps(Value source) {
  SetVector<Value> reached;
  reached.insert(source);
  SmallVector<MapOp> maps;
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (!isFused(value))
      continue;
    for (Operation *user : value.getUsers()) {
      auto map = dyn_cast<MapOp>(user);
      if (!map && (next == 0 || !combinesRows(user)))
        return {};
      if (map && reached.insert(map))
        maps.push_back(map);
    }
  }
  auto suits = [&](Value input) {
    return reached.contains(input) || Axes::of(input.getType()).empty();
  };
  bool areAlone =
      llvm::all_of(maps, [&](MapOp map) { return llvm::all_of(map.getInputs(), suits); });
  return areAlone ? maps : SmallVector<MapOp>();
}

/// Whether `value` is stored, or computed from such values by maps alone.
bool isArithmeticOnStored(Value value) {
  if (!isFused(value))
    return true;
  Operation *producer = value.getDefiningOp();
  return isa<MapOp, CastOp>(producer) &&
         llvm::all_of(SetVector<Value>(llvm::from_range, producer->getOperands()),
                      isArithmeticOnStored);
}

bool isSlow(MapOp map) { return !countLaneOps(map); }

/// Whether a loop over one row of `value` would leave lanes unused, as its items fill no vectors.
bool hasNarrowItems(Value value) {
  Axes axes = Axes::of(value.getType());
  int64_t width = axes.getDepth() + 1 < axes.size() ? axes.back().getStaticSize() : 1;
  return axes.getDepth() == 1 && (width <= 0 || width % kMaskedLanes != 0);
}

/// Whether `op` moves rows, on which only slow arithmetic is then done.
bool feedsSlowMaps(Operation *op) {
  return isa<GetItemOp, ConcatOp, PadOp>(op) && hasNarrowItems(op->getResult(0)) &&
         llvm::any_of(findOnlyMaps(op->getResult(0)), isSlow);
}

/// Adds to `maps` those that are fused into `value`, and gives whether all else will be stored.
bool collectMaps(Value value, SetVector<Operation *> &maps) {
  Operation *producer = value.getDefiningOp();
  if (!isFused(value) || feedsSlowMaps(producer))
    return true;
  return isa<MapOp, CastOp>(producer) &&
         (!maps.insert(producer) || llvm::all_of(producer->getOperands(), [&](Value operand) {
           return collectMaps(operand, maps);
         }));
}

bool isSlowOnStored(Value value) {
  SetVector<Operation *> maps;
  return collectMaps(value, maps) && llvm::any_of(maps, [](Operation *op) {
           return isa<MapOp>(op) && isSlow(cast<MapOp>(op));
         });
}

/// Whether fusing `op` would put a search into a loop that takes one item at a time.
bool hindersSearch(Operation *op) {
  if (isa<BucketizeOp>(op))
    return !llvm::all_of(op->getUsers(), llvm::IsaPred<GetItemOp, ToDenseOp>);
  return llvm::any_of(op->getUsers(), llvm::IsaPred<BucketizeOp>) &&
         !isArithmeticOnStored(op->getResult(0));
}

Tuning tuneCpu() {
  Tuning tuning;
  tuning.pieceItems = 8192;
  tuning.runItems = tuning.mergedItems = 16384;
  tuning.mergedAtOnce = 2;
  tuning.productRows = 192;
  tuning.productColumns = 128;
  tuning.productDepthBytes = 512;
  tuning.tileBytes = 384 << 10;
  tuning.busyTiles = 64;
  tuning.mostJumps = 4;
  tuning.prefetches = tuning.usesVectors = tuning.keepsRowStarts = tuning.listsParents =
      tuning.clearsGaps = true;
  return tuning;
}

} // namespace

CpuTarget::CpuTarget() : Target(tuneCpu()) {}

StringRef CpuTarget::findReasonToStore(Operation *op) const {
  // An id would be looked up again to prefetch its row, and the slots are small beside the rows.
  if (auto remap = dyn_cast<RemapOp>(op);
      remap && !remap.getKeys().empty() && !isFused(remap.getInput()) && areAllPooled(remap))
    return "a CPU is faster to look all ids up in a pass of their own";
  if (hindersSearch(op))
    return "a CPU is faster to search for all items in one loop";
  if (feedsSlowMaps(op))
    return "a CPU is faster to copy short rows first, and then to compute on them in one loop";
  if (isa<MapOp>(op) && llvm::any_of(op->getUsers(), combinesRows) &&
      hasNarrowItems(op->getResult(0)) && isSlowOnStored(op->getResult(0)))
    return "a CPU is faster to compute all items in one loop, and then to combine short rows";
  return {};
}

std::optional<Values> CpuTarget::lowerPair(LinalgEmitter &emit, Operation *op,
                                           Operation *&partner) const {
  auto attend = dyn_cast<AttendOp>(op);
  std::optional<Mirror> mirror = attend ? Mirror::find(attend) : std::nullopt;
  if (!mirror)
    return std::nullopt;
  partner = mirror->op;
  remarkOnForm(op, "tiled", "its weights also serve an attend with queries and keys swapped");
  Attention both(emit, attend);
  both.mirrored = mirror->sums;
  return both.emitWithMirror();
}

/// Ops that do not suit the lanes of a copy fill no vectors in short rows. If few of their items
/// are cut off, it is faster to compute all in one loop, and then to copy.
void CpuTarget::stageRows(LinalgEmitter &emit, ToDenseOp op, const View &rows,
                          const std::function<View(View)> &fit, View &dense) const {
  if (rows.getRank() != 2 || rows.sizes[1] || !rows.layout || !rows.items ||
      !isArithmeticOnStored(op.getInput()) || findRunAxis(emit, rows))
    return;
  if (!isFused(op))
    remarkOn(op, "staged", "stores its input after all if the rows are short, which is faster");
  dense.writeValues = [=, &emit](Expr) mutable {
    constexpr int64_t kShortItems = 16;
    auto writeStaged = [&] {
      Value values = write(emit, rows, op.getInput().getType()).front();
      View stored = viewJagged(emit, *rows.layout, viewDense(emit, values, /*holdsRows=*/true));
      return Values{jagged::writeDense(emit, fit(stored))};
    };
    Expr meanItems = rows.layout->count(1) / dense.sizes[0].min(rows.sizes[0]).max(1);
    return Value(emit.ifElse(meanItems < dense.sizes[1].min(kShortItems / 2) * 2, writeStaged,
                             [&] { return Values{jagged::writeDense(emit, dense)}; })[0]);
  };
}

const Target &getCpuTarget() {
  static const CpuTarget kTarget;
  return kTarget;
}

} // namespace mlir::jagged
