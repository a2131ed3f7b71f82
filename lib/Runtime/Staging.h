// Moves tensors between memories, by rewriting their words.

#ifndef JAGGED_RUNTIME_STAGING_H
#define JAGGED_RUNTIME_STAGING_H

#include "Call.h"
#include "Signature.h"

namespace jagged::runtime {

/// The words of an argument or a result that is a tensor.
class Descriptor {
public:
  Descriptor(Parameter parameter, int64_t *words) : parameter(parameter), words(words) {}

  void *getAllocation() const { return reinterpret_cast<void *const *>(words)[0]; }
  char *getFirstElement() const {
    return reinterpret_cast<char *const *>(words)[1] + words[2] * parameter.getElementBytes();
  }
  /// The sizes, then the strides.
  const int64_t *getExtents() const { return words + 3; }

  /// For an argument: copies it to the device. It keeps its allocation, by which views are known.
  /// Gives how far it has moved.
  int64_t moveToDevice(Call &call);
  /// For an argument that has moved that far: queues a copy of it to where it came from.
  void copyBack(Call &call, int64_t distance) const;
  void moveBy(int64_t distance) { words[1] += distance; }
  /// For a result: copies it to a block of its own on the host, from wherever the call runs.
  void moveToHostBlock(Call &call);

private:
  /// The bytes from the lowest element to the end of the highest.
  std::pair<char *, size_t> getSpan() const;

  Parameter parameter;
  int64_t *words;
};

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_STAGING_H
