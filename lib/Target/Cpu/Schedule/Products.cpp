// The schedule for `product`. A block of the result stays in registers while the terms go by. Each
// term loads a few vectors of the right factor, and spreads a few elements of the left.

#include "Tasks.h"

#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::jagged {

using Interval = std::pair<Expr, Expr>;

/// Of so many rows, those in which the band meets some `columns`.
static Interval findRows(Emitter &emit, ValueRange band, Expr rows, Interval columns) {
  if (band.empty())
    return {emit.index(0), rows};
  return {(columns.first - band[1]).max(0), (columns.second - band[0]).min(rows)};
}

/// The sums start from zero, so the rounding error is that of a sum in blocks.
static void emitBlock(Emitter &emit, ProductOp op, VectorType type, Expr row, int64_t rows,
                      Expr column, int64_t vectors, Interval terms) {
  auto placeOf = [&](Expr line, int64_t vector) {
    return Values{line, column + vector * type.getNumElements()};
  };
  auto addTerm = [&](Expr term, ArrayRef<Expr> before) {
    Values right = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) -> Value {
      return emit.create<vector::LoadOp>(type, op.getRhs(), placeOf(term, vector));
    });
    Values sums;
    for (int64_t own : llvm::seq(rows)) {
      Values at = op.getTransposed() ? Values{term, row + own} : Values{row + own, term};
      Value left =
          emit.create<vector::BroadcastOp>(type, emit.create<memref::LoadOp>(op.getLhs(), at));
      for (Value factor : right)
        sums.push_back(emit.create<vector::FMAOp>(left, factor, before[sums.size()]));
    }
    return sums;
  };
  Value zeros = emit.create<arith::ConstantOp>(emit.builder.getZeroAttr(type));
  Exprs sums =
      emit.loop(terms.first, terms.second, emit.index(1), Values(rows * vectors, zeros), addTerm);
  auto storeAll = [&](bool adds) {
    for (int64_t number : llvm::seq(rows * vectors)) {
      Values at = placeOf(row + number / vectors, number % vectors);
      Value sum = sums[number];
      if (adds)
        sum = emit.create<arith::AddFOp>(sum, emit.create<vector::LoadOp>(type, op.getDest(), at));
      emit.create<vector::StoreOp>(sum, op.getDest(), at);
    }
  };
  emit.ifThen(op.getAdds(), [&] { storeAll(true); }, [&] { storeAll(false); });
}

void scheduleProducts(Operation *root, int64_t vectorBytes) {
  root->walk([&](ProductOp op) {
    IRRewriter rewriter(op);
    Emitter emit(rewriter, op.getLoc());
    Type element = op.getDest().getType().getElementType();
    auto type = VectorType::get(vectorBytes / getElementBytes(element), element);
    // Six rows of two vectors fill 16 registers, and with AVX-512 of four vectors 32.
    constexpr int64_t kRows = 6, kLastRows = ProductOp::kSpare + 1;
    int64_t lanes = type.getNumElements(), most = vectorBytes == 64 ? 4 : 2;
    int64_t least = std::min<int64_t>(2, 16 / lanes);
    Expr rows = emit(op.getRows()), zero = emit.index(0), done = zero, errand = zero;
    Expr columns = emit(op.getColumns()).ceilDiv(least * lanes) * (least * lanes);
    Expr blocks = rows.ceilDiv(kRows) * columns.ceilDiv(most * lanes);
    // A band may leave out half of them.
    Expr share = emit(op.getErrands()).ceilDiv((op.getBand().empty() ? blocks : blocks / 2).max(1));
    for (int64_t vectors = most; vectors >= least; vectors /= 2) {
      auto takeColumns = [&](Expr column, ArrayRef<Expr> before) {
        auto findInBand = [&](Value size, bool applies) {
          return findRows(emit, applies ? op.getBand() : ValueRange(), emit(size),
                          {column, column + vectors * lanes});
        };
        Interval own = findInBand(rows, !op.getTransposed()),
                 terms = findInBand(op.getDepth(), op.getTransposed());
        auto takeBlock = [&](Expr row, ArrayRef<Expr> next) {
          Expr end = (next[0] + share).min(op.getErrands());
          emit.loop(next[0], end, emit.index(1),
                    [&](Expr number) { emit.cloneBody(op.getMeanwhile(), Value(number)); });
          emit.ifThen(
              own.second - row > kLastRows,
              [&] { emitBlock(emit, op, type, row, kRows, column, vectors, terms); },
              [&] { emitBlock(emit, op, type, row, kLastRows, column, vectors, terms); });
          return Values{end};
        };
        return toValues(emit.loop(own.first, own.second, emit.index(kRows), before[0], takeBlock));
      };
      Expr end = columns & -(vectors * lanes);
      errand = emit.loop(done, end, emit.index(vectors * lanes), errand, takeColumns)[0];
      done = end;
    }
    op.erase();
  });
}

} // namespace mlir::jagged
