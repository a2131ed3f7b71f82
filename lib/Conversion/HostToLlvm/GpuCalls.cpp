#include "RuntimeCalls.h"

#include "jagged/Runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::jagged {
namespace {

struct LowerAllocation : ConvertOpToLLVMPattern<gpu::AllocOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(gpu::AllocOp op, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    FailureOr<LLVM::LLVMFuncOp> allocate =
        LLVM::lookupOrCreateFn(rewriter, op->getParentOfType<ModuleOp>(),
                               ::jagged::abi::kAllocateOnDevice, getIndexType(), getPtrType());
    if (failed(allocate) || op.getAsyncToken() || !op.getType().getLayout().isIdentity())
      return failure();
    SmallVector<Value> sizes, strides;
    Value bytes;
    getMemRefDescriptorSizes(op.getLoc(), op.getType(), operands.getDynamicSizes(), rewriter, sizes,
                             strides, bytes);
    Value data = LLVM::CallOp::create(rewriter, op.getLoc(), *allocate, bytes).getResult();
    rewriter.replaceOp(op, {createMemRefDescriptor(op.getLoc(), op.getType(), data, data, sizes,
                                                   strides, rewriter)});
    return success();
  }
};

struct LowerLaunchOperands : ConvertOpToLLVMPattern<gpu::LaunchFuncOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;

  LogicalResult matchAndRewrite(gpu::LaunchFuncOp op, OpAdaptor operands,
                                ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<gpu::LaunchFuncOp>(
        op, op.getKernelAttr(),
        gpu::KernelDim3{operands.getGridSizeX(), operands.getGridSizeY(), operands.getGridSizeZ()},
        gpu::KernelDim3{operands.getBlockSizeX(), operands.getBlockSizeY(),
                        operands.getBlockSizeZ()},
        /*dynamicSharedMemorySize=*/Value(),
        getTypeConverter()->promoteOperands(op.getLoc(), op.getKernelOperands(),
                                            operands.getKernelOperands(), rewriter),
        /*asyncObject=*/Value());
    return success();
  }
};

} // namespace

LogicalResult fitKernelParameters(ModuleOp module) {
  // CUDA takes 4096 bytes of them, or 32,764 since PTX 8.1. The widest has 16.
  constexpr unsigned kPortableWords = 512;
  constexpr unsigned kMostWords = 4095;
  auto countWords = [](LLVM::LLVMFuncOp kernel) {
    return kernel.getNumArguments() + 2 * llvm::count_if(kernel.getArgumentTypes(), [](Type type) {
                                        return type.isInteger(128) ||
                                               isa<LLVM::LLVMStructType>(type);
                                      });
  };
  SymbolTableCollection symbols;
  auto fit = [&](gpu::LaunchFuncOp launch) {
    auto kernel = symbols.lookupSymbolIn<LLVM::LLVMFuncOp>(module, launch.getKernelAttr());
    if (!kernel || countWords(kernel) <= kPortableWords)
      return WalkResult::advance();
    // Most words of a buffer's descriptor are never read.
    (void)applyPatternsGreedily(kernel, FrozenRewritePatternSet());
    BitVector unused(kernel.getNumArguments());
    SmallVector<Value> operands;
    for (auto [parameter, operand] :
         llvm::zip_equal(kernel.getArguments(), launch.getKernelOperands()))
      parameter.use_empty() ? (void)unused.set(parameter.getArgNumber())
                            : operands.push_back(operand);
    launch.getKernelOperandsMutable().assign(operands);
    kernel.front().eraseArguments(unused);
    kernel.removeArgAttrsAttr();
    kernel.setFunctionType(
        LLVM::LLVMFunctionType::get(kernel.getFunctionType().getReturnType(),
                                    llvm::to_vector(kernel.front().getArgumentTypes())));
    if (countWords(kernel) > kPortableWords)
      kernel->getParentOp()->setAttr(kManyParametersAttrName, UnitAttr::get(module.getContext()));
    if (countWords(kernel) <= kMostWords)
      return WalkResult::advance();
    emitError(launch.getLoc()) << "a kernel would take " << 8 * countWords(kernel)
                               << " bytes of parameters, but CUDA allows " << 8 * kMostWords
                               << "; give the op fewer operands";
    return WalkResult::interrupt();
  };
  return failure(module.walk(fit).wasInterrupted());
}

void addGpuCalls(const LLVMTypeConverter &converter, RewritePatternSet &patterns,
                 ConversionTarget &target) {
  patterns.add<LowerAllocation, LowerLaunchOperands>(converter);
  target.addLegalOp<gpu::BinaryOp, gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
  target.addDynamicallyLegalOp<gpu::LaunchFuncOp>(
      [&](Operation *op) { return converter.isLegal(op); });
}

} // namespace mlir::jagged
