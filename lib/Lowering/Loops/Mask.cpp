#include "Mask.h"

#include "Parallel.h"
#include "Scan.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

Expr countOnes(LinalgEmitter &emit, Expr bits) {
  return emit.toIndex(emit.fold<math::CtPopOp>(bits.to(emit.builder.getI64Type())));
}

Expr keepLow(LinalgEmitter &emit, Expr bits, Expr count) {
  return bits & ((emit.index(1) << count) - 1);
}

Mask::Mask(LinalgEmitter &emit, Expr size, function_ref<Expr(Expr)> isSet)
    : emit(emit), size(size) {
  pack([&](Expr word) {
    Expr first = word * kWordBits;
    return packWord(emit, (size - first).min(kWordBits),
                    [&](Expr bit) { return isSet(first + bit); });
  });
}

Mask::Mask(LinalgEmitter &emit, Value tensor) : emit(emit) {
  Exprs shape = emit.shapeOf(tensor);
  size = emit.product(shape);
  if (shape.size() == 1 || (shape.size() > 1 && isContiguous(tensor))) {
    packList(emit.flatten(tensor), [&] { return Span{emit.index(0), size}; });
    return;
  }
  Mask general(emit, size, [&](Expr entry) {
    return emit.isTrue(
        emit.create<tensor::ExtractOp>(tensor, toValues(emit.delinearize(entry, shape))));
  });
  std::tie(words, bits, ranks, wordsByRank) =
      std::tie(general.words, general.bits, general.ranks, general.wordsByRank);
}

Mask::Mask(LinalgEmitter &emit, Value list, const ItemWindow &window)
    : emit(emit), size(window.most) {
  packList(list, window.find);
}

void Mask::packList(Value list, const std::function<Span()> &findEntries) {
  pack([&](Expr word) {
    Span entries = findEntries();
    Expr skipped = (word * kWordBits).min(entries.length);
    return emit.target.packBits(
        emit, list, {entries.start + skipped, (entries.length - skipped).min(kWordBits)});
  });
}

void Mask::pack(function_ref<Expr(Expr)> bitsOf) {
  IntegerType type = emit.builder.getI64Type();
  words = size / kWordBits + 1;
  bits = emit.generate(words, type, [&](ArrayRef<Expr> at) { return bitsOf(at[0]).to(type); });
  ranks =
      emitShortScan(emit, words, [&](Expr word) { return countOnes(emit, emit.load(bits, word)); });
  wordsByRank = emit.target.findRows(emit, ranks, {emit.index(0), words}, {});
}

Expr Mask::isSet(Expr position) const {
  return ((emit.load(bits, position / kWordBits) >> (position % kWordBits)) & 1).differs(0);
}

Expr Mask::rank(Expr position) const {
  Expr word = position / kWordBits;
  return emit.load(ranks, word) +
         countOnes(emit, keepLow(emit, emit.load(bits, word), position % kWordBits));
}

Value Mask::listPositions(Expr room) const {
  Type word = emit.builder.getI64Type();
  View all = viewFunction(emit, size, word, [&](ArrayRef<Expr> at) { return at[0].to(word); });
  return emit.target.compress(*this, all, 0, room, /*fillsRest=*/false);
}

Expr Mask::select(Expr rank) const {
  if (positions)
    return emit(emit.choose(rank.isBelow(emit.dim(positions, 0)),
                            [&] { return emit.load(positions, rank); }));
  auto isEarlier = [&](Expr word) { return emit.load(ranks, word + 1) <= rank; };
  Expr word =
      wordsByRank
          ? emit.load(wordsByRank, rank.minUnsigned(emit.dim(wordsByRank, 0) - 1)).min(words - 1)
          : emit.partitionPoint(emit.index(0), words - 1, isEarlier);
  Expr left = rank - emit.load(ranks, word), own = emit.load(bits, word), bit = emit.index(0);
  for (int64_t width = kWordBits / 2; width > 0; width /= 2) {
    Expr passed = countOnes(emit, keepLow(emit, own >> bit, emit.index(width)));
    Expr movesOn = passed <= left;
    left = left - passed.when(movesOn, 0);
    bit = bit + emit.index(width).when(movesOn, 0);
  }
  return word * kWordBits + bit;
}

Expr Target::packBits(LinalgEmitter &emit, Value list, Span entries) const {
  return packWord(emit, entries.length, [&](Expr bit) {
    return emit.isTrue(emit.create<tensor::ExtractOp>(list, entries.start + bit));
  });
}

Compression::Compression(LinalgEmitter &emit, const View &source, size_t axis, Expr room)
    : emit(emit), source(source), shape(source.sizes), outer(ArrayRef(shape).take_front(axis)) {
  shape[axis] = room;
  lines = emit.product(outer).when(emit.product(shape) > 0, 0);
}

void Compression::clear(const Output &output) const {
  emit.create<linalg::FillOp>(emit.zero(source.elementType), output.getMemory());
}

Node Compression::findLine(Expr line) const {
  return descendWithin(emit, source.root(), emit.delinearize(line, outer), outer);
}

} // namespace mlir::jagged
