#include "jagged/Conversion/Passes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDDEALLOCATEPASS
#include "jagged/Conversion/Passes.h.inc"

namespace {

bool mayOwnBuffers(func::FuncOp function) {
  auto hasBuffer = [](TypeRange types) {
    return llvm::any_of(types, llvm::IsaPred<BaseMemRefType>);
  };
  auto givesOwned = [&](Operation *op) {
    bool takesOver = isa<func::CallOp>(op) ||
                     (hasSingleEffect<MemoryEffects::Allocate>(op) && !isa<memref::AllocaOp>(op));
    return takesOver && hasBuffer(op->getResultTypes());
  };
  return hasBuffer(function.getResultTypes()) || containsOp(function, givesOwned);
}

struct JaggedDeallocate : impl::JaggedDeallocatePassBase<JaggedDeallocate> {
  void runOnOperation() override {
    bufferization::DeallocationOptions options;
    options.privateFuncDynamicOwnership = true;
    SymbolTableCollection symbols;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal() && mayOwnBuffers(function) &&
          failed(bufferization::deallocateBuffersOwnershipBased(function, options, symbols)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace mlir::jagged
