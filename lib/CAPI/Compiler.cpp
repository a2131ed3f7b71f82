#include "ForkGuard.h"
#include "Frontend.h"

#include "jagged-c/Ops.h"
#include "jagged/Compiler/Program.h"
#include "jagged/Conversion/Passes.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::jagged;

namespace {

/// Keeps the text of each remark, without the bookkeeping that MLIR prints around it.
class RemarkLines : public remark::detail::MLIRRemarkStreamerBase {
public:
  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    if (!onlyHostReads || remark.getRemarkName() == "host-read")
      emitRemark(remark.getLocation(), remark.getArgs().front().val);
  }

  bool onlyHostReads = false;
};

Program *unwrap(const JaggedProgram *program) {
  return reinterpret_cast<Program *>(const_cast<JaggedProgram *>(program));
}

} // namespace

JaggedStatus jaggedExplain(const char *source, JaggedTextCallback print, void *self) {
  return jaggedExplainFor(source, /*isForGpu=*/false, print, self);
}

JaggedStatus jaggedExplainFor(const char *source, bool isForGpu, JaggedTextCallback print,
                              void *self) {
  std::optional<ForkGuard> guard(std::in_place);
  Frontend frontend;
  remark::RemarkCategories categories;
  categories.passed = "jagged";
  auto lines = std::make_unique<RemarkLines>();
  bool &onlyHostReads = lines->onlyHostReads;
  auto lowerFor = [&](LoopForm form) {
    OwningOpRef<ModuleOp> module = frontend.readModule(source);
    PassManager passes(&frontend.context);
    buildJaggedOptimizePipeline(passes, {}, form, /*legalizes=*/true);
    passes.addPass(createConvertJaggedToLinalgPass({form, FaultReports::All, /*loopOps=*/true}));
    return module && succeeded(passes.run(*module));
  };
  if (failed(remark::enableOptimizationRemarks(frontend.context, std::move(lines),
                                               std::make_unique<remark::RemarkEmittingPolicyAll>(),
                                               categories)) ||
      (!isForGpu && !lowerFor(LoopForm::Rows)))
    return frontend.fail();
  // Whoever writes for a GPU on a machine without one wants to know where it would wait.
  onlyHostReads = !isForGpu;
  if (!lowerFor(LoopForm::GpuRows))
    return frontend.fail();
  // The host may compile or fork in its callback.
  guard.reset();
  print(self, frontend.remarks.data(), frontend.remarks.size());
  return JAGGED_OK;
}

JaggedStatus jaggedWaitsForDevice(const char *source, bool *waits) {
  ForkGuard guard;
  Frontend frontend;
  OwningOpRef<ModuleOp> module = frontend.readModule(source);
  if (!module)
    return frontend.fail();
  FailureOr<bool> found = waitsForDevice(*module);
  if (failed(found))
    return frontend.fail();
  *waits = *found;
  return JAGGED_OK;
}

JaggedStatus jaggedCompile(const char *source, const char *function, const char *options,
                           const char *cacheDirectory, JaggedProgram **program) {
  ForkGuard guard;
  Frontend frontend;
  llvm::raw_string_ostream errors(frontend.errors);
  std::optional<CompileOptions> parsed = parseCompileOptions(options, errors);
  OwningOpRef<ModuleOp> module = frontend.readModule(source);
  if (!parsed || !module)
    return frontend.fail();
  *program = reinterpret_cast<JaggedProgram *>(
      Program::compile(*module, function, *parsed, cacheDirectory).release());
  return *program != nullptr ? JAGGED_OK : frontend.fail();
}

void jaggedProgramDestroy(JaggedProgram *program) {
  ForkGuard guard;
  delete unwrap(program);
}

const JaggedFunction *jaggedProgramGetFunction(const JaggedProgram *program) {
  return unwrap(program)->getFunction();
}

bool jaggedProgramIsFromCache(const JaggedProgram *program) {
  return unwrap(program)->isFromCache();
}
