// The operands of an `attend`, with their sizes checked, and what it does for one pair.

#ifndef JAGGED_LOWERING_LOOPS_ATTENTION_H
#define JAGGED_LOWERING_LOOPS_ATTENTION_H

#include "Mirror.h"
#include "Tiles.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

struct Attention {
  Attention(LinalgEmitter &emit, AttendOp op);

  /// The operands of the queries, or those of the keys: vectors, which there include the values,
  /// and then terms.
  struct Side {
    std::vector<LineList> operands;
    size_t vectorCount;
    Expr heads;
  };

  /// One row of a side.
  struct Row {
    Row(const Side &side, Expr number);

    Value read(size_t vector, Expr item, Expr head, Expr channel, Type element) const;
    Source findVectors(size_t vector, Expr item, Expr head, Expr channel) const {
      return {side.operands[vector], starts[vector] + item, {head, channel}};
    }
    void prefetch(size_t vector, Expr item, Expr head, Expr channel, int64_t cells) const {
      side.operands[vector].prefetch(starts[vector] + item, {head, channel}, cells);
    }
    Value readTerm(size_t term, Expr item, Expr head) const;
    Values readTerms(Expr item, Expr head) const;

    const Side &side;
    Exprs starts;
    Expr length;
  };
  std::pair<Row, Row> findRows(Expr number) const;

  /// The heads of the keys that one of the queries looks at.
  Span findHeads(Expr head) const;
  Expr countChannels(size_t keyVector) const { return keys.operands[keyVector].inner.back(); }
  /// Whether a pair is seen, given whether it lies in the band, and the terms of both.
  Expr isSeen(Expr isInBand, function_ref<Values()> readTerms) const;
  /// What the score yields for such a pair, or else `otherwise`.
  Values weigh(Expr isSeen, function_ref<Values()> readArguments, double otherwise) const;
  /// A sum and its logarithm as `softmax` gives them, from those with the `largest` score taken
  /// out.
  Value normalize(Value sum, Value total) const;
  Value toLogarithm(Value largest, Value total) const;

  Values emitInTiles() const;
  /// The results, and then the `mirrored` ones. The host must be able to read the offsets.
  Values emitWithMirror() const;

  LinalgEmitter &emit;
  mutable AttendOp op;
  Side queries, keys;
  size_t pairs;
  ArrayRef<Mirror::Sum> mirrored;
  Type element, wide;
  /// Null if they bound nothing.
  Expr before, after;
  /// Unless it holds, the call goes on after a fault, and nothing may be read.
  Expr isValid;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_LOOPS_ATTENTION_H
