#ifndef JAGGED_LOWERING_FAULTRESULT_H
#define JAGGED_LOWERING_FAULTRESULT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::jagged {

/// Replaces the calls that report faults by a last result of each function that has a body: the
/// kind, the axis and the row of its first fault, or zeros.
LogicalResult returnFaults(ModuleOp module);

} // namespace mlir::jagged

#endif // JAGGED_LOWERING_FAULTRESULT_H
