#define JAGGED_IMPORTS_NUMPY
#include "Native.h"

namespace jagged::python {

void raiseIfFailed(JaggedStatus status) {
  if (status == JAGGED_OK)
    return;
  // Only an array library's allocator leaves an exception behind.
  if (PyErr_Occurred() != nullptr) {
    nb::python_error cause;
    if (!cause.matches(PyExc_Exception))
      throw std::move(cause);
    nb::raise_from(cause, PyExc_MemoryError, "%s", jaggedLastError());
  }
  PyObject *kind = PyExc_ValueError;
  if (status == JAGGED_INVALID_TYPE)
    kind = PyExc_TypeError;
  else if (status == JAGGED_INDEX_OUT_OF_RANGE)
    kind = PyExc_IndexError;
  else if (status == JAGGED_OUT_OF_MEMORY)
    kind = PyExc_MemoryError;
  PyErr_Format(kind, "%s", jaggedLastError());
  throw nb::python_error();
}

} // namespace jagged::python

NB_MODULE(_native, module) {
  using namespace jagged::python;
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
  // Compiled programs stay in module-level caches until the process ends.
  nb::set_leak_warnings(false);
  bindArguments(module);
  bindArrays(module);
  bindArrow(module);
  bindBuilder(module);
  bindDevices(module);
  bindInterrupts(module);
  bindProgram(module);
  bindShortcut(module);
  bindSimulator(module);
  bindTools(module);
  bindTurns(module);
}
