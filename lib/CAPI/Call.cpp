// Inlines a function into the one that is being built, at the types of its operands.

#include "Builder.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"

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
  if (copy->getOperandTypes() == op.getOperandTypes() || succeeded(refineResults(copy)))
    return;
  // Sizes that are now seen to clash stay a fault at run time.
  OpBuilder before(copy);
  Emitter emit(before, copy->getLoc());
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
  TypeRange types = ValueRange(given).getTypes();
  if (!llvm::equal(types, callee.getArgumentTypes(), refines)) {
    emitError(builder->loc) << "the function takes " << callee.getArgumentTypes()
                            << ", but it is given " << types;
    return builder->fail(JAGGED_INVALID_TYPE);
  }
  callee.walk([&](Operation *op) { op->setLoc(builder->loc); });
  IRMapping mapping;
  mapping.map(callee.getArguments(), given);
  for (Operation &op : callee.front().without_terminator())
    cloneRefined(builder->builder, op, mapping);
  *first = builder->values.size();
  for (Value result : callee.front().getTerminator()->getOperands())
    builder->values.push_back(mapping.lookup(result));
  *end = builder->values.size();
  return JAGGED_OK;
}
