// The fused ops that a CPU is faster to store.

#include "Lowerings.h"
#include "Views.h"

#include "jagged/Dialect/Jagged/Transforms/Fusion.h"

namespace mlir::jagged {
namespace {

/// A CPU looks an id up again to prefetch its row. Where all stored ids are pooled, it is faster to
/// look them up in a pass of their own, whose result is small beside the rows that are read.
void storeSlotsOfWholePools(ReduceOp reduce) {
  Value rows = reduce.getInput();
  // A keyed reduction takes the rows of all keys, sample by sample.
  if (auto groups = rows.getDefiningOp<SelectKeysOp>();
      groups && groups.getOrder().size() >= groups.getKeyRows().size())
    rows = groups.getInput();
  auto embed = rows.getDefiningOp<EmbedOp>();
  auto remap = embed ? embed.getIds().getDefiningOp<RemapOp>() : nullptr;
  if (remap && !remap.getKeys().empty() && !isFused(remap.getInput()))
    remap->removeAttr(kFusedAttrName);
}

/// The maps that `source` is fused into, if nothing else reads it and they have only scalars beside
/// it. Otherwise none.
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
      if (!map)
        return {};
      if (reached.insert(map))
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

bool isSlow(MapOp map) { return !countLaneOps(map); }

/// Arithmetic that cannot ride on a copy fills no vectors in short rows. Where all of it is stored,
/// it is faster to copy the rows first, and then to compute their values in one loop.
void storeRowsOfSlowMaps(GetItemOp select) {
  Axes axes = Axes::of(select.getType());
  if (axes.getDepth() == 1 && axes.size() == 2 && llvm::any_of(findOnlyMaps(select), isSlow))
    select->removeAttr(kFusedAttrName);
}

} // namespace

void unfuseForCpu(ModuleOp module) {
  module.walk(storeSlotsOfWholePools);
  module.walk(storeRowsOfSlowMaps);
}

} // namespace mlir::jagged
