// What the dispatch of a call shares with its shortcut.

#ifndef JAGGED_PYTHON_ARGUMENTS_H
#define JAGGED_PYTHON_ARGUMENTS_H

#include "Native.h"

namespace jagged::python {

/// The names of attributes that every call reads. Interned, they are found by their address.
struct Names {
  static const Names &get();

  nb::handle storage, levels, library, marks, knownKey, guards, run, useStream;
};

/// Whether compiled code can take it as it is.
bool isPlainArray(nb::handle value);

nb::object readVariable(nb::handle variable);

/// The first of `programs` whose guards hold for `leaves`, or null.
nb::object findProgram(nb::handle programs, nb::handle leaves);
nb::object runProgram(nb::handle program, nb::handle leaves);

/// The arguments of a program, which `feeds` take from the leaves of a call.
Objects feedAll(const nb::list &feeds, nb::handle leaves);

} // namespace jagged::python

#endif // JAGGED_PYTHON_ARGUMENTS_H
