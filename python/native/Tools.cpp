// The command-line tools, for the scripts that pip puts on the PATH.

#include "Native.h"

#include "jagged/Tools/Tools.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace jagged::python {

void bindTools(nb::module_ &module) {
  module.def("run_tool", [](const std::string &name, const std::vector<nb::bytes> &arguments,
                            const nb::bytes &prefix) {
    std::vector<char *> argv;
    argv.reserve(arguments.size() + 1);
    for (const nb::bytes &argument : arguments)
      argv.push_back(const_cast<char *>(argument.c_str()));
    argv.push_back(nullptr);
    return mlir::jagged::runTool(name, static_cast<int>(arguments.size()), argv.data(),
                                 {prefix.c_str(), mlir::jagged::registerCommonUpstream});
  });
}

} // namespace jagged::python
