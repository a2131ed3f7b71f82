// Reverse-mode differentiation: of values in a block, of a function, and the rule of one op.
//
// A gradient has the axes and the elements of its value. That of a jagged tensor has its row
// lengths, on any offsets. An upstream is the gradient of an output.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_H

#include "jagged/Dialect/Jagged/IR/Sizes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::jagged {

/// Whether a dynamic axis of an input has size 1, if the caller knows. An operand of `map` that may
/// or may not be stretched costs two more kernels.
using IsOne = function_ref<std::optional<bool>(size_t input, unsigned axis)>;

/// Decomposes the composites in `root` that are differentiated as their parts are.
void decomposeForGradients(Operation *root);

/// Emits the gradient of each of `inputs`, given an upstream for each of `outputs`. The ops between
/// them lie before the builder's place in its block, are decomposed as above, and are no calls.
FailureOr<Values> differentiate(OpBuilder &builder, Location loc, ValueRange inputs,
                                ValueRange outputs, ValueRange upstreams, IsOne isOne = nullptr);

/// `upstream`, with a fault unless it has the shape and the rows of `output`.
FailureOr<Value> checkUpstream(OpBuilder &builder, Location loc, Value upstream, Value output);

/// Adds `@NAME_vjp` after `function`, as `--jagged-vjp` does.
FailureOr<func::FuncOp> addVjpFunction(func::FuncOp function, ArrayRef<int64_t> arguments,
                                       bool checksUpstreams = true);

/// Makes `function` return its residuals too, after its results, and gives their number. They are
/// the values of the products and attentions that its gradient would otherwise compute again.
/// Those within composites are not seen, so decompose it first.
size_t returnResiduals(func::FuncOp function);
/// In a block into which such a function was inlined and then differentiated, puts `residuals` in
/// place of what they were saved from. Those that are null are still computed.
void useResiduals(Block &block, ValueRange residuals);

/// Attaches the rules of this dialect, and of `arith`, `math`, `linalg`, `scf` and `tensor`.
void registerVjpExternalModels(DialectRegistry &registry);

/// One backward sweep over a block. Each op's rule reads and adds gradients through it.
class VjpBuilder : public Emitter {
public:
  VjpBuilder(OpBuilder &builder, Location loc, IsOne isOne = nullptr)
      : Emitter(builder, loc), isOneOfInput(isOne) {}

  /// Calls the rules, as for `differentiate`. An upstream may be null.
  LogicalResult run(ValueRange inputs, ValueRange outputs, ValueRange upstreams);

  /// Whether `value` depends on an input. It may be null.
  bool needsGradient(Value value) const { return active.contains(value); }
  /// The sum of the terms that `value` has got, or null if its gradient is zero.
  Value getGradient(Value value);
  /// Adds a term to the gradient of `value`. It is emitted only if it is needed, and may be null.
  void addGradient(Value value, function_ref<Value()> emitTerm);

  /// The op through which `value` depends on an input, or null.
  Operation *getProducer(Value value) const;
  bool isInput(Value value) const { return inputNumbers.contains(value); }
  std::optional<bool> isOne(Value value, unsigned axis) const;

  /// The size of an axis that is not jagged, found without computing the tensor if possible.
  Expr size(Value tensor, unsigned axis) { return sizes.emitAxis(tensor, axis); }
  Value zerosLike(Value value);
  /// A `jagged.map`, or for scalars just the body. Operands after the first `kept` go if they are
  /// unused. It is null if the body gives null.
  Value map(ValueRange operands, function_ref<Value(ValueRange)> emitBody, size_t kept = SIZE_MAX);

private:
  LogicalResult markActive(Operation *op);

  IsOne isOneOfInput;
  DenseMap<Value, size_t> inputNumbers;
  DenseSet<Value> active;
  DenseMap<Value, Values> terms;
  SizeEmitter sizes = {*this, /*followsDense=*/true};
  bool hasFailed = false;
};

} // namespace mlir::jagged

#include "jagged/Dialect/Jagged/Transforms/VjpInterface.h.inc"

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_H
