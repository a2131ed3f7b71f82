// Lets a front end see what unpadding makes of a function, before it decides to call that.

#include "ForkGuard.h"
#include "Frontend.h"

#include "jagged-c/Ops.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::jagged;

namespace {

struct RemarkList : remark::detail::MLIRRemarkStreamerBase {
  explicit RemarkList(llvm::json::Array &list) : list(list) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    auto place = remark.getLocation()->findInstanceOf<FileLineColLoc>();
    if (place && remark.getRemarkName() == "unpad")
      list.push_back(
          llvm::json::Object{{"line", place.getLine()},
                             {"text", remark.getArgs().front().val},
                             {"is_done", remark.getRemarkType() == llvm::remarks::Type::Passed}});
  }

  llvm::json::Array &list;
};

} // namespace

JaggedStatus jaggedUnpad(const char *source, const int64_t *floatMasks, size_t maskCount,
                         bool countCells, JaggedTextCallback print, void *self) {
  std::optional<ForkGuard> guard(std::in_place);
  llvm::json::Array remarks;
  Frontend frontend;
  remark::RemarkCategories categories;
  categories.passed = categories.missed = "jagged";
  OwningOpRef<ModuleOp> module = frontend.readModule(source);
  PassManager passes(&frontend.context);
  passes.addPass(createJaggedUnpadPass(
      {SmallVector<int64_t>(floatMasks, floatMasks + maskCount), countCells}));
  if (!module ||
      failed(remark::enableOptimizationRemarks(
          frontend.context, std::make_unique<RemarkList>(remarks),
          std::make_unique<remark::RemarkEmittingPolicyAll>(), categories)) ||
      failed(passes.run(*module)))
    return frontend.fail();
  std::string text = llvm::to_string(llvm::json::Value(llvm::json::Object{
      {"source", toSource(*module, /*hasLocations=*/false)}, {"remarks", std::move(remarks)}}));
  guard.reset();
  print(self, text.data(), text.size());
  return JAGGED_OK;
}
