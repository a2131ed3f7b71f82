// Copies and fills of exact length, as functions that the kernels of a module share.

#ifndef JAGGED_CONVERSION_SCHEDULECPU_SWEEPS_H
#define JAGGED_CONVERSION_SCHEDULECPU_SWEEPS_H

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::jagged {

class Sweeps {
public:
  Sweeps(SymbolTable &symbols, int64_t vectorBytes) : symbols(symbols), vectorBytes(vectorBytes) {}

  int64_t getVectorBytes() const { return vectorBytes; }

  /// With `streams`, the stores bypass the caches, and the task must end in a fence.
  void copy(Emitter &emit, Expr target, Expr source, Expr bytes, Expr streams);
  /// Repeats the integer `bits`, to whose size `target` is aligned.
  void fill(Emitter &emit, Expr target, Value bits, Expr bytes, Expr streams);

private:
  using Body = function_ref<void(Emitter &, ArrayRef<Expr>)>;
  void call(Emitter &emit, const Twine &name, ValueRange arguments, Body body);
  void emitVectors(Emitter &emit, Expr target, Expr bytes, Expr streams,
                   function_ref<Value(Expr)> vectorAt) const;
  VectorType getVectorType(Emitter &emit) const;

  SymbolTable &symbols;
  int64_t vectorBytes;
  llvm::StringMap<func::FuncOp> functions;
};

} // namespace mlir::jagged

#endif // JAGGED_CONVERSION_SCHEDULECPU_SWEEPS_H
