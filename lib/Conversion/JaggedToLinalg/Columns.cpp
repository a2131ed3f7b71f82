#include "Columns.h"

#include "Buffer.h"
#include "Nests.h"
#include "Parallel.h"

#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

const IndexItem *findPicks(const Indexing &indexing) {
  return llvm::find_if_not(indexing.items, std::mem_fn(&IndexItem::isWhole));
}

/// The input as lines of the cells from the picked axis on. A column is one cell of each line.
class Columns {
public:
  Columns(LinalgEmitter &emit, Value input, const IndexItem &picks)
      : emit(emit), input(input), picks(picks), shape(emit.shapeOf(input)),
        size(std::exchange(shape[picks.axis], emit.dim(picks.getOperand(), 0))),
        itemCells(emit.product(ArrayRef(shape).drop_front(picks.axis + 1))),
        length(size * itemCells), count(shape[picks.axis] * itemCells) {}

  Expr areFew() const {
    constexpr int64_t kMostColumns = 128, kMostItemCells = 6;
    return (itemCells - 1).isBelow(kMostItemCells) & (shape[picks.axis] <= kMostColumns) &
           (count - 1).isBelow(kMostColumns) & (size > 0);
  }

  Value write() const {
    constexpr int64_t kMostByColumn = 8;
    Type type = cast<ShapedType>(input.getType()).getElementType();
    Buffer places = findPlaces();
    Copy copy = {places, emit.flatten(input), Output(emit, shape, type)};
    Expr isByColumn = count.equals(1) |
                      ((count <= kMostByColumn) & (length <= kLineBytes / getElementBytes(type)));
    forEachChunk(emit, emit.product(ArrayRef(shape).take_front(picks.axis)),
                 getChunkSize(emit) / count.max(1), [&](Expr, Span lines) {
                   emit.ifThen(
                       isByColumn, [&] { writeByColumn(copy, lines); },
                       [&] { writeByLine(copy, lines); });
                 });
    return copy.output.toTensor();
  }

private:
  struct Copy {
    /// Where in a line each column lies.
    Buffer places;
    Value cells;
    Output output;
  };

  /// Each pick is checked once, for all lines. A bad one becomes 0.
  Buffer findPlaces() const {
    Buffer places(emit, count);
    emit.loop(emit.index(0), shape[picks.axis], emit.index(1), [&](Expr entry) {
      Position position(emit, emit.create<tensor::ExtractOp>(picks.getOperand(), entry));
      auto [place, valid] = position.resolve(size);
      emit.checkData(valid, Fault::IndexOutOfRange, picks.axis, entry, position.describe(size));
      Expr first = place.when(valid, 0) * itemCells;
      emit.loop(emit.index(0), itemCells, emit.index(1),
                [&](Expr cell) { places.store(entry * itemCells + cell, first + cell); });
    });
    return places;
  }

  void move(const Copy &copy, Expr line, Expr column, Expr place) const {
    copy.output.store(line * count + column,
                      emit.create<tensor::ExtractOp>(copy.cells, line * length + place));
  }

  void writeByLine(const Copy &copy, Span lines) const {
    constexpr int64_t kLinesAhead = 32;
    emit.loop(lines.start, lines.end(), emit.index(1), [&](Expr line) {
      emit.loop(emit.index(0), count, emit.index(1), [&](Expr column) {
        Expr place = copy.places[column];
        emit.prefetch(copy.cells, {(line + kLinesAhead) * length + place, emit.index(1)});
        move(copy, line, column, place);
      });
    });
  }

  /// The hardware follows a column, and a block of short lines stays in the cache for the next.
  void writeByColumn(const Copy &copy, Span lines) const {
    constexpr int64_t kBlockLines = 256, kGroupLines = 4;
    emit.loop(lines.start, lines.end(), emit.index(kBlockLines), [&](Expr first) {
      Expr end = (first + kBlockLines).min(lines.end()), rest = end - (end - first) % kGroupLines;
      emit.loop(emit.index(0), count, emit.index(1), [&](Expr column) {
        Expr place = copy.places[column];
        emit.loop(first, rest, emit.index(kGroupLines), [&](Expr group) {
          for (int64_t line : llvm::seq(kGroupLines))
            move(copy, group + line, column, place);
        });
        emit.loop(rest, end, emit.index(1), [&](Expr line) { move(copy, line, column, place); });
      });
    });
  }

  LinalgEmitter &emit;
  Value input;
  IndexItem picks;
  /// Of the result.
  Exprs shape;
  /// The picked axis of the input, and the cells of one position on it.
  Expr size, itemCells;
  /// The cells in a line of the input, and of the result.
  Expr length, count;
};

} // namespace

bool picksColumns(GetItemOp op) {
  Indexing indexing = op.getIndexing();
  const IndexItem *picks = findPicks(indexing), *end = indexing.items.end();
  return indexing.input.getDepth() == 0 && indexing.broadcastRank == 1 && picks != end &&
         picks->kind == IndexItem::Array && picks->axis > 0 &&
         std::all_of(picks + 1, end, std::mem_fn(&IndexItem::isWhole)) &&
         indexing.broadcastItem == picks->axis && !isFused(op.getInput()) &&
         isContiguous(op.getInput());
}

Value gatherColumns(LinalgEmitter &emit, GetItemOp op, function_ref<Value()> writeMany) {
  Columns columns(emit, op.getInput(), *findPicks(op.getIndexing()));
  return emit.ifElse(
      columns.areFew(), [&] { return Values{columns.write()}; },
      [&] { return Values{writeMany()}; })[0];
}

} // namespace mlir::jagged
