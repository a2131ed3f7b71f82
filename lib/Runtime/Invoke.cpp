// Contexts, and the passage of DLPack tensors into and out of a call.

#include "Call.h"
#include "Signature.h"

#include <algorithm>
#include <cstring>

namespace jagged::runtime {
namespace {

struct Result : DLManagedTensorVersioned {
  /// The sizes, then the strides.
  std::vector<int64_t> extents;
  std::shared_ptr<Block> block;
  int64_t viewOfArgument = -1;
};

/// Moves a result that lies in the program's constants, or in the call's words, to a block.
void copyToBlock(Result &result, Call &call, int64_t elementBytes) {
  DLTensor &tensor = result.dl_tensor;
  int64_t low = 0, high = 0;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    if (tensor.shape[axis] == 0)
      elementBytes = 0;
    (tensor.strides[axis] < 0 ? low : high) += (tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  size_t bytes = (high - low + 1) * elementBytes;
  result.block = call.allocate(bytes);
  std::memcpy(result.block->data, static_cast<char *>(tensor.data) + low * elementBytes, bytes);
  tensor.data = static_cast<char *>(result.block->data) - low * elementBytes;
}

std::unique_ptr<Result> decode(Parameter parameter, int64_t *value, Call &call,
                               const DLTensor *arguments, size_t argumentCount) {
  auto result = std::make_unique<Result>();
  result->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  result->deleter = [](DLManagedTensorVersioned *self) { delete static_cast<Result *>(self); };
  int rank = parameter.getRank();
  result->extents.resize(2 * rank + 1);
  int64_t *extents = result->extents.data();
  result->dl_tensor = {value, {kDLCPU, 0}, rank, parameter.getType(), extents, extents + rank, 0};

  if (parameter.getPassing() != abi::Passing::Scalar) {
    const auto *pointers = reinterpret_cast<char *const *>(value);
    std::copy_n(value + 3, 2 * rank, extents);
    result->dl_tensor.data = pointers[1] + value[2] * parameter.getElementBytes();
    result->block = call.find(pointers[0]);
    for (size_t position = 0; position < argumentCount; ++position)
      if (reinterpret_cast<const char *>(&arguments[position]) == pointers[0])
        result->viewOfArgument = static_cast<int64_t>(position);
  }
  if (!result->block && result->viewOfArgument < 0)
    copyToBlock(*result, call, parameter.getElementBytes());
  result->manager_ctx = result->block.get();
  return result;
}

void invoke(const JaggedFunction &function, const JaggedContext &context, const DLTensor *arguments,
            size_t argumentCount, JaggedResult *results) {
  Signature signature(function);
  if (signature.getVersion() != abi::kVersion)
    throw makeError(JAGGED_INVALID_VALUE, "the function was compiled for version ",
                    signature.getVersion(), " of the runtime, but this is version ", abi::kVersion);
  if (argumentCount != signature.getArgumentCount())
    throw makeError(JAGGED_INVALID_TYPE, "the function takes ", signature.getArgumentCount(),
                    " tensors, but it was given ", argumentCount);

  size_t wordCount = 0;
  Parameter parameter = signature.getFirst();
  for (size_t left = argumentCount + signature.getResultCount(); left > 0; --left) {
    wordCount += parameter.getValueWords();
    parameter = parameter.next();
  }
  std::vector<int64_t> words(wordCount);
  int64_t *value = words.data();
  parameter = signature.getFirst();
  auto advance = [&] {
    value += parameter.getValueWords();
    parameter = parameter.next();
  };
  for (size_t position = 0; position < argumentCount; ++position, advance())
    parameter.encode(arguments[position], position, value);

  Call call(context);
  call.run(function, words.data(), value);

  std::vector<std::unique_ptr<Result>> decoded(signature.getResultCount());
  for (std::unique_ptr<Result> &result : decoded) {
    result = decode(parameter, value, call, arguments, argumentCount);
    advance();
  }
  for (std::unique_ptr<Result> &result : decoded) {
    results->viewOfArgument = result->viewOfArgument;
    (results++)->tensor = result.release();
  }
}

} // namespace
} // namespace jagged::runtime

JaggedContext *jaggedContextCreate() { return new (std::nothrow) JaggedContext; }

void jaggedContextDestroy(JaggedContext *context) { delete context; }

void jaggedContextSetAllocator(JaggedContext *context, JaggedAllocator allocator) {
  context->allocator = allocator;
}

void jaggedContextSetExecutor(JaggedContext *context, JaggedExecutor executor) {
  context->executor = executor;
}

JaggedStatus jaggedInvoke(const JaggedFunction *function, const JaggedContext *context,
                          const DLTensor *arguments, size_t argumentCount, JaggedResult *results) {
  try {
    jagged::runtime::invoke(*function, context != nullptr ? *context : JaggedContext(), arguments,
                            argumentCount, results);
    return JAGGED_OK;
  } catch (...) {
    return jagged::runtime::recordException();
  }
}
