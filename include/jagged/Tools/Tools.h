// The command-line tools as a library, for the Python package and for projects with dialects of
// their own.

#ifndef JAGGED_TOOLS_TOOLS_H
#define JAGGED_TOOLS_TOOLS_H

#include <string>

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::jagged {

struct ToolHost {
  /// The folder whose `include` and `lib` have the runtime.
  std::string prefix;
  /// Registers the upstream dialects and passes that `jagged-opt` and the language server offer.
  void (*registerUpstream)(DialectRegistry &registry);
  /// Registers the host's own dialects and passes, for all of the tools.
  void (*registerOwn)(DialectRegistry &registry) = [](DialectRegistry &) {};
};

/// Is the `main` of the tool `name`, and so may end the process.
int runTool(const std::string &name, int argc, char **argv, const ToolHost &host);

/// The dialects that the pipelines go through, and upstream's general passes. All of upstream
/// would double the size of the Python package.
void registerCommonUpstream(DialectRegistry &registry);

} // namespace mlir::jagged

#endif // JAGGED_TOOLS_TOOLS_H
