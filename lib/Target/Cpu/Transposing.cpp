#include "Transposing.h"

#include "Lowering/Loops/Tiles.h"
#include "Lowering/View/Write.h"
#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Lowering/Target.h"
#include "jagged/Support/Bits.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

/// Those that `view` reads, or none if it is more than arithmetic on matrices and lists.
static SetVector<Value> findMatrices(LinalgEmitter &emit, const View &view) {
  Type type = view.elementType;
  if (view.getRank() != 2 || view.isScattered || view.hasSpareItems ||
      !(type.isF32() || type.isF64() || type.isSignlessInteger(32) || type.isSignlessInteger(64)))
    return {};
  LinalgEmitter::Scratch scratch(emit);
  emitElement(emit, view, {emit.index(0), emit.index(0)});
  SetVector<Value> matrices;
  Block *block = emit.builder.getBlock();
  WalkResult walk = block->walk([&](tensor::ExtractOp load) {
    Value source = load.getTensor();
    if (rankOf(source) == 2)
      matrices.insert(source);
    Operation *producer = source.getDefiningOp();
    return WalkResult(failure(rankOf(source) > 2 ||
                              (producer != nullptr && block->findAncestorOpInBlock(*producer))));
  });
  return walk.wasInterrupted() ? SetVector<Value>() : matrices;
}

static Value writeTurnedTiles(LinalgEmitter &emit, const View &view) {
  constexpr int64_t kRows = 512, kColumns = 16, kTaskTiles = 4;
  Output output(emit, view.sizes, view.elementType);
  Expr rows = view.sizes[0], columns = view.sizes[1];
  Expr across = columns.ceilDiv(kColumns), count = rows.ceilDiv(kRows) * across;
  emit.target.runTiles(emit, count.ceilDiv(kTaskTiles), 0, [&](Tiles &tiles, Expr task) {
    Tile tile = tiles.hold(kColumns, kRows, view.elementType);
    Expr first = task * kTaskTiles;
    emit.loop(first, (first + kTaskTiles).min(count), emit.index(1), [&](Expr number) {
      Expr top = number / across * kRows, left = number % across * kColumns;
      Extent extent = {(columns - left).min(kColumns), (rows - top).min(kRows)};
      tiles.forEachCell(tile, extent, [&](Expr column, Expr row) {
        tile.store(column, row, emitElement(emit, view, {top + row, left + column}));
      });
      tiles.drain(tile, extent, /*runsDown=*/true, {output, top * columns + left, columns},
                  [](Expr, Expr, Value element) { return element; });
    });
  });
  return output.toTensor();
}

Value transposeOr(LinalgEmitter &emit, const View &view, function_ref<Value()> writeRows) {
  SetVector<Value> matrices = findMatrices(emit, view);
  if (llvm::all_of(matrices, isContiguous))
    return writeRows();
  Expr all = (view.sizes[0] >= kTileStep) & (view.sizes[1] > 1), any = emit.boolean(false);
  for (Value matrix : matrices) {
    RawBuffer buffer(emit, emit.viewMemory(matrix));
    Expr isList = (buffer.sizes[0] <= 1) | (buffer.sizes[1] <= 1);
    Expr runsDown = buffer.strides[0].equals(1) & ~isList;
    all = all & (runsDown | isList);
    any = any | runsDown;
  }
  return emit.chooseTensor(all & any, [&] { return writeTurnedTiles(emit, view); }, writeRows);
}

} // namespace mlir::jagged
