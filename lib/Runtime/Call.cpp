#include "Call.h"

#include "Executor.h"
#include "Signature.h"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <functional>
#include <numeric>
#include <utility>

namespace jagged::runtime {
namespace {

/// What the generated code on this thread belongs to.
struct Frame {
  Call *call = nullptr;
  /// Where a task ends, or null outside one.
  std::jmp_buf *taskEnd = nullptr;
};
thread_local Frame frame;

struct Tasks {
  Call *call;
  void (*task)(void *, int64_t);
  void *data;
  bool isChecked;
};

void runTask(void *data, int64_t number) {
  const auto *tasks = static_cast<const Tasks *>(data);
  if (tasks->isChecked && tasks->call->checkInterruption())
    return;
  std::jmp_buf end;
  const Frame outer = std::exchange(frame, {tasks->call, &end});
  if (setjmp(end) == 0)
    tasks->task(tasks->data, number);
  frame = outer;
}

Block allocateFromPool(Stream &stream, size_t bytes) {
  return {stream.allocate(bytes),
          [place = stream.device.place, handle = stream.handle](void *data) {
            // It fails only in a context that is broken already, which the next call reports.
            jaggedFreeOnDevice(place, handle, data);
          }};
}

Block allocateFromLender(JaggedDeviceAllocator host, const Stream &stream, size_t bytes) {
  DLDevice place = stream.device.place;
  void *data = host.allocate(host.self, place, stream.handle, bytes);
  if (data == nullptr)
    throw makeError(JAGGED_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes on ", describe(place));
  return {data, [=, handle = stream.handle](void *block) {
            host.deallocate(host.self, place, handle, block, bytes);
          }};
}

} // namespace

Call::Call(const JaggedFunction &function, const JaggedContext &context, DLDevice place,
           bool isStaged)
    : function(function), isStaged(isStaged), isInterruptible(context.isInterrupted != nullptr),
      context(context) {
  if (place.device_type == kDLCPU)
    return;
  Stream &queue = stream.emplace(place, context.stream);
  if (!isStaged)
    return;
  if (queue.isCapturing())
    throw makeError(JAGGED_INVALID_VALUE,
                    "a call on tensors in host memory cannot be captured in a CUDA graph");
  queue.useOwnStatusBuffer(reinterpret_cast<DeviceAddress>(allocateOnDevice(sizeof(Status)).get()));
}

void Call::run(const int64_t *arguments, int64_t *results) {
  const Frame outer = std::exchange(frame, {this});
  argumentWords = arguments;
  // Generated frames own nothing: this object holds their memory.
  if (setjmp(exit) == 0)
    function.entry(arguments, results);
  frame = outer;
  // A kernel's fault came first, and may be the cause of any other.
  if (isStaged)
    getStream()->wait();
  if (fault.kind != 0) {
    keepNotes(function);
    throw describe(fault);
  }
  if (exception)
    std::rethrow_exception(exception);
}

void Call::leaveIfFailed() {
  if (frame.taskEnd == nullptr && (fault.kind != 0 || exception))
    std::longjmp(exit, 1);
}

Block Call::find(const void *data) const {
  auto found = std::find_if(blocks.rbegin(), blocks.rend(),
                            [&](const Block &block) { return block.get() == data; });
  return found == blocks.rend() ? nullptr : *found;
}

Block Call::allocate(size_t bytes) {
  JaggedAllocator host = context.allocator;
  size_t size = std::max<size_t>(bytes, 1);
  std::scoped_lock lock(mutex);
  void *data = host.allocate(host.self, size);
  if (data == nullptr)
    throw makeError(JAGGED_OUT_OF_MEMORY, "cannot allocate ", bytes, " bytes");
  return blocks.emplace_back(
      Block(data, [=](void *block) { host.deallocate(host.self, block, size); }));
}

Block Call::allocateOnDevice(size_t bytes) {
  size_t size = std::max<size_t>(bytes, 1);
  return blocks.emplace_back(context.deviceAllocator.allocate != nullptr
                                 ? allocateFromLender(context.deviceAllocator, *getStream(), size)
                                 : allocateFromPool(*getStream(), size));
}

uint64_t Call::listArguments() {
  Signature signature(function);
  std::vector<int64_t> list;
  const int64_t *words = argumentWords;
  Parameter parameter = signature.getFirst();
  for (size_t left = signature.getArgumentCount(); left > 0; --left) {
    const int64_t *sizes = words + 3;
    if (parameter.getPassing() == abi::Passing::Scalar)
      list.insert(list.end(), {words[0], 1});
    else
      list.insert(list.end(), {words[1] + words[2] * parameter.getElementBytes(),
                               std::accumulate(sizes, sizes + parameter.getRank(), int64_t{1},
                                               std::multiplies())});
    words += parameter.getValueWords();
    parameter = parameter.next();
  }
  size_t bytes = list.size() * sizeof(int64_t);
  if (!stream)
    return reinterpret_cast<uint64_t>(std::memcpy(allocate(bytes).get(), list.data(), bytes));
  auto copy = reinterpret_cast<DeviceAddress>(allocateOnDevice(bytes).get());
  stream->write(copy, list.data(), bytes);
  return copy;
}

void Call::free(const void *data) {
  std::scoped_lock lock(mutex);
  blocks.erase(std::remove(blocks.begin(), blocks.end(), find(data)), blocks.end());
}

void Call::report(const FaultRecord &reported) {
  if (noteSize(reported))
    return;
  // The first row wins, so that the message does not depend on the order of tasks.
  std::scoped_lock lock(mutex);
  if (fault.kind == 0 || std::pair(reported.axis, reported.row) < std::pair(fault.axis, fault.row))
    fault = reported;
}

void Call::parallelFor(int64_t count, void (*task)(void *, int64_t), void *data) {
  // A small call is spared the clock.
  constexpr int64_t kFewLoops = 8;
  bool isChecked =
      isInterruptible && frame.taskEnd == nullptr && (count > 1 || ++loopCount > kFewLoops);
  Tasks tasks = {this, task, data, isChecked};
  if (count == 1)
    runTask(&tasks, 0);
  else if (count > 1 && context.executor.parallelFor != nullptr)
    context.executor.parallelFor(context.executor.self, count, runTask, &tasks);
  else if (count > 1)
    runOnPool(count, runTask, &tasks);
  if (wasInterrupted)
    throw makeError(JAGGED_INVALID_VALUE, "the call was interrupted");
}

bool Call::checkInterruption() {
  constexpr int64_t kInterval = 200;
  if (wasInterrupted || pthread_self() != caller)
    return wasInterrupted;
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  if (int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000; now >= nextCheck)
    if (std::exchange(nextCheck, now + kInterval) != 0)
      wasInterrupted = context.isInterrupted();
  return wasInterrupted;
}

} // namespace jagged::runtime

using jagged::runtime::frame;

void *jaggedRuntimeAllocate(size_t bytes) {
  void *data = nullptr;
  frame.call->serve([&] { data = frame.call->allocate(bytes).get(); });
  return data;
}

void jaggedRuntimeFree(void *block) {
  frame.call->serve([&] { frame.call->free(block); });
}

void jaggedRuntimeFault(int64_t kind, int64_t axis, int64_t row, int64_t first, int64_t second,
                        int64_t third) {
  frame.call->serve([&] { frame.call->report({kind, axis, row, first, second, third}); });
}

void jaggedRuntimeAbandon(int64_t kind) {
  jaggedRuntimeFault(kind, 0, 0, 0, 0, 0);
  std::longjmp(*frame.taskEnd, 1);
}

void jaggedRuntimeParallelFor(int64_t count, void (*task)(void *, int64_t), void *data) {
  frame.call->serve([&] { frame.call->parallelFor(count, task, data); });
}

uint64_t jaggedRuntimeListArguments() {
  uint64_t list = 0;
  frame.call->serve([&] { list = frame.call->listArguments(); });
  return list;
}

void *jaggedRuntimeAllocateOnDevice(size_t bytes) {
  void *data = nullptr;
  frame.call->serve([&] { data = frame.call->allocateOnDevice(bytes).get(); });
  return data;
}

uint64_t jaggedRuntimeGetConstant(const void *host, size_t bytes) {
  uint64_t copy = 0;
  frame.call->serve([&] {
    jagged::runtime::Stream &stream = *frame.call->getStream();
    copy = stream.device.findConstant(&frame.call->function, host, bytes, stream.isCapturing());
  });
  return copy;
}

void jaggedRuntimeReadDevice(void *host, uint64_t device, size_t bytes) {
  frame.call->serve([&] { frame.call->getStream()->read(host, device, bytes); });
}

void jaggedRuntimeWaitForDevice() {
  ++jagged::runtime::counts.hostReads;
  frame.call->serve([&] { frame.call->getStream()->wait(); });
}

void jaggedRuntimeWriteDevice(const void *host, uint64_t device, size_t bytes) {
  frame.call->serve([&] { frame.call->getStream()->write(device, host, bytes); });
}

uint64_t jaggedRuntimeGetStatusBuffer() { return frame.call->getStream()->getStatusBuffer(); }

void jaggedRuntimeLaunch(const void *image, const char *name, int64_t blocks, int64_t threads,
                         void **parameters) {
  frame.call->serve([&] {
    frame.call->getStream()->launch(&frame.call->function, image, name, blocks, threads,
                                    parameters);
  });
}
