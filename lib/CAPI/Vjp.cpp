#include "Builder.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"
#include "jagged/Dialect/Jagged/Transforms/Vjp.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::jagged;

/// The numbers of the values follow them as their ops are replaced.
static void decomposeInPlace(JaggedBuilder *builder) {
  OwningOpRef<UnrealizedConversionCastOp> holder = UnrealizedConversionCastOp::create(
      builder->builder, builder->loc, TypeRange(), builder->values);
  decomposeForGradients(builder->function);
  builder->values = holder->getOperands();
}

/// Whether its rows are a window that was cut from a larger tensor.
static bool isSliceOfRows(Value tensor) {
  auto origin = findRowsOrigin(tensor).getDefiningOp<RowsOpInterface>();
  return getLayoutType(tensor.getType()) && origin && !origin.getKeptValues().areAll;
}

JaggedStatus jaggedBuilderAddVjp(JaggedBuilder *builder, JaggedVjpInput *inputs, size_t inputCount,
                                 const JaggedValue *outputs, const JaggedValue *upstreams,
                                 size_t outputCount, bool checksUpstreams) {
  decomposeInPlace(builder);
  Values varied, results, seeds;
  for (JaggedVjpInput &input : MutableArrayRef(inputs, inputCount)) {
    input.usedUnitAxes = false;
    if (failed(builder->find(input.value, varied)))
      return builder->fail();
  }
  if (failed(builder->find({outputs, outputCount}, results)) ||
      failed(builder->find({upstreams, outputCount}, seeds)))
    return builder->fail();

  Block &body = builder->function.front();
  Operation *last = body.empty() ? nullptr : &body.back();
  llvm::scope_exit undo([&] {
    while (!body.empty() && &body.back() != last)
      body.back().erase();
  });
  for (size_t number : llvm::seq(checksUpstreams ? outputCount : 0)) {
    FailureOr<Value> checked =
        checkUpstream(builder->builder, builder->loc, seeds[number], results[number]);
    if (failed(checked))
      return builder->fail();
    seeds[number] = *checked;
  }
  auto isOne = [&](size_t number, unsigned axis) -> std::optional<bool> {
    if (!inputs[number].hasUnitAxes)
      return std::nullopt;
    inputs[number].usedUnitAxes = true;
    return (inputs[number].unitAxes >> axis & 1) != 0;
  };
  FailureOr<Values> gradients =
      differentiate(builder->builder, builder->loc, varied, results, seeds, isOne);
  if (failed(gradients))
    return builder->fail(JAGGED_INVALID_TYPE);
  undo.release();
  for (auto [number, gradient] : llvm::enumerate(*gradients)) {
    if (isSliceOfRows(gradient) && findRowsOrigin(gradient) != findRowsOrigin(varied[number]))
      gradient = CompactOp::create(builder->builder, builder->loc, gradient);
    builder->give(gradient, &inputs[number].gradient);
  }
  return JAGGED_OK;
}

JaggedStatus jaggedReturnResiduals(const char *source, JaggedTextCallback print, void *self) {
  return describeFunction(source, print, self, [](func::FuncOp function) {
    decomposeForGradients(function);
    size_t count = returnResiduals(function);
    return llvm::json::Object{{"source", toSource(function->getParentOp(), /*hasLocations=*/false)},
                              {"count", count}};
  });
}

JaggedStatus jaggedBuilderUseResiduals(JaggedBuilder *builder, const JaggedValue *residuals,
                                       size_t count) {
  Values saved;
  if (failed(builder->find({residuals, count}, saved)))
    return builder->fail();
  useResiduals(builder->function.front(), saved);
  return JAGGED_OK;
}
