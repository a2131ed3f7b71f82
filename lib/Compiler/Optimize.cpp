#include "Optimize.h"

#include "jagged/Compiler/Cancellation.h"

#include "mlir/Support/LLVM.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

namespace mlir::jagged {

/// The schedules have chosen the shape of their loops, so few of -O2's passes have work to do. One
/// of the others, load PRE, would keep the loops over offsets from being vectorized.
static constexpr const char *kPipeline =
    "function(lower-expect,early-cse,simplifycfg),cgscc(inline),globaldce,"
    "function(sroa,instcombine<no-verify-fixpoint>,simplifycfg,reassociate,"
    "loop-mssa(loop-rotate,licm),sink,gvn<no-load-pre;no-pre>,correlated-propagation,"
    "instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm,indvars,loop-deletion),adce,"
    "guard-divisions,loop-vectorize,instcombine<no-verify-fixpoint>,simplifycfg)";

namespace {

/// Keeps a loop scalar if it has a conditional division that is the same in all iterations. LLVM
/// 22's vectorizer would ask only the first lane whether to do it.
struct GuardDivisions : llvm::PassInfoMixin<GuardDivisions> {
  static bool hasOne(llvm::Loop &loop, const llvm::LoopInfo &loops) {
    DenseSet<llvm::Value *> steady;
    auto isSteady = [&](llvm::Value *own) {
      return loop.isLoopInvariant(own) || steady.contains(own);
    };
    llvm::LoopBlocksRPO blocks(&loop);
    blocks.perform(&loops);
    for (llvm::BasicBlock *block : blocks)
      for (llvm::Instruction &step : *block) {
        if (isa<llvm::PHINode>(step) || !llvm::all_of(step.operand_values(), isSteady))
          continue;
        if (step.isIntDivRem() && block != loop.getHeader())
          return true;
        steady.insert(&step);
      }
    return false;
  }

  static llvm::PreservedAnalyses run(llvm::Function &function,
                                     llvm::FunctionAnalysisManager &analyses) {
    llvm::LoopInfo &loops = analyses.getResult<llvm::LoopAnalysis>(function);
    for (llvm::Loop *loop : loops.getLoopsInPreorder())
      if (loop->isInnermost() && hasOne(*loop, loops))
        llvm::addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
    return llvm::PreservedAnalyses::all();
  }
};

} // namespace

static void adviseBackEnd(llvm::Instruction &step) {
  llvm::LLVMContext &context = step.getContext();
  // Where the data decides, the schedules choose with no branch. x86 would put some back.
  if (isa<llvm::SelectInst>(step))
    step.setMetadata(llvm::LLVMContext::MD_unpredictable, llvm::MDNode::get(context, {}));
  // It would also move a 16-bit float through a vector register, at half the speed.
  if (isa<llvm::LoadInst>(step) && step.getType()->is16bitFPTy() &&
      llvm::all_of(step.users(), llvm::IsaPred<llvm::StoreInst>))
    step.mutateType(llvm::Type::getInt16Ty(context));
}

void optimizeForCpu(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PassInstrumentationCallbacks hooks;
  hooks.registerShouldRunOptionalPassCallback(
      [](StringRef, const llvm::Any &) { return !isCancelled(); });
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, llvm::PipelineTuningOptions(), std::nullopt, &hooks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.registerPipelineParsingCallback([](StringRef name, llvm::FunctionPassManager &own,
                                             ArrayRef<llvm::PassBuilder::PipelineElement>) {
    if (name != "guard-divisions")
      return false;
    own.addPass(GuardDivisions());
    return true;
  });
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(module, modules);
  for (llvm::Function &function : module)
    llvm::for_each(llvm::instructions(function), adviseBackEnd);
}

} // namespace mlir::jagged
