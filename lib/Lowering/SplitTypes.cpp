// Splits jagged values into their storage wherever upstream's ops pass them on.

#include "Lowering/Ops/Rules.h"

#include "jagged/Dialect/Jagged/Transforms/Fusion.h"
#include "jagged/Lowering/StorageTypes.h"

#include "mlir/Dialect/ControlFlow/Transforms/StructuralTypeConversions.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::jagged {
namespace {

/// Unlike upstream's pattern, this keeps attributes with their arguments and results.
struct SplitSignature : OpConversionPattern<func::FuncOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(func::FuncOp op, OpAdaptor,
                                ConversionPatternRewriter &rewriter) const override {
    auto split = [](TypeRange types, ArrayAttr attrs) {
      std::pair<SmallVector<Type>, SmallVector<Attribute>> parts;
      for (auto [position, type] : llvm::enumerate(types)) {
        parts.first.append(getStorageTypes(type));
        parts.second.resize(parts.first.size(), attrs ? attrs[position] : nullptr);
      }
      return parts;
    };
    auto arguments = split(op.getArgumentTypes(), op.getArgAttrsAttr());
    auto results = split(op.getResultTypes(), op.getResAttrsAttr());
    if (!op.isExternal() && failed(rewriter.convertRegionTypes(&op.getBody(), *typeConverter)))
      return failure();
    rewriter.modifyOpInPlace(op, [&] {
      op.setFunctionType(rewriter.getFunctionType(arguments.first, results.first));
      op.setAllArgAttrs(arguments.second);
      op.setAllResultAttrs(results.second);
    });
    return success();
  }
};

/// A select of tensors is taken for an elementwise op, but these may differ in size.
struct SplitSelect : OpConversionPattern<arith::SelectOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(arith::SelectOp op, OneToNOpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    Emitter emit(rewriter, op.getLoc());
    Values storage = toValues(emit.ifElse(
        operands.getCondition().front(), [&] { return Values(operands.getTrueValue()); },
        [&] { return Values(operands.getFalseValue()); }));
    rewriter.replaceOpWithMultiple(op, {ValueRange(storage)});
    return success();
  }
};

/// A branch that `cf` has been lifted to yields this where it has no value.
struct SplitPoison : OpConversionPattern<ub::PoisonOp> {
  using OpConversionPattern::OpConversionPattern;

  LogicalResult matchAndRewrite(ub::PoisonOp op, OpAdaptor,
                                ConversionPatternRewriter &rewriter) const override {
    Emitter emit(rewriter, op.getLoc());
    Values storage = llvm::map_to_vector(getStorageTypes(op.getType()), [&](Type part) -> Value {
      auto type = dyn_cast<RankedTensorType>(part);
      if (!type)
        return emit.zero(part);
      return emit.create<tensor::EmptyOp>(type, Values(type.getNumDynamicDims(), emit.index(0)));
    });
    rewriter.replaceOpWithMultiple(op, {ValueRange(storage)});
    return success();
  }
};

} // namespace

Values getStorage(Emitter &emit, Value value) {
  if (isFused(value))
    return {};
  SmallVector<Type> types = getStorageTypes(value.getType());
  if (types.front() == value.getType())
    return {value};
  if (auto joined = value.getDefiningOp<UnrealizedConversionCastOp>();
      joined && joined.getInputs().getTypes() == TypeRange(types))
    return joined.getInputs();
  return emit.create<UnrealizedConversionCastOp>(types, value).getResults();
}

StorageTypeConverter::StorageTypeConverter() {
  addConversion([](Type type, SmallVectorImpl<Type> &types) {
    types.append(getStorageTypes(type));
    return success();
  });
}

void populateStorageConversion(const StorageTypeConverter &converter, RewritePatternSet &patterns,
                               ConversionTarget &target) {
  target.addLegalOp<YieldOp, AcrossOp>();
  target.addLegalOp<UnrealizedConversionCastOp>();
  target.markUnknownOpDynamicallyLegal([&](Operation *op) {
    return isa<LoweringOpInterface, DecomposableOpInterface>(op) || converter.isLegal(op);
  });
  target.addDynamicallyLegalOp<func::FuncOp>([&](func::FuncOp op) {
    return converter.isSignatureLegal(op.getFunctionType()) && converter.isLegal(&op.getBody());
  });

  target.addDynamicallyLegalOp<arith::SelectOp>([&](arith::SelectOp op) {
    return !op.getCondition().getType().isInteger() ||
           (!isa<TensorType>(op.getType()) && converter.isLegal(op.getType()));
  });

  patterns.add<SplitPoison, SplitSelect, SplitSignature>(converter, patterns.getContext());
  populateCallOpTypeConversionPattern(patterns, converter);
  populateReturnOpTypeConversionPattern(patterns, converter);
  scf::populateSCFStructuralTypeConversionsAndLegality(converter, patterns, target);
  cf::populateCFStructuralTypeConversionsAndLegality(converter, patterns, target);
}

LogicalResult splitTypes(ModuleOp module) {
  StorageTypeConverter converter;
  ConversionTarget target(*module.getContext());
  RewritePatternSet patterns(module.getContext());
  populateStorageConversion(converter, patterns, target);
  ConversionConfig config;
  config.allowPatternRollback = false;
  config.buildMaterializations = false;
  // Folds belong to canonicalization: without it, every op takes its general lowering.
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyFullConversion(module, target, std::move(patterns), config);
}

} // namespace mlir::jagged
