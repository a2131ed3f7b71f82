// Reductions on a CPU: tasks take rows, and vectors take a row's items or an item's cells.

#include "CpuTarget.h"
#include "Nests.h"
#include "Teams.h"

#include "Lowering/Loops/Order.h"
#include "Lowering/Loops/Parallel.h"
#include "Lowering/Loops/Reduce.h"
#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

namespace mlir::jagged {
namespace {

class TaskReducer : Reducer {
public:
  TaskReducer(LinalgEmitter &emit, const View &rows, const RowReduction &reduction)
      : Reducer(emit, rows, reduction) {
    if (isa<FloatType>(numbers.getType()) && (kind == Reduction::Max || kind == Reduction::Min)) {
      floats = numbers;
      numbers =
          Numbers(emit, emit.builder.getIntegerType(floats->getType().getIntOrFloatBitWidth()),
                  /*widens=*/false);
    }
  }

  Value emitTasks() {
    NestOutput output(emit, shape, type);
    Expr cells = output.getItemCells(0), count = shape.front().when(emit.product(shape) > 0, 0);
    bool hasFewCells = cells.getConstant().value_or(kFewCells + 1) <= kFewCells;
    std::optional<NestOutput> sums;
    Expr grain = findGrain(count, cells), sumCells = countSumCells(cells);
    if (!hasFewCells)
      sums.emplace(emit, Exprs{count.ceilDiv(grain), sumCells}, numbers.getType());
    Expr groupRows = (count / turns).max(1);
    auto numberAt = [&](Expr step) {
      return turns == 1 ? step : step % groupRows * turns + step / groupRows;
    };
    forEachChunk(emit, count, grain, [&](Expr task, Span own) {
      forEachRow(own, output, [&](Expr step) {
        Expr number = numberAt(step);
        Node row = findRow(number);
        // The hardware does not follow results that lie so far apart.
        if (turns != 1)
          output.prefetch({(number + 8 * turns) * cells, cells});
        auto findLater = [&](int64_t steps) {
          return findRow(numberAt((step + steps).min(count - 1)));
        };
        Lookahead ahead = rows.followsStorage && row.parts.size() == 1 && row.parts[0].reach
                              ? Lookahead(emit, row)
                              : Lookahead(emit, row, rows.isScattered, findLater);
        llvm::SaveAndRestore<const Lookahead *> looking(lookahead, &ahead);
        if (inner.empty())
          return output.store(number, finish(combineCell(row, {}), row.length));
        if (hasFewCells) {
          for (auto [cell, total] : llvm::enumerate(combineFewCells(row, ahead)))
            output.store(number * cells + cell, finish(total, row.length));
          return;
        }
        Expr first = task * sumCells;
        accumulate(row, *sums, {first, cells}, ahead);
        emit.loop(emit.index(0), cells, emit.index(1), [&](Expr cell) {
          output.store(number * cells + cell, finish(sums->load(first + cell), row.length));
        });
      });
    });
    return output.toTensor();
  }

  /// Each row is used while it is in the task's own cells.
  void emitTasksFor(const RowUser &user) {
    // Such rows mostly have one item, so the next is too near.
    constexpr int64_t kRowsAhead = 16;
    Expr cells = emit.product(inner), count = shape.front();
    Expr grain = findGrain(count, cells), sumCells = countSumCells(cells);
    NestOutput sums(emit, {count.ceilDiv(grain), sumCells}, numbers.getType());
    forEachChunk(emit, count, grain, [&](Expr task, Span own) {
      emit.loop(own.start, own.end(), emit.index(1), [&](Expr number) {
        Expr first = task * sumCells;
        user.prefetch((number + kRowsAhead).min(count - 1));
        Node row = findRow(number);
        accumulate(row, sums, {first, cells}, Lookahead(emit, row));
        user.use(LaneTeam(emit), number,
                 [&](Expr cell) { return finish(sums.load(first + cell), row.length); });
      });
    });
  }

private:
  static constexpr int64_t kFewCells = 7, kShortItems = 64;
  /// The sums that a loop carries fill half of the registers of AVX2.
  static constexpr int64_t kCarriedBytes = 256;

