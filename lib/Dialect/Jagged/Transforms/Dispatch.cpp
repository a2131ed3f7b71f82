#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"
#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDDISPATCHPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

/// Whether `op` lays stored rows out at their natural size.
bool mayBeReshape(ToDenseOp op) {
  Value input = op.getInput();
  JaggedTensorType type = op.getInput().getType();
  SmallVector<OpFoldResult> shape = op.getRequestedShape();
  SmallVector<int64_t> natural = type.getNaturalShape();
  for (auto [axis, size] : llvm::enumerate(shape))
    if (size && (axis == 1 ? !isa<Value>(size) || !op.keepsAllOf(1) || getConstantIntValue(size)
                           : getConstantIntValue(size) != natural[axis]))
      return false;
  // What is yet to be computed is better fused.
  auto producer = input.getDefiningOp<RowsOpInterface>();
  bool isStored = !isFusable(input) || (producer && producer.getKeptValues().operand != nullptr);
  return type.getDepth() == 1 && !llvm::is_contained(natural, 0) && isStored;
}

void dispatch(ToDenseOp op) {
  remarkOnForm(op, "dispatched",
               "the read of the longest row also tells whether a reshape will do");
  OpBuilder builder(op);
  Emitter emit(builder, op.getLoc());
  Value input = op.getInput(), values = emit.fold<ValuesOp>(input);
  Value offsets = emit.fold<OffsetsOp>(input, 1);
  OpFoldResult given = op.getRequestedShape()[1];
  Expr rows = emit.fold<RowCountOp>(input);
  Expr width = given ? emit.index(given) : emit.fold<MaxLengthOp>(input, 1);
  Expr start = emit.toIndex(emit.create<tensor::ExtractOp>(offsets, emit.index(0)));
  Expr end = emit.toIndex(emit.create<tensor::ExtractOp>(offsets, rows)), items = end - start;
  // No row is longer than the width, so they add up to the rectangle only if none is shorter.
  Expr isFull = start.isBelow(end) & end.isUpTo(emit.fold<tensor::DimOp>(values, 0)) &
                (items / rows.max(1)).equals(width) & (items % rows.max(1)).equals(0);

  auto reshape = [&] {
    SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, emit.loc, values);
    SmallVector<OpFoldResult> starts(sizes.size(), builder.getIndexAttr(0)),
        steps(sizes.size(), builder.getIndexAttr(1));
    starts.front() = Value(start);
    sizes.front() = Value(items);
    Value used = emit.create<tensor::ExtractSliceOp>(values, starts, sizes, steps);
    sizes.front() = Value(width);
    sizes.insert(sizes.begin(), Value(rows));
    Value dense =
        emit.create<tensor::ExpandShapeOp>(op.getType().clone(decomposeMixedValues(sizes).first),
                                           used, groupAxes(rankOf(op), 0, 2), sizes);
    return Values{emit.fold<tensor::CastOp>(op.getType(), dense)};
  };
  auto copy = [&] {
    Value dense = emit.create<ToDenseOp>(input, op.getFill(), Values{width}, ArrayRef<int64_t>{1},
                                         op.getPadSide(), op.getKeep());
    return Values{emit.fold<tensor::CastOp>(op.getType(), dense)};
  };
  op.replaceAllUsesWith(Value(emit.ifElse(isFull, reshape, copy).front()));
  op.erase();
}

struct JaggedDispatch : impl::JaggedDispatchPassBase<JaggedDispatch> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](ToDenseOp op) {
      if ((everywhere || op->hasAttr(kMayShareAttrName)) && mayBeReshape(op))
        dispatch(op);
    });
  }
};

} // namespace
} // namespace mlir::jagged
