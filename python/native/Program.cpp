// Compiles programs, and calls them on arrays with no copy.

#include "Arguments.h"
#include "Devices.h"
#include "Interrupts.h"
#include "Turns.h"

#include "jagged/Runtime/Package.h"

#include "llvm/ADT/ArrayRef.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace jagged::python {
namespace {

/// The default allocator, counted for `jagged.profile`.
JaggedAllocator getCountedAllocator() {
  JaggedAllocator allocator = jaggedDefaultAllocator();
  allocator.allocate = [](void *self, size_t bytes) {
    void *block = jaggedDefaultAllocator().allocate(self, bytes);
    bytesAllocated += block != nullptr ? bytes : 0;
    return block;
  };
  return allocator;
}

JaggedContext *getContext() {
  static JaggedContext *context = [] {
    JaggedContext *created = jaggedContextCreate();
    jaggedContextSetAllocator(created, getCountedAllocator());
    runtime::setInterruption(created, noteInterrupt);
    return created;
  }();
  return context;
}

/// For tests: host memory comes from `lender` as a GPU's does from its library, until None is
/// given. The caller keeps it alive, and makes no call meanwhile.
void lendAllocator(nb::handle lender) {
  auto allocate = [](void *self, size_t bytes) {
    return getDeviceAllocator(nb::handle()).allocate(self, {kDLCPU, 0}, nullptr, bytes);
  };
  auto deallocate = [](void *self, void *block, size_t bytes) {
    getDeviceAllocator(nb::handle()).deallocate(self, {kDLCPU, 0}, nullptr, block, bytes);
  };
  JaggedAllocator lent = {lender.ptr(), allocate, deallocate};
  jaggedContextSetAllocator(getContext(), lender.is_none() ? getCountedAllocator() : lent);
}

using Context = std::unique_ptr<JaggedContext, decltype(&jaggedContextDestroy)>;

Context makeDeviceContext(nb::handle library, uintptr_t stream) {
  Context context(jaggedContextCreate(), jaggedContextDestroy);
  if (!context)
    throw std::bad_alloc();
  jaggedContextSetDeviceAllocator(context.get(), getDeviceAllocator(library));
  jaggedContextSetStream(context.get(), toPointer(stream));
  return context;
}

void deleteTensor(void *tensor) noexcept {
  auto *managed = static_cast<DLManagedTensorVersioned *>(tensor);
  managed->deleter(managed);
}

/// The arguments of one call, as DLPack describes them.
class Arguments {
public:
  Arguments(const Objects &objects, const std::vector<uint8_t> &codes) {
    if (objects.size() != codes.size())
      throw nb::type_error("the number of arguments differs from the program's");
    // Tensors point into `words`, so it must never move.
    size_t wordCount = 0;
    for (nb::handle object : objects)
      wordCount += isArray(object) ? 2 * PyArray_NDIM(asArray(object)) : 1;
    words.reserve(wordCount);
    tensors.reserve(codes.size());
    for (nb::handle object : objects)
      tensors.push_back(describe(object, codes[tensors.size()]));
  }

  llvm::SmallVector<DLTensor, 8> tensors;

private:
  /// An integer is ruled out by a flag, which is faster than a search of its bases.
  static bool isArray(nb::handle object) {
    return !PyLong_Check(object.ptr()) && PyArray_Check(object.ptr());
  }

  DLTensor describe(nb::handle object, uint8_t code) {
    if (isArray(object))
      return describeArray(object, code);
    DeviceArray *array = asDeviceArray(object);
    return array != nullptr ? array->describe(code) : describeInteger(object);
  }

  DLTensor describeArray(nb::handle object, uint8_t code) {
    PyArrayObject *array = asArray(object);
    int rank = PyArray_NDIM(array);
    npy_intp elementBytes = PyArray_ITEMSIZE(array);
    int64_t *shape = words.data() + words.size();
    words.insert(words.end(), PyArray_DIMS(array), PyArray_DIMS(array) + rank);
    for (int axis = 0; axis < rank; ++axis)
      words.push_back(PyArray_STRIDE(array, axis) / elementBytes);
    DLDataType type = {code, static_cast<uint8_t>(8 * elementBytes), 1};
    return {PyArray_DATA(array), {kDLCPU, 0}, rank, type, shape, shape + rank, 0};
  }

