// The very kernels that go to the NVPTX back end, with their intrinsics and their accesses to
// device memory turned into calls of the simulator.

#include "Kernels.h"

#include "jagged/Runtime/Simulator.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace mlir::jagged {

namespace simulator = ::jagged::simulator;

static constexpr StringLiteral kIntrinsicPrefix = "llvm.nvvm.",
                               kStandInPrefix = "jagged.simulator.";
static constexpr unsigned kSharedAddressSpace = 3;

SmallVector<std::pair<std::string, void *>> getSimulatorSymbols() {
  auto standIn = [](StringRef intrinsic, auto *function) {
    return std::pair((kStandInPrefix + intrinsic).str(), reinterpret_cast<void *>(function));
  };
  return {standIn("read.ptx.sreg.tid.x", simulator::getThreadId),
          standIn("read.ptx.sreg.ctaid.x", simulator::getBlockId),
          standIn("read.ptx.sreg.nctaid.x", simulator::getGridSize),
          standIn("barrier.cta.sync.aligned.all", simulator::barrier),
          standIn("shfl.sync.up.i32", simulator::shuffleUp),
          standIn("shfl.sync.bfly.i32", simulator::shuffleXor),
          standIn("shfl.sync.idx.i32", simulator::shuffleFrom),
          standIn("ldmatrix.sync.aligned.m8n8.x4.b16.p3", simulator::loadMatrices),
          standIn("ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3", simulator::loadTransposed),
          standIn("mma.m16n8k16.row.col.f32.f32", simulator::multiplyHalves),
          standIn("mma.m16n8k16.row.col.bf16", simulator::multiplyBFloats),
          standIn("ff2f16x2.rn", simulator::roundToHalves),
          standIn("ff2bf16x2.rn", simulator::roundToBFloats),
          standIn("ex2.approx.ftz.f32", simulator::raiseTwo),
          standIn("bar.warp.sync", simulator::warpBarrier),
          standIn("cp.async.cg.shared.global.16.s", simulator::copyLater),
          standIn("cp.async.wait.all", simulator::awaitCopies),
          standIn("access", simulator::access)};
}

/// Sends the pointer of `access` through the simulator.
template <typename Access>
static void checkAccess(Access *access, llvm::Type *type) {
  llvm::Use &pointer = access->getOperandUse(Access::getPointerOperandIndex());
  if (pointer->getType()->getPointerAddressSpace() == kSharedAddressSpace)
    return;
  llvm::Module *module = access->getModule();
  llvm::IRBuilder<> builder(access);
  llvm::Type *word = builder.getInt64Ty();
  llvm::FunctionCallee check = module->getOrInsertFunction((kStandInPrefix + "access").str(),
                                                           builder.getPtrTy(), word, word, word);
  pointer.set(
      builder.CreateCall(check, {builder.CreatePtrToInt(pointer, word),
                                 builder.getInt64(module->getDataLayout().getTypeStoreSize(type)),
                                 builder.getInt64(access->getAlign().value())}));
}

/// LLVM and C++ do not return a struct in the same way, so it goes through memory.
static void callByAddress(llvm::CallInst *call, const Twine &name) {
  llvm::IRBuilder<> builder(&call->getFunction()->getEntryBlock().front());
  auto *type = llvm::StructType::get(call->getContext(), call->getFunctionType()->params());
  llvm::Value *operands = builder.CreateAlloca(type),
              *results = builder.CreateAlloca(call->getType());
  builder.SetInsertPoint(call);
  for (llvm::Use &operand : call->args())
    builder.CreateStore(operand, builder.CreateStructGEP(type, operands, operand.getOperandNo()));
  builder.CreateCall(call->getModule()->getOrInsertFunction(name.str(), builder.getVoidTy(),
                                                            builder.getPtrTy(), builder.getPtrTy()),
                     {operands, results});
  call->replaceAllUsesWith(builder.CreateLoad(call->getType(), results));
  call->eraseFromParent();
}