  /// The rows of a task.
  Expr findGrain(Expr count, Expr cells) const {
    // Where the items cannot be counted, a row is taken to have a few.
    Expr work = (itemCount ? itemCount + count : count * 16) * cells;
    return count.ceilDiv(work.ceilDiv(getChunkSize(emit) * 4).max(1)).max(1);
  }

  /// Threads that wrote to one cache line would take it from each other at every item.
  Expr countSumCells(Expr cells) const {
    return (cells * (sumsInBlocks() ? 3 : 1)).ceilDiv(32) * 32;
  }

  void forEachRow(Span own, const NestOutput &output, function_ref<void(Expr)> body) const {
    if (!rows.layout || rows.layout->uniformLength(0) || rows.comparesRows || !inner.empty() ||
        turns != 1)
      return emit.loop(own.start, own.end(), emit.index(1), body);
    auto clear = [&](Expr number) {
      output.store(number, finish(numbers.getIdentity(kind), emit.index(0)));
      return rows.layout->isEmpty(0, number);
    };
    forEachBusyRow(emit, own, itemCount * 2 < shape.front(), clear, body);
  }

  Value finish(Value number, Expr length) const override {
    if (!floats)
      return Reducer::finish(number, length);
    Value real = fromFloatKey(emit, emit(number), floats->getType(), kind == Reduction::Max);
    return floats->toElement(emit(real).when(length > 0, emit.zero(real.getType())));
  }

  Value readTerm(const Node &row, const Part &part, Expr position,
                 ArrayRef<Expr> cell) const override {
    lookahead->step(&part - row.parts.data(), position);
    return toTerm(Reducer::readTerm(row, part, position, cell));
  }

  /// An item as `numbers` holds it.
  Value toTerm(Value item) const {
    return floats ? toFloatKey(emit, item, kind == Reduction::Max) : item;
  }

  /// Whether an item is only arithmetic on loads that `suit`.
  bool isArithmeticOn(const Part &part, function_ref<bool(tensor::ExtractOp)> suit) const {
    if (isInOrder || !inner.empty() || !type.isIntOrFloat())
      return false;
    LinalgEmitter::Scratch scratch(emit);
    part.at(emit.index(0), emit.boolean(true));
    return llvm::all_of(*emit.builder.getBlock(), [&](Operation &op) {
      if (auto load = dyn_cast<tensor::ExtractOp>(op))
        return load.getIndices().size() == 1 && load.getType().isIntOrFloat() && suit(load);
      return isa_and_present<arith::ArithDialect>(op.getDialect());
    });
  }

  bool suitsMasks(const Part &part) const {
    return isArithmeticOn(
        part, [](tensor::ExtractOp load) { return load.getType().getIntOrFloatBitWidth() >= 32; });
  }

  bool hasLanes(const Part &part) const override {
    return isArithmeticOn(part,
                          [](tensor::ExtractOp load) { return isContiguous(load.getTensor()); });
  }

  /// Where a short row ends cannot be predicted. So it is taken in whole steps, which LLVM makes
  /// masked vectors of, and most rows are one step.
  Value combineInMaskedSteps(const Part &part, Value start) const {
    constexpr int64_t kItemsAhead = 256;
    auto addStep = [&](Expr first, ArrayRef<Expr> before) {
      // The hardware does not follow masked loads.
      if (!rows.isScattered)
        emit.prefetchFor(Miss::Cells, [&] { part.at(first + kItemsAhead, emit.boolean(true)); });
      // A narrow count makes masks as narrow as the items.
      Expr left = (part.length - first).to(emit.builder.getI32Type());
      auto addLane = [&](Expr lane, ArrayRef<Expr> carried) {
        Value term = emit.choose(
            carried[1] > 0, [&] { return part.at(first + lane, emit.boolean(true)).element; },
            [&] { return floats.value_or(numbers).getIdentity(kind); });
        return Values{numbers.combine(kind, carried[0], toTerm(term), /*inAnyOrder=*/true),
                      carried[1] - 1};
      };
      return Values{emit.loop(emit.index(0), emit.index(kMaskedLanes), emit.index(1),
                              Values{before[0], left}, addLane)[0]};
    };
    return emit.loop(emit.index(0), part.length.max(1), emit.index(kMaskedLanes), start,
                     addStep)[0];
  }

