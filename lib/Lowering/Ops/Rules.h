// What the rules of the primitives share. A rule is one or more overloads for its op:
//   View makeView(emit, op)              the result as a view of the views of its operands
//   Values lower(emit, op, operands)     the storage of its results, if not by writing that view
//   StringRef explainRead(op)            what the host of a GPU may wait for

#ifndef JAGGED_LOWERING_OPS_RULES_H
#define JAGGED_LOWERING_OPS_RULES_H

#include "jagged/Lowering/Lowering.h"

namespace mlir::jagged {

template <typename Op>
using Storage = typename Op::template GenericAdaptor<ArrayRef<ValueRange>>;

/// Splits signatures and control flow, and leaves casts around the jagged ops.
LogicalResult splitTypes(ModuleOp module);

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

inline constexpr StringLiteral kReadsLongestRow =
    "the longest row; a width would remove that, and so would assumed uniform rows";
inline constexpr StringLiteral kReadsWindow =
    "the window of the offsets; a type with uniform rows would remove that";
inline constexpr StringLiteral kReadsSize = "its size; a capacity would remove that";
inline constexpr StringLiteral kReadsSizeUnlessFused =
    "its size; a capacity would remove that, and so would fusion into to_dense or reduce";

template <typename Op>
using ViewRule = decltype(makeView(std::declval<LinalgEmitter &>(), Op()));
template <typename Op>
using StorageRule =
    decltype(lower(std::declval<LinalgEmitter &>(), Op(), std::declval<Storage<Op>>()));
template <typename Op>
using Capacity = decltype(Op().getCapacity());

template <typename Op>
StringRef explainRead(Op) {
  if constexpr (llvm::is_detected<Capacity, Op>::value)
    return Op::template hasTrait<EndsFusion>() ? kReadsSize : kReadsSizeUnlessFused;
  return kDecidedByData;
}

template <typename Op>
struct LoweringModel : LoweringOpInterface::ExternalModel<LoweringModel<Op>, Op> {
  View emitView(Operation *op, LinalgEmitter &emit) const {
    if constexpr (llvm::is_detected<ViewRule, Op>::value)
      return makeView(emit, cast<Op>(op));
    llvm::report_fatal_error("an op that can be fused has no view");
  }

  Values emitResults(Operation *any, LinalgEmitter &emit) const {
    auto op = cast<Op>(any);
    if constexpr (llvm::is_detected<StorageRule, Op>::value)
      return lower(emit, op, StorageOf(emit, op).get());
    else if constexpr (llvm::is_detected<Capacity, Op>::value)
      return write(emit, makeView(emit, op), op.getType(), op.getCapacity());
    else
      return write(emit, makeView(emit, op), op.getType());
  }

  StringRef explainHostRead(Operation *op) const { return explainRead(cast<Op>(op)); }
};

template <typename... Ops>
void attachLowerings(MLIRContext &context) {
  (Ops::template attachInterface<LoweringModel<Ops>>(context), ...);
}

/// Each attaches the rules of one file.
using Attach = void(MLIRContext &);
Attach attachLayouts, attachDense, attachMasked, attachPad, attachGetItem, attachConcat,
    attachKeyed, attachMap, attachReduce, attachRows, attachSort, attachProducts, attachEmbed,
    attachQuantized, attachGradients, attachIds, attachRemap, attachTableIndex, attachSortedUpdate,
    attachHashedUpdate;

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

#endif // JAGGED_LOWERING_OPS_RULES_H