/// Gives whether the kernel synchronizes.
static bool instrument(llvm::Function &kernel) {
  // A kernel calls nothing, so for its thread to exit is to return.
  for (llvm::BasicBlock &block : kernel)
    for (llvm::Instruction &step : block)
      if (auto *call = dyn_cast<llvm::CallInst>(&step);
          call != nullptr && call->getCalledOperand()->getName() == "llvm.nvvm.exit") {
        llvm::changeToUnreachable(call);
        llvm::ReplaceInstWithInst(block.getTerminator(),
                                  llvm::ReturnInst::Create(block.getContext()));
        break;
      }
  bool synchronizes = false;
  for (llvm::Instruction &step : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    if (auto *load = dyn_cast<llvm::LoadInst>(&step))
      checkAccess(load, load->getType());
    else if (auto *store = dyn_cast<llvm::StoreInst>(&step))
      checkAccess(store, store->getValueOperand()->getType());
    else if (auto *atomic = dyn_cast<llvm::AtomicRMWInst>(&step))
      checkAccess(atomic, atomic->getType());
    else if (auto *swap = dyn_cast<llvm::AtomicCmpXchgInst>(&step))
      checkAccess(swap, swap->getNewValOperand()->getType());

    auto *call = dyn_cast<llvm::CallInst>(&step);
    StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
    if (!name.consume_front(kIntrinsicPrefix))
      continue;
    synchronizes |= call->isConvergent();
    if (call->getType()->isStructTy() || call->getType()->isVectorTy()) {
      callByAddress(call, kStandInPrefix + name);
    } else {
      call->setCalledFunction(kernel.getParent()->getOrInsertFunction((kStandInPrefix + name).str(),
                                                                      call->getFunctionType()));
    }
  }
  return synchronizes;
}

/// A function that takes the kernel's parameters as the driver does.
static llvm::Function *emitRunner(llvm::Function &kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  auto *runner =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), pointer, false),
                             llvm::GlobalValue::InternalLinkage, "run", kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", runner));
  SmallVector<llvm::Value *> arguments;
  for (llvm::Argument &parameter : kernel.args()) {
    llvm::Value *slot =
        builder.CreateConstGEP1_64(pointer, runner->getArg(0), parameter.getArgNo());
    arguments.push_back(builder.CreateLoad(parameter.getType(), builder.CreateLoad(pointer, slot)));
  }
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return runner;
}

/// On x86, LLVM carries a bf16 as a float and calls this to get it back. Nothing is ever rounded by
/// it, since the conversions of a kernel are integer code.
static void defineBFloatRestore(llvm::Module &kernels) {
  llvm::IRBuilder<> builder(kernels.getContext());
  llvm::Type *real = builder.getFloatTy();
  auto *restore =
      llvm::Function::Create(llvm::FunctionType::get(real, real, false),
                             llvm::GlobalValue::InternalLinkage, "__truncsfbf2", kernels);
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernels.getContext(), "", restore));
  llvm::Value *bits = builder.CreateBitCast(restore->getArg(0), builder.getInt32Ty());
  builder.CreateRet(builder.CreateBitCast(builder.CreateLShr(bits, 16), real));
  llvm::appendToUsed(kernels, restore);
}

/// It is not inlined, for the reason that kernels use the intrinsic.
static void defineHighProduct(llvm::Module &kernels) {
  llvm::Function *high = kernels.getFunction((kStandInPrefix + "mulhi.ull").str());
  if (high == nullptr)
    return;
  high->setLinkage(llvm::GlobalValue::InternalLinkage);
  high->addFnAttr(llvm::Attribute::NoInline);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(kernels.getContext(), "", high));
  auto widen = [&](unsigned number) {
    return builder.CreateZExt(high->getArg(number), builder.getInt128Ty());
  };
  builder.CreateRet(builder.CreateTrunc(
      builder.CreateLShr(builder.CreateMul(widen(0), widen(1)), 64), builder.getInt64Ty()));
}

void prepareForSimulator(llvm::Module &kernels, StringRef image) {
  llvm::IRBuilder<> builder(kernels.getContext());
  auto *entry = llvm::StructType::get(builder.getPtrTy(), builder.getPtrTy(), builder.getPtrTy(),
                                      builder.getInt64Ty());
  SmallVector<llvm::Constant *> entries;
  for (llvm::Function *kernel : llvm::to_vector(llvm::make_pointer_range(kernels))) {
    if (kernel->getCallingConv() != llvm::CallingConv::PTX_Kernel)
      continue;
    kernel->setCallingConv(llvm::CallingConv::C);
    bool synchronizes = instrument(*kernel);
    std::string parameterBytes;
    for (llvm::Type *type : kernel->getFunctionType()->params())
      parameterBytes += static_cast<char>(kernels.getDataLayout().getTypeStoreSize(type));
    entries.push_back(llvm::ConstantStruct::get(
        entry, builder.CreateGlobalString(kernel->getName(), "", 0, &kernels), emitRunner(*kernel),
        builder.CreateGlobalString(parameterBytes, "", 0, &kernels),
        builder.getInt64(synchronizes ? 1 : 0)));
  }
  entries.push_back(llvm::Constant::getNullValue(entry));
  auto *table = llvm::ArrayType::get(entry, entries.size());
  cast<llvm::GlobalVariable>(kernels.getOrInsertGlobal(image, table))
      ->setInitializer(llvm::ConstantArray::get(table, entries));
  defineBFloatRestore(kernels);
  defineHighProduct(kernels);
  kernels.setDataLayout("");
  kernels.setTargetTriple({});
}

} // namespace mlir::jagged
