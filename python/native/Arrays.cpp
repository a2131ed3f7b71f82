// Every array is a NumPy array inside the package. This is the way in and out for other libraries,
// by DLPack, for element types that NumPy's own functions refuse too.

#include "Native.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <array>
#include <vector>

namespace jagged::python {

nb::object wrapMemory(void *data, int rank, const int64_t *shape, const int64_t *strides,
                      nb::handle dtype, nb::object owner, bool isWritable) {
  if (rank > NPY_MAXDIMS || !PyArray_DescrCheck(dtype.ptr()))
    throw nb::value_error("expected a dtype and at most 64 axes");
  auto *description = reinterpret_cast<PyArray_Descr *>(dtype.inc_ref().ptr());
  std::array<npy_intp, NPY_MAXDIMS> byteStrides;
  for (int axis = 0; axis < rank; ++axis)
    byteStrides[axis] = strides[axis] * PyDataType_ELSIZE(description);
  nb::object array =
      nb::steal(PyArray_NewFromDescr(&PyArray_Type, description, rank, shape, byteStrides.data(),
                                     data, isWritable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!array.is_valid() || PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                                                 owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

static nb::object importTensor(nb::handle capsule, const nb::callable &findDtype) {
  using Tensor = nb::ndarray<nb::ro>;
  nb::ndarray<> writable;
  bool isWritable = nb::try_cast(capsule, writable, /*convert=*/false);
  auto *tensor = new Tensor(isWritable ? Tensor(writable) : nb::cast<Tensor>(capsule, false));
  nb::capsule owner(tensor, [](void *self) noexcept { delete static_cast<Tensor *>(self); });
  nb::dlpack::dtype type = tensor->dtype();
  return wrapMemory(const_cast<void *>(tensor->data()), static_cast<int>(tensor->ndim()),
                    tensor->shape_ptr(), tensor->stride_ptr(),
                    findDtype(type.code, type.bits, type.lanes), owner, isWritable);
}

static nb::ndarray<nb::array_api> exportArray(nb::handle object, uint8_t code) {
  if (!PyArray_Check(object.ptr()))
    throw nb::type_error("expected a NumPy array");
  auto *array = reinterpret_cast<PyArrayObject *>(object.ptr());
  npy_intp elementBytes = PyArray_ITEMSIZE(array);
  std::vector<size_t> shape(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  std::vector<int64_t> strides(PyArray_STRIDES(array), PyArray_STRIDES(array) + shape.size());
  for (int64_t &stride : strides)
    stride /= elementBytes;
  return {PyArray_DATA(array),   shape.size(),
          shape.data(),          object,
          strides.data(),        {code, static_cast<uint8_t>(8 * elementBytes), 1},
          nb::device::cpu::value};
}

void bindArrays(nb::module_ &module) {
  module.def("import_tensor", importTensor);
  module.def("export_array", exportArray);
}

} // namespace jagged::python
