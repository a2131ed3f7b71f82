#include "MachineCode.h"

#include "Kernels.h"
#include "Optimize.h"

#include "jagged/Compiler/Cancellation.h"

#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace mlir::jagged {

void initializeNativeTarget() {
  [[maybe_unused]] static bool failed =
      llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
}

llvm::Expected<Object> emitObject(ModuleOp module, const CpuModel &target,
                                  ArrayRef<std::string> exported, bool asText) {
  initializeNativeTarget();
  llvm::orc::JITTargetMachineBuilder description((llvm::Triple(llvm::sys::getProcessTriple())));
  // Nothing rounds to bf16 in hardware, and with these even moving one would quiet its NaN.
  std::vector<std::string> withoutBFloat = {"-avx512bf16", "-avxneconvert"};
  auto machine = description.setCPU(target.name)
                     .addFeatures(target.features)
                     .addFeatures(withoutBFloat)
                     .setRelocationModel(llvm::Reloc::PIC_)
                     .setCodeModel(llvm::CodeModel::Small)
                     .setCodeGenOptLevel(llvm::CodeGenOptLevel::Default)
                     .createTargetMachine();
  if (!machine)
    return machine.takeError();

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated = translateWithKernels(module, context);
  if (!translated)
    return llvm::createStringError("the module cannot be translated to LLVM IR");
  translated->setTargetTriple((*machine)->getTargetTriple());
  translated->setDataLayout((*machine)->createDataLayout());
  llvm::internalizeModule(*translated, [&](const llvm::GlobalValue &value) {
    return llvm::is_contained(exported, value.getName());
  });
  optimizeForCpu(*translated, **machine);
  if (isCancelled())
    return llvm::createStringError("the compilation was cancelled");
  if (asText)
    return llvm::MemoryBuffer::getMemBufferCopy(llvm::to_string(*translated));
  return llvm::orc::SimpleCompiler(**machine)(*translated);
}

} // namespace mlir::jagged
