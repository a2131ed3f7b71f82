// Reads the arrays that arguments.py has written.

#ifndef JAGGED_EXAMPLES_ARGUMENTS_H
#define JAGGED_EXAMPLES_ARGUMENTS_H

#include "jagged-c/Runtime.h"

#include <stdio.h>
#include <stdlib.h>

enum { kMostArguments = 128 };

/// Calls `function` on the arrays of the standard input, and gives its one result.
static inline DLManagedTensorVersioned *callOnInput(const JaggedFunction *function) {
  static DLTensor arguments[kMostArguments];
  static int64_t headers[kMostArguments][5];
  size_t count = 0;
  for (; count < kMostArguments && fread(headers[count], sizeof *headers, 1, stdin); ++count) {
    int64_t *header = headers[count];
    size_t bytes = header[1] * header[3] * header[4];
    DLDataType type = {header[0], 8 * header[1], 1};
    arguments[count] = (DLTensor){malloc(bytes), {kDLCPU, 0}, header[2], type, header + 3, NULL, 0};
    if (!arguments[count].data || fread(arguments[count].data, 1, bytes, stdin) != bytes)
      fprintf(stderr, "cannot read argument %zu\n", count), exit(1);
  }
  JaggedResult result;
  if (jaggedInvoke(function, NULL, arguments, count, &result))
    fprintf(stderr, "%s\n", jaggedLastError()), exit(1);
  return result.tensor;
}

#endif
