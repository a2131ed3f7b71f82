#include "Stages.h"

#include "jagged/Runtime/Abi.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::jagged {

void buildJaggedToNvvmPipeline(OpPassManager &passes, const NvvmOptions &options) {
  if (!llvm::is_contained({"nvvm", "isa", "bin", "fatbin"}, options.format))
    return addRefusal(passes,
                      "unknown format '" + options.format + "'; expected nvvm, isa, bin or fatbin");

  addStagesToBuffers(passes, options, LoopForm::GpuRows, getFaultReports(options));
  passes.addPass(createJaggedScheduleGpuPass({options.simulated}));
  addStagesToLoops(passes);
  OpPassManager &kernels = passes.nest<gpu::GPUModuleOp>();
  kernels.addPass(createSCFToControlFlowPass());
  // The next pass merges blocks that differ only in their variables, which would keep those in
  // memory.
  kernels.addPass(createMem2Reg({/*enableRegionSimplification=*/false}));
  kernels.addPass(createConvertGpuOpsToNVVMOps());
  // That leaves the ops of `math` that NVIDIA has no function for, such as counts of bits.
  kernels.addPass(createConvertMathToLLVMPass());
  addStagesToLlvm(passes, options, /*isForGpu=*/true);
  passes.addPass(createJaggedAttachChipPass({options.chip, options.launchers}));
  if (options.format == "nvvm")
    return;
  GpuModuleToBinaryPassOptions binary;
  binary.compilationTarget = options.format;
  passes.addPass(createGpuModuleToBinaryPass(binary));
}

FailureOr<bool> waitsForDevice(Operation *module) {
  PassManager passes(module->getContext());
  addStagesToBuffers(passes, {}, LoopForm::GpuRows, FaultReports::All);
  passes.addPass(createJaggedScheduleGpuPass());
  if (failed(passes.run(module)))
    return failure();
  return SymbolTable::lookupSymbolIn(module, ::jagged::abi::kWaitForDevice) != nullptr;
}

void registerNvvmDialects(DialectRegistry &registry) {
  registerCpuDialects(registry);
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  index::registerConvertIndexToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerConvertComplexToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerConvertMemRefToLLVMInterface(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

} // namespace mlir::jagged
