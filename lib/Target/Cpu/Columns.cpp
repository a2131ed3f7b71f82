#include "Columns.h"

#include "Lowering/Loops/Buffer.h"
#include "Lowering/Loops/Parallel.h"
#include "Nests.h"

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Support/CacheLine.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

constexpr int64_t kFewColumns = 128, kGroupColumns = 4;
/// An item of at least so many cells is copied in blocks, and has one place. A smaller one has a
/// place for each cell.
constexpr int64_t kLeastBlockCells = 4, kMostItemBytes = 2048;
/// With this many lines, a list of any length is small beside the result.
constexpr int64_t kManyLines = 8;

/// Copies the same cells, its columns, from each line of the input. A line has the cells from
/// the picked axis on. The lines of a plane are evenly spaced.
class ColumnWriter {
public:
  /// `places` says where in a line each column lies, and `shape` is that of the result. Unless it
  /// is null, `pickedLines` lists those of a contiguous input.
  ColumnWriter(LinalgEmitter &emit, Value input, unsigned axis, const Buffer &places,
               ArrayRef<Expr> shape, const Buffer *pickedLines)
      : emit(emit), input(input), flat(isContiguous(input) ? emit.flatten(input) : nullptr),
        type(getElementType(input)), places(places), pickedLines(pickedLines),
        output(emit, shape, type), planes(shape.take_front(flat ? 0 : axis - 1)),
        height(emit.product(shape.take_front(axis).drop_front(planes.size()))),
        length(emit.product(ArrayRef(emit.shapeOf(input)).drop_front(axis))),
        count(emit.product(shape.drop_front(axis))), picks(shape[axis]),
        itemCells(emit.product(shape.drop_front(axis + 1))) {}

  Value write() const {
    constexpr int64_t kMostByColumn = 8;
    Expr isByColumn = count.equals(1) |
                      ((count <= kMostByColumn) & (length <= kLineBytes / getElementBytes(type)));
    if (pickedLines != nullptr)
      isByColumn = emit.boolean(false);
    Expr taskLines = getChunkSize(emit).ceilDiv(count.max(1)), parts = height.ceilDiv(taskLines);
    auto writePart = [&](Expr part) {
      Expr plane = part / parts, first = part % parts * taskLines;
      Lines lines = {emit.delinearize(plane, planes), plane * height, first,
                     (first + taskLines).min(height)};
      auto writeByLine = [&] {
        emit.ifThen(
            count <= kFewColumns, [&] { writeShortLines(lines); }, [&] { writeLongLines(lines); });
      };
      emit.ifThen(
          flat ? itemCells >= kLeastBlockCells : emit.boolean(false), [&] { writeItems(lines); },
          [&] { emit.ifThen(isByColumn, [&] { writeByColumn(lines); }, writeByLine); });
    };
    forEachChunk(
        emit, (emit.product(planes) * parts).when(count > 0, 0), (taskLines / height.max(1)).max(1),
        [&](Expr, Span own) { emit.loop(own.start, own.end(), emit.index(1), writePart); });
    return output.toTensor();
  }

private:
  /// The lines `[first, end)` of the plane at `position`, which `before` lines precede.
  struct Lines {
    Exprs position;
    Expr before, first, end;
  };

  /// Where a line starts in a flat input. It may lie past the last.
  Expr findLine(Expr line) const {
    return (pickedLines != nullptr ? (*pickedLines)[line.min(height - 1)] : line) * length;
  }

  /// A cell of the result, and the last index of the input's element for it.
  Exprs locate(const Lines &lines, Expr line, Expr start, Expr column, Expr place) const {
    return {(lines.before + line) * count + column, flat ? start + place : place};
  }

  /// Gives the same for the next line. LLVM would multiply for each.
  Exprs move(const Lines &lines, Expr line, ArrayRef<Expr> at) const {
    Values position = toValues(lines.position);
    position.append(flat ? Values{at[1]} : Values{line, at[1]});
    output.store(at[0], emit.create<tensor::ExtractOp>(flat ? flat : input, position));
    return {at[0] + count, flat ? at[1] + length : at[1]};
  }

  void writeShortLines(const Lines &lines) const {
    constexpr int64_t kLinesAhead = 32;
    emit.loop(lines.first, lines.end, emit.index(1), [&](Expr line) {
      Expr start = findLine(line), ahead = findLine(line + kLinesAhead) - start;
      emit.loop(emit.index(0), count, emit.index(1), [&](Expr column) {
        Exprs at = locate(lines, line, start, column, places[column]);
        if (flat)
          emit.prefetch(flat, {at[1] + ahead, emit.index(1)});
        move(lines, line, at);
      });
    });
  }

