// Takes a call that looks like an earlier one straight to that one's programs, past the op's Python
// code. `shortcuts.py` says when that is right.

#include "Arguments.h"
#include "Devices.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/bit.h"

#include <nanobind/stl/vector.h>

#include <array>
#include <memory>

namespace jagged::python {
namespace {

/// All that an op may know of a call: the types of its arrays, and the value of anything else.
class Look {
public:
  /// Fails for a value that it cannot describe in a few words.
  bool add(nb::handle value) {
    PyObject *object = value.ptr();
    if (words.size() > kMostWords)
      return false;
    if (PyArray_CheckExact(object))
      return addArray(value);
    if (const DeviceArray *array = asDeviceArray(value))
      return addDeviceArray(value, *array);
    if (PyLong_CheckExact(object)) {
      int overflows = 0;
      addValue(value, PyLong_AsLongLongAndOverflow(object, &overflows));
      return overflows == 0;
    }
    if (PyFloat_CheckExact(object)) {
      addValue(value, llvm::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object)));
      return true;
    }
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      addValue(value, PySequence_Fast_GET_SIZE(object));
      return llvm::all_of(itemsOf(value), [&](PyObject *item) { return add(item); });
    }
    if (PySlice_Check(object)) {
      auto *slice = reinterpret_cast<PySliceObject *>(object);
      addValue(value, 0);
      return add(slice->start) && add(slice->stop) && add(slice->step);
    }
    if (value.type().is(jaggedTensor))
      return addJagged(value);
    addIdentity(value);
    return value.is_none() || object == Py_Ellipsis || PyBool_Check(object) ||
           PyUnicode_CheckExact(object);
  }

  /// An op may look at the shape of an array that is an option, such as a fill.
  bool addOptions(nb::handle options) {
    size_t before = arrays.size();
    PyObject *name = nullptr, *value = nullptr;
    for (Py_ssize_t position = 0; PyDict_Next(options.ptr(), &position, &name, &value) != 0;)
      if (!add(name) || !add(value))
        return false;
    return arrays.size() == before;
  }

  uint64_t hash() const {
    uint64_t mixed = 0;
    for (int64_t word : words)
      mixed = (llvm::rotl(mixed, 23) ^ word) * 0x9e3779b97f4a7c15;
    return mixed;
  }

  static constexpr size_t kMostWords = 64;

  nb::handle jaggedTensor;
  llvm::SmallVector<int64_t, kMostWords> words = {};
  llvm::SmallVector<nb::handle, 8> arrays = {};
  /// What the words know by its address, which no other object may get while they are kept.
  llvm::SmallVector<nb::handle, 16> identities = {};

private:
  static llvm::ArrayRef<PyObject *> itemsOf(nb::handle sequence) {
    return {PySequence_Fast_ITEMS(sequence.ptr()),
            static_cast<size_t>(PySequence_Fast_GET_SIZE(sequence.ptr()))};
  }

  void addValue(nb::handle value, int64_t word) {
    words.append({reinterpret_cast<int64_t>(value.type().ptr()), word});
  }

  void addIdentity(nb::handle value) {
    addValue(value, reinterpret_cast<int64_t>(identities.emplace_back(value).ptr()));
  }

  /// An op may read one with no axes as a number.
  bool addArray(nb::handle value) {
    if (!isPlainArray(value) || PyArray_NDIM(asArray(value)) == 0)
      return false;
    addValue(arrays.emplace_back(value), PyArray_NDIM(asArray(value)));
    addIdentity(reinterpret_cast<PyObject *>(PyArray_DESCR(asArray(value))));
    return true;
  }

  bool addDeviceArray(nb::handle value, const DeviceArray &array) {
    addValue(arrays.emplace_back(value), static_cast<int64_t>(array.shape.size()));
    addIdentity(array.dtype);
    addIdentity(array.library);
    return !array.shape.empty() && array.isContiguous();
  }

  bool addJagged(nb::handle value) {
    const Names &names = Names::get();
    size_t first = arrays.size();
    addValue(value, 0);
    addIdentity(nb::getattr(value, names.levels));
    addIdentity(nb::getattr(value, names.library));
    addIdentity(nb::getattr(value, names.marks));
    if (!add(nb::getattr(value, names.storage)) || arrays.size() == first)
      return false;
    if (const DeviceArray *values = asDeviceArray(arrays[first])) {
      words.append(values->shape.begin() + 1, values->shape.end());
      return true;
    }
    PyArrayObject *values = asArray(arrays[first]);
    words.append(PyArray_DIMS(values) + 1, PyArray_DIMS(values) + PyArray_NDIM(values));
    return true;
  }
};

