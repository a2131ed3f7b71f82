// A dense array in host memory.

#ifndef JAGGED_RUN_ARRAY_H
#define JAGGED_RUN_ARRAY_H

#include "mlir/IR/BuiltinTypes.h"

#include <dlpack/dlpack.h>
#include <memory>

namespace mlir::jagged {

/// Copies share their memory. A scalar has rank 0.
struct Array {
  /// A row-major array that holds `bytes`.
  static Array create(Type elementType, ArrayRef<int64_t> shape, std::vector<char> bytes);

  /// Takes ownership of `tensor`, which may be a strided view.
  static Array adopt(Type elementType, DLManagedTensorVersioned *tensor);

  RankedTensorType getType() const { return RankedTensorType::get(shape, elementType); }

  /// A view that is valid while this object stays where it is.
  DLTensor asDLTensor();

  /// Item `index` of a list of integers.
  int64_t getInteger(int64_t index) const;

  /// Passes the elements to `consume` in row-major order, in runs that are as long as they can be.
  void forEachRun(function_ref<void(StringRef)> consume) const;

  Type elementType;
  SmallVector<int64_t> shape;
  /// In elements.
  SmallVector<int64_t> strides;
  const char *data = nullptr;
  std::shared_ptr<void> owner;
};

} // namespace mlir::jagged

#endif // JAGGED_RUN_ARRAY_H
