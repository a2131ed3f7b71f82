// The chunks of a sorted table that an update can change: those where its ids belong, and those
// with the worst entries. They are a small sorted table, and the rest is only copied.

#ifndef JAGGED_LOWERING_TABLES_EXCERPT_H
#define JAGGED_LOWERING_TABLES_EXCERPT_H

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"

namespace mlir::jagged {

class Excerpt {
public:
  /// The table has `size` entries with ascending `ids`. The `wanted` ids ascend too. A worse entry
  /// has a greater unsigned key, and of equal ones the later is worse.
  Excerpt(LinalgEmitter &emit, const Buffer &ids, Expr size, const Buffer &wanted,
          const Count &count, function_ref<Expr(Expr entry)> keyOf);

  /// Its part of a list of the table. It ends as that does.
  Buffer take(const Buffer &list) const;
  /// Notes that an entry comes before, or leaves from, a position of the excerpt.
  void resize(Expr position, int64_t change) const;
  /// The `lists` of the table, with `updated` ones in place of their parts.
  Values splice(ArrayRef<Buffer> lists, ArrayRef<Buffer> updated) const;

  Expr size;

private:
  SmallVector<Buffer> join(ArrayRef<Buffer> lists, ArrayRef<Buffer> updated) const;

  LinalgEmitter &emit;
  Expr tableSize, shift, chunks, taken, isPart;
  /// For each chunk, how many before it are taken. The numbers of those, and their new lengths.
  std::optional<Buffer> ranks, numbers, lengths;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_TABLES_EXCERPT_H
