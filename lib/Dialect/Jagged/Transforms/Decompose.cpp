#include "jagged/Dialect/Jagged/IR/JaggedInterfaces.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDDECOMPOSEPASS
#define GEN_PASS_DEF_JAGGEDDECOMPOSEKEYEDPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

struct JaggedDecompose : impl::JaggedDecomposePassBase<JaggedDecompose> {
  void runOnOperation() override { decomposeComposites(getOperation()); }
};

struct JaggedDecomposeKeyed : impl::JaggedDecomposeKeyedPassBase<JaggedDecomposeKeyed> {
  void runOnOperation() override {
    decomposeComposites(getOperation(), [](Operation *op) {
      return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<KeyedType>);
    });
  }
};

} // namespace
} // namespace mlir::jagged
