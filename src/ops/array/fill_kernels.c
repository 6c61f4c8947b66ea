/* Ops that make a tensor from a few numbers. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/range.h"
#include "ops/array/strided_copy.h"
#include "ops/array/taped_moves.h"
#include "ops/prepare.h"

#define VALUE_TYPES (TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING))

static tfrt_status output_filled(tfrt_context *context, tfrt_dtype dtype, const void *element) {
  tfrt_shape shape;
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 0), "the shape", &shape));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, dtype, shape.rank, shape.dims, &result));
  tfrt_fill_tensor(context, result, element);
  return NULL;
}

static tfrt_status fill_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *value = tfrt_input(context, 1);
  TFRT_REQUIRE(value->rank <= 1 && value->count == 1,
               "the value must be a scalar, but has shape %s", TFRT_SHAPE_TEXT(value));
  return output_filled(context, value->dtype, value->data);
}

/* Always zeroed, so that no request sees what another left in memory. */
static tfrt_status empty_run(const void *state, tfrt_context *context) {
  return output_filled(context, *(const tfrt_dtype *)state, &tfrt_zero_element);
}

static tfrt_status output_filled_like(tfrt_context *context, const void *element) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &result));
  tfrt_fill_tensor(context, result, element);
  return NULL;
}

static tfrt_status zeros_like_run(const void *state, tfrt_context *context) {
  (void)state;
  return output_filled_like(context, &tfrt_zero_element);
}

/* The bits of 1, in the low bytes. A complex number's real part comes first. */
static uint64_t bits_of_one(tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_FLOAT16: return 0x3C00;
    case TFRT_BFLOAT16: return 0x3F80;
    case TFRT_FLOAT32:
    case TFRT_COMPLEX64: return 0x3F800000;
    case TFRT_FLOAT64:
    case TFRT_COMPLEX128: return 0x3FF0000000000000;
    default: return 1;
  }
}

static tfrt_status ones_like_run(const void *state, tfrt_context *context) {
  (void)state;
  return output_filled_like(context, (uint64_t[2]){bits_of_one(tfrt_input(context, 0)->dtype)});
}

static tfrt_status require_scalars(const tfrt_context *context, const char *what) {
  for (size_t i = 0; i < tfrt_input_count(context); i++) {
    const tfrt_tensor *input = tfrt_input(context, i);
    TFRT_REQUIRE(input->rank <= 1 && input->count == 1, "%s must be scalars, but one has shape %s",
                 what, TFRT_SHAPE_TEXT(input));
  }
  return NULL;
}

static tfrt_status range_run(const void *state, tfrt_context *context) {
  (void)state;
  TFRT_TRY(require_scalars(context, "start, limit and delta"));
  tfrt_range range =
      tfrt_range_at(tfrt_input(context, 0), tfrt_input(context, 1), tfrt_input(context, 2), 0);
  int64_t length;
  TFRT_TRY(tfrt_range_length(&range, &length));
  TFRT_REQUIRE(length >= 0, "a step of %g leads from %g away from the limit, %g",
               tfrt_tensor_real_at(tfrt_input(context, 2), 0),
               tfrt_tensor_real_at(tfrt_input(context, 0), 0),
               tfrt_tensor_real_at(tfrt_input(context, 1), 0));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, 0, range.dtype, length, &result));
  tfrt_range_write(&range, result, 0, length);
  return NULL;
}

static tfrt_status lin_space_run(const void *state, tfrt_context *context) {
  (void)state;
  TFRT_TRY(require_scalars(context, "start, stop and num"));
  int64_t count = tfrt_tensor_int_at(tfrt_input(context, 2), 0);
  TFRT_REQUIRE(count > 0, "num must be positive, but is %" PRId64, count);
  tfrt_range range = {.dtype = tfrt_input(context, 0)->dtype,
                      .real_start = tfrt_tensor_real_at(tfrt_input(context, 0), 0),
                      .real_limit = tfrt_tensor_real_at(tfrt_input(context, 1), 0)};
  if (count > 1) range.real_delta = (range.real_limit - range.real_start) / (double)(count - 1);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, 0, range.dtype, count, &result));
  tfrt_range_write(&range, result, 0, count);
  if (count > 1) tfrt_store_real(result, count - 1, range.real_limit);
  return NULL;
}

const tfrt_kernel_def tfrt_fill_kernels[] = {
    {.op = "Fill", .run = fill_run, .tape = tfrt_tape_moves_all_but_first},
    {.op = "Empty",
     .type_attr = "dtype",
     .dtypes = VALUE_TYPES,
     TFRT_OUTPUT_DTYPE_STATE,
     .run = empty_run},
    {.op = "ZerosLike",
     .dtypes = VALUE_TYPES,
     .run = zeros_like_run,
     .tape = tfrt_tape_from_shapes},
    {.op = "OnesLike",
     .dtypes = TFRT_NUMBER_TYPES | TFRT_ONLY(TFRT_BOOL),
     .run = ones_like_run,
     .tape = tfrt_tape_from_shapes},
    {.op = "Range",
     .type_attr = "Tidx",
     .dtypes = TFRT_REAL_TYPES & ~TFRT_ONLY(TFRT_UINT64),
     .run = range_run,
     .tape = tfrt_tape_only_fixed},
    {.op = "LinSpace", .dtypes = TFRT_FLOAT_TYPES, .run = lin_space_run},
    {0},
};
