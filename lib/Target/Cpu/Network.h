// A bitonic network on vectors, which sorts a list of integers on the stack with no branch on them.

#ifndef JAGGED_TARGET_CPU_NETWORK_H
#define JAGGED_TARGET_CPU_NETWORK_H

#include "jagged/Support/Emitter.h"

namespace mlir::jagged {

class Network {
public:
  /// Entries of 64 bits are faster if they `areDoubles`, the bits of positive ones below 2, since
  /// AVX2 has a minimum of those, but none of such integers.
  Network(Emitter &emit, IntegerType word, int64_t capacity, bool areDoubles);

  Expr operator[](Expr place) const;
  void set(Expr place, Expr entry) const;

  /// Comes before `count` entries are set, so that their sort need not wait for the one before.
  void start(Expr count) const;
  void sort(Expr count) const;
  /// Each half starts with so many sorted entries. All of them fit the first, and end up there.
  /// The blocks of a `half` are a power of two.
  void mergeHalves(Expr half, Expr lower, Expr upper) const;
  /// An entry that at least `some` whole blocks' worth of the first `count` do not exceed.
  Expr findBound(Expr count, Expr some) const;

  /// The entries of a block, which stays in registers.
  const int64_t lanes;

private:
  /// Sets a block's worth of entries from any place on to the greatest.
  void fillBlock(Expr place) const;
  Value load(Expr block) const;
  void store(Expr block, Value entries) const;
  /// Lane `n` is lane `pick(n)` of both, taken as one list.
  Value shuffle(Value first, Value second, function_ref<int64_t(int64_t)> pick) const;
  /// The lesser and the greater of each pair.
  std::pair<Value, Value> compare(Value first, Value second) const;
  /// Orders each lane with the one whose number differs by the bits of `flip`.
  Value exchangeLanes(Value entries, int64_t flip) const;
  Value mergeLanes(Value entries, int64_t distance) const;
  /// The same for all lanes. Each stage compares one half with the other, which wastes no lane.
  Value mergeBlock(Value entries) const;
  void exchangeBlocks(Expr blocks, Expr distance, bool isMirrored) const;
  /// Two such stages, of twice the `distance` and then of that, with half of the loads and stores.
  /// The block after the last stands for all missing ones, and must be full of the greatest.
  void exchangeFours(Expr blocks, Expr distance) const;
  /// Sorts each `size` blocks, which ascend and then descend, or the reverse.
  void sortBitonic(Expr blocks, Expr size) const;

  Emitter &emit;
  VectorType type;
  bool areDoubles;
  int64_t greatest;
  Value list;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_NETWORK_H
