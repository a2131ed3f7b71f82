// A GPU has no instruction for an integer division, and takes about a hundred for one of 64 bits.
// Where the host knows the divisor, it passes a reciprocal, and the kernel multiplies.

#include "Kernel.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Iterators.h"

namespace mlir::jagged {
namespace {

/// Given a product of 128 bits, LLVM may widen a division that leads to it, and then cannot emit
/// that.
Expr multiplyHigh(Emitter &emit, Expr number, Value other) {
  Type word = emit.builder.getI64Type();
  return emit.toIndex(callNvvm(emit, "mulhi.ull", word, {number.to(word), emit(other).to(word)}));
}

class Divisions {
public:
  explicit Divisions(gpu::LaunchOp launch) : launch(launch), builder(launch) {}

  void replace(Operation *division) {
    Emitter emit(builder, division->getLoc());
    builder.setInsertionPoint(launch);
    Value known = computeOnHost(division->getOperand(1));
    if (!known)
      return;
    // The host also gets here when no thread would divide.
    Expr divisor = emit.fold<arith::MaxUIOp>(known, emit.index(1));
    if (Value dividend = computeOnHost(division->getOperand(0)))
      return finish(division, emit(dividend) / divisor, emit(dividend) % divisor);
    auto &[shared, reciprocal] = divisors[known];
    if (!shared)
      std::tie(shared, reciprocal) = std::pair(divisor, emit.index(-1) / divisor);

    builder.setInsertionPoint(division);
    Expr dividend = emit(division->getOperand(0));
    // This is the quotient or one less.
    Expr estimate = multiplyHigh(emit, dividend, reciprocal), rest = dividend - estimate * shared;
    Expr isExact = rest.isBelow(shared);
    finish(division, estimate.when(isExact, estimate + 1), rest.when(isExact, rest - shared));
  }

private:
  static void finish(Operation *division, Value quotient, Value remainder) {
    division->getResult(0).replaceAllUsesWith(isa<arith::DivUIOp>(division) ? quotient : remainder);
  }

  /// The same value before the launch, or null if it depends on the thread or on the data.
  Value computeOnHost(Value value) {
    if (!launch.getBody().isAncestor(value.getParentRegion()))
      return value;
    if (auto found = onHost.find(value); found != onHost.end())
      return found->second;
    Operation *op = value.getDefiningOp();
    if (op == nullptr || !isPure(op) || op->getNumRegions() > 0 ||
        !isa_and_present<arith::ArithDialect, memref::MemRefDialect>(op->getDialect()))
      return nullptr;
    IRMapping mapping;
    for (Value operand : op->getOperands()) {
      Value known = computeOnHost(operand);
      if (!known)
        return onHost[value] = nullptr;
      mapping.map(operand, known);
    }
    builder.clone(*op, mapping);
    return onHost[value] = mapping.lookup(value);
  }

  gpu::LaunchOp launch;
  OpBuilder builder;
  DenseMap<Value, Value> onHost;
  /// Each divisor, made safe, and its reciprocal.
  DenseMap<Value, std::pair<Value, Value>> divisors;
};

} // namespace

void divideOnHost(gpu::LaunchOp launch) {
  Divisions divisions(launch);
  launch.walk([&](Operation *op) {
    if (!isa<arith::DivUIOp, arith::RemUIOp>(op) || !op->getResult(0).getType().isIndex() ||
        getConstantIntValue(op->getOperand(1)))
      return;
    divisions.replace(op);
  });
  // What only led to a divisor would otherwise still be passed to the kernel.
  launch.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

} // namespace mlir::jagged
