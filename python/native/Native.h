// The parts of the extension module `jagged._native`.

#ifndef JAGGED_PYTHON_NATIVE_H
#define JAGGED_PYTHON_NATIVE_H

#include "jagged-c/Compiler.h"

#include "llvm/ADT/SmallVector.h"

#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL jaggedNumpyApi
#ifndef JAGGED_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <atomic>
#include <string>

namespace jagged::python {

namespace nb = nanobind;

/// Raises the Python exception that stands for a failed `status`.
void raiseIfFailed(JaggedStatus status);

/// Calls a function of the C API that may take long, and raises its failure.
template <typename Function, typename... Arguments>
void callWithoutGil(Function function, Arguments... arguments) {
  raiseIfFailed([&] {
    nb::gil_scoped_release release;
    return function(arguments...);
  }());
}

/// The bytes of results and temporaries so far, for `jagged.profile`.
inline std::atomic<uint64_t> bytesAllocated = 0;

/// Python holds device addresses and streams as numbers.
inline void *toPointer(uintptr_t number) {
  return reinterpret_cast<void *>(number); // NOLINT(performance-no-int-to-ptr)
}

inline PyArrayObject *asArray(nb::handle object) {
  return reinterpret_cast<PyArrayObject *>(object.ptr());
}

inline PyArray_Descr *asDtype(nb::handle dtype) {
  if (!PyArray_DescrCheck(dtype.ptr()))
    throw nb::type_error("expected a dtype");
  return reinterpret_cast<PyArray_Descr *>(dtype.ptr());
}

/// A `JaggedTextCallback` that appends to the `std::string` at `self`.
inline void appendText(void *self, const char *text, size_t size) {
  static_cast<std::string *>(self)->append(text, size);
}

/// A NumPy array over `data`, which `owner` keeps alive. Strides are in elements.
nb::object wrapMemory(void *data, int rank, const int64_t *shape, const int64_t *strides,
                      nb::handle dtype, nb::object owner, bool isWritable);

/// The arguments or results of a call. A Python list would be allocated twice.
using Objects = llvm::SmallVector<nb::object, 8>;
nb::list toList(Objects objects);

/// `run(leaves)`, with no detour through Python if it is a `Run`.
nb::object callRun(nb::handle run, nb::handle leaves);

void bindArguments(nb::module_ &module);
void bindArrays(nb::module_ &module);
void bindArrow(nb::module_ &module);
void bindBuilder(nb::module_ &module);
void bindDevices(nb::module_ &module);
void bindInterrupts(nb::module_ &module);
void bindProgram(nb::module_ &module);
void bindShortcut(nb::module_ &module);
void bindSimulator(nb::module_ &module);
void bindTools(nb::module_ &module);
void bindTurns(nb::module_ &module);

} // namespace jagged::python

#endif // JAGGED_PYTHON_NATIVE_H
