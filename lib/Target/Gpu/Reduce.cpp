// Reductions on a GPU, balanced by items. One launch combines the later pieces of long rows, each
// on its own. A second takes the first piece of each row, and joins the others to it.

#include "GpuTarget.h"
#include "Launch.h"

#include "Lowering/Loops/Output.h"
#include "Lowering/Loops/Reduce.h"
#include "Lowering/Loops/Sort.h"

namespace mlir::jagged {
namespace {

class GridReducer : Reducer {
public:
  GridReducer(LinalgEmitter &emit, const View &rows, const RowReduction &reduction)
      : Reducer(emit, rows, reduction), cells(emit.product(inner)),
        sharesRows(inner.empty() && !isInOrder && numbers.getType().isIntOrFloat() &&
                   numbers.getType().getIntOrFloatBitWidth() <= 64),
        // Each finds an item once for all its cells, and a warp's loads still fill their sectors.
        ownCells(cells.getConstant().value_or(1) % kWarpThreads == 0 ? 4 : 1),
        itemThreads(cells / ownCells) {}

  Value emitGrid() {
    Output output(emit, shape, type);
    if (places)
      emitPieces();
    Expr lanes = emit.index(1);
    if (sharesRows) {
      // A lane has about 8 items, or 8 lanes share a row whose length cannot be guessed.
      Expr mean = itemCount ? itemCount / shape.front().max(1) : emit.index(64);
      lanes = emit.index(1) << (countBits(emit, mean / 16).min(5));
    }
    Expr threads = shape.front() * itemThreads * lanes;
    emitLaunch(emit, threads.ceilDiv(kBlockThreads), [&](Thread &thread) {
      Team team = join(thread, lanes);
      store(team, output, shape.front(), [&](Expr number) { return reduceRow(team, number); });
    });
    return output.toTensor();
  }

private:
  /// The threads that share a row or a piece. They split either its items or the cells of an item.
  struct Team {
    Thread &thread;
    Expr number, lane, lanes;
    Exprs cells;
  };

  Team join(Thread &thread, Expr lanes) const {
    Expr size = (lanes * itemThreads).max(1), own = thread.getGridNumber() % size;
    Team team = {
        thread, thread.getGridNumber() / size, sharesRows ? own : emit.index(0), lanes, {}};
    for (int64_t step : llvm::seq(ownCells))
      team.cells.push_back(sharesRows ? emit.index(0) : own + itemThreads * step);
    return team;
  }

  /// Each of `count` teams computes its cells of `output`.
  void store(const Team &team, const Output &output, Expr count,
             function_ref<Values(Expr)> compute) const {
    if (!sharesRows)
      return emit.ifThen(team.number < count, [&] {
        for (auto [cell, element] : llvm::zip_equal(team.cells, compute(team.number)))
          output.store(team.number * cells + cell, element);
      });
    // The results of a block leave together, so that they fill their sectors.
    Thread &thread = team.thread;
    Value element = compute(team.number.min(count - 1)).front();
    List results = thread.share(kBlockThreads, element.getType());
    emit.ifThen(team.lane.equals(0), [&] { results.store(thread.number / team.lanes, element); });
    thread.waitForBlock();
    Expr teams = emit.index(kBlockThreads) / team.lanes, own = thread.block * teams + thread.number;
    emit.ifThen((thread.number < teams) & (own < count),
                [&] { output.store(own, results[thread.number]); });
  }

  /// A piece is kept at the number of the stretch of `pieceItems` items that it starts in. The
  /// first of a row is no shorter than that, so two never start in the same.
  void emitPieces() {
    Part any = {};
    // The sums of a gradient are in the blocks that every target has. Otherwise a giant row gets
    // about as many pieces as each has items.
    pieceItems =
        isInOrder
            ? emit.index(getBlockTerms(any))
            : (emit.index(1) << (countBits(emit, itemCount) / 2)).max(sharesRows ? 1024 : 256);
    firstItems = isInOrder ? emit.index(getFirstTerms(any)) : pieceItems;
    Expr longest = rows.sizes[1] ? rows.sizes[1] : itemCount;
    if (longest.getConstant().value_or(INT64_MAX) <= 256) {
      firstItems = {};
      return;
    }
    stretches = (itemCount / pieceItems + 1).when(longest > firstItems, 0);
    partials.emplace(emit, Exprs{stretches, cells}, numbers.getType());
    Expr lanes = emit.index(sharesRows ? kWarpThreads : 1);
    Expr threads = (stretches * itemThreads * lanes).when(shape.front() > 0, 0);
    emitLaunch(emit, threads.ceilDiv(kBlockThreads), [&](Thread &thread) {
      Team team = join(thread, lanes);
      store(team, *partials, stretches, [&](Expr stretch) { return combinePiece(team, stretch); });
    });
  }

