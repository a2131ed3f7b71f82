// Products of tiles. Tensor cores multiply 16-bit floats, and each lane the wider ones by itself.

#include "WarpTiles.h"

#include "jagged/Support/Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::jagged {

/// Rows are skipped so many at a time. Within those, the sums do not wait for each other.
static constexpr int64_t kGroupRows = 32;

void WarpTiles::multiply(const Tile &sums, Extent extent, const Tile &lhs, bool isTransposed,
                         const Tile &rhs, Expr depth, Expr adds, Errands, ValueRange) {
  emit.ifThen(~adds, [&] {
    for (int64_t cell : llvm::seq(countCells(sums)))
      set(sums, cell, emit.zero(sums.element));
  });
  awaitFills();
  withColumns(extent.columns, [&] {
    if (lhs.element == sums.element)
      multiplyInLanes(sums, extent.rows, {lhs, isTransposed}, rhs, depth);
    else
      multiplyInCores(sums, extent.rows, {lhs, isTransposed}, rhs, depth);
  });
}

void WarpTiles::multiplyInLanes(const Tile &sums, Expr rows, Factor lhs, const Tile &rhs,
                                Expr depth) {
  // So many terms are one load.
  constexpr int64_t kTerms = 4;
  Tile right = rhs;
  if (isHeld(rhs)) {
    for (int64_t cell : llvm::seq(countCells(rhs)))
      set(rhs, cell, Real(emit, get(rhs, cell)).when(rowOf(cell) < depth, 0.0));
    stage(rhs, 0, right = findStage(rhs, rhs.rows, /*runsDown=*/true));
  }
  for (int64_t first = 0; first < sums.rows; first += kGroupRows)
    emit.ifThen(rows > first, [&] {
      auto cells = llvm::seq(first / 2, std::min(first + kGroupRows, sums.rows) / 2);
      auto addTerms = [&](Expr step, ArrayRef<Expr> before) {
        Values after = toValues(before);
        for (int64_t own : llvm::seq(kTerms))
          for (auto [cell, sum] : llvm::zip_equal(cells, after)) {
            Expr term = step * kTerms + own;
            Real left(emit, lhs.termsAreRows ? lhs.tile.load(term, rowOf(cell))
                                             : lhs.tile.load(rowOf(cell), term));
            sum = left.timesPlus(right.load(term, columnOf(cell)), sum);
          }
        return after;
      };
      // Sums of tiles lose less than one long sum would.
      Exprs found = emit.loop(emit.index(0), depth.ceilDiv(kTerms), emit.index(1),
                              Values(cells.size(), emit.zero(sums.element)), addTerms);
      for (auto [cell, sum] : llvm::zip_equal(cells, found))
        set(sums, cell, Real(emit, sum) + get(sums, cell));
    });
}

static Values callForFour(Emitter &emit, StringRef intrinsic, Type type, ValueRange operands) {
  Value all = callNvvm(
      emit, intrinsic,
      LLVM::LLVMStructType::getLiteral(type.getContext(), {type, type, type, type}), operands);
  return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t number) -> Value {
    return emit.create<LLVM::ExtractValueOp>(all, number);
  });
}

/// `mma` takes pairs of bfloat16 as integers.
static Value toOperand(Emitter &emit, Value pair, Type element) {
  Type type = element.isBF16() ? Type(emit.builder.getI32Type()) : VectorType::get(2, element);
  return emit.fold<LLVM::BitcastOp>(type, pair);
}

/// The four quarters of a square, each as pairs of terms. Those of the second half of the kept
/// positions come second if `keptFirst`, and else third.
Values WarpTiles::loadSquare(Factor factor, Expr kept, int64_t term, bool keptFirst) const {
  bool transposes = factor.termsAreRows != factor.tile.runsDown;
  Expr sooner = thread.lane & 8, later = thread.lane / 16 * 8, line = thread.lane % 8;
  Expr position = kept + (keptFirst ? sooner : later), own = (keptFirst ? later : sooner) + term;
  (transposes ? own : position) = (transposes ? own : position) + line;
  Values pairs = callForFour(emit,
                             transposes ? "ldmatrix.sync.aligned.m8n8.x4.trans.b16"
                                        : "ldmatrix.sync.aligned.m8n8.x4.b16",
                             emit.builder.getI32Type(),
                             factor.termsAreRows ? pointTo(factor.tile, own, position)
                                                 : pointTo(factor.tile, position, own));
  for (Value &pair : pairs)
    pair = toOperand(emit, pair, factor.tile.element);
  return pairs;
}

/// `mma.sync.aligned.m16n8k16` computes the transposed product, so the warp's columns are its A,
/// which has the layout of its result. A held `rhs` then never leaves the registers.
void WarpTiles::multiplyInCores(const Tile &sums, Expr rows, Factor lhs, const Tile &rhs,
                                Expr depth) {
  usesTensorCores = true;
  Type element = lhs.tile.element;
  auto roundSquare = [&](int64_t term) {
    auto termOf = [&](int64_t cell) {
      return Real(emit, get(rhs, cell)).when(rowOf(cell) < depth, 0.0);
    };
    return llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t quarter) {
      int64_t cell = term / 2 + 2 * quarter;
      Value pair = callNvvm(emit, element.isBF16() ? "ff2bf16x2.rn" : "ff2f16x2.rn",
                            VectorType::get(2, element), {termOf(cell + 1), termOf(cell)});
      return toOperand(emit, pair, element);
    });
  };
  SmallVector<Values> squares;
  for (int64_t term = 0; term < fitSide(depth, rhs.rows); term += kTileStep)
    squares.push_back(!isHeld(rhs) ? loadSquare({rhs, true}, firstColumn, term, /*keptFirst=*/true)
                                   : roundSquare(term));
  auto addSquare = [&](int64_t row, int64_t term) {
    Values left = loadSquare(lhs, emit.index(row), term, /*keptFirst=*/false);
    for (int64_t half : {0, 1}) {
      auto cells = llvm::seq(row / 2 + 4 * half, row / 2 + 4 * half + 4);
      Values operands = squares[term / kTileStep];
      llvm::append_range(operands, ArrayRef(left).slice(2 * half, 2));
      for (int64_t cell : cells)
        operands.push_back(get(sums, cell));
      Values found = callForFour(
          emit, element.isBF16() ? "mma.m16n8k16.row.col.bf16" : "mma.m16n8k16.row.col.f32.f32",
          sums.element, operands);
      for (auto [cell, sum] : llvm::zip_equal(cells, found))
        set(sums, cell, sum);
    }
  };
  for (int64_t first = 0; first < sums.rows; first += kGroupRows)
    emit.ifThen(rows > first, [&] {
      for (int64_t step : llvm::seq<int64_t>(squares.size()))
        for (int64_t row = first; row < std::min(first + kGroupRows, sums.rows); row += kTileStep)
          addSquare(row, step * kTileStep);
    });
}

} // namespace mlir::jagged
