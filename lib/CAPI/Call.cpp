// Inlines a function into the one that is being built, at the types of its operands.

#include "Builder.h"
#include "Fit.h"

#include "jagged-c/Ops.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::jagged;

/// Gives the results of `op` what its operands now say. It fails if they no longer fit the op.
static LogicalResult refineResults(Operation *op) {
  ScopedDiagnosticHandler silence(op->getContext(), [](Diagnostic &) {});
  SmallVector<Type> types;
  if (auto assume = dyn_cast<AssumeOp>(op))
    types = {assume.getInput().getType().withLayout(assume.getType().getLayout())};
  else if (auto rule = dyn_cast<InferTypeOpInterface>(op))
    (void)rule.inferReturnTypes(op->getContext(), std::nullopt, op->getOperands(),
                                op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                op->getRegions(), types);
  for (auto [result, type] : llvm::zip(op->getResults(), types)) {
    // Only the declared type has the sign of a map's integers.
    if (isa<MapOp>(op)) {
      Axes axes = Axes::of(type);
      axes.elementType = getElementType(result);
      type = axes.getType();
    }
    if (isa<KeyedType>(type) || refines(type, result.getType()))
      result.setType(type);
  }
  return verify(op);
}

/// `value` with a type that says less.
static Value forget(Emitter &emit, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (auto keyed = dyn_cast<KeyedType>(type)) {
    Values parts = unpackKeyed(emit, value);
    for (auto [part, own] : llvm::zip_equal(parts, keyed.getPartTypes()))
      part = forget(emit, part, own);
    return packKeyed(emit, keyed, parts);
  }
  if (isa<TensorType>(type))
    return emit.create<tensor::CastOp>(type, value);
  return emit.create<CastOp>(type, value);
}

static void cloneRefined(OpBuilder &builder, Operation &op, IRMapping &mapping) {
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    if (Value source = mapping.lookup(cast.getSource()); refines(source.getType(), cast.getType()))
      return mapping.map(cast.getResult(), source);
  Operation *copy = builder.clone(op, mapping);
  OpBuilder before(copy);
  Emitter emit(before, copy->getLoc());
  // Regions and callees stay as they are written. The compiler refines those later.
  visitUsedValuesDefinedAbove(op.getRegions(), [&](OpOperand *use) {
    mapping.lookup(use->getOwner())
        ->setOperand(use->getOperandNumber(),
                     forget(emit, mapping.lookup(use->get()), use->get().getType()));
  });
  if (copy->getOperandTypes() == op.getOperandTypes() ||
      (!isa<CallOpInterface>(op) && succeeded(refineResults(copy))))
    return;
  // Sizes that are now seen to clash stay a fault at run time.
  for (auto [use, type] : llvm::zip_equal(copy->getOpOperands(), op.getOperandTypes()))
    use.set(forget(emit, use.get(), type));
  for (auto [result, type] : llvm::zip_equal(copy->getResults(), op.getResultTypes()))
    result.setType(type);
}

JaggedStatus jaggedBuilderAddCall(JaggedBuilder *builder, const char *source,
                                  const JaggedValue *operands, size_t operandCount,
                                  JaggedValue *first, JaggedValue *end) {
  OwningOpRef<ModuleOp> module = builder->readModule(source);
  func::FuncOp callee = Frontend::findFunction(module.get());
  Values given;
  if (!callee || failed(builder->find({operands, operandCount}, given)))
    return builder->fail();
  if (given.size() != callee.getNumArguments()) {
    emitError(builder->loc) << "the function takes " << callee.getNumArguments()
                            << " arguments, but it is given " << given.size();
    return builder->fail(JAGGED_INVALID_TYPE);
  }
  Emitter emit(builder->builder, builder->loc);
  IRMapping mapping;
  for (BlockArgument argument : callee.getArguments()) {
    Value fitted = fitArgument(emit, given[argument.getArgNumber()], argument);
    if (!fitted)
      return builder->fail(JAGGED_INVALID_TYPE);
    mapping.map(argument, fitted);
  }
  callee.walk([&](Operation *op) {
    auto place = dyn_cast<FileLineColLoc>(op->getLoc());
    if (place && place.getFilename() == Frontend::kUnnamed)
      op->setLoc(builder->loc);
  });
  // What the function refers to comes along, under names that are still free.
  if (!llvm::hasSingleElement(*module->getBody()) || !callee.symbolKnownUseEmpty(*module)) {
    callee.setPrivate();
    builder->module->push_back(module.release());
    if (failed(flattenModules(*builder->module)))
      return builder->fail();
  }
  for (Operation &op : callee.front().without_terminator())
    cloneRefined(builder->builder, op, mapping);
  *first = builder->values.size();
  for (Value result : callee.front().getTerminator()->getOperands())
    builder->values.push_back(fitResult(emit, mapping.lookup(result)));
  *end = builder->values.size();
  return JAGGED_OK;
}
