// What can pass between a host and a compiled function.

#ifndef JAGGED_COMPILER_BOUNDARY_H
#define JAGGED_COMPILER_BOUNDARY_H

#include "jagged/Dialect/Jagged/IR/JaggedTypes.h"
#include "jagged/Support/ElementTypes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::jagged {

inline LogicalResult checkBoundary(func::FuncOp function) {
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
    for (Type part : getStorageTypes(type))
      if (auto tensor = dyn_cast<RankedTensorType>(part);
          !isElementType(tensor ? tensor.getElementType() : part) &&
          !(tensor && isQuantizedPerAxis(tensor.getElementType())))
        return emitError(function.getLoc()) << "a host cannot pass or receive " << type;
  return success();
}

} // namespace mlir::jagged

#endif // JAGGED_COMPILER_BOUNDARY_H
