// FBGEMM's zero-collision hash: where an id may lie, and the search for it.

#ifndef JAGGED_LOWERING_TABLES_HASHEDTABLE_H
#define JAGGED_LOWERING_TABLES_HASHEDTABLE_H

#include "Table.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

/// The mark of an empty slot.
inline constexpr int64_t kNoId = -1;

/// The two halves of MurmurHash3_x64_128 of the id and eight zero bytes, XORed.
Expr hashId(Expr id);

/// The slots in which an id may lie: `length` from `home` on, in the circle `[start, end)`.
struct Window {
  Expr start, end, home, length;

  Expr slotAt(Expr step) const {
    Expr slot = home + step;
    return slot.when(slot < end, slot - (end - start));
  }
};

class HashedTable : public Table {
public:
  static Values getSettings(LinalgEmitter &emit, HashedTableAttr table);
  /// Checks `size`, the number of slots, and gives what the constructor takes.
  static Values getFields(LinalgEmitter &emit, ValueRange settings, const Buffer &ids, Expr size);
  HashedTable(LinalgEmitter &emit, ArrayRef<Expr> fields);

  /// The id's home slot.
  Expr locate(Expr id) const override;
  void prefetch(Expr home) const override;
  Expr find(Expr id, Expr home) const override;

  Window getWindow(Expr id, Expr home) const;
  /// The steps to the first slot that holds `id` or is empty, or else the window's length or more.
  Expr search(Expr id, const Window &window) const;
  /// The slot that `search` has stopped at if it holds the id, and otherwise -1.
  Expr getHit(const Window &window, Expr steps) const;
  /// A reserved slot, or the home slot if there are none.
  Expr getSharedSlot(Expr id, const Window &window) const;
  /// The shared slot, or -1 without the fallback.
  Expr getMissSlot(Expr id, const Window &window) const;

  const Buffer ids;

private:
  Expr getBucketStart(Expr id) const;

  LinalgEmitter &emit;
  Expr bucketSize, reciprocal, buckets, idsPerBucket, maxProbe, reserved, fallsBack, firstBucket,
      totalBuckets, circle;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_HASHEDTABLE_H
