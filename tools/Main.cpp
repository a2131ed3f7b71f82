// The program of the tool that `JAGGED_TOOL` names.

#include "jagged/Tools/Tools.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

static void registerAllUpstream(mlir::DialectRegistry &registry) {
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllPasses();
}

int main(int argc, char **argv) {
  using llvm::sys::path::parent_path;
  std::string program = llvm::sys::fs::getMainExecutable(argv[0], nullptr);
  return mlir::jagged::runTool(JAGGED_TOOL, argc, argv,
                               {parent_path(parent_path(program)).str(), registerAllUpstream});
}
