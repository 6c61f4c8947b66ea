/* Ops that turn positions into tensors, and tensors into positions. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/index/indices.h"
#include "ops/prepare.h"

static tfrt_status one_hot_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *indices = tfrt_input(context, 0);
  const tfrt_tensor *on = tfrt_input(context, 2), *off = tfrt_input(context, 3);
  int64_t given = *(const int64_t *)state;
  TFRT_REQUIRE(given >= -1 && given <= indices->rank,
               "the axis must be -1 or in [0, %d], but is %" PRId64, indices->rank, given);
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 0, "depth");
  TFRT_REQUIRE_RANK(on, 0, "on_value");
  TFRT_REQUIRE_RANK(off, 0, "off_value");
  int64_t depth = tfrt_tensor_int_at(tfrt_input(context, 1), 0), dims[TFRT_MAX_RANK + 1];
  TFRT_REQUIRE(depth >= 0, "depth must not be negative, but is %" PRId64, depth);
  int axis = given < 0 ? indices->rank : (int)given;
  for (int i = 0; i < indices->rank; i++) dims[i + (i >= axis)] = indices->dims[i];
  dims[axis] = depth;
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, on->dtype, indices->rank + 1, dims, &result));
  tfrt_fill_tensor(context, result, off->data);
  int64_t inner = tfrt_dims_product(indices->dims, axis, indices->rank);
  size_t size = tfrt_element_size(on->dtype);
  for (int64_t row = 0; row < indices->count; row += inner) {
    for (int64_t i = 0; i < inner; i++) {
      int64_t index = tfrt_tensor_int_at(indices, row + i);
      if (index < 0 || index >= depth) continue;
      tfrt_move(tfrt_element_at(result, row * depth + index * inner + i), on->data, size);
    }
  }
  return NULL;
}

/* A float is nonzero if a bit other than its sign is set. */
static TFRT_ALWAYS_INLINE void flag_nonzero(size_t size, uint8_t *flags, const char *elements,
                                            size_t count, uint64_t mask) {
  for (size_t i = 0; i < count; i++) {
    uint64_t parts[2] = {0, 0};
    memcpy(parts, elements + i * size, TFRT_MIN(size, sizeof parts));
    flags[i] = ((parts[0] | parts[1]) & mask) != 0;
  }
}

static uint64_t magnitude_mask(tfrt_dtype dtype) {
  if (dtype == TFRT_COMPLEX64) return 0x7FFFFFFF7FFFFFFF;
  if (dtype == TFRT_COMPLEX128) return INT64_MAX;
  if (!tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) return UINT64_MAX;
  return ((uint64_t)1 << (8 * tfrt_element_size(dtype) - 1)) - 1;
}

/* Writes the coordinates of the first `found` set flags. Every position is written and only a set
 * one kept, as a branch on the flags would be unpredictable. */
static void list_coordinates(const tfrt_tensor *input, const uint8_t *flags, int64_t found,
                             int64_t *out) {
  int last = input->rank - 1;
  int64_t width = input->dims[last], at[TFRT_MAX_RANK] = {0};
  for (int64_t done = 0; done < found; flags += width) {
    int64_t first = done;
    for (int64_t i = 0; i < width && done < found; i++) {
      out[done * input->rank + last] = i;
      done += flags[i] != 0;
    }
    for (int axis = 0; axis < last; axis++) {
      for (int64_t i = first; i < done; i++) out[i * input->rank + axis] = at[axis];
    }
    for (int axis = last; axis-- > 0 && ++at[axis] == input->dims[axis];) at[axis] = 0;
  }
}

static tfrt_status where_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(input->rank > 0, "the condition must not be a scalar");
  const uint8_t *flags = input->data;
  size_t count = (size_t)input->count, size = tfrt_element_size(input->dtype);
  if (size > 1) {
    uint8_t *nonzero;
    TFRT_TRY(TFRT_SCRATCH(context, nonzero, count));
    uint64_t mask = magnitude_mask(input->dtype);
    TFRT_CALL_BY_SIZE(flag_nonzero, size, nonzero, input->data, count, mask);
    flags = nonzero;
  }
  int64_t found = 0;
  for (size_t i = 0; i < count; i++) found += flags[i] != 0;
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, 2, (int64_t[]){found, input->rank}, &result));
  if (result->count) list_coordinates(input, flags, found, result->data);
  return NULL;
}

static tfrt_status invert_permutation_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE_RANK(input, 1, "the permutation");
  TFRT_TRY(tfrt_check_indices(input, input->count, "x"));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, 0, input->dtype, input->count, &result));
  tfrt_fill_tensor(context, result, &(int64_t){-1});
  for (int64_t i = 0; i < input->count; i++) {
    int64_t value = tfrt_tensor_int_at(input, i);
    TFRT_REQUIRE(tfrt_tensor_int_at(result, value) < 0, "%" PRId64 " is in the permutation twice",
                 value);
    tfrt_store_int(result, value, i);
  }
  return NULL;
}

static tfrt_status unravel_index_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *indices = tfrt_input(context, 0);
  TFRT_REQUIRE(indices->rank <= 1, "indices must be a scalar or a vector, but has shape %s",
               TFRT_SHAPE_TEXT(indices));
  TFRT_REQUIRE_RANK(tfrt_input(context, 1), 1, "dims");
  tfrt_shape shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 1), "dims", &shape));
  int64_t limit;
  TFRT_TRY(tfrt_dims_count(shape.rank, shape.dims, &limit));
  TFRT_TRY(tfrt_check_indices(indices, limit, "indices"));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, indices->dtype, indices->rank + 1,
                       (int64_t[]){shape.rank, indices->count}, &result));
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t rest = tfrt_tensor_int_at(indices, i);
    for (int axis = shape.rank; axis-- > 0; rest /= shape.dims[axis]) {
      tfrt_store_int(result, axis * indices->count + i, rest % shape.dims[axis]);
    }
  }
  return NULL;
}

const tfrt_kernel_def tfrt_position_kernels[] = {
    {.op = "OneHot", TFRT_INT_ATTR_STATE("axis"), .run = one_hot_run},
    {.op = "Where", .dtypes = TFRT_PLAIN_TYPES, .run = where_run},
    {.op = "InvertPermutation", .dtypes = TFRT_INDEX_TYPES, .run = invert_permutation_run},
    {.op = "UnravelIndex", .run = unravel_index_run},
    {0},
};