  /// For narrow items, which AVX2 cannot load under a mask, so that LLVM would not try.
  Value combineInLanes(const Part &part, Value start) const {
    Monoid monoid = {{numbers.getIdentity(kind)}, [&](ValueRange earlier, ValueRange later) {
                       return Values{numbers.combine(kind, earlier[0], later[0])};
                     }};
    Values total = LaneTeam(emit).combine(part.length, emit.index(0), monoid, [&](Expr position) {
      return Values{toTerm(part.at(position, emit.boolean(true)).element)};
    });
    return numbers.combine(kind, start, total[0]);
  }

  Value combinePart(const Node &row, const Part &part, ArrayRef<Expr> cell,
                    Value start) const override {
    auto combineAll = [&] { return Values{Reducer::combinePart(row, part, cell, start)}; };
    if (!isArithmeticOn(part, [](tensor::ExtractOp) { return true; }))
      return combineAll()[0];
    auto combineShort = [&] {
      return Values{suitsMasks(part) ? combineInMaskedSteps(part, start)
                                     : combineInLanes(part, start)};
    };
    return emit.ifElse(part.length <= kShortItems, combineShort, combineAll)[0];
  }

  /// Cells that do not fill a vector are combined in registers, since memory would add its latency
  /// to every item.
  Values combineFewCells(const Node &row, const Lookahead &ahead) const {
    Values totals(*emit.product(inner).getConstant(), numbers.getIdentity(kind));
    for (const Part &part : row.parts) {
      auto addItem = [&](Expr position, ArrayRef<Expr> before) {
        ahead.step(&part - row.parts.data(), position);
        Node item = part.at(position, emit.boolean(true));
        Values after;
        for (Expr total : before) {
          Exprs cell = emit.delinearize(emit.index(after.size()), inner);
          Value term = toTerm(descendWithin(emit, item, cell, inner).element);
          after.push_back(numbers.combine(kind, total, term));
        }
        return after;
      };
      totals = combineBlocks(part, totals, [&](Span items, ValueRange before) {
        return toValues(emit.loop(items.start, items.end(), emit.index(1), before, addItem));
      });
    }
    return totals;
  }

  /// Whether an item is whole vectors of loads and of arithmetic that suits lanes.
  bool suitsRegisters(const Part &part) const {
    if (inner.size() != 1 || inner[0].getConstant().value_or(0) < 8 ||
        *inner[0].getConstant() % 8 != 0 || !isLaneElement(numbers.getType()))
      return false;
    LinalgEmitter::Scratch scratch(emit);
    Node item = part.at(emit.index(0), emit.boolean(true));
    if (item.parts.size() != 1)
      return false;
    LinalgEmitter::Scratch own(emit);
    Block &cell = *emit.builder.getBlock();
    item.parts[0].at(emit(cell.addArgument(inner[0].getType(), emit.loc)), emit.boolean(true));
    return llvm::all_of(cell, [](Operation &op) {
      if (auto load = dyn_cast<tensor::ExtractOp>(op))
        return isLaneElement(load.getType());
      return op.getNumResults() == 1 && suitsLanes(&op) &&
             !llvm::any_of(op.getOperandTypes(), llvm::IsaPred<BFloat16Type>);
    });
  }

  /// A pass over the items for each stretch of cells. Only the first has to `prefetch`.
  void accumulateInRegisters(const Part &part, Span items, const NestOutput &sums, Expr first,
                             function_ref<void(Expr)> prefetch) const {
    auto takeStretch = [&](Expr start, int64_t count, bool prefetches) {
      // LLVM would compute all terms of one wide vector before it adds any, and so spill the sums.
      int64_t lanes = std::gcd(count, kMaskedLanes);
      LaneTeam(emit).visit(emit.index(lanes), emit.index(lanes), [&](Expr lane) {
        Exprs cells = llvm::map_to_vector(llvm::seq(count / lanes),
                                          [&](int64_t n) { return start + lane + n * lanes; });
        auto addItem = [&](Expr position, ArrayRef<Expr> before) {
          if (prefetches)
            prefetch(position);
          return addCells(part.at(position, emit.boolean(true)), cells, before);
        };
        Values before = llvm::map_to_vector(cells, [&](Expr n) { return sums.load(first + n); });
        Exprs after = emit.loop(items.start, items.end(), emit.index(1), before, addItem);
        for (auto [cell, sum] : llvm::zip_equal(cells, after))
          sums.store(first + cell, sum);
      });
    };
    int64_t most = kCarriedBytes / getElementBytes(numbers.getType());
    int64_t cells = *inner[0].getConstant(), head = (cells - 1) % most + 1;
    takeStretch(emit.index(0), head, /*prefetches=*/true);
    if (cells > head)
      emit.loop(emit.index(head), inner[0], emit.index(most),
                [&](Expr start) { takeStretch(start, most, /*prefetches=*/false); });
  }

