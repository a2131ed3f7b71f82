// Copies, gathers and fills of exact length, as functions that the kernels of a module share.

#ifndef JAGGED_TARGET_CPU_SCHEDULE_SWEEPS_H
#define JAGGED_TARGET_CPU_SCHEDULE_SWEEPS_H

#include "jagged/Support/Emitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::jagged {

class Sweeps {
public:
  Sweeps(SymbolTable &symbols, int64_t vectorBytes, bool prefetches)
      : symbols(symbols), vectorBytes(vectorBytes), prefetches(prefetches) {}

  int64_t getVectorBytes() const { return vectorBytes; }
  /// For a run that is read or written in order, if the target gains from it.
  void prefetch(Emitter &emit, Expr address, bool isBlended = false) const;

  /// A larger result would leave the caches before it is read, so its stores bypass them.
  static constexpr int64_t kStreamedResultBytes = 16 << 20;
  void fence(Emitter &emit, Expr streams);
  /// With `streams`, the stores bypass the caches, and the task must end in a fence.
  void copy(Emitter &emit, Expr target, Expr source, Expr bytes, Expr streams);
  /// Repeats the integer `bits`, to whose size `target` is aligned.
  void fill(Emitter &emit, Expr target, Value bits, Expr bytes, Expr streams);
  /// Writes at least one vector in place: aligned ones, and an overlapping one at each ragged end.
  void emitVectors(Emitter &emit, Expr target, Expr bytes, Expr streams,
                   function_ref<Value(Expr offset)> vectorAt) const;

  static constexpr int64_t kMostGatheredBytes = 64, kGatherAhead = 64, kGatherGroup = 4;
  /// Packs `count` runs of `bytes` each, a multiple of `unitBytes`, from a list of `addresses`.
  /// That has room for `kGatherAhead` more, which are prefetched if the source `isFar`, and may be
  /// anything. There are at least `kGatherGroup` runs.
  void gather(Emitter &emit, Expr target, Value addresses, Expr count, Expr bytes,
              int64_t unitBytes, Expr isFar);

private:
  using Body = function_ref<void(Emitter &, ArrayRef<Expr>)>;
  void call(Emitter &emit, const Twine &name, ValueRange arguments, Body body);
  VectorType getVectorType(Emitter &emit) const;

  SymbolTable &symbols;
  int64_t vectorBytes;
  bool prefetches;
  llvm::StringMap<func::FuncOp> functions;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_SCHEDULE_SWEEPS_H
