#include "Reduce.h"

#include "Nests.h"
#include "Parallel.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// Turns the bits of a float into an integer that orders as it does, with -0 before 0, and back.
Expr flipNegative(Expr bits) {
  int64_t width = bits.getType().getIntOrFloatBitWidth();
  return bits ^ ((bits >> (width - 1)) * llvm::maxIntN(width));
}

class Reducer : RowReduction {
public:
  Reducer(LinalgEmitter &emit, const View &rows, const RowReduction &reduction)
      : RowReduction(reduction), emit(emit), rows(rows), inner(ArrayRef(rows.sizes).drop_front(2)),
        shape(inner), type(numbers.getElementType()) {
    shape.insert(shape.begin(), rows.sizes.front());
    // Vectors compare integers in one step, but take several over NaNs and the signs of zeros.
    if (emit.form == LoopForm::Rows && isa<FloatType>(numbers.getType()) &&
        (kind == Reduction::Max || kind == Reduction::Min)) {
      floats = numbers;
      numbers =
          Numbers(emit, emit.builder.getIntegerType(floats->getType().getIntOrFloatBitWidth()),
                  /*widens=*/false);
    }
  }

  /// If rows are long, a GPU first combines pieces of each, so that its grid grows with them.
  Value emitCells() const {
    auto emitWhole = [&] {
      return Values{generate(shape, type, [&](Expr number, ArrayRef<Expr> cell) {
        return reduceCell(findRow(number), cell);
      })};
    };
    if (emit.form != LoopForm::GpuRows || isInOrder || !itemCount)
      return emitWhole()[0];
    Expr pieces = (itemCount / shape.front().max(1) / kPieceItems).min(kMostPieces);
    return emit.ifElse(pieces > 1, [&] { return Values{emitPieces(pieces)}; }, emitWhole)[0];
  }

