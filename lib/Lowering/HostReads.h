// Says where the host of a GPU will wait for a size, and what would spare it that.

#ifndef JAGGED_LOWERING_HOSTREADS_H
#define JAGGED_LOWERING_HOSTREADS_H

#include "jagged/Lowering/Lowering.h"

namespace mlir::jagged {

class HostReads {
public:
  HostReads(MLIRContext &context, const Target &target);

  /// Takes the loads between `before` and `op` as the work of `op`.
  void note(Operation *op, Operation *before) const;
  /// Remarks on those that are still there.
  void remark(Operation *root) const;

private:
  bool isWanted;
};

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_HOSTREADS_H
