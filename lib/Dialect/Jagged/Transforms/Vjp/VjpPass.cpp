// The gradient of a function, as another function.

#include "Rules.h"

#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDVJPPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

/// A copy of the last of `callers`, with its calls inlined. A recursive call stays, and has no
/// rule.
static OwningOpRef<func::FuncOp> cloneInlined(SmallVector<func::FuncOp> callers) {
  OwningOpRef<func::FuncOp> copy = callers.back().clone();
  IRRewriter rewriter(copy->getContext());
  copy->walk([&](func::CallOp call) {
    auto callee =
        SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(callers.back(), call.getCalleeAttr());
    if (!callee || !callee.getBody().hasOneBlock() || llvm::is_contained(callers, callee) ||
        !isa<func::ReturnOp>(callee.front().back()))
      return;
    callers.push_back(callee);
    OwningOpRef<func::FuncOp> inlined = cloneInlined(callers);
    callers.pop_back();
    Operation *end = inlined->front().getTerminator();
    rewriter.inlineBlockBefore(&inlined->front(), call, call.getOperands());
    rewriter.replaceOp(call, end->getOperands());
    rewriter.eraseOp(end);
  });
  return copy;
}

/// `value`, with each jagged part packed anew from the values that `findValues` gives for it.
static Value repack(Emitter &emit, Value value, function_ref<Value(Value)> findValues) {
  if (!isa<JaggedTensorType, KeyedType>(value.getType()) || !hasFloats(value.getType()))
    return value;
  return zipParts(emit, value, [&](ValueRange parts) -> Value {
    return emit.create<PackOp>(findValues(parts[0]), emit.create<LayoutOp>(parts[0]));
  });
}

static Values emitValues(Emitter &emit, ValueRange tensors) {
  Values all;
  for (Value tensor : tensors)
    repack(emit, tensor, [&](Value part) { return all.emplace_back(emit.create<ValuesOp>(part)); });
  return all;
}

/// Repacks `tensor` from the first of `values`, for those of its uses that lie in `scope`.
static void replaceValues(Emitter &emit, Value tensor, ValueRange &values, Region &scope) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(tensor.getUses()));
  Value packed = repack(emit, tensor,
                        [&](Value) { return std::exchange(values, values.drop_front()).front(); });
  for (OpOperand *use : uses)
    if (scope.isAncestor(use->getOwner()->getParentRegion()))
      use->set(packed);
}

/// Values outside a window keep their gradient only if they enter and leave a branch on their own.
static void passValuesApart(Operation *op) {
  IRRewriter rewriter(op);
  Emitter emit(rewriter, op->getLoc());
  auto branch = dyn_cast<scf::IfOp>(op);
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && isa<JaggedTensorType, KeyedType>(select.getType())) {
    auto yield = [](Value side) {
      return [=](OpBuilder &builder, Location loc) { scf::YieldOp::create(builder, loc, side); };
    };
    branch = rewriter.replaceOpWithNewOp<scf::IfOp>(
        op, select.getCondition(), yield(select.getTrueValue()), yield(select.getFalseValue()));
  }
  if (!branch || branch.getNumResults() == 0)
    return;
  for (Region &side : branch->getRegions()) {
    Operation *end = side.front().getTerminator();
    rewriter.setInsertionPoint(end);
    end->insertOperands(end->getNumOperands(), emitValues(emit, end->getOperands()));
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(side, captured);
    rewriter.setInsertionPoint(branch);
    Values outside = emitValues(emit, captured.getArrayRef());
    ValueRange left = outside;
    rewriter.setInsertionPointToStart(&side.front());
    for (Value tensor : captured)
      replaceValues(emit, tensor, left, side);
  }
  rewriter.setInsertionPoint(branch);
  auto wider = emit.create<scf::IfOp>(branch.thenYield().getOperandTypes(), branch.getCondition());
  for (auto [side, old] : llvm::zip_equal(wider->getRegions(), branch->getRegions()))
    side.takeBody(old);
  ValueRange results = wider.getResults().take_front(branch.getNumResults()),
             left = wider.getResults().drop_front(results.size());
  rewriter.replaceOp(branch, results);
  rewriter.setInsertionPointAfter(wider);
  for (Value result : results)
    replaceValues(emit, result, left, *wider->getParentRegion());
}