  Values combinePiece(const Team &team, Expr stretch) const {
    Expr item = stretch * pieceItems, number = places->rowOf(item).min(shape.front() - 1);
    Node row = findRow(number);
    Expr skipped = item - places->startOf(number);
    Expr start = firstItems + (skipped - firstItems).max(0).ceilDiv(pieceItems) * pieceItems;
    auto combine = [&] {
      Node piece = slice(emit, row, {start, pieceItems.min(row.length - start)});
      return joinLanes(team, combineOwn(team, piece));
    };
    return toValues(emit.ifElse((start < row.length) & (start - skipped).isBelow(pieceItems),
                                combine,
                                [&] { return Values(ownCells, numbers.getIdentity(kind)); }));
  }

  Values reduceRow(const Team &team, Expr number) const {
    Node row = findRow(number);
    Values sums = combineOwn(
        team, firstItems ? slice(emit, row, {emit.index(0), row.length.min(firstItems)}) : row);
    if (firstItems)
      sums = toValues(emit.ifElse((row.length > firstItems) & (stretches > 0),
                                  [&] { return addPieces(team, number, row.length, sums); },
                                  [&] { return sums; }));
    return llvm::map_to_vector(joinLanes(team, sums),
                               [&](Value sum) { return finish(sum, row.length); });
  }

  Values addPieces(const Team &team, Expr number, Expr length, const Values &firstSums) const {
    Expr first = ((places->startOf(number) + firstItems) / pieceItems).min(stretches);
    Expr count = (length - firstItems).ceilDiv(pieceItems).min(stretches - first);
    auto add = [&](Expr step, ArrayRef<Expr> state) {
      Expr place = (first + team.lane + step * team.lanes) * cells;
      Values next = sumsInBlocks() ? carry(toValues(state)) : toValues(state);
      for (auto [own, cell] : llvm::enumerate(team.cells)) {
        Value piece = partials->load(place + cell);
        next[own] = sumsInBlocks() ? piece : numbers.combine(kind, next[own], piece);
      }
      return next;
    };
    Values state = loopWithLoadsAhead(emit, countOwn(team, count), 4,
                                      sumsInBlocks() ? startBlocks(firstSums) : firstSums, add);
    return sumsInBlocks() ? endBlocks(state) : state;
  }

  /// How many of `count` things a lane has, if the lanes take turns.
  static Expr countOwn(const Team &team, Expr count) {
    return (count - team.lane + team.lanes - 1) / team.lanes;
  }

  /// What a thread makes of its items of `row`, for each of its cells.
  Values combineOwn(const Team &team, const Node &row) const {
    Values sums(ownCells, numbers.getIdentity(kind));
    SmallVector<Exprs> positions =
        llvm::map_to_vector(team.cells, [&](Expr cell) { return emit.delinearize(cell, inner); });
    for (const Part &part : row.parts) {
      auto addItem = [&](Expr step, ArrayRef<Expr> before) {
        Node item = part.at(team.lane + step * team.lanes, emit.boolean(true));
        Values after;
        for (auto [sum, position] : llvm::zip_equal(before, positions))
          after.push_back(
              numbers.combine(kind, sum, descendWithin(emit, item, position, inner).element));
        return after;
      };
      int64_t steps = countSteps([&] { addItem(emit.index(0), emit.wrap(sums)); });
      sums = combineBlocks({countOwn(team, part.length), nullptr}, sums,
                           [&](Span block, ValueRange before) {
                             return loopWithLoadsAhead(emit, block.length, steps, before,
                                                       [&](Expr step, ArrayRef<Expr> own) {
                                                         return addItem(block.start + step, own);
                                                       });
                           });
    }
    return sums;
  }

  /// The turns of a loop to take together, for which there are registers and compile time.
  int64_t countSteps(function_ref<void()> emitTurn) const {
    LinalgEmitter::Scratch scratch(emit);
    emitTurn();
    int64_t ops = 0;
    emit.builder.getBlock()->walk(
        [&](Operation *op) { ops += isa<arith::ConstantOp>(op) ? 0 : 1; });
    return ops > 120 ? 1 : isInOrder && ops <= 60 ? 8 : 4;
  }

  /// Gives each lane what its whole team has.
  Values joinLanes(const Team &team, const Values &sums) const {
    if (!sharesRows)
      return sums;
    auto exchange = [&](ArrayRef<Expr> state) {
      Expr distance = state[0] / 2;
      Value other = team.thread.shuffle(state[1], gpu::ShuffleMode::XOR, distance);
      return Values{distance, numbers.combine(kind, state[1], other)};
    };
    return {emit.loopWhile(
        {team.lanes, emit(sums.front())}, [](ArrayRef<Expr> state) { return state[0] > 1; },
        exchange)[1]};
  }

  const Expr cells;
  /// Whether lanes split the items of a row.
  const bool sharesRows;
  /// The cells of an item that one thread has, and the threads that have one item.
  const int64_t ownCells;
  const Expr itemThreads;
  /// These are null unless rows may have pieces.
  Expr firstItems, pieceItems, stretches;
  std::optional<Output> partials;
};

} // namespace

Value GpuTarget::reduce(LinalgEmitter &emit, const View &rows,
                        const RowReduction &reduction) const {
  return GridReducer(emit, rows, reduction).emitGrid();
}

} // namespace mlir::jagged
