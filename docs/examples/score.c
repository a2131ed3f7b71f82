// Prints the DLRM's score of each sample.

#include "arguments.h"
#include "dlrm.h"

int main(void) {
  DLManagedTensorVersioned *result = callOnInput(&jagged_function_dlrm_main);
  const DLTensor *scores = &result->dl_tensor;
  for (int64_t sample = 0; sample < scores->shape[0]; ++sample)
    printf("%f\n", ((const float *)scores->data)[sample * scores->strides[0]]);
  result->deleter(result);
}
