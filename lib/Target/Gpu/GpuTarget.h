// The GPU: a thread for each few elements, and a host that waits as seldom as it can.

#ifndef JAGGED_TARGET_GPU_GPUTARGET_H
#define JAGGED_TARGET_GPU_GPUTARGET_H

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

class GpuTarget : public Target {
public:
  GpuTarget();

  Value writeDense(LinalgEmitter &emit, const View &view) const override;
  Value writePacked(const Packing &packing) const override;
  bool sharesKernel(LinalgEmitter &, const View &) const override { return true; }
  Value reduce(LinalgEmitter &emit, const View &rows, const RowReduction &reduction) const override;
  void runTeams(LinalgEmitter &emit, const Teams &teams) const override;
  void runTiles(LinalgEmitter &emit, Expr tasks, int64_t columns,
                function_ref<void(Tiles &, Expr)> body) const override;
  Type getFactorType(Type element) const override { return element; }
  /// A thread that copied a whole item would not coalesce.
  bool compressesWell(bool hasInnerAxes) const override { return !hasInnerAxes; }
  Value compress(const Mask &mask, const View &source, size_t axis, Expr room,
                 bool fillsRest) const override;
  Expr packBits(LinalgEmitter &emit, Value list, Span entries) const override;
  Sorted sort(LinalgEmitter &emit, Expr count, Expr keyMask,
              function_ref<Expr(Expr)> keyOf) const override;
  Values insert(LinalgEmitter &emit, UpdateHashedOp op) const override;
  void finish(ModuleOp module, RewritePatternSet patterns) const override;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_GPU_GPUTARGET_H
