// A mask as one bit for each entry and a running count for every 64, a quarter of a byte in all.
// From those, a position gives its rank and a rank its position, so no list of positions is needed.

#ifndef JAGGED_LOWERING_LOOPS_MASK_H
#define JAGGED_LOWERING_LOOPS_MASK_H

#include "Output.h"

#include "jagged/Lowering/View.h"

namespace mlir::jagged {

class Mask {
public:
  Mask(LinalgEmitter &emit, Expr size, function_ref<Expr(Expr)> isSet);
  /// The entries of `tensor` that are not 0, in row-major order.
  Mask(LinalgEmitter &emit, Value tensor);
  /// The same for the items of `list` in a window, counted from its start.
  Mask(LinalgEmitter &emit, Value list, const ItemWindow &window);

  /// The number of set entries. On the host of a GPU, that is a read.
  Expr count() const { return emit.load(ranks, words); }
  Expr isSet(Expr position) const;
  /// The set entries before `position`, which may be the size.
  Expr rank(Expr position) const;
  /// The position of the set entry that has `rank` others before it, or else any position.
  Expr select(Expr rank) const;
  /// The positions of the first `room` set entries, from a target that `compressesWell`.
  Value listPositions(Expr room) const;
  /// Spares `select` its search.
  void keepPositions() { positions = listPositions(count()); }

  LinalgEmitter &emit;
  Expr size, words;
  /// For each word its bits, and the set ones before it.
  Value bits, ranks;

private:
  /// The word of each rank if the target lists those, and its position after `keepPositions`.
  Value wordsByRank, positions;

  void pack(function_ref<Expr(Expr word)> bitsOf);
  void packList(Value list, const std::function<Span()> &findEntries);
};

/// The lines along `axis` of a source that is compressed, and the shape of the result.
struct Compression {
  Compression(LinalgEmitter &emit, const View &source, size_t axis, Expr room);
  void clear(const Output &output) const;
  Node findLine(Expr line) const;

  LinalgEmitter &emit;
  const View &source;
  Exprs shape, outer;
  Expr lines;
};

Expr countOnes(LinalgEmitter &emit, Expr bits);
/// The first `count` of `bits`, for a count from 0 to 63.
Expr keepLow(LinalgEmitter &emit, Expr bits, Expr count);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_MASK_H