  DLTensor describeInteger(nb::handle object) {
    return {&words.emplace_back(nb::cast<int64_t>(object)),
            {kDLCPU, 0},
            0,
            {kDLInt, 64, 1},
            nullptr,
            nullptr,
            0};
  }

  llvm::SmallVector<int64_t, 32> words;
};

class Program {
public:
  /// For each result, its dtype and whether it may share memory with an argument.
  using Results = std::vector<std::pair<nb::object, bool>>;

  Program(const std::string &source, const std::string &options, const nb::bytes &cacheDirectory,
          std::vector<uint8_t> codes, Results results, bool isBrief)
      : codes(std::move(codes)), results(std::move(results)) {
    auto compiled = std::make_shared<Code>(nullptr, jaggedProgramDestroy);
    compileInterruptibly(isBrief, [=, folder = std::string(cacheDirectory.c_str())] {
      JaggedProgram *made = nullptr;
      JaggedStatus status =
          jaggedCompile(source.c_str(), "main", options.c_str(), folder.c_str(), &made);
      compiled->reset(made);
      return status;
    });
    program = std::move(*compiled);
    if (jaggedFunctionResultCount(getFunction()) != this->results.size())
      throw nb::type_error("the number of results differs from the program's");
    nb::list positions;
    for (size_t position = 0; position < jaggedFunctionArgumentCount(getFunction()); ++position)
      if (!jaggedFunctionTakesScalar(getFunction(), position))
        positions.append(position);
    tensorPositions = nb::tuple(positions);
  }

  bool isFromCache() const { return jaggedProgramIsFromCache(program.get()); }

  /// For arrays on a GPU, `library` has the allocator.
  Objects call(const Objects &objects, nb::handle library, uintptr_t stream) const {
    Arguments arguments(objects, codes);
    llvm::SmallVector<JaggedResult, 4> returned(results.size());
    Context own =
        library.is_none() ? Context(nullptr, nullptr) : makeDeviceContext(library, stream);
    auto invoke = [&, context = own ? own.get() : getContext()] {
      Turn turn(Turn::Kind::Read, arguments.tensors);
      nb::gil_scoped_release release;
      return jaggedInvoke(getFunction(), context, arguments.tensors.data(),
                          arguments.tensors.size(), returned.data());
    };
    for (JaggedStatus status = invoke(); status != JAGGED_OK; status = invoke())
      if (!handleNotedInterrupt())
        raiseIfFailed(status);
    llvm::SmallVector<nb::capsule, 4> owners;
    owners.reserve(returned.size());
    for (const JaggedResult &result : returned)
      owners.emplace_back(result.tensor, deleteTensor);
    Objects arrays;
    for (size_t position = 0; position < returned.size(); ++position) {
      nb::object array =
          toArray(returned[position], owners[position], results[position].first, objects, library);
      if (needsCopy(returned, position, library)) {
        // A copy on a GPU is a call of its own, which counts it.
        bytesAllocated += PyArray_Check(array.ptr()) ? PyArray_NBYTES(asArray(array)) : 0;
        array = array.attr("copy")();
      }
      arrays.push_back(std::move(array));
    }
    return arrays;
  }

  /// The arguments that are not scalars.
  nb::tuple tensorPositions;

private:
  using Code = std::unique_ptr<JaggedProgram, decltype(&jaggedProgramDestroy)>;

  const JaggedFunction *getFunction() const { return jaggedProgramGetFunction(program.get()); }

