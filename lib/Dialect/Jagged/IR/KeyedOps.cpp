// The keyed type, and the result types and constraints of the ops on it.
// KeyedDecompositions.cpp has their parts.

#include "Rules.h"
#include "TableSyntax.h"

#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

static KeyedType keyedType(Value value) { return cast<KeyedType>(value.getType()); }

/// A keyed type says nothing of the rows. The facts come back once it has been taken apart.
static JaggedTensorType forgetFacts(JaggedTensorType type) {
  return type.withLayout(
      LayoutType::get(ShapedType::kDynamic, RowLengths(), type.getLayout().getOffsetType()));
}

LogicalResult KeyedType::verify(function_ref<InFlightDiagnostic()> emitError, ArrayAttr keys,
                                JaggedTensorType rows, Type weights, bool variable,
                                Type rankStrides, Type inverse) {
  if (!llvm::all_of(keys, llvm::IsaPred<StringAttr>))
    return emitError() << "expected keys that are strings, but they are " << keys;
  if (rows != forgetFacts(rows))
    return emitError() << "expected rows of the type " << forgetFacts(rows) << ", but it is "
                       << rows;
  if (weights && !isElementType(weights))
    return emitError() << "expected the element type of the weights, but it is " << weights;
  for (Type list : {rankStrides, inverse})
    if (list && (!list.isIntOrIndex() || !isNumberType(list)))
      return emitError() << "expected strides and inverse indices of integers, but got " << list;
  if (rankStrides && !variable)
    return emitError() << "expected strides for each rank only in a variable batch";
  return success();
}

SmallVector<Type> KeyedType::getPartTypes() const {
  SmallVector<Type> parts = {getRows()};
  parts.append(getVariable() ? getKeys().size() : 1, IndexType::get(getContext()));
  if (getWeights())
    parts.push_back(JaggedTensorType::get(getRows().getLayout(), {}, getWeights()));
  for (Type element : {getRankStrides(), getInverse()})
    if (element)
      parts.push_back(RankedTensorType::get({ShapedType::kDynamic, ShapedType::kDynamic}, element));
  return parts;
}

static KeyedType withKeys(KeyedType type, ArrayRef<Attribute> keys) {
  return KeyedType::get(type.getContext(), ArrayAttr::get(type.getContext(), keys), type.getRows(),
                        type.getWeights(), type.getVariable(), type.getRankStrides(),
                        type.getInverse());
}

static KeyedType withItems(KeyedType type, ArrayRef<int64_t> shape, Type element) {
  return KeyedType::get(type.getContext(), type.getKeys(),
                        JaggedTensorType::get(type.getRows().getLayout(), shape, element),
                        type.getWeights(), type.getVariable(), type.getRankStrides(),
                        type.getInverse());
}

template <typename Op>
static LogicalResult checkChoices(OptionalLoc loc, typename Op::Adaptor op, size_t tables,
                                  int64_t least) {
  KeyedType input = keyedType(op.getInput());
  if (size_t keys = input.getKeys().size(); op.getKeys().size() != keys || tables == 0)
    return Constraints<Op>{loc}.violated(1, "expected a table, and a choice for each of ", keys,
                                         " keys, but there are ", op.getKeys().size());
  Type element = input.getRows().getElementType();
  if (!input.getRows().getInnerShape().empty() || !element.isIntOrIndex() || !isNumberType(element))
    return Constraints<Op>{loc}.violated(2, "expected rows of single ids, but they are ",
                                         input.getRows());
  return checkNames<Op>(loc, 1, "table", op.getKeys(), tables, least);
}

template <typename Op>
static LogicalResult checkHasSamples(OptionalLoc loc, KeyedType input) {
  if (input.getVariable() && !input.getInverse())
    return Constraints<Op>{loc}.violated(
        1, "expected inverse indices, which say what the samples of a variable batch are");
  return success();
}

LogicalResult KeyedPackOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                            Types &types) {
  Constraints<KeyedPackOp> constraints{loc};
  JaggedTensorType rows = jaggedType(op.getRows());
  if (rows.getDepth() != 1)
    return constraints.violated(1, "expected 1 jagged axis, but there are ", rows.getDepth());
  if (Value weights = op.getWeights();
      weights && (jaggedType(weights).getRank() != 2 ||
                  forgetFacts(jaggedType(weights)).getLayout() != forgetFacts(rows).getLayout()))
    return constraints.violated(1, "expected one weight for each item, on offsets of the same ",
                                "type, but the weights are ", weights.getType());
  if (size_t count = op.getVariable() ? op.getKeys().size() : 1; op.getStrides().size() != count)
    return constraints.violated(2, "expected ", count, " strides, but there are ",
                                op.getStrides().size());
  if (op.getRankStrides() && !op.getVariable())
    return constraints.violated(3, "expected strides for each rank only in a variable batch");
  auto elementOf = [](Value part) { return part ? getElementType(part) : Type(); };
  return add(types, KeyedType::get(context, op.getKeys(), forgetFacts(rows),
                                   elementOf(op.getWeights()), op.getVariable(),
                                   elementOf(op.getRankStrides()), elementOf(op.getInverse())));
}

LogicalResult KeyedUnpackOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  auto input = op.getOperands().empty() ? nullptr : dyn_cast<KeyedType>(op.getInput().getType());
  if (!input)
    return Constraints<KeyedUnpackOp>{loc}.violated(1, "expected a keyed tensor");
  types.append(input.getPartTypes());
  return success();
}

