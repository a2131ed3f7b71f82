#include "Mask.h"

#include "Nests.h"
#include "Parallel.h"
#include "Scan.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

Expr countOnes(LinalgEmitter &emit, Expr bits) {
  return emit.toIndex(emit.fold<math::CtPopOp>(bits.to(emit.builder.getI64Type())));
}

/// The first `count` of `bits`, for a count from 0 to 63.
Expr keepLow(LinalgEmitter &emit, Expr bits, Expr count) {
  return bits & ((emit.index(1) << count) - 1);
}

Expr isTrue(LinalgEmitter &emit, Value tensor, ArrayRef<Expr> position) {
  Value entry = emit.create<tensor::ExtractOp>(tensor, toValues(position));
  return entry.getType().isInteger(1) ? emit(entry) : emit.toIndex(entry).differs(0);
}

Expr packWord(LinalgEmitter &emit, Expr count, function_ref<Expr(Expr)> isSet) {
  return emit.loop(emit.index(0), count, emit.index(1), emit.index(0),
                   [&](Expr bit, ArrayRef<Expr> bits) {
                     return Values{bits[0] | (emit.index(1).when(isSet(bit), 0) << bit)};
                   })[0];
}

void tag(Value result, StringRef name) {
  result.getDefiningOp()->setDiscardableAttr(name, UnitAttr::get(result.getContext()));
}

/// Visits the first `count` set bits, each with its number and its position.
Value forEachBit(LinalgEmitter &emit, Expr bits, Expr count, function_ref<void(Expr, Expr)> body) {
  return emit.loop(emit.index(0), count, emit.index(1), bits,
                   [&](Expr number, ArrayRef<Expr> left) {
                     body(number, left[0].lowestBit());
                     return Values{left[0] & (left[0] - 1)};
                   })[0];
}

} // namespace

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
  Mask general(emit, size,
               [&](Expr entry) { return isTrue(emit, tensor, emit.delinearize(entry, shape)); });
  std::tie(words, bits, ranks) = std::tie(general.words, general.bits, general.ranks);
}

Mask::Mask(LinalgEmitter &emit, Value list, const ItemWindow &window)
    : emit(emit), size(window.most) {
  packList(list, window.find);
}

void Mask::packList(Value list, const std::function<Span()> &findEntries) {
  pack([&](Expr word) {
    Span entries = findEntries();
    Expr skipped = (word * kWordBits).min(entries.length);
    Span own = {entries.start + skipped, (entries.length - skipped).min(kWordBits)};
    if (emit.form != LoopForm::Rows)
      return packWord(emit, own.length,
                      [&](Expr bit) { return isTrue(emit, list, own.start + bit); });
    Value part = emit.slice(list, own);
    Expr packed = packWord(emit, own.length, [&](Expr bit) { return isTrue(emit, part, bit); });
    tag(packed, kPackBitsTag);
    return packed;
  });
}

void Mask::pack(function_ref<Expr(Expr)> bitsOf) {
  IntegerType type = emit.builder.getI64Type();
  words = size / kWordBits + 1;
  bits = emit.generate(words, type, [&](ArrayRef<Expr> at) { return bitsOf(at[0]).to(type); });
  ranks =
      emitShortScan(emit, words, [&](Expr word) { return countOnes(emit, emit.load(bits, word)); });
}

Expr Mask::isSet(Expr position) const {
  return ((emit.load(bits, position / kWordBits) >> (position % kWordBits)) & 1).differs(0);
}

Expr Mask::rank(Expr position) const {
  Expr word = position / kWordBits;
  return emit.load(ranks, word) +
         countOnes(emit, keepLow(emit, emit.load(bits, word), position % kWordBits));
}

Expr Mask::select(Expr rank) const {
  Expr word = emit.partitionPoint(emit.index(0), words - 1,
                                  [&](Expr word) { return emit.load(ranks, word + 1) <= rank; });
  Expr left = rank - emit.load(ranks, word), own = emit.load(bits, word), bit = emit.index(0);
  for (int64_t width = kWordBits / 2; width > 0; width /= 2) {
    Expr passed = countOnes(emit, keepLow(emit, own >> bit, emit.index(width)));
    Expr movesOn = passed <= left;
    left = left - passed.when(movesOn, 0);
    bit = bit + emit.index(width).when(movesOn, 0);
  }
  return word * kWordBits + bit;
}