  Value emitTasks() const {
    Output output(emit, shape, type);
    Expr count = shape.front().when(emit.product(shape) > 0, 0), cells = output.getItemCells(0);
    // Where the items cannot be counted, a row is taken to have a few.
    Expr work = (itemCount ? itemCount + count : count * 16) * cells;
    Expr grain = count.ceilDiv(work.ceilDiv(getChunkSize(emit) * 4).max(1)).max(1);
    std::optional<Output> sums;
    // Threads that wrote to one cache line would take it from each other at every item.
    Expr sumCells = (cells * (sumsInBlocks() ? 2 : 1)).ceilDiv(32) * 32;
    bool hasFewCells = cells.getConstant().value_or(kFewCells + 1) <= kFewCells;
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
        Lookahead ahead(emit, row, rows.isScattered, [&](int64_t steps) {
          return findRow(numberAt((step + steps).min(count - 1)));
        });
        if (inner.empty())
          return output.store(number, reduceCell(row, {}, &ahead));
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

private:
  static constexpr int64_t kPieceItems = 1024, kMostPieces = 4096, kFewCells = 7, kShortItems = 64;

  /// If most rows are empty, a word of bits says which are not, and so the others cost no branch.
  void forEachRow(Span own, const Output &output, function_ref<void(Expr)> body) const {
    Expr one = emit.index(1);
    if (!rows.layout || rows.layout->uniformLength(0) || rows.comparesRows || !inner.empty() ||
        turns != 1)
      return emit.loop(own.start, own.end(), one, body);
    emit.loop(own.start, own.end(), emit.index(kWordBits), [&](Expr first) {
      Expr count = (own.end() - first).min(kWordBits);
      auto addBit = [&](Expr bit, ArrayRef<Expr> before) {
        output.store(first + bit, finish(numbers.getIdentity(kind), emit.index(0)));
        return Values{before[0] | (one.when(~rows.layout->isEmpty(0, first + bit), 0) << bit)};
      };
      Expr busy = emit.ifElse(
          itemCount * 2 < shape.front(),
          [&] { return toValues(emit.loop(emit.index(0), count, one, emit.index(0), addBit)); },
          [&] { return Values{emit.index(-1) >> (emit.index(kWordBits) - count)}; })[0];
      emit.loopWhile(
          busy, [](Expr bits) { return bits.differs(0); },
          [&](Expr bits) {
            body(first + bits.lowestBit());
            return bits & (bits - 1);
          });
    });
  }

  bool hasWarpForEachCell() const {
    return emit.form == LoopForm::GpuRows && inner.empty() && !isInOrder && !isa<ComplexType>(type);
  }

  /// A thread for each cell of the result or, if a row is only one, a warp.
  Value generate(ArrayRef<Expr> sizes, Type element,
                 function_ref<Value(Expr, ArrayRef<Expr>)> body) const {
    Value result = emit.generate(
        sizes, element, [&](ArrayRef<Expr> at) { return body(at.front(), at.drop_front()); });
    if (hasWarpForEachCell())
      result.getDefiningOp()->setDiscardableAttr(kWarpForEachCellTag, emit.builder.getUnitAttr());
    return result;
  }

  Value emitPieces(Expr pieces) const {
    Exprs sizes = shape;
    sizes.front() = shape.front() * pieces;
    View partial = viewDense(
        emit, generate(sizes, numbers.getType(), [&](Expr number, ArrayRef<Expr> cell) {
          Node row = findRow(number / pieces);
          Expr size = row.length.ceilDiv(pieces).max(kPieceItems);
          Expr start = (number % pieces * size).min(row.length);
          return combineCell(slice(emit, row, {start, size.min(row.length - start)}), cell);
        }));
    return generate(shape, type, [&](Expr number, ArrayRef<Expr> cell) {
      return finish(combineCell(slice(emit, partial.root(), {number * pieces, pieces}), cell),
                    findRow(number).length);
    });
  }

  Node findRow(Expr number) const {
    return descendWithin(emit, rows.root(), number, shape.front());
  }

  Value finish(Value number, Expr length) const {
    if (floats)
      number = emit(number) - getRotation();
    if (kind == Reduction::Mean)
      number = numbers.divide(number, length.max(1));
    else if (kind != Reduction::Sum)
      number = emit(number).when(length > 0, emit.zero(numbers.getType()));
    if (!floats)
      return numbers.toElement(number);
    return floats->toElement(
        emit.create<arith::BitcastOp>(floats->getType(), flipNegative(emit(number))));
  }

  /// An item as `numbers` holds it.
  Value toTerm(Value item) const {
    if (!floats)
      return item;
    return flipNegative(emit.fold<arith::BitcastOp>(numbers.getType(), item)) + getRotation();
  }

  /// NaNs lie at both ends of the order. This carries those that would lose round to the other.
  int64_t getRotation() const {
    auto nans = static_cast<int64_t>(
        llvm::maxUIntN(cast<FloatType>(floats->getType()).getFPMantissaWidth() - 1));
    return kind == Reduction::Max ? -nans : nans;
  }

  /// Whether an item is only arithmetic on loads that `suit`.
  bool isArithmeticOn(const Part &part, function_ref<bool(tensor::ExtractOp)> suit) const {
    if (emit.form != LoopForm::Rows || isInOrder || !inner.empty() || !type.isIntOrFloat())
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

  bool sumsInBlocks() const {
    return numbers.rounds() && (kind == Reduction::Sum || kind == Reduction::Mean);
  }

  /// A block is longer where lanes share it, or where the result is narrower than the sum.
  int64_t getBlockTerms(const Part &part) const {
    bool hasLanes = hasWarpForEachCell() || isArithmeticOn(part, [](tensor::ExtractOp load) {
                      return isContiguous(load.getTensor());
                    });
    return hasLanes || numbers.isWidened() ? 32 * kBlockTerms : kBlockTerms;
  }

  int64_t getFirstTerms(const Part &part) const {
    return std::max(getBlockTerms(part), isInOrder ? kFirstGradientTerms : 0);
  }

  using AddItems = function_ref<Values(Span items, ValueRange carried)>;

  /// Calls `add` for each block of the items, and `carry` between one and the next.
  Values forEachBlock(const Part &part, ValueRange initial, AddItems add,
                      function_ref<Values(ValueRange)> carry) const {
    if (!sumsInBlocks())
      return add({emit.index(0), part.length}, initial);
    Expr terms = emit.index(getBlockTerms(part)), firstTerms = emit.index(getFirstTerms(part));
    Exprs state = emit.wrap(initial);
    state.push_back(emit.index(0));
    state = emit.loopWhile(
        state, [&](ArrayRef<Expr> now) { return now.back() < part.length; },
        [&](ArrayRef<Expr> now) {
          Expr begin = now.back();
          Span block = {begin, terms.when(begin > 0, firstTerms).min(part.length - begin)};
          Values sums = add(block, toValues(now.drop_back()));
          Values next = toValues(emit.ifElse(
              block.end() < part.length, [&] { return carry(sums); }, [&] { return sums; }));
          next.push_back(block.end());
          return next;
        });
    return toValues(ArrayRef(state).drop_back());
  }

  /// The same for sums in registers, which go on from `starts`.
  Values combineBlocks(const Part &part, ValueRange starts, AddItems add) const {
    if (!sumsInBlocks())
      return add({emit.index(0), part.length}, starts);
    size_t count = starts.size();
    Values state = starts;
    state.append(count, numbers.getIdentity(kind));
    state = forEachBlock(
        part, state,
        [&](Span items, ValueRange before) {
          Values after = add(items, before.take_front(count));
          llvm::append_range(after, before.drop_front(count));
          return after;
        },
        [&](ValueRange before) {
          Values after = before;
          for (size_t cell : llvm::seq(count))
            std::tie(after[count + cell], after[cell]) =
                numbers.carry(before[count + cell], before[cell]);
          return after;
        });
    return llvm::map_to_vector(llvm::seq(count), [&](size_t cell) {
      return numbers.combine(kind, state[count + cell], state[cell]);
    });
  }

  /// The hardware does not follow masked loads.
  void prefetchItem(const Part &part, Expr position) const {
    llvm::SaveAndRestore mode(emit.prefetched, Miss::Cells);
    if (!rows.isScattered)
      part.at(position, emit.boolean(true));
  }

  /// Where a short row ends cannot be predicted. So it is taken in whole steps, which LLVM makes
  /// masked vectors of, and most rows are one step.
  Value combineInMaskedSteps(const Part &part, Value start) const {
    constexpr int64_t kItemsAhead = 256;
    auto addStep = [&](Expr first, ArrayRef<Expr> before) {
      prefetchItem(part, first + kItemsAhead);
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

  Value reduceCell(const Node &row, ArrayRef<Expr> cell, const Lookahead *ahead = nullptr) const {
    return finish(combineCell(row, cell, ahead), row.length);
  }

  Value combineCell(const Node &row, ArrayRef<Expr> cell, const Lookahead *ahead = nullptr) const {
    Value total;
    for (const Part &part : row.parts) {
      Value start = total && isInOrder ? total : numbers.getIdentity(kind);
      auto addItems = [&](Span items, ValueRange before) {
        // Each lane of a warp starts a sum of its own.
        bool isShared = hasWarpForEachCell();
        Value sum =
            emit.loop(emit.index(0), items.length, emit.index(1),
                      isShared ? numbers.getIdentity(kind) : before[0],
                      [&](Expr step, ArrayRef<Expr> carried) {
                        Expr position = items.start + step;
                        if (ahead != nullptr)
                          ahead->step(&part - row.parts.data(), position);
                        Node item =
                            descendWithin(emit, part.at(position, emit.boolean(true)), cell, inner);
                        return Values{numbers.combine(kind, carried[0], toTerm(item.element),
                                                      !isInOrder && inner.empty())};
                      })[0];
        if (!isShared)
          return Values{sum};
        sum.getDefiningOp()->setDiscardableAttr(kAcrossLanesTag, emit.builder.getUnitAttr());
        return Values{numbers.combine(kind, before[0], sum)};
      };
      auto combineAll = [&] { return combineBlocks(part, start, addItems); };
      Value own = suitsMasks(part) ? emit.ifElse(
                                         part.length <= kShortItems,
                                         [&] { return Values{combineInMaskedSteps(part, start)}; },
                                         combineAll)[0]
                                   : combineAll()[0];
      total = total && !isInOrder ? numbers.combine(kind, total, own) : own;
    }
    return total;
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

  /// Item by item, so that each is found once and its cells are combined in vectors. As many cells
  /// after those of the sums hold the totals of earlier blocks.
  void accumulate(const Node &row, const Output &sums, Span cells, const Lookahead &ahead) const {
    auto forEachCell = [&](function_ref<void(Expr, Expr)> body) {
      emit.loop(cells.start, cells.end(), emit.index(1),
                [&](Expr cell) { body(cell, cell + cells.length); });
    };
    Expr isLong =
        sumsInBlocks() ? row.length > getFirstTerms(row.parts.front()) : emit.boolean(false);
    sums.fill(cells, numbers.getIdentity(kind));
    emit.ifThen(isLong, [&] { sums.fill({cells.end(), cells.length}, numbers.getIdentity(kind)); });
    for (const Part &part : row.parts) {
      auto addItems = [&](Span items, ValueRange) {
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
        forEachCell([&](Expr sum, Expr total) { carryCell(numbers, sums, sum, sums, total); });
        return Values();
      });
    }
    emit.ifThen(isLong, [&] {
      forEachCell([&](Expr sum, Expr total) {
        sums.store(sum, numbers.combine(kind, sums.load(total), sums.load(sum)));
      });
    });
  }

  LinalgEmitter &emit;
  const View &rows;
  Exprs inner, shape;
  Type type;
  /// Set if `numbers` are integers that stand for these.
  std::optional<Numbers> floats;
};

} // namespace

void carryCell(const Numbers &numbers, const Output &sums, Expr sum, const Output &totals,
               Expr total) {
  auto [carried, lost] = numbers.carry(totals.load(total), sums.load(sum));
  totals.store(total, carried);
  sums.store(sum, lost);
}

Value reduceRows(LinalgEmitter &emit, const View &rows, const RowReduction &reduction) {
  Reducer reducer(emit, rows, reduction);
  return emit.form == LoopForm::Rows ? reducer.emitTasks() : reducer.emitCells();
}

} // namespace mlir::jagged
