// The ops of `tensor` and `linalg` that become structured ones.

#include "Upstream.h"

#include "jagged/Lowering/Target.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::jagged {
namespace {

Exprs wrapAll(Emitter &emit, ArrayRef<OpFoldResult> numbers) {
  return llvm::map_to_vector(numbers, [&](OpFoldResult number) { return emit.index(number); });
}

/// Casts keep the bits, since the lowering to LLVM has no signs.
Value expandBitcast(LinalgEmitter &emit, tensor::BitcastOp op) {
  Type type = op.getType().getElementType();
  auto withSignOf = [&](Type own, Value element) -> Value {
    return element.getType() == own
               ? element
               : emit.create<UnrealizedConversionCastOp>(own, element).getResult(0);
  };
  return emit.generate(emit.shapeOf(op.getSource()), type, [&](ArrayRef<Expr> at) {
    Value element = emit.create<tensor::ExtractOp>(op.getSource(), toValues(at));
    element = withSignOf(dropSign(element.getType()), element);
    return withSignOf(type, emit.fold<arith::BitcastOp>(dropSign(type), element));
  });
}

/// For the cell `at` of what is gathered or scattered, that of the `whole` tensor, and whether it
/// exists. Upstream leaves a bad index undefined.
std::pair<Values, Expr> findCell(LinalgEmitter &emit, Value whole, Value indices,
                                 ArrayRef<int64_t> axes, ArrayRef<Expr> at) {
  Exprs shape = emit.shapeOf(whole);
  Exprs place(at.take_front(cast<ShapedType>(indices.getType()).getRank() - 1));
  at = at.drop_front(place.size());
  bool keepsAxes = at.size() == shape.size();
  Values cell;
  Expr exists = emit.boolean(true);
  for (auto [axis, size] : llvm::enumerate(shape)) {
    const int64_t *chosen = llvm::find(axes, axis);
    if (chosen != axes.end()) {
      Exprs entry = place;
      entry.push_back(emit.index(chosen - axes.begin()));
      cell.push_back(emit.load(indices, entry));
      exists = emit(cell.back()).isBelow(size) & exists;
    } else {
      cell.push_back(at.front());
    }
    at = at.drop_front(keepsAxes || chosen == axes.end() ? 1 : 0);
  }
  return {cell, exists};
}

Value expandGather(LinalgEmitter &emit, tensor::GatherOp op) {
  Exprs shape = emit.shapeOf(op.getIndices()), sizes = emit.shapeOf(op.getSource());
  shape.pop_back();
  bool keepsAxes = static_cast<size_t>(op.getType().getRank()) == shape.size() + sizes.size();
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (bool isGathered = llvm::is_contained(op.getGatherDims(), axis); keepsAxes || !isGathered)
      shape.push_back(isGathered ? emit.index(1) : size);
  return emit.generate(shape, op.getType().getElementType(), [&](ArrayRef<Expr> at) {
    auto found = findCell(emit, op.getSource(), op.getIndices(), op.getGatherDims(), at);
    return emit.choose(found.second,
                       [&] { return emit.create<tensor::ExtractOp>(op.getSource(), found.first); });
  });
}

/// The indices are unique, so each thread writes its own cell.
Value expandScatter(LinalgEmitter &emit, tensor::ScatterOp op) {
  Value result = emit.create<bufferization::ToBufferOp>(
      MemRefType::get(op.getType().getShape(), op.getType().getElementType()), op.getDest());
  Exprs shape = emit.shapeOf(op.getSource());
  auto cells = emit.create<scf::ForallOp>(OpFoldResult(emit.product(shape)), ValueRange(),
                                          /*mapping=*/std::nullopt);
  emit.builder.setInsertionPointToStart(cells.getBody());
  Exprs at = emit.delinearize(emit(cells.getInductionVar(0)), shape);
  auto found = findCell(emit, op.getDest(), op.getIndices(), op.getScatterDims(), at);
  emit.ifThen(found.second, [&] {
    emit.create<memref::StoreOp>(emit.create<tensor::ExtractOp>(op.getSource(), toValues(at)),
                                 result, found.first);
  });
  emit.builder.setInsertionPointAfter(cells);
  return emit.create<bufferization::ToTensorOp>(op.getType(), result, /*restrict=*/true,
                                                /*writable=*/true);
}

/// Upstream's own lowerings of these two take three passes over the data, and no dynamic tiles.
Value expandPack(LinalgEmitter &emit, linalg::PackOp op) {
  Exprs tiles = wrapAll(emit, op.getMixedTiles()), sizes = emit.shapeOf(op.getSource());
  auto element = [&](ArrayRef<Expr> at) {
    Exprs cell(at.take_front(sizes.size()));
    if (!op.getOuterDimsPerm().empty())
      applyPermutationToVector(cell, invertPermutationVector(op.getOuterDimsPerm()));
    Expr exists = emit.boolean(true);
    for (auto [axis, tile, within] :
         llvm::zip_equal(op.getInnerDimsPos(), tiles, at.take_back(tiles.size()))) {
      cell[axis] = cell[axis] * tile + within;
      exists = (cell[axis] < sizes[axis]) & exists;
    }
    Value padding = op.getPaddingValue();
    return emit.choose(
        exists, [&] { return emit.create<tensor::ExtractOp>(op.getSource(), toValues(cell)); },
        [&] { return padding ? padding : emit.zero(op.getDestType().getElementType()); });
  };
  return emit.generate(emit.shapeOf(op.getDest()), op.getDestType().getElementType(), element);
}

Value expandUnpack(LinalgEmitter &emit, linalg::UnPackOp op) {
  Exprs tiles = wrapAll(emit, op.getMixedTiles());
  auto element = [&](ArrayRef<Expr> at) {
    Exprs cell(at), within;
    for (auto [axis, tile] : llvm::zip_equal(op.getInnerDimsPos(), tiles)) {
      within.push_back(cell[axis] % tile);
      cell[axis] = cell[axis] / tile;
    }
    if (!op.getOuterDimsPerm().empty())
      applyPermutationToVector(cell, op.getOuterDimsPerm());
    cell.append(within);
    return emit.create<tensor::ExtractOp>(op.getSource(), toValues(cell));
  };
  return emit.generate(emit.shapeOf(op.getDest()), op.getDestType().getElementType(), element);
}

/// Upstream's verifier lets a pad crop, but its folds and its bufferization take that for a copy.
Value expandPad(LinalgEmitter &emit, tensor::PadOp op) {
  auto grows = [](int64_t amount) { return amount >= 0; };
  if (llvm::all_of(op.getStaticLow(), grows) && llvm::all_of(op.getStaticHigh(), grows))
    return nullptr;
  if (Value fill = op.getConstantPaddingValue(); fill && isElementType(fill.getType())) {
    if (op->isAncestor(fill.getParentRegion()->getParentOp()))
      fill = emit.builder.clone(*fill.getDefiningOp())->getResult(0);
    return emit.create<PadOp>(op.getSource(), op.getMixedLowPad(), op.getMixedHighPad(), fill);
  }
  Exprs sizes = emit.shapeOf(op.getSource()), lows = wrapAll(emit, op.getMixedLowPad()), shape;
  for (auto [size, low, high] : llvm::zip_equal(sizes, lows, op.getMixedHighPad()))
    shape.push_back((size + low + emit.index(high)).max(0));
  return emit.generate(shape, op.getType().getElementType(), [&](ArrayRef<Expr> at) {
    Values cell;
    Expr exists = emit.boolean(true);
    for (auto [position, low, size] : llvm::zip_equal(at, lows, sizes)) {
      cell.push_back(position - low);
      exists = emit(cell.back()).isBelow(size) & exists;
    }
    return emit.choose(
        exists, [&] { return emit.create<tensor::ExtractOp>(op.getSource(), cell); },
        [&] { return emit.cloneBody(op.getRegion(), toValues(at)).front(); });
  });
}

/// A lifted branch yields these where it has no value, and nothing reads them.
Value expandPoison(LinalgEmitter &emit, ub::PoisonOp op) {
  auto type = dyn_cast<RankedTensorType>(op.getType());
  return type ? emit.create<tensor::EmptyOp>(type, Values(type.getNumDynamicDims(), emit.index(0)))
              : Value();
}

} // namespace

