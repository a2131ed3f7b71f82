// The syntax of types and ops, the verifiers, and the patterns.

#include "Fuzz.h"

#include "jagged/Pipelines/Pipelines.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::jagged::fuzz {

static OwningOpRef<ModuleOp> parse(const std::string &source) {
  return parseSourceString<ModuleOp>(source, &getContext());
}

static std::string printIr(ModuleOp module, bool isGeneric) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().assumeVerified().printGenericOpForm(isGeneric));
  return text;
}

static void requireRoundTrips(ModuleOp module) {
  std::string generic = printIr(module, true), bytecode;
  llvm::raw_string_ostream stream(bytecode);
  require(succeeded(writeBytecodeToFile(module, stream)), "valid IR has bytecode");
  for (const std::string &form : {printIr(module, false), generic, bytecode}) {
    OwningOpRef<ModuleOp> copy = parse(form);
    require(copy && printIr(*copy, true) == generic, "IR reads back as it was:\n" + form);
  }
}

void fuzzIr(StringRef input) {
  // MLIR's reader trusts the structure of a bytecode file. Our part of it has its own target.
  if (isBytecode({input, ""}))
    return;
  OwningOpRef<ModuleOp> module = parse(input.str());
  if (!module)
    return require(!takeDiagnostics().empty(), "invalid IR gets a diagnostic");
  requireRoundTrips(*module);

  PassManager passes(&getContext());
  buildJaggedOptimizePipeline(passes, {});
  require(succeeded(passes.run(*module)), "valid IR stays valid");
}

} // namespace mlir::jagged::fuzz
