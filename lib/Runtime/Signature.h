// Reads the signature of a compiled function, and holds arguments against it.

#ifndef JAGGED_RUNTIME_SIGNATURE_H
#define JAGGED_RUNTIME_SIGNATURE_H

#include "jagged/Runtime/Abi.h"

namespace jagged::runtime {

/// An argument or a result.
class Parameter {
public:
  explicit Parameter(const int64_t *words) : words(words) {}

  DLDataType getType() const {
    return {static_cast<uint8_t>(words[0]), static_cast<uint8_t>(words[1]), 1};
  }
  int64_t getElementBytes() const { return words[1] / 8; }
  abi::Passing getPassing() const {
    return static_cast<abi::Passing>(words[2] & ~(abi::kDonatedBit | abi::kListedBit));
  }
  bool isDonated() const { return (words[2] & abi::kDonatedBit) != 0; }
  int getRank() const { return static_cast<int>(words[3]); }
  /// Negative if it is dynamic.
  int64_t getSize(int axis) const { return words[4 + axis]; }
  /// How many words hold its value in a call.
  int64_t getValueWords() const {
    return getPassing() == abi::Passing::Scalar ? abi::kScalarWords
                                                : abi::getDescriptorWords(getRank());
  }
  /// Results follow the arguments.
  Parameter next() const { return Parameter(words + 4 + getRank()); }

  /// Checks `tensor`, which is argument `position`, and writes its value to `value`. Its
  /// allocation is given as `&tensor`, by which a view of it is known.
  void encode(const DLTensor &tensor, size_t position, int64_t *value) const;

private:
  friend class Signature;
  const int64_t *words;
};

class Signature {
public:
  explicit Signature(const JaggedFunction &function)
      : words(reinterpret_cast<const int64_t *>(&function + 1)) {}

  int64_t getVersion() const { return words[abi::kVersionWord]; }
  abi::Target getTarget() const { return static_cast<abi::Target>(words[abi::kTargetWord]); }
  size_t getArgumentCount() const { return words[abi::kArgumentsWord]; }
  size_t getResultCount() const { return words[abi::kResultsWord]; }
  Parameter getFirst() const { return Parameter(words + abi::kHeaderWords); }
  const char *getNotes() const {
    Parameter end = getFirst();
    for (size_t left = getArgumentCount() + getResultCount(); left > 0; --left)
      end = end.next();
    return reinterpret_cast<const char *>(end.words);
  }

private:
  const int64_t *words;
};

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_SIGNATURE_H