static LogicalResult checkFunction(func::FuncOp function, StringAttr name,
                                   ArrayRef<int64_t> arguments) {
  auto error = [&] { return emitError(function.getLoc()) << "@" << function.getName() << " "; };
  if (!function.getBody().hasOneBlock() || !isa<func::ReturnOp>(function.front().back()))
    return error() << "must have a body of one block to be differentiated";
  if (SymbolTable::lookupNearestSymbolFrom(function, name) != nullptr)
    return error() << "cannot get its gradient, since there already is a @" << name.getValue();
  if (llvm::none_of(function.getResultTypes(), hasFloats))
    return error() << "has no result of floats, and so no gradient";
  if (arguments.empty())
    return error() << "has no argument of floats, and so no gradient";
  for (int64_t number : arguments) {
    if (number < 0 || number >= function.getNumArguments())
      return error() << "has no argument " << number << ", as it has "
                     << function.getNumArguments();
    if (Type type = function.getArgumentTypes()[number]; !hasFloats(type))
      return error() << "has no gradient for argument " << number
                     << ", which holds no floats: " << type;
    if (llvm::count(arguments, number) > 1)
      return error() << "has argument " << number << " named twice";
  }
  return success();
}

FailureOr<func::FuncOp> addVjpFunction(func::FuncOp function, ArrayRef<int64_t> arguments,
                                       bool checksUpstreams) {
  OpBuilder builder(function.getContext());
  StringAttr name = builder.getStringAttr(function.getName() + "_vjp");
  if (failed(checkFunction(function, name, arguments)))
    return failure();
  OwningOpRef<func::FuncOp> copy = cloneInlined({function});
  Block &body = copy->front();
  Location loc = function.getLoc();
  VjpBuilder emit(builder, loc);

  // A jagged tensor varies by its values, so those outside its window get a gradient too.
  builder.setInsertionPointToStart(&body);
  Values varied, inputs;
  for (int64_t number : arguments) {
    Value argument = varied.emplace_back(body.getArgument(number));
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    Value packed = zipParts(emit, argument, [&](ValueRange parts) -> Value {
      if (depthOf(parts[0]) == 0)
        return inputs.emplace_back(parts[0]);
      Value values = inputs.emplace_back(emit.create<ValuesOp>(parts[0]));
      return emit.create<PackOp>(values, emit.create<LayoutOp>(parts[0]));
    });
    for (OpOperand *use : uses)
      use->set(packed);
  }
  decomposeForGradients(*copy);
  copy->walk(passValuesApart);
  // This cancels the keyed tensors that have just been packed and unpacked.
  decomposeForGradients(*copy);

  Operation *end = body.getTerminator();
  builder.setInsertionPoint(end);
  Values outputs, upstreams;
  for (Value output : end->getOperands()) {
    if (!hasFloats(output.getType()))
      continue;
    (void)copy->insertArgument(outputs.size(), output.getType(), {}, loc);
    Value upstream = body.getArgument(outputs.size());
    outputs.push_back(output);
    upstreams.push_back(checksUpstreams ? *checkUpstream(builder, loc, upstream, output)
                                        : upstream);
  }
  FailureOr<Values> gradients = differentiate(builder, loc, inputs, outputs, upstreams);
  if (failed(gradients))
    return failure();
  size_t next = 0;
  end->setOperands(llvm::map_to_vector(varied, [&](Value argument) {
    return zipParts(emit, argument, [&](ValueRange parts) -> Value {
      Value gradient = conform(emit, (*gradients)[next], inputs[next]);
      ++next;
      return depthOf(parts[0]) == 0
                 ? gradient
                 : emit.create<PackOp>(gradient, emit.create<LayoutOp>(parts[0]));
    });
  }));
  eraseDeadOps(body, nullptr, {});

  copy->setName(name);
  copy->setPublic();
  copy->removeResAttrsAttr();
  copy->setFunctionType(builder.getFunctionType(body.getArgumentTypes(), end->getOperandTypes()));
  // The caller still needs the arguments for the function itself.
  for (unsigned number : llvm::seq(copy->getNumArguments()))
    copy->removeArgAttr(number, JaggedDialect::kDonatedAttrName);
  builder.setInsertionPointAfter(function);
  return cast<func::FuncOp>(builder.insert(copy.release()));
}

namespace {

struct JaggedVjp : impl::JaggedVjpPassBase<JaggedVjp> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp chosen = findFunction();
    if (!chosen)
      return signalPassFailure();
    SmallVector<int64_t> numbers(arguments.begin(), arguments.end());
    for (auto [number, type] : llvm::enumerate(chosen.getArgumentTypes()))
      if (arguments.empty() && hasFloats(type))
        numbers.push_back(number);
    if (failed(addVjpFunction(chosen, numbers, checkUpstreams)))
      signalPassFailure();
  }

  func::FuncOp findFunction() {
    ModuleOp module = getOperation();
    auto found = module.lookupSymbol<func::FuncOp>(function.empty() ? "main" : function.getValue());
    auto candidates = llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                                             [](func::FuncOp own) { return own.isPublic(); });
    if (found || (function.empty() && candidates.size() == 1))
      return found ? found : candidates.front();
    if (function.empty())
      emitError(module.getLoc()) << "there are " << candidates.size()
                                 << " public functions and no @main, so name one with function=";
    else
      emitError(module.getLoc()) << "there is no function @" << function.getValue();
    return nullptr;
  }
};

} // namespace
} // namespace mlir::jagged
