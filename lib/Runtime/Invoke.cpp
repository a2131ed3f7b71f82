// Contexts, and the passage of DLPack tensors into and out of a call.

#include "Staging.h"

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

/// Where the arguments of a call are, and how far each has moved to reach the device.
struct Arguments {
  const DLTensor *tensors;
  size_t count;
  std::vector<int64_t> distances;

  /// The position of the argument that `allocation` stands for, or -1.
  int64_t find(const void *allocation) const {
    for (size_t position = 0; position < count; ++position)
      if (&tensors[position] == allocation)
        return static_cast<int64_t>(position);
    return -1;
  }
};

std::unique_ptr<Result> decode(Parameter parameter, int64_t *value, Call &call,
                               const Arguments &arguments) {
  auto result = std::make_unique<Result>();
  result->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  result->deleter = [](DLManagedTensorVersioned *self) { delete static_cast<Result *>(self); };
  int rank = parameter.getRank();
  result->extents.resize(2 * rank + 1);
  int64_t *extents = result->extents.data();
  DLTensor &tensor = result->dl_tensor;
  tensor = {nullptr, {kDLCPU, 0}, rank, parameter.getType(), extents, extents + rank, 0};

  if (parameter.getPassing() == abi::Passing::Scalar) {
    result->block = call.allocate(parameter.getElementBytes());
    tensor.data = std::memcpy(result->block->data, value, parameter.getElementBytes());
  } else {
    Descriptor descriptor(parameter, value);
    result->viewOfArgument = arguments.find(descriptor.getAllocation());
    bool isOnDevice = call.getDevice() != nullptr;
    // What the call has not allocated is a constant, which would not outlive the program.
    if (result->viewOfArgument < 0 && (isOnDevice || !call.find(descriptor.getAllocation())))
      descriptor.moveToHostBlock(call);
    else if (isOnDevice)
      descriptor.moveBy(-arguments.distances[result->viewOfArgument]);
    result->block = call.find(descriptor.getAllocation());
    std::copy_n(descriptor.getExtents(), 2 * rank, extents);
    tensor.data = descriptor.getFirstElement();
  }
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
  Call call(context, signature.getTarget());
  Arguments given = {arguments, argumentCount, {}};
  for (size_t position = 0; position < argumentCount; ++position, advance()) {
    parameter.encode(arguments[position], position, value);
    if (call.getDevice() != nullptr)
      given.distances.push_back(parameter.getPassing() == abi::Passing::Scalar
                                    ? 0
                                    : Descriptor(parameter, value).moveToDevice(call));
  }
  call.run(function, words.data(), value);

  std::vector<std::unique_ptr<Result>> decoded(signature.getResultCount());
  for (std::unique_ptr<Result> &result : decoded) {
    result = decode(parameter, value, call, given);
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
