/* Collects elements for a tensor. */
#include "tensor_builder.h"

#include <stdlib.h>

void tensor_builder_deinit(tensor_builder *builder) {
  free(builder->bytes.data);
  free(builder->string_sizes.data);
}

tfrt_status tensor_builder_add_dim(tensor_builder *builder, int64_t size) {
  if (builder->rank == MAX_RANK)
    return INVALID("a tensor cannot have over %d dimensions", MAX_RANK);
  builder->dims[builder->rank++] = size;
  return NULL;
}

tfrt_status tensor_builder_count(const tensor_builder *builder, size_t *out_count) {
  double count = 1;
  for (size_t i = 0; i < builder->rank; i++) {
    count = builder->dims[i] ? count * (double)builder->dims[i] : 0;
  }
  size_t element_size = builder->dtype == TFRT_STRING ? 64 : tfrt_dtype_size(builder->dtype);
  *out_count = 0;
  if (count * (double)element_size > 0x1p32) return INVALID("the tensor would take over 4 GiB");
  *out_count = (size_t)count;
  return NULL;
}

bool tensor_builder_add_number(tensor_builder *builder, number value) {
  tfrt_dtype dtype = part_dtype(builder->dtype);
  size_t size = tfrt_dtype_size(dtype);
  if (!number_store(value, dtype, buffer_reserve(&builder->bytes, size))) return false;
  builder->bytes.size += size;
  return true;
}

void tensor_builder_end_string(tensor_builder *builder, size_t start) {
  size_t size = builder->bytes.size - start;
  buffer_append(&builder->string_sizes, &size, sizeof size);
}

static void repeat(buffer *bytes, size_t count) {
  size_t size = bytes->size;
  buffer_reserve(bytes, size * count);
  for (size_t i = 1; i < count; i++) buffer_append(bytes, bytes->data, size);
  bytes->size = size * count;
}

void tensor_builder_repeat(tensor_builder *builder, size_t count) {
  repeat(&builder->bytes, count);
  if (builder->dtype == TFRT_STRING) repeat(&builder->string_sizes, count);
}

tfrt_status tensor_builder_finish(const tensor_builder *builder, tfrt_runtime *runtime,
                                  tfrt_tensor **out_tensor) {
  if (builder->dtype != TFRT_STRING) {
    return tfrt_tensor_create(runtime, builder->dtype, builder->dims, builder->rank,
                              builder->bytes.data, builder->bytes.size, out_tensor);
  }
  const size_t *sizes = (const size_t *)builder->string_sizes.data;
  size_t count = builder->string_sizes.size / sizeof *sizes;
  const char **strings = allocate(count, sizeof *strings);
  for (size_t i = 0, offset = 0; i < count; offset += sizes[i++]) {
    strings[i] = builder->bytes.data + offset;
  }
  tfrt_status status = tfrt_tensor_create_strings(runtime, builder->dims, builder->rank, strings,
                                                  sizes, count, out_tensor);
  free(strings);
  return status;
}
