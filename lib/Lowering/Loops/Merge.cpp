#include "Merge.h"

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {
namespace {

/// A piece finds how many of the items before it come of the left run, and so depends on no other.
class PieceMerger {
public:
  PieceMerger(const RowSort &sort, ArrayRef<Output> from, ArrayRef<Output> to,
              const Pieces::Found &piece, Expr width)
      : sort(sort), emit(sort.emit), from(from), to(to), done(piece.part.start % (width * 2)),
        length(piece.part.length), left(piece.items.start + piece.part.start - done),
        middle((left + width).min(piece.items.end())),
        end((middle + width).min(piece.items.end())) {}

  /// A step waits for the one before, so several parts take turns. The last ones may overlap.
  void mergeByItem() const {
    int64_t parts = emit.target.tuning.mergedAtOnce;
    Expr steps = length.ceilDiv(parts);
    Values starts;
    for (int64_t part : llvm::seq(parts)) {
      Expr before = done + (steps * part).min(length - steps);
      Expr taken = countLeft(before, emit.index(0), before);
      starts.append({left + taken, middle + before - taken});
    }
    emit.loop(emit.index(0), steps, emit.index(1), starts, [&](Expr, ArrayRef<Expr> all) {
      Values next;
      for (int64_t part : llvm::seq(parts))
        next.append(takeOne(all[2 * part], all[2 * part + 1]));
      return next;
    });
  }

  /// Among few distinct values, or sorted ones, most pieces need no merge.
  void mergeOrCopy() const {
    Expr skipped = countLeft(done, emit.index(0), done);
    Expr taken = countLeft(done + length, skipped, skipped + length) - skipped;
    Span first = {left + skipped, taken}, second = {middle + done - skipped, length - taken};
    emit.ifThen((taken > 0) & (taken < length) &
                    (rankAt((first.end() - 1).max(left)) > rankAt(second.start)),
                [&] {
                  sort.positions ? mergeByItem()
                                 : emit.target.merge(sort, from.front(), first, second, to.front(),
                                                     left + done);
                },
                [&] {
                  copy(first, left + done);
                  copy(second, left + done + taken);
                });
  }

private:
  Expr rankAt(Expr place) const { return sort.order.toRank(from.front().load(place.min(end - 1))); }

  /// How many of the first `before` merged items are the left run's, from `least` to `most`.
  Expr countLeft(Expr before, Expr least, Expr most) const {
    return emit.partitionPoint(
        (before - (end - middle)).max(least), most.min(middle - left),
        [&](Expr count) { return rankAt(left + count) <= rankAt(middle + before - count - 1); });
  }

  Values takeOne(Expr first, Expr second) const {
    Expr takesFirst = (first < middle) & ((second >= end) | (rankAt(first) <= rankAt(second)));
    for (auto [source, target] : llvm::zip_equal(from, to))
      target.store(first + second - middle, source.load(first.when(takesFirst, second)));
    Expr step = emit.index(1).when(takesFirst, 0);
    return {first + step, second + 1 - step};
  }

  void copy(Span items, Expr place) const {
    for (size_t list : llvm::seq(from.size()))
      emit.loop(emit.index(0), items.length, emit.index(1), [&](Expr step) {
        to[list].store(place + step, from[list].load(items.start + step));
      });
  }

  const RowSort &sort;
  LinalgEmitter &emit;
  ArrayRef<Output> from, to;
  /// The items of both runs that come before the piece, and its own.
  Expr done, length;
  /// Where the runs start, and where the second ends.
  Expr left, middle, end;
};

} // namespace

void mergePiece(const RowSort &sort, ArrayRef<Output> from, ArrayRef<Output> to,
                const Pieces::Found &piece, Expr width) {
  PieceMerger merger(sort, from, to, piece, width);
  sort.emit.target.tuning.usesVectors ? merger.mergeOrCopy() : merger.mergeByItem();
}

} // namespace mlir::jagged
