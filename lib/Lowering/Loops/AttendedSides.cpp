#include "AttendedSides.h"

#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

static void halve(int64_t &side) { side = llvm::alignToPowerOf2(side / 2, kTileStep); }

AttendedSides::AttendedSides(const Attention &all)
    : all(all), factor(all.emit.target.getFactorType(all.element)),
      queries(all.emit.target.tuning.attendedItems) {
  for (size_t vector : llvm::seq(all.keys.vectorCount))
    channels = std::max(channels, fitSide(all.countChannels(vector), 128));
  all.emit.target.tuning.columnBytes > 0 ? fitRegisters() : fitMemory();
}

bool AttendedSides::holdsWhole(size_t vector) const {
  return all.countChannels(vector).getConstant().value_or(INT64_MAX) <= channels;
}

void AttendedSides::fitMemory() {
  size_t sums = all.keys.vectorCount - all.pairs;
  auto countBytes = [&] {
    size_t factors = (all.pairs * queries + keys) * channels +
                     (std::max(sums, all.pairs) - all.pairs) * keys * queries;
    size_t wides =
        (all.pairs * keys + sums * channels) * queries +
        (all.mirrored.empty() ? 0 : all.mirrored.size() * queries + (1 + sums) * keys) * channels;
    return factors * getElementBytes(factor) + wides * getElementBytes(all.wide);
  };
  // A half of the tiles' bytes may be to spare.
  for (int64_t *side : {&keys, &queries, &keys, &queries, &channels, &channels, &channels})
    if (countBytes() * 3 / 2 > static_cast<size_t>(all.emit.target.tuning.tileBytes))
      halve(*side);
}

void AttendedSides::fitRegisters() {
  const Tuning &tuning = all.emit.target.tuning;
  auto pairs = static_cast<int64_t>(all.pairs);
  auto sums = static_cast<int64_t>(all.keys.vectorCount) - pairs;
  int64_t wideBytes = getElementBytes(all.wide);
  auto countColumnBytes = [&] {
    return (std::max(pairs, sums) * keys + sums * channels) * wideBytes;
  };
  // The terms of the keys take registers too.
  if (countColumnBytes() > tuning.columnBytes || !all.op.getKeyTerms().empty())
    halve(keys);
  // Each part of the channels computes all scores again, so it is better to have fewer warps.
  for (int64_t *side : {&channels, &keys, &channels, &channels})
    if (countColumnBytes() > 2 * tuning.columnBytes)
      halve(*side);
  auto countSharedBytes = [&] {
    fillsAhead = llvm::all_of(llvm::seq(all.pairs), [&](size_t pair) { return holdsWhole(pair); });
    auto isOwn = [&](Value values) { return !llvm::is_contained(all.op.getKeys(), values); };
    int64_t keyTiles = fillsAhead ? pairs + llvm::count_if(all.op.getValues(), isOwn) : 1;
    // Lines have some cells to spare. Sums, and weights that stay wide, pass through it too.
    int64_t staged = kTileStep + 4 + (factor == all.wide ? keys + 4 : 0);
    return (pairs * queries + keyTiles * keys) * (channels * getElementBytes(factor) + 16) +
           staged * queries * wideBytes + 16;
  };
  for (int64_t *side : {&keys, &queries, &keys, &queries, &channels, &channels, &channels, &keys})
    if (countSharedBytes() > tuning.tileBytes)
      halve(*side);
}

} // namespace mlir::jagged