  static nb::object toArray(const JaggedResult &result, nb::object owner, nb::handle dtype,
                            const Objects &objects, nb::handle library) {
    bool isView = result.viewOfArgument >= 0;
    if (isView)
      owner = objects[result.viewOfArgument];
    const DLTensor &tensor = result.tensor->dl_tensor;
    if (tensor.device.device_type != kDLCPU) {
      const auto *viewed = isView ? &nb::cast<DeviceArray &>(owner) : nullptr;
      DeviceArray array(tensor, dtype, library, owner, !isView || viewed->isWritable);
      if (!isView || viewed->library.is(library))
        array.base = isView ? viewed->base : findOwner(result.tensor->manager_ctx);
      return nb::cast(std::move(array));
    }
    return wrapMemory(tensor.data, tensor.ndim, tensor.shape, tensor.strides, dtype, owner,
                      !isView || PyArray_ISWRITEABLE(asArray(owner)));
  }

  /// Slices of one block that lie apart do not, as the gradients of several tables, unless the
  /// library sees that they share it.
  static bool mayOverlap(const DLManagedTensorVersioned &one, const DLManagedTensorVersioned &other,
                         nb::handle library) {
    auto endsBefore = [](const DLTensor &first, const DLTensor &second) {
      auto reach = [](const DLTensor &tensor, int64_t sign) {
        int64_t cells = 0;
        for (int axis = 0; axis < tensor.ndim; ++axis)
          cells += std::max<int64_t>(sign * (tensor.shape[axis] - 1) * tensor.strides[axis], 0);
        return cells * llvm::divideCeil(tensor.dtype.bits, 8);
      };
      return static_cast<char *>(second.data) - static_cast<char *>(first.data) >
             reach(first, 1) + reach(second, -1);
    };
    return one.manager_ctx == other.manager_ctx &&
           ((!library.is_none() && nb::cast<bool>(library.attr("sees_blocks"))) ||
            (!endsBefore(one.dl_tensor, other.dl_tensor) &&
             !endsBefore(other.dl_tensor, one.dl_tensor)));
  }

  /// The compiler treats tensors as values, and so may give equal ones the same memory.
  bool needsCopy(llvm::ArrayRef<JaggedResult> returned, size_t position, nb::handle library) const {
    if (results[position].second)
      return false;
    for (size_t other = 0; other < returned.size(); ++other)
      if (other != position && (other < position || results[other].second) &&
          mayOverlap(*returned[other].tensor, *returned[position].tensor, library))
        return true;
    return returned[position].viewOfArgument >= 0;
  }

  Code program = {nullptr, jaggedProgramDestroy};
  std::vector<uint8_t> codes;
  Results results;
};

/// `arrays[position]`
struct ArrayResult {
  size_t position;
};

/// A jagged tensor of `arrays[first:end]`, as its constructor would make it.
struct JaggedTensorResult {
  nb::object make(llvm::ArrayRef<nb::object> arrays) const {
    auto *type = reinterpret_cast<PyTypeObject *>(kind.ptr());
    nb::object tensor = nb::steal(type->tp_alloc(type, 0));
    if (!tensor.is_valid())
      throw nb::python_error();
    const Names &names = Names::get();
    nb::setattr(tensor, names.storage, toList(Objects(arrays.slice(first, end - first))));
    nb::setattr(tensor, names.levels, levels);
    nb::setattr(tensor, names.library, library);
    nb::setattr(tensor, names.marks, marks);
    nb::setattr(tensor, names.knownKey, nb::none());
    return tensor;
  }

  nb::object kind;
  size_t first, end;
  nb::object levels, library, marks;
};

Objects toObjects(const nb::list &list) {
  Objects objects;
  for (nb::handle object : list)
    objects.push_back(nb::borrow(object));
  return objects;
}

/// Runs a program on the leaves of a call. On a GPU it takes the usual call, whose arrays are all
/// of its `library`, and leaves any other to `place`.
struct Run {
  nb::object operator()(nb::handle leaves) const {
    static const nb::handle kArray = nb::type<ArrayResult>(),
                            kJagged = nb::type<JaggedTensorResult>();
    const Program &code = *nb::inst_ptr<Program>(program);
    Objects arguments = feedAll(feeds, leaves), arrays;
    if (library.is_none())
      arrays = code.call(arguments, library, 0);
    else if (areInPlace(code, leaves, arguments))
      arrays = code.call(arguments, library,
                         nb::cast<uintptr_t>(library.attr(Names::get().useStream)()));
    else
      arrays = toObjects(
          nb::cast<nb::list>(place(program, library, leaves, toList(std::move(arguments)))));
    if (assemble.type().is(kArray))
      return arrays[nb::inst_ptr<ArrayResult>(assemble)->position];
    if (assemble.type().is(kJagged))
      return nb::inst_ptr<JaggedTensorResult>(assemble)->make(arrays);
    return assemble(toList(std::move(arrays)), leaves);
  }

