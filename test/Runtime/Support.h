// What the tests need to compile and call a function through the C API.

#ifndef JAGGED_TEST_RUNTIME_SUPPORT_H
#define JAGGED_TEST_RUNTIME_SUPPORT_H

#include "jagged-c/Compiler.h"

#include <gmock/gmock.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace jagged::test {

using Numbers = std::vector<int64_t>;
using Program = std::unique_ptr<JaggedProgram, decltype(&jaggedProgramDestroy)>;
using Context = std::unique_ptr<JaggedContext, decltype(&jaggedContextDestroy)>;

/// Takes values, offsets and row numbers. The selected rows are a temporary.
inline constexpr const char *kPickAndPad = R"(
!rows = !jagged.tensor<?x[?]xi64>
func.func @main(%x: !rows, %index: tensor<?xi64>) -> (tensor<?x2xi64>, index) {
  %y = jagged.getitem %x[%index] : (!rows, tensor<?xi64>) -> !rows
  %dense = jagged.to_dense %y : (!rows) -> tensor<?x2xi64>
  %longest = jagged.max_length %y : (!rows) -> index
  return %dense, %longest : tensor<?x2xi64>, index
})";

inline Program compile(const char *source, const char *options = "", const char *cache = "") {
  JaggedProgram *program = nullptr;
  if (jaggedCompile(source, "main", options, cache, &program) != JAGGED_OK)
    throw std::runtime_error(jaggedLastError());
  return {program, jaggedProgramDestroy};
}

inline Context makeContext() { return {jaggedContextCreate(), jaggedContextDestroy}; }

/// A list of 64-bit integers in host memory.
struct List {
  explicit List(Numbers numbers)
      : items(std::move(numbers)), size(static_cast<int64_t>(items.size())) {}

  DLTensor view() { return {items.data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &size, nullptr, 0}; }

  Numbers items;
  int64_t size;
};

/// Arguments for `kPickAndPad`.
struct Batch {
  std::vector<DLTensor> views() { return {values.view(), offsets.view(), index.view()}; }

  List values{{1, 2, 3, 4}}, offsets{{0, 3, 3, 4}}, index{{2, 0, 1}};
};

/// What `kPickAndPad` makes of a `Batch` as it is made.
inline Numbers paddedBatch() { return {4, 0, 1, 2, 0, 0}; }

/// One call, which owns its results.
class Call {
public:
  Call(const Program &program, const std::vector<DLTensor> &arguments,
       const JaggedContext *context = nullptr)
      : Call(jaggedProgramGetFunction(program.get()), arguments, context) {}
  Call(const JaggedFunction *function, const std::vector<DLTensor> &arguments,
       const JaggedContext *context = nullptr) {
    results.resize(jaggedFunctionResultCount(function));
    status = jaggedInvoke(function, context, arguments.data(), arguments.size(), results.data());
    if (status != JAGGED_OK)
      message = jaggedLastError();
  }
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call() {
    for (JaggedResult result : results)
      if (result.tensor != nullptr)
        result.tensor->deleter(result.tensor);
  }

  const DLTensor &tensor(size_t position) const {
    if (status != JAGGED_OK)
      throw std::runtime_error(message);
    return results[position].tensor->dl_tensor;
  }

  /// The cells of a result in row-major order, whatever its strides.
  Numbers cells(size_t position = 0) const {
    const DLTensor &result = tensor(position);
    Numbers places = {0};
    for (int axis = 0; axis < result.ndim; ++axis)
      for (int64_t place : std::exchange(places, {}))
        for (int64_t step = 0; step < result.shape[axis]; ++step)
          places.push_back(place + step * result.strides[axis]);
    for (int64_t &place : places)
      place = static_cast<const int64_t *>(result.data)[place];
    return places;
  }

  JaggedStatus status;
  std::string message;
  std::vector<JaggedResult> results;
};

} // namespace jagged::test

#endif // JAGGED_TEST_RUNTIME_SUPPORT_H
