// Scalar code, computed for several cells at once.

#ifndef JAGGED_TARGET_CPU_SCHEDULE_LANES_H
#define JAGGED_TARGET_CPU_SCHEDULE_LANES_H

#include "jagged/Support/Emitter.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::jagged {

class Lanes {
public:
  /// `uniform` renames the scalars that are the same in all lanes.
  Lanes(Emitter &emit, int64_t count, IRMapping uniform = {})
      : emit(emit), count(count), uniform(std::move(uniform)) {}

  /// A lane has no sign, and holds a `bf16` as its bits.
  VectorType typeOf(Type scalar) const;
  Expr splat(Value scalar) const;
  /// Gives each number to `repeats` lanes in turn.
  Expr emitNumbers(Type type, int64_t repeats = 1) const;

  void set(Value scalar, Value vector) { vectors.map(scalar, vector); }
  Value get(Value scalar) const;
  void setUniform(Value scalar, Value renamed) { uniform.map(scalar, renamed); }
  Value getUniform(Value scalar) const { return uniform.lookupOrDefault(scalar); }
  /// Computes an op that suits lanes, and any op that is the same in all.
  void add(Operation *op);
  void addUniform(Operation *op) { emit.builder.clone(*op, uniform); }

private:
  Emitter &emit;
  int64_t count;
  IRMapping uniform, vectors;
};

/// By now a `bf16` is only moved, unless the portable math has not run.
bool computesWithBFloat(Operation &op);

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_SCHEDULE_LANES_H
