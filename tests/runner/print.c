/* Tensors as text, in the forms that test programs expect. */
#include <stdio.h>

#include "runner.h"
#include "tensor/values.h"

enum { SHOWN_ELEMENTS = 3 };

void print_element(const tfrt_tensor *tensor, int64_t index) {
  if (tensor->dtype == TFRT_STRING) {
    fputs(tfrt_tensor_string(tensor, (size_t)index, NULL), stdout);
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_FLOAT_TYPES)) {
    printf("%g", tfrt_tensor_real_at(tensor, index));
  } else {
    printf("%lld", (long long)tfrt_tensor_int_at(tensor, index));
  }
}

static void print_shape(const tfrt_tensor *tensor, const char *separator) {
  putchar('[');
  for (int i = 0; i < tensor->rank; i++)
    printf("%s%lld", i ? separator : "", (long long)tensor->dims[i]);
  putchar(']');
}

void print_as_tensorflow(const tfrt_tensor *tensor) {
  printf("Tensor<type: %s shape: ",
         tensor->dtype == TFRT_FLOAT32 ? "float" : tfrt_dtype_name(tensor->dtype));
  print_shape(tensor, ",");
  fputs(" values: ", stdout);
  bool has_rows = tensor->rank > 1;
  int64_t width = has_rows ? tensor->dims[tensor->rank - 1] : tensor->count;
  int64_t shown = TFRT_MIN(tensor->count, SHOWN_ELEMENTS);
  for (int64_t i = 0; i < shown; i++) {
    fputs(i % width ? " " : has_rows ? "[" : "", stdout);
    print_element(tensor, i);
    if (has_rows && (i + 1) % width == 0) putchar(']');
  }
  puts(shown < tensor->count ? "...>" : ">");
}

void print_as_dense_host_tensor(const tfrt_tensor *tensor) {
  printf("DenseHostTensor dtype = %c%zu, shape = ", *tfrt_dtype_name(tensor->dtype),
         8 * tfrt_dtype_size(tensor->dtype));
  print_shape(tensor, ", ");
  fputs(", values = [", stdout);
  for (int64_t i = 0; i < tensor->count; i++) {
    if (i) fputs(", ", stdout);
    print_element(tensor, i);
  }
  puts("]");
}
