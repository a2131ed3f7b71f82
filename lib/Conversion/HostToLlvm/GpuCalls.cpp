#include "RuntimeCalls.h"

#include "jagged/Runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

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

void addGpuCalls(const LLVMTypeConverter &converter, RewritePatternSet &patterns,
                 ConversionTarget &target) {
  patterns.add<LowerAllocation, LowerLaunchOperands>(converter);
  target.addLegalOp<gpu::BinaryOp, gpu::GPUModuleOp>();
  target.markOpRecursivelyLegal<gpu::GPUModuleOp>();
  target.addDynamicallyLegalOp<gpu::LaunchFuncOp>(
      [&](Operation *op) { return converter.isLegal(op); });
}

} // namespace mlir::jagged
