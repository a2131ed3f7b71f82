// Computes only the kept cells of a padded tensor, by the same ops on packed items.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_PACKER_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_PACKER_H

#include "Covers.h"

namespace mlir::jagged::unpad {

/// The axes of a tensor, or the loops of a formula, that a cover lies along. Either may be missing,
/// and they are the same if a reshape has merged them.
struct PaddedAxes {
  int row, item;
  bool has(int axis) const { return axis >= 0 && (axis == row || axis == item); }
  /// These loops as axes of `cell`.
  PaddedAxes in(const Cell &cell) const {
    return {findLoop(cell.loops, row), findLoop(cell.loops, item)};
  }
  /// `loops` without these.
  AxisLoops dropFrom(ArrayRef<int> loops) const {
    return llvm::filter_to_vector<6>(loops, [&](int loop) { return !has(loop); });
  }
};

enum class Gain : uint8_t { None, Work, Attention };

class Packer {
public:
  /// It emits at the end of `block`, and changes no op that is there.
  Packer(Emitter &emit, Block &block, FloatMasks floatMasks);

  /// `[items, other axes...]`.
  Value pack(Value tensor, PaddedAxes axes, const Packing &packing);
  /// `[items, rest...]` of a formula.
  Value packCells(Cells &cells, Value scalar, PaddedAxes loops, ArrayRef<int> rest,
                  const Packing &packing);
  /// The number of the claim that `op` makes in that role, which is found only once.
  std::optional<unsigned> claimOnce(Operation *op, PaddedAxes role,
                                    function_ref<std::optional<Claim>()> find);
  /// Gives null, and notes why `op` stays padded.
  Value refuse(Operation *op, const Twine &reason);
  /// Whether it has several uses, and so is packed once for them all.
  bool isShared(Value tensor) const { return shared.contains(tensor); }
  /// Forgets all that was packed.
  void renew();

  Emitter &emit;
  Covers covers;
  FloatMasks floatMasks;
  /// The ops that are computed in full in any case.
  DenseSet<Operation *> barriers;
  /// Those whose packing saves work, and the most that the last calls have met.
  SetVector<Operation *> gainers;
  Gain gain = Gain::None;
  llvm::MapVector<Operation *, std::string> refusals;
  /// Attention that is right only if its queries and keys end up with one cover.
  SmallVector<std::tuple<Operation *, unsigned, unsigned>> selfAttention;

private:
  Value packOp(Operation *op, PaddedAxes axes, const Packing &packing);
  Value packElementwise(Value tensor, PaddedAxes axes, const Packing &packing);
  Value packStructured(Operation *structured, PaddedAxes axes, const Packing &packing);
  Value packSoftmax(SoftmaxOp op, PaddedAxes axes, const Packing &packing);
  Value packAlongAxis(Operation *op, PaddedAxes axes, const Packing &packing);
  Value packIndexing(GetItemOp op, PaddedAxes axes, const Packing &packing);
  Value packReshape(Operation *op, PaddedAxes axes, const Packing &packing);
  Value packRows(Operation *op, PaddedAxes axes, const Packing &packing);
  Value gather(Value tensor, PaddedAxes axes, const Packing &packing);
  Value cloneOnItems(Operation *op, PaddedAxes axes);

  using Key = std::tuple<void *, int, int>;
  struct Packed {
    Value items;
    Gain gain;
  };
  std::map<std::pair<Key, unsigned>, Packed> packed;
  /// The first packing of each.
  std::map<Key, unsigned> firstPackings;
  std::map<Key, std::optional<unsigned>> claims;
  DenseSet<Value> shared;
  int depth = 0;
};

/// `tensor` as an `attend`, or null.
Value packAttention(Packer &packer, Value tensor, PaddedAxes axes, const Packing &queries);

/// What replaces the result of `op`, if that drops cells and something gains by it. Else null.
Value rewriteSink(Packer &packer, Operation *op);

/// The items of `values`, or `fill` for a place of 0. The first item has the place 1.
Value takeItems(Emitter &emit, Value values, Value places, Value fill);
/// Those places, in the rows of `layout`.
Value numberItems(Emitter &emit, Value count, Value layout);

} // namespace mlir::jagged::unpad

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_UNPAD_PACKER_H
