// Arrays in the memory of a GPU.

#ifndef JAGGED_PYTHON_DEVICES_H
#define JAGGED_PYTHON_DEVICES_H

#include "Native.h"

#include <vector>

namespace jagged::python {

/// What stands inside the package for an array on a GPU, as a NumPy array does on the host.
struct DeviceArray {
  /// It views the memory of `tensor`, which `owner` keeps alive.
  DeviceArray(const DLTensor &tensor, nb::handle dtype, nb::handle library, nb::object owner,
              bool isWritable);

  DLTensor describe(uint8_t code);
  int64_t countElements() const;
  bool isContiguous() const;

  void *data;
  DLDevice device;
  /// Strides are in elements.
  std::vector<int64_t> shape, strides;
  int64_t elementBytes;
  /// The library is a `DeviceLibrary`, which has the stream and the allocator.
  nb::object dtype, library, owner;
  bool isWritable;
  /// The library's own object whose memory it views, or None.
  nb::object base = nb::none();
  /// A stream that may still write it, beside the library's current one, or 0.
  uintptr_t stream = 0;
};

/// Null for any other object.
DeviceArray *asDeviceArray(nb::handle object);

/// What the allocator of a `DeviceLibrary` has given for a block that is in use, or None.
nb::object findOwner(void *block);

/// The address of a NumPy array or of a `DeviceArray`.
void *getData(nb::handle array);

/// Takes memory from the `DeviceLibrary`, which must never go. If that raises, the exception stays
/// set on the calling thread.
JaggedDeviceAllocator getDeviceAllocator(nb::handle library);

} // namespace jagged::python

#endif // JAGGED_PYTHON_DEVICES_H
