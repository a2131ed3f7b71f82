// What the gradient rules share.

#ifndef JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_RULES_H
#define JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_RULES_H

#include "jagged/Dialect/Jagged/IR/Builders.h"
#include "jagged/Dialect/Jagged/Transforms/Vjp.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::jagged {

template <typename Op>
using WholeRule = decltype(addRule(std::declval<VjpBuilder &>(), Op()));

/// Calls the overload of `addRule` for `Op`. One that takes the gradient of the only result cannot
/// fail.
template <typename Op>
struct RuleModel : VjpOpInterface::ExternalModel<RuleModel<Op>, Op> {
  LogicalResult addGradients(Operation *op, VjpBuilder &vjp) const {
    if constexpr (llvm::is_detected<WholeRule, Op>::value) {
      return addRule(vjp, cast<Op>(op));
    } else {
      addRule(vjp, cast<Op>(op), vjp.getGradient(op->getResult(0)));
      return success();
    }
  }
};

template <typename... Ops>
void attachRules(MLIRContext &context) {
  (Ops::template attachInterface<RuleModel<Ops>>(context), ...);
}

void attachLayoutRules(MLIRContext &context);
void attachGatherRules(MLIRContext &context);
void attachComputeRules(MLIRContext &context);
void attachRowRules(MLIRContext &context);
void attachProductRules(MLIRContext &context);
void registerScalarRules(DialectRegistry &registry);
void registerLinalgRules(DialectRegistry &registry);
void registerTensorRules(DialectRegistry &registry);

/// The start of an error that says why.
InFlightDiagnostic refuse(Operation *op);
/// Erases the unused ops of `block` that follow `start`, or all if that is null.
void eraseDeadOps(Block &block, Operation *start, ValueRange kept);
/// Adds gradients for the `inputs` of a choice. `emitBranch` gives the outputs of one side.
LogicalResult addBranches(VjpBuilder &vjp, Value condition, ValueRange inputs, ValueRange results,
                          function_ref<Values(bool)> emitBranch);

//===- Floats -===//

/// Whether it is a float, or a dense, jagged or keyed tensor that holds some.
bool hasFloats(Type type);
/// `gradient` as a term of a sum: wide, and without a last rounding.
Value toTerm(VjpBuilder &vjp, Value gradient);

//===- Tensors -===//

/// The sizes of a dense tensor, or of the inner axes of a jagged one.
SmallVector<OpFoldResult> emitDenseShape(VjpBuilder &vjp, Value tensor);
/// An operand that gives a `map` the shape of `tensor`, and is not read.
Value emitShapeOperand(VjpBuilder &vjp, Value tensor);
/// `to_dense` with a size for each jagged axis, which is null for the natural one.
Value emitRectangle(Emitter &emit, Value rows, ValueRange widths, PadSide side = PadSide::Right,
                    Keep keep = Keep::First);

/// The gradient of `input[items]`.
Value emitScatter(VjpBuilder &vjp, Value gradient, Value input, ArrayAttr items,
                  ValueRange indices);
/// Adds the gradients behind the input of `op` if that is selected rows, or else gives false.
bool addGradientsOfCutRows(VjpBuilder &vjp, ToDenseOp op, Value gradient);
/// The gradient of the input of a `combine` that takes a maximum or a minimum.
Value shareAmongTies(VjpBuilder &vjp, CombineOp op);
/// Whether `op` takes each row once.
bool isPermutation(SelectKeysOp op);
/// Puts back the rows of anything that is in the order of the result of such an op.
Value emitInversePermutation(VjpBuilder &vjp, SelectKeysOp op, Value gradient);

/// `gradient` with the very type and offsets of `value`. Null gives zeros.
Value conform(VjpBuilder &vjp, Value gradient, Value value);
/// `combine(values)`. For keyed tensors, the first with that of each part that holds floats.
Value zipParts(Emitter &emit, ValueRange values, function_ref<Value(ValueRange)> combine);

/// Sums a gradient in the shape of `result` over the axes along which `operand` was broadcast.
class Unbroadcast {
public:
  /// Axis `n` of the operand lies on `axes[n]` of the result.
  Unbroadcast(VjpBuilder &vjp, Value operand, Value result, ArrayRef<unsigned> axes);

  bool isNeeded() const { return isSummed; }
  Value apply(Value gradient);

private:
  enum class Stretch : uint8_t { Never, Always, Maybe };

  Stretch findStretch(unsigned axis, Value result, unsigned resultAxis);
  /// These take the operand's axes from `first` on.
  Value sumDenseAxes(Value dense, unsigned first);
  Value sumJaggedAxes(Value rows, unsigned first);

  VjpBuilder &vjp;
  Value operand;
  SmallVector<Stretch> stretches;
  bool isSummed;
};

} // namespace mlir::jagged

#endif // JAGGED_DIALECT_JAGGED_TRANSFORMS_VJP_RULES_H
