#include "jagged/Dialect/Jagged/Transforms/Passes.h"
#include "jagged/Support/Walk.h"

#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::jagged {

#define GEN_PASS_DEF_JAGGEDINLINEPASS
#include "jagged/Dialect/Jagged/Transforms/Passes.h.inc"

namespace {

struct JaggedInline : impl::JaggedInlinePassBase<JaggedInline> {
  void runOnOperation() override {
    auto isUnknown = [](Operation *op) {
      return op->getDialect() == nullptr && op->getNumRegions() == 1;
    };
    if (containsOp(getOperation(), isUnknown))
      return;
    OpPassManager passes(ModuleOp::getOperationName());
    // By default the inliner would canonicalize.
    passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
    passes.addPass(createSymbolDCEPass());
    if (failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::jagged
