// The CPU: tasks for its threads, vectors for its lanes, and prefetches for its caches.

#ifndef JAGGED_TARGET_CPU_CPUTARGET_H
#define JAGGED_TARGET_CPU_CPUTARGET_H

#include "jagged/Lowering/Target.h"

namespace mlir::jagged {

class CpuTarget : public Target {
public:
  CpuTarget();

  StringRef findReasonToStore(Operation *op) const override;
  std::optional<Values> lowerPair(LinalgEmitter &emit, Operation *op,
                                  Operation *&partner) const override;
  Value writeDense(LinalgEmitter &emit, const View &view) const override;
  Value writePacked(const Packing &packing) const override;
  bool sharesKernel(LinalgEmitter &emit, const View &view) const override;
  Values writeSiblings(LinalgEmitter &emit, ArrayRef<View> views) const override;
  Value scan(const Scan &scan) const override;
  Value countEarlierIds(LinalgEmitter &emit, Expr ids, function_ref<Expr(Expr)> idAt, Expr count,
                        IntegerType type) const override;
  Value reduce(LinalgEmitter &emit, const View &rows, const RowReduction &reduction) const override;
  void reduceFor(LinalgEmitter &emit, const View &rows, const RowReduction &reduction,
                 const RowUser &user) const override;
  void runTeams(LinalgEmitter &emit, const Teams &teams) const override;
  void runTiles(LinalgEmitter &emit, Expr tasks, int64_t columns,
                function_ref<void(Tiles &, Expr)> body) const override;
  void sortRuns(const RowSort &sort) const override;
  void merge(const RowSort &sort, const Output &from, Span left, Span right, const Output &to,
             Expr first) const override;
  Value scatterAdd(LinalgEmitter &emit, const Contributions &items, Expr rows,
                   bool mayRepeat) const override;
  Expr packBits(LinalgEmitter &emit, Value list, Span entries) const override;
  bool compressesWell(bool) const override { return true; }
  Value compress(const Mask &mask, const View &source, size_t axis, Expr room,
                 bool fillsRest) const override;
  std::optional<Values> gather(LinalgEmitter &emit, GetItemOp op) const override;
  void stageRows(LinalgEmitter &emit, ToDenseOp op, const View &rows,
                 const std::function<View(View)> &fit, View &dense) const override;
  Value lookUp(LinalgEmitter &emit, const Tables &tables, RemapOp op,
               const Layout *layout) const override;
};

} // namespace mlir::jagged

#endif // JAGGED_TARGET_CPU_CPUTARGET_H
