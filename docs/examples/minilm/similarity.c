// Calls the encoder on what export.py has written, and compares each sentence with the first.

#include "../arguments.h"
#include "minilm.h"

int main(void) {
  DLManagedTensorVersioned *result = callOnInput(&jagged_function_minilm_main);
  const int64_t *shape = result->dl_tensor.shape;
  const float *vectors = result->dl_tensor.data;
  for (int64_t sentence = 1; sentence < shape[0]; ++sentence) {
    float cosine = 0;
    for (int64_t channel = 0; channel < shape[1]; ++channel)
      cosine += vectors[channel] * vectors[sentence * shape[1] + channel];
    printf("%.4f\n", cosine);
  }
  result->deleter(result);
}
