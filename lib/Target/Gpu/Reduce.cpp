// Reductions on a GPU: a thread for each cell of the result or, if a row is only one, a warp.

#include "GpuTarget.h"

#include "Lowering/Loops/Reduce.h"
#include "jagged/Dialect/Loop/LoopOps.h"

namespace mlir::jagged {
namespace {

class GridReducer : Reducer {
public:
  using Reducer::Reducer;

  /// If rows are long, pieces of each are combined first, so that the grid grows with them.
  Value emitGrid() const {
    auto emitWhole = [&] {
      return Values{generate(
          shape, type, [&](Expr number, ArrayRef<Expr> cell) { return reduceCell(number, cell); })};
    };
    if (isInOrder || !itemCount)
      return emitWhole()[0];
    Expr pieces = (itemCount / shape.front().max(1) / kPieceItems).min(kMostPieces);
    return emit.ifElse(pieces > 1, [&] { return Values{emitPieces(pieces)}; }, emitWhole)[0];
  }

private:
  static constexpr int64_t kPieceItems = 1024, kMostPieces = 4096;

  bool hasWarps() const { return inner.empty() && !isInOrder && !isa<ComplexType>(type); }
  bool hasLanes(const Part &) const override { return hasWarps(); }

  Value generate(ArrayRef<Expr> sizes, Type element,
                 function_ref<Value(Expr, ArrayRef<Expr>)> body) const {
    auto compute = [&](ArrayRef<Expr> at) { return body(at.front(), at.drop_front()); };
    if (!hasWarps())
      return emit.generate(sizes, element, compute);
    Value result = emit.empty(sizes, element);
    auto warps = emit.create<WarpsOp>(result.getType(), result);
    emitRegion(emit, warps.getBody(), emit.builder.getIndexType(),
               [&](ArrayRef<Expr> at) { return Values{compute(at)}; });
    return warps.getResult();
  }

  Value combineItems(const Node &row, const Part &part, Span items, ArrayRef<Expr> cell,
                     Value before) const override {
    if (!hasWarps())
      return Reducer::combineItems(row, part, items, cell, before);
    Type number = numbers.getType();
    auto lanes = emit.create<LanesOp>(number, items.length, numbers.getIdentity(kind));
    emitRegion(emit, lanes.getTerm(), items.length.getType(), [&](ArrayRef<Expr> step) {
      return Values{readTerm(row, part, items.start + step[0], cell)};
    });
    emitRegion(emit, lanes.getCombine(), {number, number}, [&](ArrayRef<Expr> pair) {
      return Values{numbers.combine(kind, pair[0], pair[1], /*inAnyOrder=*/true)};
    });
    return numbers.combine(kind, before, lanes);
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
};

} // namespace

Value GpuTarget::reduce(LinalgEmitter &emit, const View &rows,
                        const RowReduction &reduction) const {
  return GridReducer(emit, rows, reduction).emitGrid();
}

} // namespace mlir::jagged
