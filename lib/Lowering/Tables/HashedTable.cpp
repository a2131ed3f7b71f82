#include "HashedTable.h"

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

/// How many slots a CPU compares at once.
static constexpr int64_t kLanes = 24;

Expr hashId(Expr id) {
  auto rotate = [](Expr bits, int distance) {
    return (bits << distance) | (bits >> (64 - distance));
  };
  auto finish = [](Expr bits) {
    bits = (bits ^ (bits >> 33)) * 0xff51afd7ed558ccd;
    bits = (bits ^ (bits >> 33)) * 0xc4ceb9fe1a85ec53;
    return bits ^ (bits >> 33);
  };
  constexpr int64_t kBytes = 16;
  Expr first =
      rotate(rotate(id * 0x87c37b91114253d5, 31) * 0x4cf5ad432745937f, 27) * 5 + 0x52dce729;
  // The second word of the block is zero, and so adds nothing.
  Expr second = (first * 5 + 0x38495ab5) ^ kBytes;
  first = (first ^ kBytes) + second;
  second = finish(second + first);
  first = finish(first) + second;
  return first ^ (second + first);
}

Values HashedTable::getSettings(LinalgEmitter &emit, HashedTableAttr table) {
  int64_t total = std::max(table.getTotalBuckets(), table.getBuckets());
  return {emit.index(table.getBuckets()),
          emit.index(llvm::divideCeilSigned(table.getIdRange(), total)),
          emit.index(table.getMaxProbe()),
          emit.index(table.getReserved()),
          emit.boolean(table.getFallback()),
          emit.index(table.getFirstBucket()),
          emit.index(total)};
}

Values HashedTable::getFields(LinalgEmitter &emit, ValueRange settings, const Buffer &ids,
                              Expr size) {
  Expr buckets = emit(settings[0]), reserved = emit(settings[3]), bucketSize = size / buckets;
  emit.checkSizes((bucketSize * buckets).equals(size) & (bucketSize > reserved), Fault::BadBuckets,
                  0, {size, buckets, reserved});
  Values fields = {ids.get(), bucketSize, emit.index(-1) / (bucketSize - reserved).max(1)};
  llvm::append_range(fields, settings);
  return fields;
}

HashedTable::HashedTable(LinalgEmitter &emit, ArrayRef<Expr> fields)
    : ids(emit, Value(fields[0])), emit(emit), bucketSize(fields[1]), reciprocal(fields[2]),
      buckets(fields[3]), idsPerBucket(fields[4]), maxProbe(fields[5]), reserved(fields[6]),
      fallsBack(fields[7]), firstBucket(fields[8]), totalBuckets(fields[9]),
      circle((bucketSize - reserved).max(0)) {}

Expr HashedTable::getBucketStart(Expr id) const {
  Expr rest = emit.fold<arith::RemSIOp>(id, totalBuckets);
  Expr modulo = (rest + totalBuckets).when(rest < 0, rest);
  auto divide = [&] {
    Expr block = id / idsPerBucket;
    return Values{block.when((id >= 0) & (block < totalBuckets), modulo)};
  };
  Expr bucket = emit.ifElse(idsPerBucket > 0, divide, [&] { return Values{modulo}; })[0];
  Expr own = bucket - firstBucket;
  Expr isInShard = buckets.equals(totalBuckets) | own.isBelow(buckets);
  return emit.ifElse(
             isInShard, [&] { return Values{own}; }, [&] { return Values{bucket % buckets}; })[0] *
         bucketSize;
}

Expr HashedTable::locate(Expr id) const {
  // The reciprocal gives the quotient or one less, in a fraction of a division's time.
  Expr hash = hashId(id), divisor = circle.max(1);
  Expr rest = hash - hash.timesHigh(reciprocal) * divisor;
  return getBucketStart(id) + rest.minUnsigned(rest - divisor);
}

void HashedTable::prefetch(Expr home) const {
  for (int64_t line : llvm::seq(kLanes / 8 + 1))
    ids.prefetch(home + std::min(8 * line, kLanes - 1));
}

Window HashedTable::getWindow(Expr id, Expr home) const {
  Expr start = getBucketStart(id);
  return {start, start + circle, home, maxProbe.min(circle)};
}

Expr HashedTable::search(Expr id, const Window &window) const {
  Exprs wanted = {id, emit.index(kNoId)};
  auto advance = [&](ArrayRef<Expr> state) {
    Expr slot = window.slotAt(state[0]);
    auto compare = [&](int64_t lanes) {
      Expr passed = ids.findAmong(slot, lanes, wanted);
      return Values{state[0] + passed, passed.equals(lanes)};
    };
    Expr fits = emit.target.tuning.usesVectors ? slot + kLanes <= window.end : emit.boolean(false);
    return toValues(emit.ifElse(fits, [&] { return compare(kLanes); }, [&] { return compare(1); }));
  };
  return emit.loopWhile(
      {emit.index(0), emit.boolean(true)},
      [&](ArrayRef<Expr> state) { return state[1] & (state[0] < window.length); }, advance)[0];
}

Expr HashedTable::getHit(const Window &window, Expr steps) const {
  auto read = [&] {
    Expr slot = window.slotAt(steps);
    return Values{slot.when(ids[slot].differs(kNoId), -1)};
  };
  return emit.ifElse(steps < window.length, read, [&] { return Values{emit.index(-1)}; })[0];
}

Expr HashedTable::getSharedSlot(Expr id, const Window &window) const {
  return emit.ifElse(
      reserved > 0, [&] { return Values{window.end + hashId(id) % reserved}; },
      [&] { return Values{window.home}; })[0];
}

Expr HashedTable::getMissSlot(Expr id, const Window &window) const {
  return getSharedSlot(id, window).when(fallsBack, -1);
}

Expr HashedTable::find(Expr id, Expr home) const {
  Window window = getWindow(id, home);
  Expr slot = getHit(window, search(id, window));
  return emit.ifElse(
      slot >= 0, [&] { return Values{slot}; }, [&] { return Values{getMissSlot(id, window)}; })[0];
}

} // namespace mlir::jagged
