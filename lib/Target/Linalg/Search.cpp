#include "Search.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::jagged {

/// The halvings in one pass over the cells.
constexpr int kStepsPerPass = 4;
/// Of so many neighbouring items, one searches all rows, and the others only the rows next to its.
constexpr int64_t kNeighbours = 16;

/// Moves each of `places` on by at most `distance`, and not past `end`.
static Value advance(LinalgEmitter &emit, Value places, Expr distance, Expr end,
                     IsBefore isBefore) {
  auto type = cast<RankedTensorType>(places.getType());
  auto emitPass = [&](ArrayRef<Expr> carried) {
    Expr choices = carried[1];
    Exprs steps(kStepsPerPass);
    for (Expr &step : steps) {
      step = choices / 2;
      choices = choices - step;
    }
    auto emitBody = [&](OpBuilder &, Location, ValueRange elements) {
      Exprs cell = llvm::map_to_vector(llvm::seq(type.getRank()), [&](int64_t axis) {
        return emit(emit.create<linalg::IndexOp>(axis));
      });
      Expr place = emit.toIndex(elements.front());
      for (Expr step : steps) {
        Expr next = (place + step).min(end);
        place = next.when(isBefore(cell, next.max(1) - 1), place);
      }
      emit.create<linalg::YieldOp>(place.to(type.getElementType()));
    };
    auto pass = emit.create<linalg::GenericOp>(
        type, ValueRange(), carried[0], emit.builder.getMultiDimIdentityMap(type.getRank()),
        SmallVector(type.getRank(), utils::IteratorType::parallel), emitBody);
    return Values{pass.getResult(0), choices};
  };
  return emit.loopWhile(
      {emit(places), distance + 1}, [](ArrayRef<Expr> carried) { return carried[1] > 1; },
      emitPass)[0];
}

Value bisect(LinalgEmitter &emit, ArrayRef<Expr> shape, Span range, IsBefore isBefore) {
  Type word = emit.builder.getI64Type();
  Value starts =
      emit.create<linalg::FillOp>(range.start.to(word), emit.empty(shape, word)).getResult(0);
  return advance(emit, starts, range.length, range.end(), isBefore);
}

Value searchOffsets(LinalgEmitter &emit, Value offsets, Span rows, Expr items) {
  auto endsBy = [&](Expr row, Expr item) { return emit.load(offsets, row + 1) <= item; };
  Expr groups = items / kNeighbours + 1;
  Value firsts = bisect(emit, groups + 1, rows, [&](ArrayRef<Expr> group, Expr row) {
    return endsBy(row, group[0] * kNeighbours);
  });
  Expr distance = emit.maximum(firsts, {emit.index(0), groups}, [&](Expr group) {
    return (emit.load(firsts, group + 1) - emit.load(firsts, group)).max(0);
  });
  Type word = emit.builder.getI64Type();
  Value starts = emit.generate(items, word, [&](ArrayRef<Expr> item) {
    return emit.load(firsts, item[0] / kNeighbours).to(word);
  });
  return advance(emit, starts, distance, rows.end(),
                 [&](ArrayRef<Expr> item, Expr row) { return endsBy(row, item[0]); });
}

} // namespace mlir::jagged
