// Masks on a CPU, a word of bits at a time.

#include "CpuTarget.h"
#include "Nests.h"

#include "Lowering/Loops/Mask.h"
#include "Lowering/Loops/Parallel.h"
#include "jagged/Dialect/Loop/LoopOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

Expr CpuTarget::packBits(LinalgEmitter &emit, Value list, Span entries) const {
  return emit(emit.create<PackBitsOp>(emit.builder.getIndexType(), emit.slice(list, entries)));
}

/// For items that are scalars, or stored with one cell each.
static Value compressCells(const Mask &mask, const View &source, size_t axis, Expr room,
                           bool fillsRest) {
  LinalgEmitter &emit = mask.emit;
  Compression all(emit, source, axis, room);
  NestOutput output(emit, all.shape, source.elementType);
  if (fillsRest)
    all.clear(output);
  Expr one = emit.index(1), words = mask.words;
  Value bits = mask.bits, ranks = mask.ranks;

  // How many items a word of a sparse mask has cannot be predicted, so no branch asks: a step takes
  // one item, or passes an empty word. The hardware does not follow, so a second cursor prefetches.
  auto writeSparse = [&](const Stored &line, Expr firstWord, Span places) {
    constexpr int64_t kWordsAhead = 48;
    auto advance = [&](Expr word, Expr left) {
      Expr rest = left & (left - 1), movesOn = one.when(rest.equals(0), 0);
      Expr next = emit.load(bits, (word + 1).min(words - 1));
      return Values{word + movesOn, rest | (next & (emit.index(0) - movesOn))};
    };
    auto locate = [&](Expr word, Expr left) {
      return line.start.front() + (word * kWordBits + left.lowestBit()).when(left.differs(0), 0);
    };
    auto step = [&](ArrayRef<Expr> at) {
      emit.prefetch(line.tensor, {locate(at[3], at[4]), one});
      output.store(at[0], emit.create<tensor::ExtractOp>(line.tensor, locate(at[1], at[2])));
      Values next = {at[0] + one.when(at[2].differs(0), 0)};
      next.append(advance(at[1], at[2]));
      next.append(advance(at[3], at[4]));
      return next;
    };
    emit.loopWhile(
        {places.start, firstWord, emit.load(bits, firstWord), firstWord + kWordsAhead,
         emit.index(0)},
        [&](ArrayRef<Expr> at) { return at[0] < places.end(); }, step);
  };

  // Writes the items of `range` words of a line. A vector may spill into the places after them.
  auto writeWords = [&](const Node &node, Expr line, Span range) {
    Part part = node.parts.front();
    if (node.parts.size() > 1)
      part = {node.length, [&](Expr at, Expr present) { return descend(emit, node, at, present); }};
    Expr end = emit.load(ranks, range.end()).min(room);
    emit.loop(range.start, range.end(), one, [&](Expr word) {
      Expr first = (word * kWordBits).min(part.length),
           items = (part.length - first).min(kWordBits);
      Expr own = emit.load(bits, word);
      own = keepLow(emit, own, items % kWordBits).when(items < kWordBits, own);
      Expr place = emit.load(ranks, word).min(end), count = countOnes(emit, own).min(end - place);
      Expr cell = line * room + place;
      if (!part.stored) {
        forEachBit(emit, own, count, [&](Expr number, Expr bit) {
          output.writeItem(part, axis, first + bit, cell + number);
        });
        return;
      }
      ArrayRef<Expr> start = part.stored->start;
      Value from =
          emit.slice(part.stored->tensor, {start.back() + first, items}, start.drop_back());
      Value to = emit.create<memref::SubViewOp>(output.getMemory(), Values{cell},
                                                Values{end - place}, Values{one});
      emit.create<CompressOp>(to, from, own, count);
    });
  };

  auto writePart = [&](Expr line, Span range) {
    Node node = all.findLine(line);
    const std::optional<Stored> &stored = node.parts.front().stored;
    if (node.parts.size() > 1 || !stored || stored->start.size() > 1)
      return writeWords(node, line, range);
    Expr first = emit.load(ranks, range.start).min(room);
    Expr count = emit.load(ranks, range.end()).min(room) - first;
    emit.ifThen((count < range.length * 6) & (node.length >= mask.size),
                [&] { writeSparse(*stored, range.start, {line * room + first, count}); },
                [&] { writeWords(node, line, range); });
  };

  // A task has some words of one line, or several whole lines.
  constexpr int64_t kTaskWords = 2048;
  Expr taskWords = emit.index(kTaskWords), parts = words.ceilDiv(taskWords);
  forEachChunk(emit, all.lines * parts, (taskWords / words).max(1), [&](Expr, Span own) {
    emit.loop(own.start, own.end(), one, [&](Expr number) {
      Expr first = number % parts * taskWords;
      writePart(number / parts, {first, taskWords.min(words - first)});
    });
  });
  return output.toTensor();
}

/// Other items are gathered by a list of their positions.
static Value gatherKept(const Mask &mask, const View &source, size_t axis, Expr room,
                        bool fillsRest) {
  LinalgEmitter &emit = mask.emit;
  Value positions = mask.listPositions(room);
  Exprs shape = source.sizes;
  shape[axis] = room;
  Expr count = mask.count().min(room);
  View kept = mapAxis(emit, source, axis, shape, [&](const Node &line, Expr, Expr present) {
    auto pick = [&, line](Expr place, Expr isKept) {
      Value position = emit.choose(isKept, [&] { return emit.load(positions, place); });
      return descendWithin(emit, line, emit(position), Expr(), isKept);
    };
    return Node::of(line.rank, {count.when(present, 0), pick});
  });
  kept.isScattered = true;
  kept.hasSpareItems = fillsRest;
  return emit.target.writeDense(emit, kept);
}

static bool hasStoredLines(LinalgEmitter &emit, const View &source, size_t axis) {
  LinalgEmitter::Scratch scratch(emit);
  Node line = descendWithin(emit, source.root(), Exprs(axis, emit.index(0)), Exprs(axis));
  return line.parts.size() == 1 && line.parts.front().stored;
}

Value CpuTarget::compress(const Mask &mask, const View &source, size_t axis, Expr room,
                          bool fillsRest) const {
  if (axis + 1 == source.getRank())
    return compressCells(mask, source, axis, room, fillsRest);
  LinalgEmitter &emit = mask.emit;
  Expr cells = emit.product(ArrayRef(source.sizes).drop_front(axis + 1));
  return emit.chooseTensor(
      hasStoredLines(emit, source, axis) ? cells.equals(1) : emit.boolean(false),
      [&] { return compressCells(mask, source, axis, room, fillsRest); },
      [&] { return gatherKept(mask, source, axis, room, fillsRest); });
}

} // namespace mlir::jagged
