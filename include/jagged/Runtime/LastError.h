// Lets the rest of the C API fail in the runtime's way.

#ifndef JAGGED_RUNTIME_LASTERROR_H
#define JAGGED_RUNTIME_LASTERROR_H

#include "jagged-c/Runtime.h"

namespace jagged::runtime {

/// Sets `jaggedLastError`, and gives `status`.
JaggedStatus recordError(JaggedStatus status, const char *message) noexcept;

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_LASTERROR_H
