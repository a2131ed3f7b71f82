// The class `_native.Builder`, to which several files add methods.

#ifndef JAGGED_PYTHON_BUILDER_H
#define JAGGED_PYTHON_BUILDER_H

#include "Native.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace jagged::python {

using Values = std::vector<JaggedValue>;

struct Builder {
  std::unique_ptr<JaggedBuilder, decltype(&jaggedBuilderDestroy)> self = {jaggedBuilderCreate(),
                                                                          jaggedBuilderDestroy};
};

/// Adds the methods that take and give the plain data of `_dialects/ir.py`.
void bindOps(nb::class_<Builder> &type);

inline nb::object makeRange(JaggedValue first, JaggedValue end) {
  return nb::handle(reinterpret_cast<PyObject *>(&PyRange_Type))(first, end);
}

/// Calls a function whose last parameter takes its result.
template <typename Result, typename Function, typename... Arguments>
Result getResult(Function function, Arguments... arguments) {
  Result result = {};
  raiseIfFailed(function(arguments..., &result));
  return result;
}

template <typename Function, typename... Arguments>
std::string getText(Function function, Arguments... arguments) {
  return getResult<std::string>(function, arguments..., appendText);
}

} // namespace jagged::python

#endif // JAGGED_PYTHON_BUILDER_H
