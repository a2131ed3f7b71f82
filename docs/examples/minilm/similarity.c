// Calls the encoder on what export.py has written, and compares each sentence with the first.

#include "minilm.h"

#include <stdio.h>
#include <stdlib.h>

enum { kMostArguments = 128 };

int main(void) {
  static DLTensor arguments[kMostArguments];
  static int64_t headers[kMostArguments][4];
  size_t count = 0;
  for (; count < kMostArguments && fread(headers[count], sizeof *headers, 1, stdin); ++count) {
    int64_t *header = headers[count], bytes = header[0] * header[2] * header[3];
    DLDataType type = {header[0] == 8 ? kDLInt : kDLFloat, 8 * header[0], 1};
    arguments[count] = (DLTensor){malloc(bytes), {kDLCPU, 0}, header[1], type, header + 2, NULL, 0};
    if (!arguments[count].data || !fread(arguments[count].data, bytes, 1, stdin))
      return fprintf(stderr, "cannot read argument %zu\n", count), 1;
  }
  JaggedResult result;
  if (jaggedInvoke(&jagged_function_minilm_main, NULL, arguments, count, &result))
    return fprintf(stderr, "%s\n", jaggedLastError()), 1;

  const int64_t *shape = result.tensor->dl_tensor.shape;
  const float *vectors = result.tensor->dl_tensor.data;
  for (int64_t sentence = 1; sentence < shape[0]; ++sentence) {
    float cosine = 0;
    for (int64_t channel = 0; channel < shape[1]; ++channel)
      cosine += vectors[channel] * vectors[sentence * shape[1] + channel];
    printf("%.4f\n", cosine);
  }
  result.tensor->deleter(result.tensor);
}