  /// Memory comes faster in its own order than in that of the picks, if those touch most of it. So
  /// each group of columns asks for its share of the next line.
  void writeLongLines(const Lines &lines) const {
    Expr share = (length * kGroupColumns).ceilDiv(count), one = emit.index(1);
    emit.loop(lines.first, lines.end, one, [&](Expr line) {
      Expr start = findLine(line), next = findLine(line + 1);
      emit.loop(emit.index(0), count, emit.index(kGroupColumns), next,
                [&](Expr group, ArrayRef<Expr> ahead) {
                  if (flat)
                    emit.prefetch(flat, {ahead[0], one});
                  Expr first = group.min(count - kGroupColumns);
                  for (int64_t column : llvm::seq(kGroupColumns))
                    move(lines, line,
                         locate(lines, line, start, first + column, places[first + column]));
                  return Values{ahead[0] + share};
                });
    });
  }

  /// Each size of block adds to the time of compiling, so there are two.
  void writeItems(const Lines &lines) const {
    int64_t most = std::clamp<int64_t>(32 / getElementBytes(type), kLeastBlockCells, 16);
    emit.ifThen(
        most > kLeastBlockCells ? itemCells >= most : emit.boolean(true),
        [&] { writeBlocks(lines, most); }, [&] { writeBlocks(lines, kLeastBlockCells); });
  }

  /// LLVM makes a vector of a block. The last of an item overlaps the one before.
  void writeBlocks(const Lines &lines, int64_t blockCells) const {
    constexpr int64_t kBytesAhead = 2048;
    Expr zero = emit.index(0), one = emit.index(1);
    Expr lead = emit.index(kBytesAhead / getElementBytes(type)).ceilDiv(count);
    emit.loop(lines.first, lines.end, one, [&](Expr line) {
      Expr start = findLine(line), ahead = findLine(line + lead) - start;
      emit.loop(zero, picks, one, [&](Expr pick) {
        Exprs at = locate(lines, line, start, pick * itemCells, places[pick]);
        emit.loop(zero, itemCells, emit.index(blockCells), [&](Expr block) {
          Expr first = block.min(itemCells - blockCells);
          emit.prefetch(flat, {at[1] + first + ahead, one});
          Values cells;
          for (int64_t cell : llvm::seq(blockCells))
            cells.push_back(emit.create<tensor::ExtractOp>(flat, at[1] + first + cell));
          for (auto [cell, element] : llvm::enumerate(cells))
            output.store(at[0] + first + cell, element);
        });
      });
    });
  }

  /// The hardware follows a column, and a block of short lines stays in the cache for the next.
  void writeByColumn(const Lines &lines) const {
    constexpr int64_t kBlockLines = 256, kGroupLines = 4;
    emit.loop(lines.first, lines.end, emit.index(kBlockLines), [&](Expr first) {
      Expr end = (first + kBlockLines).min(lines.end), rest = end - (end - first) % kGroupLines;
      emit.loop(emit.index(0), count, emit.index(1), [&](Expr column) {
        auto moveGroups = [&](Expr from, Expr to, int64_t size, ArrayRef<Expr> start) {
          return emit.loop(from, to, emit.index(size), toValues(start),
                           [&](Expr group, ArrayRef<Expr> carried) {
                             Exprs at(carried);
                             for (int64_t line : llvm::seq(size))
                               at = move(lines, group + line, at);
                             return toValues(at);
                           });
        };
        Exprs start = locate(lines, first, findLine(first), column, places[column]);
        moveGroups(rest, end, 1, moveGroups(first, rest, kGroupLines, start));
      });
    });
  }

  LinalgEmitter &emit;
  /// `flat` is null if the input may have gaps. Then the picked axis is its last.
  Value input, flat;
  Type type;
  const Buffer &places;
  const Buffer *pickedLines;
  NestOutput output;
  Exprs planes;
  /// The lines in a plane, and the cells in a line of the input and of the result.
  Expr height, length, count, picks, itemCells;
};

/// Lists the cells that `picks` take from an axis of `size`, and counts the picks. Each is checked
/// here, once for all lines, and a bad one becomes 0. Its entries are `step` apart in the result.
Expr listPlaces(LinalgEmitter &emit, const IndexItem &picks, Expr size, Expr itemCells,
                Expr itemPlaces, const Buffer &places, Expr step) {
  Expr zero = emit.index(0), one = emit.index(1);
  auto add = [&](Expr entry, ArrayRef<Expr> before) {
    Value pick = emit.create<tensor::ExtractOp>(picks.getOperand(), entry);
    Expr place = entry;
    if (picks.kind == IndexItem::Array) {
      Position position(emit, pick);
      auto [found, valid] = position.resolve(size);
      emit.checkData(valid, Fault::IndexOutOfRange, picks.axis, entry * step,
                     position.listNumbers(size));
      place = found.when(valid, 0);
    }
    emit.loop(zero, itemPlaces, one, [&](Expr cell) {
      places.store(before[0] * itemPlaces + cell, place * itemCells + cell);
    });
    return Values{before[0] + (picks.kind == IndexItem::Array ? one : one.when(pick, 0))};
  };
  return emit.loop(zero, emit.dim(picks.getOperand(), 0), one, zero, add)[0];
}

