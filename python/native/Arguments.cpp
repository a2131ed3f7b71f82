// The work that every call does on its arguments, which in Python would outlast a small kernel.

#include "Native.h"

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

/// Whether compiled code can take it as it is.
bool isPlainArray(PyArrayObject *array) {
  int type = PyArray_TYPE(array);
  return PyTypeNum_ISNUMBER(type) && type != NPY_CLONGDOUBLE && PyArray_ISCARRAY_RO(array) &&
         std::all_of(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array),
                     [&](npy_intp stride) { return stride % PyArray_ITEMSIZE(array) == 0; });
}

/// Appends the arrays and numbers in a value to `leaves`, and gives its key. It knows the commonest
/// kinds of value, and leaves the others to `fallback`.
struct Flattener {
  nb::object flatten(nb::handle value, nb::list &leaves) const {
    PyObject *object = value.ptr();
    nb::handle kind = value.type();
    if (kind.is(jaggedTensor)) {
      leaves.extend(nb::getattr(value, storageName));
      return nb::getattr(value, keyName);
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
    auto *array = reinterpret_cast<PyArrayObject *>(object);
    if (!PyArray_CheckExact(object) || !isPlainArray(array))
      return fallback(value, leaves);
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
  nb::object storageName = nb::steal(PyUnicode_InternFromString("_storage")),
             keyName = nb::steal(PyUnicode_InternFromString("_key"));
};

nb::object readVariable(nb::handle variable) {
  PyObject *value = nullptr;
  if (PyContextVar_Get(variable.ptr(), nullptr, &value) < 0)
    throw nb::python_error();
  return nb::steal(value);
}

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
    if (found != nullptr)
      for (nb::handle program : nb::borrow<nb::list>(found))
        if (allHold(nb::borrow<nb::list>(nb::getattr(program, guardsName)), leaves))
          return nb::getattr(program, runName)(leaves);
    return own[2](key, fixed, getArguments()).attr(runName)(leaves);
  }

  Flattener flattener;
  nb::object activeTrace, checksEnabled;
  nb::object guardsName = nb::steal(PyUnicode_InternFromString("guards")),
             runName = nb::steal(PyUnicode_InternFromString("run"));
};

} // namespace

nb::list feedAll(const nb::list &feeds, nb::handle leaves) {
  auto size = static_cast<Py_ssize_t>(feeds.size());
  auto arguments = nb::steal<nb::list>(PyList_New(size));
  if (!arguments.is_valid())
    throw nb::python_error();
  for (Py_ssize_t position = 0; position < size; ++position)
    PyList_SET_ITEM(arguments.ptr(), position,
                    callFeed(PyList_GET_ITEM(feeds.ptr(), position), leaves).release().ptr());
  return arguments;
}

void bindArguments(nb::module_ &module) {
  nb::class_<Leaf>(module, "Leaf").def(nb::init<Py_ssize_t>()).def("__call__", &Leaf::operator());
  nb::class_<Conversion>(module, "Conversion")
      .def(nb::init<nb::object, nb::object>())
      .def("__call__", &Conversion::operator());
  module.def("feed_all", feedAll);
  nb::class_<Flattener>(module, "Flattener")
      .def(nb::init<nb::object, nb::object, nb::object>())
      .def(
          "__call__",
          [](const Flattener &self, nb::handle value, nb::list leaves) {
            return self.flatten(value, leaves);
          },
          nb::arg().none(), nb::arg());
  nb::class_<Dispatcher>(module, "Dispatcher")
      .def(nb::init<Flattener, nb::object, nb::object>())
      .def("dispatch", &Dispatcher::dispatch);
}

} // namespace jagged::python
