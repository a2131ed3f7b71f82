// `recency-opt` and `recency-run`: jagged's tools, with this dialect added.

#include "Recency.h"

#include "jagged/Tools/Tools.h"

static void registerRecency(mlir::DialectRegistry &registry) {
  registry.insert<recency::RecencyDialect>();
  recency::registerLowerLogPass();
}

int main(int argc, char **argv) {
  using namespace mlir::jagged;
  const char *tool = llvm::StringRef(argv[0]).ends_with("-run") ? "jagged-run" : "jagged-opt";
  return runTool(tool, argc, argv, {/*prefix=*/"", registerCommonUpstream, registerRecency});
}
