#include "Staging.h"

#include <cstring>

namespace jagged::runtime {

std::pair<char *, size_t> Descriptor::getSpan() const {
  int rank = parameter.getRank();
  int64_t low = 0, high = 0;
  for (int axis = 0; axis < rank; ++axis) {
    int64_t size = getExtents()[axis], stride = getExtents()[rank + axis];
    if (size == 0)
      return {getFirstElement(), 0};
    (stride < 0 ? low : high) += (size - 1) * stride;
  }
  int64_t elementBytes = parameter.getElementBytes();
  return {getFirstElement() + low * elementBytes, (high - low + 1) * elementBytes};
}

int64_t Descriptor::moveToDevice(Call &call) {
  // The copy is as misaligned as the original, so that kernels meet what a view would give them.
  auto [start, bytes] = getSpan();
  size_t misalignment = reinterpret_cast<uintptr_t>(start) % 16;
  auto target = reinterpret_cast<DeviceAddress>(call.allocateOnDevice(misalignment + bytes).get()) +
                misalignment;
  call.getStream()->write(target, start, bytes);
  auto distance = static_cast<int64_t>(target - reinterpret_cast<uintptr_t>(start));
  moveBy(distance);
  return distance;
}

void Descriptor::copyBack(Call &call, int64_t distance) const {
  auto [start, bytes] = getSpan();
  call.getStream()->read(start - distance, reinterpret_cast<DeviceAddress>(start), bytes);
}

void Descriptor::moveToHostBlock(Call &call) {
  auto [start, bytes] = getSpan();
  void *block = call.allocate(bytes).get();
  if (Stream *stream = call.getStream()) {
    stream->read(block, reinterpret_cast<DeviceAddress>(start), bytes);
    stream->wait();
  } else {
    std::memcpy(block, start, bytes);
  }
  words[0] = reinterpret_cast<int64_t>(block);
  moveBy(words[0] - reinterpret_cast<int64_t>(start));
}

} // namespace jagged::runtime
