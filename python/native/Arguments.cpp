// The work that every call does on its arguments, which in Python would outlast a small kernel.

#include "Arguments.h"

#include "llvm/ADT/ScopeExit.h"

#include <algorithm>
#include <utility>

namespace jagged::python {
namespace {

nb::object callFeed(nb::handle feed, nb::handle leaves);

/// `leaves[position]`
struct Leaf {
  nb::object operator()(nb::handle leaves) const {
    PyObject *leaf = PyList_GetItem(leaves.ptr(), position);
    if (leaf == nullptr)
      throw nb::python_error();
    return nb::borrow(leaf);
  }

  Py_ssize_t position;
};

/// `function(feed(leaves))`, which is computed anew only when the number is another.
class Conversion {
public:
  Conversion(nb::object feed, nb::object function)
      : feed(std::move(feed)), function(std::move(function)) {}

  nb::object operator()(nb::handle leaves) {
    nb::object given = callFeed(feed, leaves);
    if (given.is(number))
      return converted;
    nb::object result = function(given);
    if (PyLong_CheckExact(given.ptr()) || PyFloat_CheckExact(given.ptr())) {
      // The old pair goes only once the new one is whole.
      std::swap(number, given);
      nb::object old = std::exchange(converted, result);
    }
    return result;
  }

private:
  nb::object feed, function, number, converted;
};

nb::object callFeed(nb::handle feed, nb::handle leaves) {
  static const nb::handle kLeaf = nb::type<Leaf>(), kConversion = nb::type<Conversion>();
  if (feed.type().is(kLeaf))
    return (*nb::inst_ptr<Leaf>(feed))(leaves);
  return feed.type().is(kConversion) ? (*nb::inst_ptr<Conversion>(feed))(leaves) : feed(leaves);
}

bool allHold(const nb::list &guards, nb::handle leaves) {
  for (nb::handle guard : guards)
    if (!nb::bool_(callFeed(guard, leaves)))
      return false;
  return true;
}

/// Appends the arrays and numbers in a value to `leaves`, and gives its key. It knows the commonest
/// kinds of value, and leaves the others to `fallback`.
struct Flattener {
  nb::object flatten(nb::handle value, nb::list &leaves) const {
    PyObject *object = value.ptr();
    nb::handle kind = value.type();
    if (kind.is(jaggedTensor)) {
      nb::object key = nb::getattr(value, Names::get().knownKey);
      if (key.is_none())
        return fallback(value, leaves);
      leaves.extend(nb::getattr(value, Names::get().storage));
      return key;
    }
    if (PyLong_CheckExact(object) || PyFloat_CheckExact(object)) {
      leaves.append(value);
      return numberKey;
    }
    if (value.is_none() || PyUnicode_CheckExact(object) || PyBool_Check(object))
      return nb::make_tuple(kind, value);
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object)) {
      // A list may hold itself.
      if (Py_EnterRecursiveCall(" in the arguments") != 0)
        throw nb::python_error();
      llvm::scope_exit leave(Py_LeaveRecursiveCall);
      return flattenItems(nb::tuple(value), 0, leaves, {kind});
    }
    if (PyDict_CheckExact(object) && nb::len(value) == 0)
      return nb::make_tuple(kind);
    if (!isPlainArray(value))
      return fallback(value, leaves);
    PyArrayObject *array = asArray(value);
    leaves.append(value);
    return nb::make_tuple(nb::handle(reinterpret_cast<PyObject *>(PyArray_DESCR(array))),
                          PyArray_NDIM(array), true, nb::none());
  }

  /// The keys of the items from `first` on, after `prefix`.
  nb::object flattenItems(const nb::tuple &items, Py_ssize_t first, nb::list &leaves,
                          std::initializer_list<nb::handle> prefix) const {
    Py_ssize_t end = PyTuple_GET_SIZE(items.ptr()), size = 0;
    nb::object key = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(prefix.size()) + end - first));
    if (!key.is_valid())
      throw nb::python_error();
    for (nb::handle part : prefix)
      PyTuple_SET_ITEM(key.ptr(), size++, part.inc_ref().ptr());
    for (Py_ssize_t position = first; position < end; ++position)
      PyTuple_SET_ITEM(key.ptr(), size++,
                       flatten(PyTuple_GET_ITEM(items.ptr(), position), leaves).release().ptr());
    return key;
  }

  nb::object jaggedTensor, numberKey, fallback;
};

