// The way in and out for the arrays of other libraries, by DLPack, for element types that NumPy's
// own functions refuse too.

#include "Devices.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include <array>
#include <vector>

namespace jagged::python {

nb::object wrapMemory(void *data, int rank, const int64_t *shape, const int64_t *strides,
                      nb::handle dtype, nb::object owner, bool isWritable) {
  if (rank > NPY_MAXDIMS)
    throw nb::value_error("expected at most 64 axes");
  PyArray_Descr *description = asDtype(dtype);
  dtype.inc_ref();
  std::array<npy_intp, NPY_MAXDIMS> byteStrides;
  for (int axis = 0; axis < rank; ++axis)
    byteStrides[axis] = strides[axis] * PyDataType_ELSIZE(description);
  nb::object array =
      nb::steal(PyArray_NewFromDescr(&PyArray_Type, description, rank, shape, byteStrides.data(),
                                     data, isWritable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!array.is_valid() || PyArray_SetBaseObject(asArray(array), owner.release().ptr()) < 0)
    throw nb::python_error();
  return array;
}

/// A producer may give a later version than it was asked for, whose other fields lie elsewhere.
static void checkCapsule(nb::handle capsule) {
  constexpr const char *kVersioned = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0)
    return;
  if (PyCapsule_IsValid(capsule.ptr(), kVersioned) == 0)
    throw nb::buffer_error("__dlpack__ did not give an unused DLPack capsule");
  auto [major, minor] =
      *static_cast<DLPackVersion *>(PyCapsule_GetPointer(capsule.ptr(), kVersioned));
  if (major != DLPACK_MAJOR_VERSION)
    throw nb::buffer_error(("it has DLPack version " + std::to_string(major) + "." +
                            std::to_string(minor) + ", but only version 1 is known")
                               .c_str());
}

static nb::object importTensor(nb::handle capsule, const nb::callable &findDtype,
                               nb::handle findLibrary) {
  checkCapsule(capsule);
  using Tensor = nb::ndarray<nb::ro>;
  nb::ndarray<> writable;
  bool isWritable = nb::try_cast(capsule, writable, /*convert=*/false);
  auto *tensor = new Tensor(isWritable ? Tensor(writable) : nb::cast<Tensor>(capsule, false));
  nb::capsule owner(tensor, [](void *self) noexcept { delete static_cast<Tensor *>(self); });
  // NumPy would put fresh memory in its place.
  if (tensor->data_handle() == nullptr && tensor->size() != 0)
    throw nb::buffer_error("it has elements, but no memory");
  nb::dlpack::dtype type = tensor->dtype();
  nb::object dtype = findDtype(type.code, type.bits, type.lanes);
  DLTensor view = {const_cast<void *>(tensor->data()),
                   {static_cast<DLDeviceType>(tensor->device_type()), tensor->device_id()},
                   static_cast<int>(tensor->ndim()),
                   {},
                   const_cast<int64_t *>(tensor->shape_ptr()),
                   const_cast<int64_t *>(tensor->stride_ptr()),
                   0};
  if (view.device.device_type == kDLCPU || view.device.device_type == kDLCUDAHost)
    return wrapMemory(view.data, view.ndim, view.shape, view.strides, dtype, owner, isWritable);
  nb::object library = findLibrary(std::pair(tensor->device_type(), tensor->device_id()));
  // It takes managed memory for that of its GPU.
  view.device.device_type = static_cast<DLDeviceType>(nb::cast<int>(library.attr("place")[0]));
  return nb::cast(DeviceArray(view, dtype, library, owner, isWritable));
}

static nb::ndarray<nb::array_api> exportArray(nb::handle object, uint8_t code) {
  if (!PyArray_Check(object.ptr())) {
    DLTensor tensor = nb::cast<DeviceArray &>(object).describe(code);
    std::vector<size_t> shape(tensor.shape, tensor.shape + tensor.ndim);
    return {tensor.data,
            shape.size(),
            shape.data(),
            object,
            tensor.strides,
            {code, tensor.dtype.bits, 1},
            tensor.device.device_type,
            tensor.device.device_id};
  }
  PyArrayObject *array = asArray(object);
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
  module.def("import_tensor", importTensor, nb::arg(), nb::arg(), nb::arg().none());
  module.def("export_array", exportArray);
  // NumPy's own setter refuses memory that it was lent, even if that was writeable before.
  module.def("make_writeable", [](nb::handle array) {
    if (!PyArray_Check(array.ptr()))
      throw nb::type_error("expected a NumPy array");
    PyArray_ENABLEFLAGS(asArray(array), NPY_ARRAY_WRITEABLE);
  });
}

} // namespace jagged::python
