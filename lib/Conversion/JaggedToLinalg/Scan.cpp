#include "Scan.h"

#include "jagged/Conversion/LoopShapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

/// Sums stop at the largest offset instead of wrapping, so offsets ascend even after a fault.
class Scan {
public:
  Scan(LinalgEmitter &emit, Expr count, IntegerType type, int64_t axis,
       function_ref<Expr(Expr)> lengthOf, Expr limit, bool isExact)
      : emit(emit), count(count), type(type), axis(axis), lengthOf(lengthOf), limit(limit),
        isExact(isExact), largestOffset(std::min(llvm::maxIntN(type.getWidth()), kLargestSum - 1)),
        zero(emit.index(0)), one(emit.index(1)), size(count + 1), target(emit.empty(size, type)) {}

  Value emitOneLoop() {
    Value offsets = emitLoop({zero, size}, target, /*checks=*/true)[1];
    if (emit.form == LoopForm::GpuRows)
      offsets.getDefiningOp()->setDiscardableAttr(kScanTag, emit.builder.getUnitAttr());
    return offsets;
  }

  /// Chunks are summed on their own, and then each is raised by those before it.
  Value emitChunks() {
    // Each chunk adds up all earlier ones, which is cheap only while there are few.
    constexpr int64_t kLeastChunk = 16384, kMostChunks = 128;
    Expr chunk = size.ceilDiv(kMostChunks).max(kLeastChunk), chunks = size.ceilDiv(chunk);
    auto spanOf = [&](Expr number) {
      return Span{number * chunk, chunk.min(size - number * chunk)};
    };
    Type index = emit.builder.getIndexType();

    Values targets = {target, emit.empty(chunks, index)};
    Values summed =
        emit.forall(kTasksTag, chunks, targets, [&](ArrayRef<Expr> at, ValueRange outs) {
          Span part = spanOf(at[0]), own = {at[0], one};
          Exprs last = emitLoop(part, emit.slice(outs[0], part), /*checks=*/false);
          Value sum = emit.create<tensor::InsertOp>(last[0], emit.slice(outs[1], own), zero);
          return SmallVector<LinalgEmitter::Piece>{{last[1], part}, {sum, own}};
        });

    Value bases = emit.generate(chunks, index, [&](ArrayRef<Expr> at) {
      Expr base = emit.loop(zero, at[0], one, zero, [&](Expr earlier, ArrayRef<Expr> carried) {
        return Values{addToSum(carried[0], emit.load(summed[1], earlier))};
      })[0];
      check(addToSum(base, emit.load(summed[1], at)), at[0].equals(chunks - 1));
      return base;
    });

    return emit.forall(kTasksTag, chunks - 1, summed[0], [&](ArrayRef<Expr> at, ValueRange outs) {
      Span part = spanOf(at[0] + 1);
      Expr base = emit.load(bases, at[0] + 1);
      Value raised = emit.update(emit.slice(outs[0], part), {}, [&](Expr offset, ValueRange) {
        return toOffset(addToSum(base, emit.toIndex(offset)));
      });
      return SmallVector<LinalgEmitter::Piece>{{raised, part}};
    })[0];
  }

  /// Other compilers run a loop that carries a tensor on their host, an element at a time.
  Value emitGathers() {
    Value lengths =
        emit.generate(count, word, [&](ArrayRef<Expr> at) { return lengthOf(at[0]).to(word); });
    return gatherSums(lengths, count, {32, 128}, type, [&](Expr row, Expr sum) {
      check(sum, row.equals(count));
      return toOffset(sum);
    });
  }

private:
  /// The `terms + 1` running sums of `list`. Each adds part of a group to the sum of the groups
  /// before, which is found in the same way.
  Value gatherSums(Value list, Expr terms, ArrayRef<int64_t> groupSizes, Type resultType,
                   function_ref<Expr(Expr, Expr)> finish) {
    auto add = [&](Expr base, Expr begin, Expr end) {
      return emit.loop(begin, end, one, base, [&](Expr term, ArrayRef<Expr> sum) {
        return Values{addToSum(sum[0], emit.load(list, term))};
      })[0];
    };
    if (groupSizes.empty())
      return emit.generate(terms + 1, resultType, [&](ArrayRef<Expr> at) {
        return finish(at[0], add(zero, zero, at[0]));
      });
    int64_t group = groupSizes.front();
    Value totals = emit.generate(terms / group, word, [&](ArrayRef<Expr> at) {
      return add(zero, at[0] * group, (at[0] + 1) * group).to(word);
    });
    Value bases = gatherSums(totals, terms / group, groupSizes.drop_front(), word,
                             [&](Expr, Expr sum) { return sum.to(word); });
    return emit.generate(terms + 1, resultType, [&](ArrayRef<Expr> at) {
      Expr own = at[0] / group;
      return finish(at[0], add(emit.load(bases, own), own * group, at[0]));
    });
  }

  Expr toOffset(Expr sum) const {
    return (limit ? sum.min(limit.min(largestOffset)) : sum.min(largestOffset)).to(type);
  }
  void check(Expr sum, Expr isTotal) {
    emit.checkData(sum <= largestOffset, Fault::OffsetOverflow, axis, zero,
                   emit.index(type.getWidth()));
    if (limit)
      emit.checkData((isExact ? sum.equals(limit) : sum <= limit) | ~isTotal,
                     isExact ? Fault::GroupedRows : Fault::OverCapacity, axis, zero, {sum, limit});
  }

  /// Gives the sum of `rows`, and `offsets` with the sum before each of them.
  Exprs emitLoop(Span rows, Value offsets, bool checks) {
    auto step = [&](Expr position, ArrayRef<Expr> carried) {
      Expr row = rows.start + position;
      Expr length = emit.ifElse(
          row < count, [&] { return Values{lengthOf(row)}; }, [&] { return Values{zero}; })[0];
      if (checks)
        check(carried[0], row.equals(count));
      return Values{addToSum(carried[0], length),
                    emit.create<tensor::InsertOp>(toOffset(carried[0]), carried[1], position)};
    };
    return emit.loop(zero, rows.length, one, Values{zero, offsets}, step);
  }

  LinalgEmitter &emit;
  Expr count;
  IntegerType type;
  int64_t axis;
  function_ref<Expr(Expr)> lengthOf;
  Expr limit;
  bool isExact;
  int64_t largestOffset;
  Expr zero, one, size;
  Value target;
  Type word = emit.builder.getI64Type();
};

} // namespace

Value emitOffsets(LinalgEmitter &emit, Expr count, IntegerType type, int64_t axis,
                  function_ref<Expr(Expr)> lengthOf, Expr limit, bool isExact) {
  Scan scan(emit, count, type, axis, lengthOf, limit, isExact);
  if (emit.form == LoopForm::Gather)
    return scan.emitGathers();
  return emit.form == LoopForm::Rows ? *emit.ascending.insert(scan.emitChunks()).first
                                     : scan.emitOneLoop();
}

Value emitShortScan(LinalgEmitter &emit, Expr count, function_ref<Expr(Expr)> termOf) {
  LinalgEmitter unchecked(emit.builder, emit.loc, emit.form, FaultReports::None);
  Scan scan(unchecked, count, emit.builder.getI64Type(), 0, termOf, {}, false);
  return emit.form == LoopForm::Gather ? scan.emitGathers() : scan.emitOneLoop();
}

} // namespace mlir::jagged
