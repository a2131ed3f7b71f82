#include "Array.h"
#include "Elements.h"

#include "jagged/Support/ElementTypes.h"

namespace mlir::jagged {

Array Array::create(Type elementType, ArrayRef<int64_t> shape, std::vector<char> bytes) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= 16, "the widest elements take 16 bytes");
  bytes.reserve(16); // Even an empty array gets an address.
  auto owner = std::make_shared<std::vector<char>>(std::move(bytes));
  SmallVector<int64_t> strides(shape.size(), 1);
  // This can wrap only when the array is empty, and then no stride is used.
  for (size_t axis = shape.size(); axis > 1; --axis)
    llvm::MulOverflow(strides[axis - 1], shape[axis - 1], strides[axis - 2]);
  return {elementType, to_vector(shape), strides, owner->data(), owner};
}

Array Array::adopt(Type elementType, DLManagedTensorVersioned *tensor) {
  const DLTensor &view = tensor->dl_tensor;
  return {elementType, to_vector(ArrayRef(view.shape, view.ndim)),
          to_vector(ArrayRef(view.strides, view.ndim)),
          static_cast<const char *>(view.data) + view.byte_offset,
          std::shared_ptr<DLManagedTensorVersioned>(tensor, tensor->deleter)};
}

DLTensor Array::asDLTensor() {
  return {const_cast<char *>(data),
          {kDLCPU, 0},
          static_cast<int32_t>(shape.size()),
          getDLPackType(elementType),
          shape.data(),
          strides.data(),
          0};
}

int64_t Array::getInteger(int64_t index) const {
  const char *item = data + index * strides[0] * getElementBytes(elementType);
  return loadInteger(elementType, item).extOrTrunc(64).getSExtValue();
}

void Array::forEachRun(function_ref<void(StringRef)> consume) const {
  if (llvm::is_contained(shape, 0))
    return;
  int64_t bytes = getElementBytes(elementType);
  int64_t run = 1;
  size_t outerRank = shape.size();
  while (outerRank > 0 && (strides[outerRank - 1] == run || shape[outerRank - 1] == 1))
    run *= shape[--outerRank];

  auto visit = [&](auto &self, size_t axis, const char *start) -> void {
    if (axis == outerRank)
      return consume(StringRef(start, run * bytes));
    for (int64_t i = 0; i < shape[axis]; ++i)
      self(self, axis + 1, start + i * strides[axis] * bytes);
  };
  visit(visit, 0, data);
}

} // namespace mlir::jagged