  Values addCells(const Node &item, ArrayRef<Expr> cells, ArrayRef<Expr> sums) const {
    auto addEach = [&](bool isWhole) {
      return llvm::map_to_vector(llvm::seq(cells.size()), [&](size_t n) -> Value {
        auto add = [&] {
          Value term = toTerm(item.parts[0].at(cells[n], emit.boolean(true)).element);
          return numbers.combine(kind, sums[n], term);
        };
        return isWhole ? add() : emit.choose(cells[n] < item.length, add, [&] { return sums[n]; });
      });
    };
    return toValues(emit.ifElse(
        item.length >= inner[0], [&] { return addEach(true); }, [&] { return addEach(false); }));
  }

  /// Item by item, so that each is found once and its cells are combined in vectors. Twice as many
  /// cells after those of the sums hold the totals of earlier blocks, and their losses.
  void accumulate(const Node &row, const NestOutput &sums, Span cells,
                  const Lookahead &ahead) const {
    auto forEachCell = [&](void (LongSum::*step)() const) {
      emit.loop(cells.start, cells.end(), emit.index(1), [&](Expr cell) {
        (LongSum{numbers, sums, sums, cell, cell + cells.length, cells.length}.*step)();
      });
    };
    Expr isLong =
        sumsInBlocks() ? row.length > getFirstTerms(row.parts.front()) : emit.boolean(false);
    sums.fill(cells, numbers.getIdentity(kind));
    emit.ifThen(isLong,
                [&] { sums.fill({cells.end(), cells.length * 2}, numbers.getIdentity(kind)); });
    for (const Part &part : row.parts) {
      auto addItems = [&](Span items, ValueRange) {
        if (suitsRegisters(part)) {
          accumulateInRegisters(part, items, sums, cells.start, [&](Expr position) {
            ahead.step(&part - row.parts.data(), position);
          });
          return Values();
        }
        emit.loop(items.start, items.end(), emit.index(1), [&](Expr position) {
          ahead.step(&part - row.parts.data(), position);
          forEachElement(emit, part.at(position, emit.boolean(true)), inner, cells.start,
                         [&](Expr cell, Value element) {
                           sums.store(cell,
                                      numbers.combine(kind, sums.load(cell), toTerm(element)));
                         });
        });
        return Values();
      };
      forEachBlock(part, {}, addItems, [&](ValueRange) {
        forEachCell(&LongSum::carry);
        return Values();
      });
    }
    emit.ifThen(isLong, [&] { forEachCell(&LongSum::end); });
  }

  /// Set if `numbers` are integers that stand for these.
  std::optional<Numbers> floats;
  /// That of the row which is being emitted.
  const Lookahead *lookahead = nullptr;
};

} // namespace

void LongSum::carry() const {
  auto [carried, lost] =
      numbers.carry(totals.load(total),
                    numbers.combine(Reduction::Sum, sums.load(sum), totals.load(total + cells)));
  totals.store(total, carried);
  totals.store(total + cells, lost);
  sums.store(sum, numbers.getIdentity(Reduction::Sum));
}

void LongSum::end() const {
  Value last = numbers.combine(Reduction::Sum, sums.load(sum), totals.load(total + cells));
  sums.store(sum, numbers.combine(Reduction::Sum, totals.load(total), last));
}

Value CpuTarget::reduce(LinalgEmitter &emit, const View &rows,
                        const RowReduction &reduction) const {
  return TaskReducer(emit, rows, reduction).emitTasks();
}

void CpuTarget::reduceFor(LinalgEmitter &emit, const View &rows, const RowReduction &reduction,
                          const RowUser &user) const {
  TaskReducer(emit, rows, reduction).emitTasksFor(user);
}

} // namespace mlir::jagged