LogicalResult expandTensorOp(RewriterBase &rewriter, Operation *op) {
  if (op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResult(0).getType()))
    return success();
  if (isa<linalg::SoftmaxOp>(op) && !isa<FloatType>(getElementType(op->getResult(0))))
    return op->emitOpError("needs floats");
  LinalgEmitter emit(rewriter, op->getLoc(), getLinalgTarget(), FaultReports::None);
  Value result =
      llvm::TypeSwitch<Operation *, Value>(op)
          .Case([&](tensor::BitcastOp own) { return expandBitcast(emit, own); })
          .Case([&](tensor::GatherOp own) { return expandGather(emit, own); })
          .Case([&](tensor::ScatterOp own) { return expandScatter(emit, own); })
          .Case([&](tensor::PadOp own) { return expandPad(emit, own); })
          .Case([&](linalg::PackOp own) { return expandPack(emit, own); })
          .Case([&](linalg::UnPackOp own) { return expandUnpack(emit, own); })
          .Case([&](ub::PoisonOp own) { return expandPoison(emit, own); })
          .Case([&](linalg::SoftmaxOp own) { return own.decomposeOperation(rewriter)->front(); })
          .Default(nullptr);
  if (result)
    rewriter.replaceOp(op, emit.fold<tensor::CastOp>(op->getResult(0).getType(), result));
  return success();
}

} // namespace mlir::jagged