bool Mask::compressesWell(LinalgEmitter &emit, bool hasInnerAxes) {
  // A GPU thread that copied a whole item would not coalesce.
  return emit.form == LoopForm::Rows || (emit.form == LoopForm::GpuRows && !hasInnerAxes);
}

Value Mask::compress(const View &source, size_t axis, Expr room, bool fillsRest) const {
  Exprs shape = source.sizes;
  shape[axis] = room;
  ArrayRef<Expr> outer = ArrayRef(shape).take_front(axis);
  Output output(emit, shape, source.elementType);
  Expr one = emit.index(1), cells = output.getItemCells(axis);
  Expr lines = emit.product(outer).when(emit.product(shape) > 0, 0);
  if (fillsRest)
    emit.create<linalg::FillOp>(emit.zero(source.elementType), output.getMemory());
  auto findLine = [&](Expr line) {
    return descendWithin(emit, source.root(), emit.delinearize(line, outer), outer);
  };

  if (emit.form == LoopForm::GpuRows) {
    forEach(emit, lines * size, [&](Expr cell) {
      Exprs at = axis == 0 ? Exprs{emit.index(0), cell} : emit.delinearize(cell, {lines, size});
      Expr place = rank(at[1]);
      emit.ifThen(isSet(at[1]) & (place < room), [&] {
        output.store(at[0] * room + place,
                     descendWithin(emit, findLine(at[0]), at[1], size).element);
      });
    });
    return output.toTensor();
  }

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
      Expr cell = (line * room + place) * cells;
      if (!part.stored || node.rank > 1) {
        forEachBit(emit, own, count, [&](Expr number, Expr bit) {
          output.writeItem(part, axis, first + bit, cell + number * cells);
        });
        return;
      }
      ArrayRef<Expr> start = part.stored->start;
      Value from =
          emit.slice(part.stored->tensor, {start.back() + first, items}, start.drop_back());
      Value to = emit.create<memref::SubViewOp>(output.getMemory(), Values{cell},
                                                Values{end - place}, Values{one});
      tag(forEachBit(emit, own, count,
                     [&](Expr number, Expr bit) {
                       emit.create<memref::StoreOp>(emit.create<tensor::ExtractOp>(from, bit), to,
                                                    number);
                     }),
          kCompressTag);
    });
  };

  auto writeItems = [&](const Node &node, Expr line, Span range) {
    const std::optional<Stored> &stored = node.parts.front().stored;
    if (node.rank > 1 || node.parts.size() > 1 || !stored || stored->start.size() > 1)
      return writeWords(node, line, range);
    Expr first = emit.load(ranks, range.start).min(room);
    Expr count = emit.load(ranks, range.end()).min(room) - first;
    emit.ifThen((count < range.length * 6) & (node.length >= size),
                [&] { writeSparse(*stored, range.start, {line * room + first, count}); },
                [&] { writeWords(node, line, range); });
  };

  // Stored items of one cell each, as in a column, are packed like scalars.
  auto writePart = [&](Expr line, Span range) {
    Node node = findLine(line), scalars = node;
    scalars.rank = 1;
    const std::optional<Stored> &stored = node.parts.front().stored;
    if (node.rank == 1 || node.parts.size() > 1 || !stored)
      return writeItems(node, line, range);
    emit.ifThen(
        cells.equals(1), [&] { writeItems(scalars, line, range); },
        [&] { writeItems(node, line, range); });
  };

  // A task has some words of one line, or several whole lines.
  constexpr int64_t kTaskWords = 2048;
  Expr taskWords = (emit.index(kTaskWords) / cells.max(1)).max(1), parts = words.ceilDiv(taskWords);
  forEachChunk(emit, lines * parts, (taskWords / words).max(1), [&](Expr, Span own) {
    emit.loop(own.start, own.end(), one, [&](Expr number) {
      Expr first = number % parts * taskWords;
      writePart(number / parts, {first, taskWords.min(words - first)});
    });
  });
  return output.toTensor();
}

} // namespace mlir::jagged
