// Contexts, and the passage of DLPack tensors into and out of a call.

#include "Staging.h"

#include "jagged/Runtime/Package.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace jagged::runtime {
namespace {

struct Result : DLManagedTensorVersioned {
  /// The sizes, then the strides.
  std::vector<int64_t> extents;
  Block block;
  int64_t viewOfArgument = -1;
};

/// Where the arguments of a call are, and how far each has moved to reach the device.
struct Arguments {
  const DLTensor *tensors;
  size_t count;
  DLDevice place;
  std::vector<int64_t> distances;

  /// The position of the argument that `allocation` stands for, or -1.
  int64_t find(const void *allocation) const {
    for (size_t position = 0; position < count; ++position)
      if (&tensors[position] == allocation)
        return static_cast<int64_t>(position);
    return -1;
  }
};

bool isOnHost(DLDevice place) {
  return place.device_type == kDLCPU || place.device_type == kDLCUDAHost;
}

/// The one place that holds the arguments that are not scalars. `home` is the function's own kind.
DLDevice findPlace(Signature signature, const DLTensor *arguments, DLDevice home) {
  const DLTensor *first = nullptr;
  Parameter parameter = signature.getFirst();
  for (size_t position = 0; position < signature.getArgumentCount(); ++position) {
    DLDevice place = normalize(arguments[position].device);
    bool isScalar = std::exchange(parameter, parameter.next()).getPassing() == abi::Passing::Scalar;
    if (!isOnHost(place) && (isScalar || place.device_type != home.device_type))
      throw makeError(JAGGED_INVALID_VALUE, "argument ", position, " must be in host memory",
                      isScalar || isOnHost(home) ? "" : " or on a GPU of the function's target",
                      ", but it is on ", describe(place));
    if (isScalar)
      continue;
    first = first != nullptr ? first : &arguments[position];
    if (isOnHost(place) != isOnHost(first->device) ||
        (!isOnHost(place) && place.device_id != first->device.device_id))
      throw makeError(JAGGED_INVALID_VALUE, "the arguments must be on one device, but argument ",
                      first - arguments, " is on ", describe(first->device), " and argument ",
                      position, " is on ", describe(place));
  }
  return first != nullptr && !isOnHost(first->device) ? normalize(first->device)
                                                      : DLDevice{kDLCPU, 0};
}

DLDevice getFirstDevice(abi::Target target) {
  if (target == abi::Target::Cpu)
    return {kDLCPU, 0};
  return {target == abi::Target::Cuda ? kDLCUDA : JAGGED_SIMULATED_GPU, 0};
}

/// Allocates before the function runs, since it may write a donated argument, and must then
/// succeed.
std::unique_ptr<Result> prepare(Parameter parameter, Call &call) {
  auto result = std::make_unique<Result>();
  result->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  result->deleter = [](DLManagedTensorVersioned *self) { delete static_cast<Result *>(self); };
  int rank = parameter.getRank();
  result->extents.resize(2 * rank + 1);
  int64_t *extents = result->extents.data();
  result->dl_tensor = {nullptr, {kDLCPU, 0}, rank, parameter.getType(), extents, extents + rank, 0};
  if (parameter.getPassing() == abi::Passing::Scalar)
    result->block = call.allocate(parameter.getElementBytes());
  return result;
}

void decode(Result *result, Parameter parameter, int64_t *value, Call &call,
            const Arguments &arguments) {
  DLTensor &tensor = result->dl_tensor;
  if (parameter.getPassing() == abi::Passing::Scalar) {
    tensor.data = std::memcpy(result->block.get(), value, parameter.getElementBytes());
  } else {
    Descriptor descriptor(parameter, value);
    result->viewOfArgument = arguments.find(descriptor.getAllocation());
    // What the call has not allocated is a constant, which would not outlive the program.
    if (result->viewOfArgument < 0 && (call.isStaged || !call.find(descriptor.getAllocation())))
      descriptor.moveToHostBlock(call);
    else if (call.isStaged)
      descriptor.moveBy(-arguments.distances[result->viewOfArgument]);
    result->block = call.find(descriptor.getAllocation());
    std::copy_n(descriptor.getExtents(), 2 * tensor.ndim, result->extents.data());
    tensor.data = descriptor.getFirstElement();
    tensor.device = arguments.place;
  }
  result->manager_ctx = result->block.get();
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
  DLDevice home = getFirstDevice(signature.getTarget());
  Arguments given = {arguments, argumentCount, findPlace(signature, arguments, home), {}};
  bool isStaged = !isOnHost(home) && isOnHost(given.place);
  Call call(function, context, isStaged ? home : given.place, isStaged);
  std::vector<std::pair<Descriptor, size_t>> donatedFromHost;
  for (size_t position = 0; position < argumentCount; ++position, advance()) {
    parameter.encode(arguments[position], position, value);
    call.isInterruptible &= !parameter.isDonated();
    if (isStaged && parameter.isDonated())
      donatedFromHost.emplace_back(Descriptor(parameter, value), position);
    if (isStaged)
      given.distances.push_back(parameter.getPassing() == abi::Passing::Scalar
                                    ? 0
                                    : Descriptor(parameter, value).moveToDevice(call));
  }
  std::vector<std::unique_ptr<Result>> decoded(signature.getResultCount());
  Parameter upcoming = parameter;
  for (std::unique_ptr<Result> &result : decoded)
    result = prepare(std::exchange(upcoming, upcoming.next()), call);
  call.run(words.data(), value);

  for (std::unique_ptr<Result> &result : decoded) {
    decode(result.get(), parameter, value, call, given);
    advance();
  }
  // This comes last, so that a call that fails leaves them as they were.
  for (auto [argument, position] : donatedFromHost)
    argument.copyBack(call, given.distances[position]);
  if (!donatedFromHost.empty())
    call.getStream()->wait();
  for (std::unique_ptr<Result> &result : decoded) {
    results->viewOfArgument = result->viewOfArgument;
    (results++)->tensor = result.release();
  }
}

} // namespace

void setInterruption(JaggedContext *context, bool (*isInterrupted)()) {
  context->isInterrupted = isInterrupted;
}

} // namespace jagged::runtime

JaggedContext *jaggedContextCreate() { return new (std::nothrow) JaggedContext; }

void jaggedContextDestroy(JaggedContext *context) { delete context; }

void jaggedContextSetAllocator(JaggedContext *context, JaggedAllocator allocator) {
  context->allocator = allocator;
}

void jaggedContextSetExecutor(JaggedContext *context, JaggedExecutor executor) {
  context->executor = executor;
}

void jaggedContextSetDeviceAllocator(JaggedContext *context, JaggedDeviceAllocator allocator) {
  context->deviceAllocator = allocator;
}

void jaggedContextSetStream(JaggedContext *context, void *stream) { context->stream = stream; }

JaggedStatus jaggedInvoke(const JaggedFunction *function, const JaggedContext *context,
                          const DLTensor *arguments, size_t argumentCount, JaggedResult *results) {
  return jagged::runtime::guard([&] {
    jagged::runtime::invoke(*function, context != nullptr ? *context : JaggedContext(), arguments,
                            argumentCount, results);
  });
}
