/* The public tensor functions, which check what the host passes. */
#include "tensor/tensor.h"

#include "api/runtime.h"

static tfrt_status count_elements(const int64_t *dims, size_t rank, size_t *out_count) {
  TFRT_REQUIRE(dims || !rank, "the rank is %zu, but there are no dims", rank);
  int64_t count;
  TFRT_TRY(tfrt_dims_count((int)TFRT_MIN(rank, INT32_MAX), dims, &count));
  *out_count = (size_t)count;
  return NULL;
}

static tfrt_status check_elements(tfrt_dtype dtype, const int64_t *dims, size_t rank,
                                  const void *data, size_t size) {
  size_t element_size = tfrt_dtype_size(dtype), count;
  TFRT_REQUIRE(element_size, "a %s tensor cannot be made from bytes%s", tfrt_dtype_name(dtype),
               dtype == TFRT_STRING ? "; use tfrt_tensor_create_strings" : "");
  TFRT_TRY(count_elements(dims, rank, &count));
  TFRT_REQUIRE(size % element_size == 0 && size / element_size == count,
               "a %s tensor of shape %s has %zu elements of %zu bytes, but %zu bytes were given",
               tfrt_dtype_name(dtype), tfrt_dims_format((int)rank, dims).text, count, element_size,
               size);
  TFRT_REQUIRE(data || !size, "the data of a tensor with elements is NULL");
  if (dtype != TFRT_BOOL) return NULL;
  uint8_t bits = 0;
  for (size_t i = 0; i < size; i++) bits |= ((const uint8_t *)data)[i];
  TFRT_REQUIRE(bits <= 1, "each byte of a bool tensor must be 0 or 1");
  return NULL;
}

tfrt_status tfrt_tensor_create(tfrt_runtime *runtime, tfrt_dtype dtype, const int64_t *dims,
                               size_t rank, const void *data, size_t size,
                               tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  TFRT_TRY(check_elements(dtype, dims, rank, data, size));
  return tfrt_tensor_from(tfrt_memory_pool(runtime->engine.memory), dtype, (int)rank, dims, data,
                          out_tensor);
}

tfrt_status tfrt_tensor_wrap(tfrt_runtime *runtime, tfrt_dtype dtype, const int64_t *dims,
                             size_t rank, const void *data, size_t size,
                             void (*release)(void *user_data), void *user_data,
                             tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  TFRT_TRY(check_elements(dtype, dims, rank, data, size));
  TFRT_TRY(tfrt_check_alignment(dtype, data));
  return tfrt_tensor_borrow(tfrt_memory_pool(runtime->engine.memory), dtype, (int)rank, dims, data,
                            release, user_data, out_tensor);
}

tfrt_status tfrt_tensor_create_strings(tfrt_runtime *runtime, const int64_t *dims, size_t rank,
                                       const char *const *strings, const size_t *sizes,
                                       size_t count, tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  size_t needed;
  TFRT_TRY(count_elements(dims, rank, &needed));
  TFRT_REQUIRE(count == needed, "a tensor of shape %s has %zu strings, but %zu were given",
               tfrt_dims_format((int)rank, dims).text, needed, count);
  for (size_t i = 0; i < count; i++) {
    TFRT_REQUIRE(strings && (strings[i] || (sizes && !sizes[i])), "string %zu is NULL", i);
  }
  tfrt_pool *pool = tfrt_memory_pool(runtime->engine.memory);
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_allocate(pool, TFRT_STRING, (int)rank, dims, &tensor));
  tfrt_bytes *elements = tensor->data;
  for (size_t i = 0; i < count; i++) {
    elements[i] = (tfrt_bytes){strings[i], sizes ? sizes[i] : strlen(strings[i])};
  }
  tfrt_status status = tfrt_tensor_seal(pool, tensor);
  if (status) {
    tfrt_tensor_release(tensor);
  } else {
    *out_tensor = tensor;
  }
  return status;
}

tfrt_dtype tfrt_tensor_dtype(const tfrt_tensor *tensor) { return tensor->dtype; }
size_t tfrt_tensor_rank(const tfrt_tensor *tensor) { return tensor->rank; }
const int64_t *tfrt_tensor_dims(const tfrt_tensor *tensor) { return tensor->dims; }
size_t tfrt_tensor_count(const tfrt_tensor *tensor) { return (size_t)tensor->count; }

const void *tfrt_tensor_data(const tfrt_tensor *tensor) {
  return tfrt_dtype_in(tensor->dtype, TFRT_PLAIN_TYPES) ? tensor->data : NULL;
}

const char *tfrt_tensor_string(const tfrt_tensor *tensor, size_t index, size_t *out_size) {
  bool exists = tensor->dtype == TFRT_STRING && index < (size_t)tensor->count;
  tfrt_bytes string = exists ? ((const tfrt_bytes *)tensor->data)[index] : (tfrt_bytes){0};
  if (out_size) *out_size = string.size;
  return string.data;
}
