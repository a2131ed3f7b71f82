#include "Devices.h"

#include "jagged/Runtime/Package.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <unordered_map>

namespace jagged::python {
namespace {

/// As `__dlpack_device__` gives it.
using Place = std::pair<int, int>;

DLDevice toDevice(Place place) { return {static_cast<DLDeviceType>(place.first), place.second}; }

PyArrayObject *asContiguous(nb::handle object) {
  PyArrayObject *array = asArray(object);
  if (!PyArray_Check(object.ptr()) || !PyArray_IS_C_CONTIGUOUS(array))
    throw nb::type_error("expected a contiguous NumPy array");
  return array;
}

/// The objects that keep each allocated block alive. The GIL guards it.
auto &getOwners() {
  static auto &owners = *new std::unordered_map<void *, nb::object>;
  return owners;
}

std::pair<uintptr_t, nb::object> allocateFromPool(Place place, uintptr_t stream, size_t bytes) {
  struct Block {
    DLDevice device;
    void *stream, *data;
  };
  auto block = std::make_unique<Block>(Block{toDevice(place), toPointer(stream), nullptr});
  raiseIfFailed(jaggedAllocateOnDevice(block->device, block->stream, bytes, &block->data));
  auto address = reinterpret_cast<uintptr_t>(block->data);
  return {address, nb::capsule(block.release(), [](void *self) noexcept {
            std::unique_ptr<Block> freed(static_cast<Block *>(self));
            jaggedFreeOnDevice(freed->device, freed->stream, freed->data);
          })};
}

DeviceArray upload(nb::handle object, nb::handle library, uintptr_t stream) {
  PyArrayObject *host = asContiguous(object);
  size_t bytes = PyArray_NBYTES(host);
  auto [address, owner] = nb::cast<std::pair<uintptr_t, nb::object>>(
      library.attr("allocate")(stream, std::max<size_t>(bytes, 1)));
  DLDevice device = toDevice(nb::cast<Place>(library.attr("place")));
  void *data = toPointer(address);
  callWithoutGil(jaggedCopyToDevice, device, toPointer(stream), data, PyArray_DATA(host), bytes);
  DeviceArray array({data, device, PyArray_NDIM(host), {}, PyArray_DIMS(host), nullptr, 0},
                    reinterpret_cast<PyObject *>(PyArray_DESCR(host)), library, owner,
                    /*isWritable=*/true);
  array.base = owner;
  return array;
}

/// Strides are in elements, and may be left out.
DeviceArray viewAddress(uintptr_t address, std::vector<int64_t> shape, std::vector<int64_t> strides,
                        nb::handle dtype, nb::handle library, nb::object owner) {
  DLTensor tensor = {toPointer(address),
                     toDevice(nb::cast<Place>(library.attr("place"))),
                     static_cast<int>(shape.size()),
                     {},
                     shape.data(),
                     strides.size() == shape.size() ? strides.data() : nullptr,
                     0};
  return {tensor, dtype, library, std::move(owner), /*isWritable=*/true};
}

void download(nb::handle object, const DeviceArray &array, uintptr_t stream) {
  PyArrayObject *host = asContiguous(object);
  if (!array.isContiguous() || PyArray_NBYTES(host) != array.countElements() * array.elementBytes)
    throw nb::value_error("expected contiguous arrays of one size");
  callWithoutGil(jaggedCopyToHost, array.device, toPointer(stream), PyArray_DATA(host), array.data,
                 PyArray_NBYTES(host));
}

DeviceArray allocateForGood(nb::handle like, nb::handle library) {
  auto size = static_cast<int64_t>(nb::len(like));
  DLTensor tensor = {
      nullptr, toDevice(nb::cast<Place>(library.attr("place"))), 1, {}, &size, nullptr, 0};
  callWithoutGil(runtime::allocateForGood, tensor.device, nb::cast<size_t>(like.attr("nbytes")),
                 &tensor.data);
  return {tensor, like.attr("dtype"), library, nb::none(), /*isWritable=*/true};
}

void copyAtOnce(const DeviceArray &target, nb::handle source) {
  auto bytes = nb::cast<int64_t>(source.attr("nbytes"));
  if (!nb::cast<bool>(source.attr("flags").attr("c_contiguous")) ||
      bytes != target.countElements() * target.elementBytes)
    throw nb::value_error("expected contiguous arrays of one size");
  callWithoutGil(runtime::copyAtOnce, target.device, target.data, getData(source),
                 PyArray_Check(source.ptr()) != 0, bytes);
}

nb::tuple toTuple(const std::vector<int64_t> &numbers, int64_t factor = 1) {
  nb::list items;
  for (int64_t number : numbers)
    items.append(number * factor);
  return nb::tuple(items);
}

void bindDeviceArray(nb::module_ &module) {
  using Self = const DeviceArray &;
  auto ask = [](nb::handle self, const char *method) -> nb::object {
    return nb::cast<Self>(self).library.attr(method);
  };
  nb::class_<DeviceArray>(module, "DeviceArray")
      .def_ro("dtype", &DeviceArray::dtype)
      .def_ro("library", &DeviceArray::library)
      .def_rw("base", &DeviceArray::base, nb::arg().none())
      .def_rw("stream", &DeviceArray::stream)
      .def_ro("itemsize", &DeviceArray::elementBytes)
      .def_prop_ro("address", [](Self self) { return reinterpret_cast<uintptr_t>(self.data); })
      .def_prop_ro("shape", [](Self self) { return toTuple(self.shape); })
      .def_prop_ro("strides", [](Self self) { return toTuple(self.strides, self.elementBytes); })
      .def_prop_ro("steps", [](Self self) { return toTuple(self.strides); })
      .def_prop_ro("ndim", [](Self self) { return self.shape.size(); })
      .def_prop_ro("size", &DeviceArray::countElements)
      .def_prop_ro("nbytes", [](Self self) { return self.countElements() * self.elementBytes; })
      // The array is its own flags, which spares an object.
      .def_prop_ro("flags", [](nb::object self) { return self; })
      .def_prop_ro("c_contiguous", &DeviceArray::isContiguous)
      .def_rw("writeable", &DeviceArray::isWritable)
      .def("__len__",
           [](Self self) {
             if (self.shape.empty())
               throw nb::type_error("len() of an array with no axes");
             return self.shape[0];
           })
      .def("copy", [=](nb::handle self) { return ask(self, "copy")(self); })
      .def("tolist", [=](nb::handle self) { return ask(self, "download")(self).attr("tolist")(); })
      .def("__array__", [=](nb::handle self, const nb::args &,
                            const nb::kwargs &) { return ask(self, "download")(self); })
      .def_prop_ro("__cuda_array_interface__",
                   [=](nb::handle self) { return ask(self, "describe")(self); })
      .def("__dlpack_device__",
           [](Self self) { return Place(self.device.device_type, self.device.device_id); })
      .def("__dlpack__", [=](nb::handle self, const nb::kwargs &options) {
        return ask(self, "export")(self, **options);
      });
}

} // namespace

DeviceArray::DeviceArray(const DLTensor &tensor, nb::handle dtype, nb::handle library,
                         nb::object owner, bool isWritable)
    : data(tensor.data), device(tensor.device), shape(tensor.shape, tensor.shape + tensor.ndim),
      strides(tensor.ndim), elementBytes(PyDataType_ELSIZE(asDtype(dtype))),
      dtype(nb::borrow(dtype)), library(nb::borrow(library)), owner(std::move(owner)),
      isWritable(isWritable) {
  int64_t cells = 1;
  bool isGiven = tensor.strides != nullptr && countElements() > 0;
  for (int axis = tensor.ndim - 1; axis >= 0; cells *= shape[axis--])
    strides[axis] = isGiven && shape[axis] != 1 ? tensor.strides[axis] : cells;
}

DLTensor DeviceArray::describe(uint8_t code) {
  DLDataType type = {code, static_cast<uint8_t>(8 * elementBytes), 1};
  return {data, device, static_cast<int>(shape.size()), type, shape.data(), strides.data(), 0};
}

int64_t DeviceArray::countElements() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

bool DeviceArray::isContiguous() const {
  int64_t cells = 1;
  for (size_t axis = shape.size(); axis-- > 0; cells *= shape[axis])
    if (strides[axis] != cells)
      return false;
  return true;
}

DeviceArray *asDeviceArray(nb::handle object) {
  static const nb::handle kType = nb::type<DeviceArray>();
  return object.type().is(kType) ? nb::inst_ptr<DeviceArray>(object) : nullptr;
}

nb::object findOwner(void *block) {
  auto found = getOwners().find(block);
  return found != getOwners().end() ? found->second : nb::none();
}

void *getData(nb::handle array) {
  return PyArray_Check(array.ptr()) ? PyArray_DATA(asArray(array))
                                    : nb::cast<DeviceArray &>(array).data;
}

JaggedDeviceAllocator getDeviceAllocator(nb::handle library) {
  auto allocate = [](void *self, DLDevice, void *stream, size_t bytes) -> void * {
    nb::gil_scoped_acquire gil;
    try {
      auto [address, owner] = nb::cast<std::pair<uintptr_t, nb::object>>(
          nb::handle(static_cast<PyObject *>(self))
              .attr("allocate")(reinterpret_cast<uintptr_t>(stream), bytes));
      getOwners()[toPointer(address)] = owner;
      bytesAllocated += bytes;
      return toPointer(address);
    } catch (nb::python_error &error) {
      error.restore();
      return nullptr;
    }
  };
  auto deallocate = [](void *, DLDevice, void *, void *block, size_t) {
    nb::gil_scoped_acquire gil;
    nb::error_scope keepsTheException;
    // The owner goes only once the map is whole again, since it may run any code.
    getOwners().extract(block);
  };
  return {library.ptr(), allocate, deallocate};
}

void bindDevices(nb::module_ &module) {
  bindDeviceArray(module);
  module.def("open_device", [](Place place) { callWithoutGil(jaggedOpenDevice, toDevice(place)); });
  module.def("allocate_from_pool", allocateFromPool);
  module.def("upload", upload);
  module.def("view_address", viewAddress);
  module.def("locate", [](uintptr_t address) {
    DLDevice device = {kDLCPU, 0};
    callWithoutGil(runtime::locate, toPointer(address), &device);
    return Place(device.device_type, device.device_id);
  });
  module.def("download", download);
  module.def("allocate_for_good", allocateForGood);
  module.def("copy_at_once", copyAtOnce);
  module.def("is_capturing", [](Place place, uintptr_t stream) {
    bool isCapturing = false;
    raiseIfFailed(runtime::queryCapture(toDevice(place), toPointer(stream), &isCapturing));
    return isCapturing;
  });
  module.def("order_streams", [](Place place, uintptr_t first, uintptr_t second) {
    raiseIfFailed(jaggedOrderStreams(toDevice(place), toPointer(first), toPointer(second)));
  });
  module.def("check", [] { callWithoutGil(jaggedCheck); });
}

} // namespace jagged::python
