#include "jagged/Tools/Tools.h"

#include "Commands.h"

#include "jagged/Support/Files.h"

#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/ToolOutputFile.h"
#include "llvm/Support/WithColor.h"

#include <fcntl.h>
#include <unistd.h>

namespace mlir::jagged {

static int report(StringRef tool, Error error) {
  if (!error)
    return 0;
  llvm::WithColor::error(llvm::errs(), tool) << toString(std::move(error)) << '\n';
  return 1;
}

/// MLIR hands files to `ptxas` in the temporary folder, and would replace each `%` of its path.
static void renameTemporaryFolder() {
  SmallString<128> path;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, path);
  if (!path.str().contains('%'))
    return;
  static const OpenFile folder(AT_FDCWD, path, O_PATH | O_DIRECTORY);
  std::string alias = llvm::formatv("/proc/{0}/fd/{1}", getpid(), static_cast<int>(folder));
  setenv("TMPDIR", alias.c_str(), /*replace=*/1);
}

/// `mlir-opt`, but it reads its input as the other tools do.
static int optimize(int argc, char **argv, DialectRegistry &registry) {
  constexpr StringLiteral kName = "jagged-opt";
  auto [inputPath, outputPath] =
      registerAndParseCLIOptions(argc, argv, "jagged optimizer\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return asMainReturnCode(MlirOptMain(argc, argv, inputPath, outputPath, registry));
  llvm::InitLLVM init(argc, argv);
  renameTemporaryFolder();
  auto input = readSource(inputPath);
  if (!input)
    return report(kName, input.takeError());
  // The usual way would empty the input before it is read, and delete it after an error.
  if (SmallString<128> path; inputPath != "-" && llvm::sys::fs::equivalent(inputPath, outputPath) &&
                             llvm::sys::fs::is_regular_file(outputPath) &&
                             !llvm::sys::fs::real_path(outputPath, path)) {
    std::string result;
    llvm::raw_string_ostream stream(result);
    if (failed(MlirOptMain(stream, std::move(*input), registry, config)))
      return 1;
    return report(kName, replaceFile(path, [&](raw_ostream &file) { file << result; }));
  }
  std::string cause;
  std::unique_ptr<llvm::ToolOutputFile> output = openOutputFile(outputPath, &cause);
  if (!output)
    return report(kName, makeError("{0}", cause));
  if (failed(MlirOptMain(output->os(), std::move(*input), registry, config)))
    return 1;
  output->keep();
  return 0;
}

int runTool(const std::string &name, int argc, char **argv, const ToolHost &host) {
  if (name == "jagged-run" || name == "jagged-compile") {
    llvm::InitLLVM init(argc, argv);
    return report(name, name == "jagged-run" ? runFunction(argc, argv, host)
                                             : compileLibrary(argc, argv, host));
  }
  DialectRegistry registry;
  host.registerUpstream(registry);
  registerNvvmDialects(registry);
  host.registerOwn(registry);
  registerPassesAndPipelines();
  return name == "jagged-lsp-server" ? asMainReturnCode(MlirLspServerMain(argc, argv, registry))
                                     : optimize(argc, argv, registry);
}

void registerCommonUpstream(DialectRegistry &) {
  registerTransformsPasses();
  memref::registerMemRefPasses();
}

} // namespace mlir::jagged
