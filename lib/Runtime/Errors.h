// Failures inside the runtime are exceptions. They become a status at the C boundary.

#ifndef JAGGED_RUNTIME_ERRORS_H
#define JAGGED_RUNTIME_ERRORS_H

#include "jagged/Runtime/Abi.h"

#include <sstream>
#include <stdexcept>

namespace jagged::runtime {

struct Error : std::runtime_error {
  Error(JaggedStatus status, const std::string &message)
      : std::runtime_error(message), status(status) {}
  JaggedStatus status;
};

template <typename... Parts>
Error makeError(JaggedStatus status, const Parts &...parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {status, message.str()};
}

/// Records the exception that is being handled for `jaggedLastError`.
JaggedStatus recordException() noexcept;

/// Runs `step` for the C API.
template <typename Step>
JaggedStatus guard(Step step) noexcept {
  try {
    step();
    return JAGGED_OK;
  } catch (...) {
    return recordException();
  }
}

/// The words that generated code reports.
struct FaultRecord {
  int64_t kind = 0, axis = 0, row = 0, first = 0, second = 0, third = 0;
};

/// Keeps `fault` for the message of the next one, if it only tells a size.
bool noteSize(const FaultRecord &fault);

/// Lets the faults of `function` be described with their notes, even after it is gone.
void keepNotes(const JaggedFunction &function);

Error describe(const FaultRecord &fault);

} // namespace jagged::runtime

#endif // JAGGED_RUNTIME_ERRORS_H