LogicalResult KeyedLookupOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  KeyedType input = keyedType(op.getInput());
  if (!llvm::is_contained(input.getKeys(), op.getKeyAttr()))
    return Constraints<KeyedLookupOp>{loc}.violated(1, "expected one of the keys ", input.getKeys(),
                                                    ", but it is ", op.getKeyAttr());
  return add(types, input.getRows());
}

LogicalResult KeyedPermuteOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                               Types &types) {
  KeyedType input = keyedType(op.getInput());
  if (failed(checkNames<KeyedPermuteOp>(loc, 1, "key", op.getOrder(), input.getKeys().size())))
    return failure();
  return add(types, withKeys(input, llvm::map_to_vector(op.getOrder(), [&](int64_t key) {
                               return input.getKeys()[key];
                             })));
}

LogicalResult KeyedSliceOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  KeyedType input = keyedType(op.getInput());
  ArrayRef<Attribute> keys = input.getKeys().getValue();
  if (op.getBegin() > op.getEnd() || op.getEnd() > keys.size())
    return Constraints<KeyedSliceOp>{loc}.violated(1, "expected a range of the ", keys.size(),
                                                   " keys, but it is ", op.getBeginAttr().getInt(),
                                                   " to ", op.getEndAttr().getInt());
  return add(types, withKeys(input, keys.take_front(op.getEnd()).drop_front(op.getBegin())));
}

LogicalResult KeyedConcatOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  Constraints<KeyedConcatOp> constraints{loc};
  if (op.getInputs().empty())
    return constraints.violated(1, "expected at least 1 operand, but there are 0");
  KeyedType first = keyedType(op.getInputs().front());
  SmallVector<Attribute> keys;
  for (Value input : op.getInputs()) {
    if (withKeys(keyedType(input), {}) != withKeys(first, {}))
      return constraints.violated(2, "expected operands that differ only in their keys, but got ",
                                  first, " and ", input.getType());
    llvm::append_range(keys, keyedType(input).getKeys());
  }
  return add(types, withKeys(first, keys));
}

LogicalResult KeyedSelectOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  types.push_back(op.getInput().getType());
  return checkHasSamples<KeyedSelectOp>(loc, keyedType(op.getInput()));
}

LogicalResult KeyedExpandOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  KeyedType input = keyedType(op.getInput());
  types.push_back(KeyedType::get(context, input.getKeys(), input.getRows(), input.getWeights(),
                                 /*variable=*/false, Type(), Type()));
  return checkHasSamples<KeyedExpandOp>(loc, input);
}

LogicalResult KeyedRemapOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  types.push_back(withItems(keyedType(op.getInput()), {}, IntegerType::get(context, 64)));
  return failure(failed(checkChoices<KeyedRemapOp>(loc, op, op.getTables().size(), -1)) ||
                 failed(checkTableOperands(loc, op.getTables(), op.getTableOperands())));
}

LogicalResult KeyedEmbedOp::inferReturnTypes(MLIRContext *, OptionalLoc loc, Adaptor op,
                                             Types &types) {
  if (failed(checkChoices<KeyedEmbedOp>(loc, op, op.getWeights().size(), 0)))
    return failure();
  RankedTensorType first = denseType(op.getWeights().front());
  if (!llvm::all_equal(op.getWeights().getTypes()) || first.getRank() == 0 ||
      first.getRank() >= kMaxRank)
    return Constraints<KeyedEmbedOp>{loc}.violated(3, "expected weights of one type with 1 to ",
                                                   kMaxRank - 1, " axes, but they are ",
                                                   op.getWeights().getTypes());
  if (failed(checkSizes(loc, first.getShape().drop_front())))
    return failure();
  return add(types, withItems(keyedType(op.getInput()), first.getShape().drop_front(),
                              first.getElementType()));
}

LogicalResult KeyedReduceOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc, Adaptor op,
                                              Types &types) {
  KeyedType input = keyedType(op.getInput());
  if (input.getKeys().empty())
    return Constraints<KeyedReduceOp>{loc}.violated(2, "expected at least 1 key, but there are 0");
  // The parts must be what the pooling takes.
  Block parts;
  for (Type type : input.getPartTypes())
    if (isa<JaggedTensorType>(type))
      parts.addArgument(type, UnknownLoc::get(context));
  ReduceOp::Properties plain;
  AggregateOp::Properties other;
  other.kind = op.getKindAttr();
  other.correction = Builder(context).getI64IntegerAttr(0);
  other.operandSegmentSizes = {1, input.getWeights() ? 1 : 0, 0};
  if (op.getKind() <= Statistic::Min)
    plain.kind = ReductionAttr::get(context, static_cast<Reduction>(op.getKind()));
  ValueRange given = parts.getArguments();
  SmallVector<Type> pooled;
  if (failed(checkHasSamples<KeyedReduceOp>(loc, input)) ||
      failed(plain.kind ? ReduceOp::inferReturnTypes(context, loc, {given, {}, plain}, pooled)
                        : AggregateOp::inferReturnTypes(context, loc, {given, {}, other}, pooled)))
    return failure();
  SmallVector<int64_t> shape = {ShapedType::kDynamic, static_cast<int64_t>(input.getKeys().size())};
  llvm::append_range(shape, input.getRows().getInnerShape());
  return add(types, RankedTensorType::get(shape, Axes::of(pooled.front()).elementType));
}

} // namespace mlir::jagged
