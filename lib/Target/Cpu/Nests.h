// Loop nests that compute a view on the CPU. Each axis has loops of its own, so what a row decides
// is found once, and LLVM vectorizes the innermost loops.

#ifndef JAGGED_TARGET_CPU_NESTS_H
#define JAGGED_TARGET_CPU_NESTS_H

#include "Lowering/Loops/Output.h"
#include "jagged/Lowering/View.h"

namespace mlir::jagged {

class LookupQueue;
class Numbers;

/// Asks for the memory of later lines while one is computed: for each line its items, then its
/// lookups and then its rows, since each of those leads to the next.
class Lookahead {
public:
  /// `lineAt` gives the line that many steps on. With `areScattered`, lines lie apart in memory.
  /// Lookups are left to a `queue`, if there is one.
  Lookahead(LinalgEmitter &emit, const Node &line, bool areScattered,
            function_ref<Node(int64_t)> lineAt, const LookupQueue *queue = nullptr);
  /// For a line that has a `reach`. It asks for the items some way ahead, in whatever line.
  Lookahead(LinalgEmitter &emit, const Node &line) : queue(nullptr), emit(emit), line(line) {}

  /// Belongs in the loop over part `number` of the line, which is at `position`.
  void step(size_t number, Expr position) const;

  const LookupQueue *const queue;

private:
  void prefetch(const Part &part, Expr position, Miss miss, Expr items = {}) const;
  void prefetchItems(const Part &part) const;

  LinalgEmitter &emit;
  Node line;
  std::vector<std::pair<Miss, Node>> later;
};

class NestOutput : public Output {
public:
  using Output::Output;

  void prefetch(Span cells) const { emit->prefetch(memory, cells); }
  void fill(Span cells, Value element) const;
  /// Writes the item at `position` of `part`, which lists `axis`, to the cells from `cell` on.
  void writeItem(const Part &part, size_t axis, Expr position, Expr cell) const;
  /// Writes the items `[begin, end)` of `node`, which lists `axis`. Its item 0 goes to `cell`.
  /// With `fillsRest`, items that it lacks are zero.
  void write(const Node &node, size_t axis, Expr cell, Expr begin, Expr end, bool fillsRest,
             const Lookahead *ahead = nullptr) const;

private:
  void copy(const Stored &source, Span items, Expr cell) const;
};

/// `Reducer::carry` and `endBlocks` for one cell in memory. What its total has lost is `cells`
/// later.
struct LongSum {
  void carry() const;
  void end() const;

  const Numbers &numbers;
  const NestOutput &sums, &totals;
  Expr sum, total, cells;
};

/// Visits the elements of `node`, which has at most `shape`, each with its row-major place from
/// `first`.
void forEachElement(LinalgEmitter &emit, const Node &node, ArrayRef<Expr> shape, Expr first,
                    function_ref<void(Expr, Value)> visit);

/// How the items of a result lie in lines, each of which is one node.
struct Lines {
  NestOutput output;
  /// The axis of the result that the items lie on, with those before it.
  size_t axis;
  Span items, lines;
  std::function<Expr(Expr item)> findLine;
  std::function<std::pair<Node, Span>(Expr line)> place;
  bool fillsRest, isScattered;
};

/// Tasks split the items, not the lines, so that one huge row still balances.
Values writeLines(LinalgEmitter &emit, ArrayRef<Lines> results);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_NESTS_H
