// An op that has none of jagged's interfaces is lowered by an ordinary dialect conversion.

#include "Recency.h"

#include "jagged/Lowering/StorageTypes.h"

#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace recency {
namespace {

struct CallHost : OpConversionPattern<LogOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(LogOp op, OneToNOpAdaptor storage,
                                ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<func::CallOp>(op, op.getCallee(), TypeRange(), storage.getInput());
    return success();
  }
};

struct LowerLog : PassWrapper<LowerLog, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerLog)
  StringRef getArgument() const final { return "recency-lower-log"; }

  void runOnOperation() override {
    mlir::jagged::StorageTypeConverter converter;
    ConversionTarget target(getContext());
    RewritePatternSet patterns(&getContext());
    populateStorageConversion(converter, patterns, target);
    patterns.add<CallHost>(converter, &getContext());
    ConversionConfig config;
    config.buildMaterializations = false;
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns), config)))
      signalPassFailure();
  }
};

} // namespace

void registerLowerLogPass() { PassRegistration<LowerLog>(); }

} // namespace recency
