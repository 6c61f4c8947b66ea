/* Small things for kernels that move elements by their size, whatever their dtype. */
#pragma once

#include "executor/kernel.h"
#include "tensor/values.h"

/* Calls the always-inline `function(size, ...)`, with the size of any element as a constant, so
 * that a memcpy in its loop becomes one move. */
#define TFRT_CALL_BY_SIZE(function, size, ...)     \
  do {                                             \
    switch (size) {                                \
      case 1: function(1, __VA_ARGS__); break;     \
      case 2: function(2, __VA_ARGS__); break;     \
      case 4: function(4, __VA_ARGS__); break;     \
      case 8: function(8, __VA_ARGS__); break;     \
      case 16: function(16, __VA_ARGS__); break;   \
      default: function(size, __VA_ARGS__); break; \
    }                                              \
  } while (0)

/* The bytes in what remains of a tensor once its first `axes` coordinates are given. */
static inline size_t tfrt_row_size(const tfrt_tensor *tensor, int axes) {
  return (size_t)tfrt_dims_product(tensor->dims, axes, tensor->rank) *
         tfrt_element_size(tensor->dtype);
}

/* The address of an element. */
static inline char *tfrt_element_at(const tfrt_tensor *tensor, int64_t index) {
  return (char *)tensor->data + (size_t)index * tfrt_element_size(tensor->dtype);
}

/* Zero, false, the empty string or no object, as an element of any dtype. */
extern const tfrt_bytes tfrt_zero_element;

/* Sets an element of an integer or bool tensor, wrapping. */
static inline void tfrt_store_int(tfrt_tensor *tensor, int64_t index, int64_t value) {
  if (tensor->dtype == TFRT_INT32) {
    ((int32_t *)tensor->data)[index] = (int32_t)value;
  } else if (tensor->dtype == TFRT_INT64) {
    ((int64_t *)tensor->data)[index] = value;
  } else {
    /* Every supported CPU is little-endian. */
    memcpy(tfrt_element_at(tensor, index), &value, tfrt_element_size(tensor->dtype));
  }
}

/* Sets an element of a floating-point tensor. */
void tfrt_store_real(tfrt_tensor *tensor, int64_t index, double value);

/* Fails unless the index dtype `dtype` can hold `value`. */
tfrt_status tfrt_require_fits(int64_t value, tfrt_dtype dtype, const char *what);

/* A vector of an index dtype with these values, which must fit it. */
tfrt_status tfrt_output_ints(tfrt_context *context, size_t output, tfrt_dtype dtype,
                             const int64_t *values, int64_t count);

/* The elements of an integer tensor as int64: its own, or a copy in scratch memory. */
tfrt_status tfrt_widen_ints(tfrt_context *context, const tfrt_tensor *tensor,
                            const int64_t **out_values);

/* The one integer in an input. `what` names it in an error. */
static inline tfrt_status tfrt_int_input(const tfrt_context *context, size_t input,
                                         const char *what, int64_t *out_value) {
  const tfrt_tensor *tensor = tfrt_input(context, input);
  if (tensor->count != 1 || tensor->dtype != TFRT_INT32) {
    return tfrt_tensor_to_int(tensor, what, out_value);
  }
  *out_value = *(const int32_t *)tensor->data;
  return NULL;
}

/* Fails unless the tensor has that rank. `what` names it in the error. */
#define TFRT_REQUIRE_RANK(tensor, wanted, what)                                                    \
  TFRT_REQUIRE((tensor)->rank == (wanted), "%s must have rank %d, but has shape %s", what, wanted, \
               TFRT_SHAPE_TEXT(tensor))

/* As tfrt_output, and full of tfrt_zero_element. */
tfrt_status tfrt_output_zeros(tfrt_context *context, size_t output, tfrt_dtype dtype, int rank,
                              const int64_t *dims, tfrt_tensor **out_tensor);

/* An output with an input's elements from `first` on: a view, or a copy where that is cheaper. */
tfrt_status tfrt_output_part(tfrt_context *context, size_t output, size_t input, int64_t first,
                             int rank, const int64_t *dims);

/* The only output, with all the elements of the first input, which is not to be read again. */
tfrt_status tfrt_output_reshaped(tfrt_context *context, int rank, const int64_t *dims);
