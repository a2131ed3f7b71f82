#include "Pick.h"

#include "jagged/Dialect/Loop/LoopOps.h"
#include "jagged/Lowering/Target.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {
namespace {

using Numbers64 = SmallVector<int64_t>;

/// A number for each value, or none if one has none.
Numbers64 describeEach(ValueRange values, function_ref<std::optional<int64_t>(Value)> describe) {
  Numbers64 numbers;
  for (Value value : values) {
    std::optional<int64_t> number = describe(value);
    if (!number)
      return {};
    numbers.push_back(*number);
  }
  return numbers;
}

Expr lookUpNumber(LinalgEmitter &emit, Expr key, ArrayRef<int64_t> numbers) {
  Value all = emit.create<arith::ConstantOp>(emit.builder.getI64TensorAttr(numbers));
  return emit.load(all, key.minUnsigned(numbers.size() - 1));
}

/// The argument of a function that `value` is, if its address and its size say all about it, and
/// if it lasts unchanged through the call.
BlockArgument findListedArgument(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  auto isKnown = [](int64_t size) { return size > 0; };
  if (tensor ? tensor.getRank() == 0 || !llvm::all_of(tensor.getShape().drop_front(), isKnown)
             : !value.getType().isIndex() && !value.getType().isSignlessInteger(64))
    return {};
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  auto argument = dyn_cast<BlockArgument>(value);
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  bool isPlain = function && argument.getOwner()->isEntryBlock() &&
                 !function.getArgAttr(argument.getArgNumber(), JaggedDialect::kDonatedAttrName) &&
                 (!tensor || isContiguous(argument));
  return isPlain ? argument : nullptr;
}

/// The address of the runtime's list, or null if it need not be that of this function's arguments.
Value findArgumentList(LinalgEmitter &emit, func::FuncOp function) {
  auto module = function->getParentOfType<ModuleOp>();
  StringRef name = ::jagged::abi::kListArguments;
  if (auto call = dyn_cast<func::CallOp>(function.front().front());
      call && call.getCallee() == name)
    return call.getResult(0);
  if (!emit.hasRuntime() || !function.isPublic() || !function.symbolKnownUseEmpty(module))
    return nullptr;
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Type address = builder.getIndexType();
  if (!module.lookupSymbol(name))
    func::FuncOp::create(builder, emit.loc, name, builder.getFunctionType({}, address))
        .setPrivate();
  builder.setInsertionPointToStart(&function.front());
  return func::CallOp::create(builder, emit.loc, name, address).getResult(0);
}

Value viewMemory(LinalgEmitter &emit, Value address, Expr size, Type element) {
  return emit.create<MemoryOp>(MemRefType::get(ShapedType::kDynamic, element), address, size);
}

/// `values[key]`, or null unless all are such arguments.
Value pickArgument(LinalgEmitter &emit, Expr key, ValueRange values) {
  Numbers64 positions = describeEach(values, [](Value value) -> std::optional<int64_t> {
    BlockArgument argument = findListedArgument(value);
    return argument ? std::optional(argument.getArgNumber()) : std::nullopt;
  });
  if (positions.empty())
    return nullptr;
  Block *entry = findListedArgument(values.front()).getOwner();
  Value list = findArgumentList(emit, cast<func::FuncOp>(entry->getParentOp()));
  if (!list)
    return nullptr;
  constexpr int64_t kWords = ::jagged::abi::kListedWords;
  list = viewMemory(emit, list, emit.index(kWords * entry->getNumArguments()),
                    emit.builder.getIndexType());
  Expr first = lookUpNumber(emit, key, positions) * kWords;
  Expr word = emit(emit.create<memref::LoadOp>(list, first));
  auto type = dyn_cast<RankedTensorType>(values.front().getType());
  if (!type)
    return word.to(values.front().getType());
  Exprs shape =
      llvm::map_to_vector(type.getShape(), [&](int64_t size) { return emit.index(size); });
  Expr cells = emit.product(ArrayRef(shape).drop_front());
  shape.front() = emit(emit.create<memref::LoadOp>(list, first + 1)) / cells;
  Value memory = viewMemory(emit, word, shape.front() * cells, type.getElementType());
  return emit.unflatten(emit.create<bufferization::ToTensorOp>(type.clone({ShapedType::kDynamic}),
                                                               memory, /*restrict=*/true),
                        shape);
}

/// `values[key]` with no jump, or null.
Value pickAsData(LinalgEmitter &emit, Expr key, ValueRange values) {
  Type type = values.front().getType();
  Numbers64 constants = describeEach(values, [&](Value own) { return emit(own).getConstant(); });
  if (!constants.empty() && type.isSignlessIntOrIndex())
    return lookUpNumber(emit, key, constants).to(type);
  return pickArgument(emit, key, values);
}

} // namespace

bool areMany(LinalgEmitter &emit, size_t choices) {
  return static_cast<int64_t>(choices) > emit.target.tuning.mostJumps;
}

Exprs pick(LinalgEmitter &emit, Expr key, ArrayRef<Values> choices) {
  const Values &usual = *llvm::find_if(choices, [](const Values &one) { return !one.empty(); });
  Exprs picked = emit.wrap(usual);
  // What all choices share stays out, so that constants go on folding.
  SmallVector<size_t> varying;
  for (size_t field : llvm::seq(usual.size())) {
    Values column = llvm::map_to_vector(
        choices, [&](const Values &one) { return (one.empty() ? usual : one)[field]; });
    if (llvm::all_equal(column))
      continue;
    if (Value found = areMany(emit, choices.size()) ? pickAsData(emit, key, column) : nullptr)
      picked[field] = emit(found);
    else
      varying.push_back(field);
  }
  if (varying.empty())
    return picked;

  auto varyingOf = [&](const Values &choice) {
    return llvm::map_to_vector(varying, [&](size_t field) { return choice[field]; });
  };
  Numbers64 cases;
  for (auto [number, choice] : llvm::enumerate(choices))
    if (!choice.empty() && varyingOf(choice) != varyingOf(usual))
      cases.push_back(static_cast<int64_t>(number));
  auto jump = emit.create<scf::IndexSwitchOp>(ValueRange(varyingOf(usual)).getTypes(), key, cases,
                                              cases.size());
  OpBuilder::InsertionGuard guard(emit.builder);
  auto yield = [&](Region &region, const Values &choice) {
    emit.builder.createBlock(&region);
    emit.create<scf::YieldOp>(varyingOf(choice));
  };
  yield(jump.getDefaultRegion(), usual);
  for (auto [region, one] : llvm::zip_equal(jump.getCaseRegions(), cases))
    yield(region, choices[one]);
  for (auto [field, result] : llvm::zip_equal(varying, jump.getResults()))
    picked[field] = emit(result);
  return picked;
}

Expr pickNumber(LinalgEmitter &emit, Expr key, ArrayRef<int64_t> numbers) {
  if (llvm::all_equal(numbers))
    return emit.index(numbers.front());
  if (areMany(emit, numbers.size()))
    return lookUpNumber(emit, key, numbers);
  return pick(emit, key, llvm::map_to_vector(numbers, [&](int64_t number) {
                return Values{emit.index(number)};
              }))[0];
}

} // namespace mlir::jagged
