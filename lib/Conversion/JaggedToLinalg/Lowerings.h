// The lowering of each op. It is given the storage of the op's operands, and gives that of its
// results, in any static shape that can be cast to the right one.

#ifndef JAGGED_CONVERSION_JAGGEDTOLINALG_LOWERINGS_H
#define JAGGED_CONVERSION_JAGGEDTOLINALG_LOWERINGS_H

#include "LinalgEmitter.h"

#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

namespace mlir::jagged {

template <typename Op>
using Storage = typename Op::template GenericAdaptor<ArrayRef<ValueRange>>;

/// Splits signatures and control flow, and leaves casts around the jagged ops.
LogicalResult splitTypes(ModuleOp module);

/// Takes the mark of fusion off the ops that a CPU is faster to store.
void unfuseForCpu(ModuleOp module);

/// The plain tensors that stand for a value whose producer has been lowered. A fused one has none.
Values getStorage(Emitter &emit, Value value);

/// Holds the storage of an op's operands.
template <typename Op>
class StorageOf {
public:
  StorageOf(Emitter &emit, Op op) : op(op) {
    for (Value operand : op->getOperands())
      values.push_back(getStorage(emit, operand));
    ranges.assign(values.begin(), values.end());
  }
  StorageOf(const StorageOf &) = delete;

  Storage<Op> get() const { return Storage<Op>(ranges, op); }

private:
  Op op;
  SmallVector<Values> values;
  SmallVector<ValueRange> ranges;
};

Values lower(LinalgEmitter &emit, FromOffsetsOp op, Storage<FromOffsetsOp> operands);
Values lower(LinalgEmitter &emit, FromLengthsOp op, Storage<FromLengthsOp> operands);
Values lower(LinalgEmitter &emit, FromRowIdsOp op, Storage<FromRowIdsOp> operands);
Values lower(LinalgEmitter &emit, PackOp op, Storage<PackOp> operands);
Values lower(LinalgEmitter &emit, ValuesOp op, Storage<ValuesOp> operands);
Values lower(LinalgEmitter &emit, LayoutOp op, Storage<LayoutOp> operands);
Values lower(LinalgEmitter &emit, OffsetsOp op, Storage<OffsetsOp> operands);
Values lower(LinalgEmitter &emit, LengthsOp op, Storage<LengthsOp> operands);
Values lower(LinalgEmitter &emit, RowCountOp op, Storage<RowCountOp> operands);
Values lower(LinalgEmitter &emit, MaxLengthOp op, Storage<MaxLengthOp> operands);
Values lower(LinalgEmitter &emit, AssumeOp op, Storage<AssumeOp> operands);
Values lower(LinalgEmitter &emit, CastOp op, Storage<CastOp> operands);
Values lower(LinalgEmitter &emit, CompactOp op, Storage<CompactOp> operands);
Values lower(LinalgEmitter &emit, RegroupOp op, Storage<RegroupOp> operands);
Values lower(LinalgEmitter &emit, FlattenOp op, Storage<FlattenOp> operands);
Values lower(LinalgEmitter &emit, ReduceOp op, Storage<ReduceOp> operands);
Values lower(LinalgEmitter &emit, GetItemGradOp op, Storage<GetItemGradOp> operands);
Values lower(LinalgEmitter &emit, PadGradOp op, Storage<PadGradOp> operands);
Values lower(LinalgEmitter &emit, EmbedGradOp op, Storage<EmbedGradOp> operands);
Values lower(LinalgEmitter &emit, SparseEmbedGradOp op, Storage<SparseEmbedGradOp> operands);
Values lower(LinalgEmitter &emit, PadOp op, Storage<PadOp> operands);
Values lower(LinalgEmitter &emit, GetItemOp op, Storage<GetItemOp> operands);
Values lower(LinalgEmitter &emit, RemapOp op, Storage<RemapOp> operands);
Values lower(LinalgEmitter &emit, IndexTableOp op, Storage<IndexTableOp> operands);
Values lower(LinalgEmitter &emit, AppendIdsOp op, Storage<AppendIdsOp> operands);
Values lower(LinalgEmitter &emit, UpdateSortedOp op, Storage<UpdateSortedOp> operands);
Values lower(LinalgEmitter &emit, UpdateHashedOp op, Storage<UpdateHashedOp> operands);
Values lower(LinalgEmitter &emit, KeyedPackOp op, Storage<KeyedPackOp> operands);
Values lower(LinalgEmitter &emit, KeyedUnpackOp op, Storage<KeyedUnpackOp> operands);

/// The storage of operands that are not jagged, and so are one value each.
inline Values getPlain(ArrayRef<ValueRange> operands) {
  return llvm::map_to_vector(operands, [](ValueRange operand) { return operand.front(); });
}

/// The storage of a jagged tensor.
inline Values join(Value values, ValueRange offsets) {
  Values storage = {values};
  llvm::append_range(storage, offsets);
  return storage;
}

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_JAGGEDTOLINALG_LOWERINGS_H