/// How to run the calls of one look.
struct Route {
  explicit Route(const Look &look) : words(look.words.begin(), look.words.end()) {
    for (nb::handle identity : look.identities)
      identities.push_back(nb::borrow(identity));
  }

  nb::object makeLeaves(llvm::ArrayRef<nb::handle> arrays) const {
    Objects given(leaves.begin(), leaves.end());
    for (auto [place, array] : llvm::zip(places, arrays))
      given[place] = nb::borrow(array);
    return toList(std::move(given));
  }

  std::vector<int64_t> words;
  /// Empty if these calls must go the long way.
  nb::object programs;
  /// The numbers among the leaves, and where each array goes between them.
  std::vector<nb::object> leaves;
  std::vector<size_t> places;
  std::vector<nb::object> identities;
};

class Shortcut {
public:
  Shortcut(nb::object op, nb::object learn, nb::object jaggedTensor, nb::object activeTrace,
           nb::object checksEnabled)
      : op(std::move(op)), learn(std::move(learn)), jaggedTensor(std::move(jaggedTensor)),
        activeTrace(std::move(activeTrace)), checksEnabled(std::move(checksEnabled)) {}

  nb::object call(const nb::tuple &args, const nb::dict &options) {
    Look look = {jaggedTensor};
    if (!readVariable(activeTrace).is_none() || !look.add(readVariable(checksEnabled)) ||
        !look.add(args) || !look.addOptions(options))
      return callOp(args, options);
    uint64_t hash = look.hash();
    Place &place = places[hash >> (64 - kPlaceBits)];
    // Another thread may replace it while this one runs.
    std::shared_ptr<const Route> route = place.route;
    if (route && llvm::equal(route->words, look.words)) {
      nb::object leaves = route->makeLeaves(look.arrays);
      nb::object program = findProgram(route->programs, leaves);
      if (program.is_valid())
        return runProgram(program, leaves);
      // Its programs have been evicted, so the way to their successors must be learned.
      if (!route->places.empty() && nb::len(route->programs) == 0)
        place.route = nullptr;
      return callOp(args, options);
    }
    // Learning would slow down the calls whose numbers never come again.
    if (std::exchange(place.lastMissed, hash) != hash)
      return callOp(args, options);
    return callAndLearn(look, place, args, options);
  }

private:
  static constexpr int kPlaceBits = 9;

  struct Place {
    std::shared_ptr<const Route> route;
    uint64_t lastMissed = 0;
  };

  nb::object callOp(const nb::tuple &args, const nb::dict &options) const {
    nb::object result = nb::steal(PyObject_Call(op.ptr(), args.ptr(), options.ptr()));
    if (!result.is_valid())
      throw nb::python_error();
    return result;
  }

  nb::object callAndLearn(const Look &look, Place &place, const nb::tuple &args,
                          const nb::dict &options) const {
    auto route = std::make_shared<Route>(look);
    nb::list arrays;
    for (nb::handle array : look.arrays)
      arrays.append(array);
    nb::object learned = learn(op, args, options, arrays);
    route->programs = learned[1];
    route->leaves = nb::cast<std::vector<nb::object>>(learned[2]);
    route->places = nb::cast<std::vector<size_t>>(learned[3]);
    place.route = route;
    return learned[0];
  }

  nb::object op, learn, jaggedTensor, activeTrace, checksEnabled;
  std::array<Place, 1 << kPlaceBits> places;
};

} // namespace

void bindShortcut(nb::module_ &module) {
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<nb::object, nb::object, nb::object, nb::object, nb::object>())
      .def("call", &Shortcut::call);
}

} // namespace jagged::python