/// The item that is no slice, if it is alone, has one axis, and is not the first.
IndexItem *findPicks(Indexing &indexing) {
  auto isSlice = [](const IndexItem &item) { return item.kind == IndexItem::Slice; };
  IndexItem *picks = llvm::find_if_not(indexing.items, isSlice), *end = indexing.items.end();
  bool suits = picks != end && picks->isArrayOrMask() && picks->axis > 0 &&
               Axes::of(picks->getOperand().getType()).size() == 1 &&
               std::all_of(picks + 1, end, isSlice);
  return suits ? picks : nullptr;
}

/// Of `a[i[:, None], j]`, makes the first item a slice and the second a list. It gives the first as
/// a list, and whether the arrays have that form.
std::optional<std::pair<IndexItem, Expr>> takeLines(LinalgEmitter &emit, Indexing &indexing) {
  MutableArrayRef<IndexItem> items = indexing.items;
  auto isList = [](const IndexItem &item) {
    return item.kind == IndexItem::Array && !isFused(item.getOperand()) &&
           isContiguous(item.getOperand());
  };
  if (items.size() < 2 || indexing.broadcastRank != 2 || !isList(items[0]) || !isList(items[1]) ||
      rankOf(items[0].getOperand()) != 2 || rankOf(items[1].getOperand()) == 0 ||
      !llvm::all_of(items.drop_front(2), std::mem_fn(&IndexItem::isWhole)))
    return {};
  Exprs down = emit.shapeOf(items[0].getOperand()), across = emit.shapeOf(items[1].getOperand());
  Expr isGrid = down[1].equals(1) & emit.product(ArrayRef(across).drop_back()).equals(1) &
                (down[0] > 0) & (across.back() > 0);
  for (IndexItem &item : items.take_front(2))
    item.value = emit.flatten(item.getOperand());
  return std::pair(std::exchange(items[0], {IndexItem::Slice}), isGrid);
}

} // namespace

Value gatherColumns(LinalgEmitter &emit, GetItemOp op, Value input, const Indexing &indexing,
                    function_ref<Value()> writeMany) {
  Indexing slices = indexing;
  auto grid = isContiguous(input) ? takeLines(emit, slices) : std::nullopt;
  IndexItem *found = findPicks(slices);
  if (found == nullptr)
    return nullptr;
  IndexItem picks = *found;
  *found = {IndexItem::Slice};
  found->axis = picks.axis;
  slices.broadcastRank = 0;
  if (!llvm::all_of(slices.items, std::mem_fn(&IndexItem::isWhole)))
    input = sliceStorage(emit, slices, input).value_or(Values{nullptr})[0];
  if (!input || (!isContiguous(input) && found != &slices.items.back()))
    return nullptr;

  Exprs shape = emit.shapeOf(input);
  Expr height = shape[0], one = emit.index(1);
  if (grid)
    shape[0] = emit.dim(grid->first.getOperand(), 0);
  Expr size = shape[picks.axis], entries = emit.dim(picks.getOperand(), 0);
  Expr itemCells = emit.product(ArrayRef(shape).drop_front(picks.axis + 1));
  Expr lines = emit.product(ArrayRef(shape).take_front(picks.axis));
  int64_t elementBytes = getElementBytes(getElementType(input));
  Expr itemPlaces = itemCells.when(itemCells < kLeastBlockCells, 1);
  Expr areFew = (entries <= kFewColumns) & (entries * itemPlaces <= kFewColumns);
  // Each group of many columns must ask for at most a cache line.
  Expr areDense = (lines >= kManyLines) & itemCells.equals(1) &
                  (size * kGroupColumns <= entries * (kLineBytes / elementBytes));
  Expr suits = (itemCells - 1).isBelow(kMostItemBytes / elementBytes) & (size > 0) &
               (picks.kind == IndexItem::Mask ? areFew & entries.equals(size) : areFew | areDense);
  if (grid)
    suits = suits & grid->second & (height > 0);
  auto writeListed = [&] {
    remarkOnForm(op, "gather",
                 "if the picks are few or close together, they are found once for all lines");
    Buffer places(emit, entries * itemPlaces);
    shape[picks.axis] = listPlaces(emit, picks, size, itemCells, itemPlaces, places, one);
    std::optional<Buffer> pickedLines;
    if (grid)
      listPlaces(emit, grid->first, height, one, one, pickedLines.emplace(emit, lines), entries);
    return ColumnWriter(emit, input, picks.axis, places, shape, grid ? &*pickedLines : nullptr)
        .write();
  };
  return emit.chooseTensor(suits, writeListed, writeMany);
}

} // namespace mlir::jagged