/// Finds the program for a call. It holds nothing of any one function, which the collector of
/// cycles could not see.
struct Dispatcher {
  /// `call` is `(programs, join, add)`, the static arguments, and then the others.
  nb::object dispatch(const nb::args &call) const {
    nb::handle own = call[0], fixed = call[1];
    auto getArguments = [&] { return nb::steal(PyTuple_GetSlice(call.ptr(), 2, PY_SSIZE_T_MAX)); };
    if (!readVariable(activeTrace).is_none())
      return own[1](fixed, getArguments());
    nb::list leaves;
    nb::object key = flattener.flattenItems(call, 2, leaves, {fixed, readVariable(checksEnabled)});
    nb::object programs = own[0];
    PyObject *found = PyDict_GetItemWithError(programs.ptr(), key.ptr());
    if (PyErr_Occurred() != nullptr)
      throw nb::python_error();
    nb::object program = found != nullptr ? findProgram(nb::borrow(found), leaves) : nb::object();
    if (!program.is_valid())
      program = own[2](key, fixed, getArguments());
    nb::object result = runProgram(program, leaves);
    // Another thread may have evicted the key meanwhile.
    if (nb::object runs = readVariable(watchedRuns); !runs.is_none())
      runs.attr("append")(nb::make_tuple(programs.attr("get")(key, nb::list()), leaves, result));
    return result;
  }

  Flattener flattener;
  nb::object activeTrace, checksEnabled, watchedRuns;
};

} // namespace

const Names &Names::get() {
  auto intern = PyUnicode_InternFromString;
  static const Names kNames = {intern("_storage"), intern("_levels"),    intern("_library"),
                               intern("_marks"),   intern("_known_key"), intern("guards"),
                               intern("run"),      intern("use_stream")};
  return kNames;
}

bool isPlainArray(nb::handle value) {
  if (!PyArray_CheckExact(value.ptr()))
    return false;
  PyArrayObject *array = asArray(value);
  int type = PyArray_TYPE(array);
  // The size of a number is a power of two.
  return PyTypeNum_ISNUMBER(type) && type != NPY_CLONGDOUBLE && PyArray_ISCARRAY_RO(array) &&
         std::all_of(
             PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array),
             [&](npy_intp stride) { return (stride & (PyArray_ITEMSIZE(array) - 1)) == 0; });
}

nb::object readVariable(nb::handle variable) {
  PyObject *value = nullptr;
  if (PyContextVar_Get(variable.ptr(), nullptr, &value) < 0)
    throw nb::python_error();
  return nb::steal(value);
}

nb::object findProgram(nb::handle programs, nb::handle leaves) {
  for (nb::handle program : nb::borrow<nb::list>(programs))
    if (allHold(nb::borrow<nb::list>(nb::getattr(program, Names::get().guards)), leaves))
      return nb::borrow(program);
  return {};
}

nb::object runProgram(nb::handle program, nb::handle leaves) {
  return callRun(nb::getattr(program, Names::get().run), leaves);
}

Objects feedAll(const nb::list &feeds, nb::handle leaves) {
  Objects arguments;
  for (nb::handle feed : feeds)
    arguments.push_back(callFeed(feed, leaves));
  return arguments;
}

nb::list toList(Objects objects) {
  auto list = nb::steal<nb::list>(PyList_New(static_cast<Py_ssize_t>(objects.size())));
  if (!list.is_valid())
    throw nb::python_error();
  Py_ssize_t position = 0;
  for (nb::object &object : objects)
    PyList_SET_ITEM(list.ptr(), position++, object.release().ptr());
  return list;
}

void bindArguments(nb::module_ &module) {
  nb::class_<Leaf>(module, "Leaf")
      .def(nb::init<Py_ssize_t>())
      .def_ro("position", &Leaf::position)
      .def("__call__", &Leaf::operator());
  nb::class_<Conversion>(module, "Conversion")
      .def(nb::init<nb::object, nb::object>())
      .def("__call__", &Conversion::operator());
  module.def("feed_all", [](const nb::list &feeds, nb::handle leaves) {
    return toList(feedAll(feeds, leaves));
  });
  nb::class_<Flattener>(module, "Flattener")
      .def(nb::init<nb::object, nb::object, nb::object>())
      .def(
          "__call__",
          [](const Flattener &self, nb::handle value, nb::list leaves) {
            return self.flatten(value, leaves);
          },
          nb::arg().none(), nb::arg());
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<Flattener, nb::object, nb::object, nb::object>())
      .def("dispatch", &Dispatcher::dispatch);
}

} // namespace jagged::python