  bool areInPlace(const Program &code, nb::handle leaves, const Objects &arguments) const {
    auto isInPlace = [&](nb::handle object) {
      const DeviceArray *array = asDeviceArray(object);
      return array != nullptr && array->library.is(library) && array->stream == 0;
    };
    for (nb::handle position : code.tensorPositions)
      if (!isInPlace(arguments[nb::cast<size_t>(position)]))
        return false;
    for (nb::handle leaf : nb::borrow<nb::list>(leaves))
      if (!isInPlace(leaf) && (PyArray_Check(leaf.ptr()) || asDeviceArray(leaf) != nullptr))
        return false;
    return true;
  }

  /// `assemble` holds the result's constants, which may hold the function that holds this.
  static int traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
      Py_VISIT(nb::inst_ptr<Run>(self)->assemble.ptr());
    return 0;
  }

  nb::object program;
  nb::list feeds;
  nb::object assemble, library, place;
};

} // namespace

nb::object callRun(nb::handle run, nb::handle leaves) {
  static const nb::handle kRun = nb::type<Run>();
  return run.type().is(kRun) ? (*nb::inst_ptr<Run>(run))(leaves) : run(leaves);
}

void bindProgram(nb::module_ &module) {
  nb::class_<Program>(module, "Program", nb::is_weak_referenceable())
      .def(nb::init<const std::string &, const std::string &, const nb::bytes &,
                    std::vector<uint8_t>, Program::Results, bool>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg() = false)
      .def_prop_ro("is_from_cache", &Program::isFromCache)
      .def_ro("tensor_positions", &Program::tensorPositions)
      .def(
          "call",
          [](const Program &self, const nb::list &objects, nb::handle library, uintptr_t stream) {
            return toList(self.call(toObjects(objects), library, stream));
          },
          nb::arg(), nb::arg() = nb::none(), nb::arg() = 0);
  nb::class_<ArrayResult>(module, "ArrayResult")
      .def(nb::init<size_t>())
      .def("__call__", [](const ArrayResult &self, const nb::list &arrays, nb::handle) {
        return nb::object(arrays[self.position]);
      });
  nb::class_<JaggedTensorResult>(module, "JaggedTensorResult")
      .def(nb::init<nb::object, size_t, size_t, nb::object, nb::object, nb::object>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("__call__", [](const JaggedTensorResult &self, const nb::list &arrays, nb::handle) {
        return self.make(toObjects(arrays));
      });
  static const std::array<PyType_Slot, 2> kRunSlots = {
      {{Py_tp_traverse, reinterpret_cast<void *>(Run::traverse)}, {0, nullptr}}};
  nb::class_<Run>(module, "Run", nb::type_slots(kRunSlots.data()))
      .def(nb::init<nb::object, nb::list, nb::object, nb::object, nb::object>(), nb::arg(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("__call__", &Run::operator());
  module.def("lend_allocator", lendAllocator, nb::arg().none());
  module.def("share_openmp", [](const nb::bytes &path, const char *countSymbol, bool mayBeForked) {
    runtime::shareOpenMp(path.c_str(), countSymbol, mayBeForked);
  });
  module.def("bytes_allocated", [] { return bytesAllocated.load(); });
  module.def("launches", jaggedCountLaunches);
  module.def("host_reads", jaggedCountHostReads);
  module.def("bytes_to_device", jaggedCountBytesToDevice);
  module.def("bytes_to_host", jaggedCountBytesToHost);
  module.def("release_memory", jaggedReleaseMemory);
}

} // namespace jagged::python
