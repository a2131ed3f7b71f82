// Prepares a function of a user's IR, so that a builder can call it.

#include "Fit.h"
#include "ForkGuard.h"
#include "Frontend.h"

#include "jagged-c/Ops.h"
#include "jagged/Compiler/Program.h"
#include "jagged/Conversion/Passes.h"
#include "jagged/Dialect/Jagged/IR/JaggedOps.h"
#include "jagged/Dialect/Jagged/Transforms/Passes.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::jagged;
namespace json = llvm::json;

static json::Value describe(Type type) {
  if (auto keyed = dyn_cast<KeyedType>(type))
    return json::Object{
        {"kind", "keyed"},
        {"keys", json::Array(llvm::map_range(keyed.getKeys().getAsValueRange<StringAttr>(),
                                             [](StringRef key) { return json::fixUTF8(key); }))},
        {"is_variable", keyed.getVariable()},
        {"has_weights", bool(keyed.getWeights())},
        {"has_inverse", bool(keyed.getInverse())},
        {"rank_strides",
         keyed.getRankStrides() ? llvm::formatv("{0}", keyed.getRankStrides()).str() : ""}};
  bool isTensor = isa<RankedTensorType, JaggedTensorType>(type);
  Type element = isTensor ? getPlainElement(Axes::of(type).elementType) : type;
  return json::Object{{"kind", isTensor ? "tensor" : "scalar"},
                      {"element", llvm::formatv("{0}", element).str()}};
}

JaggedStatus jaggedImportFunction(const char *content, size_t size, const char *file,
                                  const char *function, JaggedTextCallback print, void *self) {
  std::optional<ForkGuard> guard(std::in_place);
  Frontend frontend;
  OwningOpRef<ModuleOp> module = frontend.readModule({content, size}, file);
  if (module)
    module = isolateFunction(*module, function);
  if (!module)
    return frontend.fail();
  IRRewriter rewriter(&frontend.context);
  (void)eraseUnreachableBlocks(rewriter, (*module)->getRegions());
  PassManager passes(&frontend.context);
  passes.addPass(createLiftControlFlowToSCFPass());
  passes.addPass(createJaggedInlinePass());
  // A builder's text has no place for the blobs that torch-mlir keeps weights in.
  func::FuncOp entry =
      succeeded(passes.run(*module)) && succeeded(embedResources(*module, /*all=*/true))
          ? Frontend::findFunction(*module)
          : nullptr;
  if (!entry)
    return frontend.fail();
  std::string text = llvm::to_string(json::Value(
      json::Object{{"source", toSource(*module, /*hasLocations=*/true)},
                   {"arguments", json::Array(llvm::map_range(entry.getArgumentTypes(), describe))},
                   {"results", json::Array(llvm::map_range(entry.getResultTypes(), describe))}}));
  guard.reset();
  print(self, text.data(), text.size());
  return JAGGED_OK;
}
