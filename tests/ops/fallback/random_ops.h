/* Random inputs and attributes for families of ops. They are mostly valid, but need not be. */
#pragma once

#include <math.h>

#include "support/op_test.h"
#include "tensor/half.h"

typedef struct {
  const char *op;
  tfrt_dtype dtype;
  tfrt_tensor *inputs[8];
  tfrt_named_attr attrs[8];
  size_t input_count, attr_count;
} random_op;

static int64_t between(int64_t low, int64_t high) { return test_random_between(low, high); }
static bool chance(int one_in) { return between(1, one_in) == 1; }
static bool is(const random_op *self, const char *part) { return strstr(self->op, part) != NULL; }
static test_dims dims_of(const tfrt_shape *shape) { return (test_dims){shape->rank, shape->dims}; }

static tfrt_tensor *input(random_op *self, tfrt_tensor *tensor) {
  return self->inputs[self->input_count++] = tensor;
}

static void attr(random_op *self, const char *name, tfrt_attr value) {
  self->attrs[self->attr_count++] = (tfrt_named_attr){name, value};
}

static bool flag(random_op *self, const char *name) {
  bool value = chance(2);
  attr(self, name, tfrt_bool_attr(value));
  return value;
}

/* Sometimes empty, and sometimes with a last axis of several vectors. */
static tfrt_shape shape_of_rank(int64_t low, int64_t high) {
  tfrt_shape shape = {.rank = (int)between(low, high)};
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = chance(24) ? 0 : between(1, 5);
  if (shape.rank && chance(3)) shape.dims[shape.rank - 1] = between(6, 70);
  return shape;
}

static tfrt_tensor *integers(test_dims dims, int64_t low, int64_t high) {
  tfrt_tensor *tensor = ZEROS(TFRT_INT32, dims);
  for (int64_t i = 0; i < tensor->count; i++)
    ((int32_t *)tensor->data)[i] = (int32_t)between(low, high);
  return tensor;
}

static tfrt_tensor *integer(int64_t low, int64_t high) { return integers(SCALAR, low, high); }

static tfrt_tensor *values(random_op *self, test_dims dims) {
  return input(self, test_random_tensor(self->dtype, dims));
}

static tfrt_tensor *any_values(random_op *self, int64_t low_rank, int64_t high_rank) {
  tfrt_shape shape = shape_of_rank(low_rank, high_rank);
  return values(self, dims_of(&shape));
}

/* Spreads floats over several magnitudes, with some that are exact or not finite. */
static void spread(tfrt_tensor *tensor) {
  static const float exact[] = {0, 1, -1, 0.5F, 2.5F, -1.5F, 3, INFINITY, -INFINITY, NAN};
  for (int64_t i = 0; i < tensor->count; i++) {
    float x = chance(5) ? exact[between(0, TFRT_COUNT_OF(exact) - 1)]
                        : ldexpf(test_random_float(), (int)between(-4, 4));
    if (tensor->dtype == TFRT_FLOAT32) ((float *)tensor->data)[i] = x;
    if (tensor->dtype == TFRT_FLOAT64) ((double *)tensor->data)[i] = x;
    if (tensor->dtype == TFRT_FLOAT16) ((uint16_t *)tensor->data)[i] = tfrt_float16_from_float(x);
    if (tensor->dtype == TFRT_BFLOAT16) ((uint16_t *)tensor->data)[i] = tfrt_bfloat16_from_float(x);
  }
}

static tfrt_tensor *broadcastable(tfrt_dtype dtype, const tfrt_shape *full) {
  tfrt_shape shape = {.rank = chance(2) ? full->rank : (int)between(0, full->rank)};
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = chance(4) ? 1 : full->dims[full->rank - shape.rank + i];
  }
  return test_random_tensor(dtype, dims_of(&shape));
}

static tfrt_tensor *distinct_axes(int rank, bool all) {
  int32_t axes[TFRT_MAX_RANK];
  for (int i = 0; i < rank; i++) {
    int other = (int)between(0, i);
    axes[i] = i;
    axes[i] = axes[other];
    axes[other] = i;
  }
  int64_t count = all ? rank : between(0, rank);
  for (int i = 0; !all && i < count; i++) axes[i] -= chance(3) ? rank : 0;
  return test_tensor(TFRT_INT32, DIMS(count), axes, (size_t)count);
}

static void unary(random_op *self) { spread(any_values(self, 0, 3)); }
static void rows(random_op *self) { any_values(self, 1, 3); }

static void binary(random_op *self) {
  tfrt_shape shape = shape_of_rank(0, 4);
  if (is(self, "Select")) input(self, broadcastable(TFRT_BOOL, &shape));
  for (int i = 0; i < 2; i++) spread(input(self, broadcastable(self->dtype, &shape)));
}

static void cast(random_op *self) {
  static const tfrt_dtype targets[] = {TFRT_FLOAT32, TFRT_FLOAT64, TFRT_FLOAT16, TFRT_BFLOAT16,
                                       TFRT_INT8,    TFRT_INT32,   TFRT_INT64,   TFRT_BOOL};
  any_values(self, 0, 2);
  attr(self, "DstT", tfrt_dtype_attr(targets[between(0, TFRT_COUNT_OF(targets) - 1)]));
}

static void reduction(random_op *self) {
  const tfrt_tensor *x = any_values(self, 0, 4);
  input(self, distinct_axes(x->rank, false));
  if (!is(self, "Reverse")) flag(self, "keep_dims");
}

static void along_axis(random_op *self) {
  const tfrt_tensor *x = any_values(self, 1, 4);
  input(self, integer(-x->rank, x->rank - 1));
  if (!is(self, "Cum")) return;
  flag(self, "exclusive");
  flag(self, "reverse");
}

static void segments(random_op *self) {
  const tfrt_tensor *x = any_values(self, 1, 3);
  input(self, integers(DIMS(x->dims[0]), -1, 3));
  input(self, integer(4, 6));
}

static void top_k(random_op *self) {
  const tfrt_tensor *x = any_values(self, 1, 3);
  input(self, integer(0, x->dims[x->rank - 1]));
}

static void vector(random_op *self) { any_values(self, 1, 1); }

static void product(random_op *self) {
  bool is_batched = is(self, "Batch");
  int64_t depth = between(0, 40);
  tfrt_shape batch = shape_of_rank(0, is_batched);
  for (int i = 0; i < 2; i++) {
    const char *names[2][2] = {{"transpose_a", "transpose_b"}, {"adj_x", "adj_y"}};
    bool depth_is_first = flag(self, names[is_batched][i]) != (i == 1);
    tfrt_shape shape = batch;
    if (shape.rank && chance(3)) shape.dims[0] = 1;
    shape.dims[shape.rank + !depth_is_first] = depth;
    shape.dims[shape.rank + depth_is_first] = between(1, 40);
    shape.rank += 2;
    values(self, dims_of(&shape));
  }
}

static void window(random_op *self) {
  int64_t depth = between(1, 20), height = between(1, 4), width = between(1, 4);
  int64_t stride = between(1, 3), other_stride = is(self, "Depthwise") ? stride : between(1, 3);
  values(self, DIMS(between(1, 2), between(7, 12), between(7, 12), depth));
  attr(self, "strides", test_ints_attr((int64_t[]){1, stride, other_stride, 1}, 4));
  attr(self, "padding", tfrt_string_attr(chance(2) ? "SAME" : "VALID"));
  if (is(self, "Pool")) {
    attr(self, "ksize", test_ints_attr((int64_t[]){1, height, width, 1}, 4));
    return;
  }
  values(self, DIMS(height, width, depth, between(1, is(self, "Depthwise") ? 2 : 20)));
  if (is(self, "Depthwise") || stride * other_stride > 1) return;
  attr(self, "dilations", test_ints_attr((int64_t[]){1, between(1, 2), between(1, 2), 1}, 4));
}

static void resize(random_op *self) {
  /* Between a huge value and a small one, the last digits are only rounding. */
  if (tfrt_dtype_in(self->dtype, TFRT_UNSIGNED_TYPES)) self->dtype = TFRT_UINT8;
  values(self, DIMS(between(1, 2), between(1, 7), between(1, 7), between(1, 4)));
  input(self, integers(DIMS(2), 1, 11));
  flag(self, chance(2) ? "align_corners" : "half_pixel_centers");
}

static void transpose(random_op *self) {
  input(self, distinct_axes(any_values(self, 0, 5)->rank, true));
}

static void tile(random_op *self) {
  input(self, integers(DIMS(any_values(self, 0, 3)->rank), 0, 3));
}

static void pad(random_op *self) {
  input(self, integers(DIMS(any_values(self, 1, 3)->rank, 2), 0, 2));
  if (is(self, "V2")) values(self, SCALAR);
  if (is(self, "Mirror")) attr(self, "mode", tfrt_string_attr(chance(2) ? "REFLECT" : "SYMMETRIC"));
}

static void slice(random_op *self) {
  int rank = any_values(self, 1, 3)->rank;
  input(self, integers(DIMS(rank), 0, 1));
  input(self, integers(DIMS(rank), -1, 2));
}

static void strided_slice(random_op *self) {
  int64_t count = between(1, any_values(self, 1, 4)->rank);
  input(self, integers(DIMS(count), -5, 5));
  input(self, integers(DIMS(count), -5, 5));
  input(self, integers(DIMS(count), chance(2) ? -2 : 1, 2));
  const char *masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                         "shrink_axis_mask"};
  for (size_t i = 0; i < TFRT_COUNT_OF(masks); i++) {
    attr(self, masks[i], tfrt_int_attr(i < 2 || chance(4) ? between(0, (1 << count) - 1) : 0));
  }
}

static void join(random_op *self) {
  tfrt_shape shape = shape_of_rank(1, 3);
  int64_t axis = between(0, shape.rank - 1);
  for (int64_t i = between(2, 4); i > 0; i--) {
    if (is(self, "Concat")) shape.dims[axis] = between(0, 9);
    values(self, dims_of(&shape));
  }
  if (is(self, "Concat")) input(self, integer(axis, axis));
  if (is(self, "Pack")) attr(self, "axis", tfrt_int_attr(between(-shape.rank - 1, shape.rank)));
}

static void gather(random_op *self) {
  tfrt_shape shape = shape_of_rank(1, 3);
  for (int i = 0; i < shape.rank; i++) shape.dims[i] += 3;
  values(self, dims_of(&shape));
  int64_t last = is(self, "Nd") ? between(1, shape.rank) : between(0, 3);
  input(self, integers(DIMS(between(1, 4), last), 0, chance(8) ? 9 : 2));
  if (is(self, "V2")) input(self, integer(-shape.rank, shape.rank - 1));
}

static void one_hot(random_op *self) {
  tfrt_shape shape = shape_of_rank(0, 2);
  input(self, integers(dims_of(&shape), -1, 6));
  input(self, integer(0, 6));
  values(self, SCALAR);
  values(self, SCALAR);
  attr(self, "axis", tfrt_int_attr(between(-1, shape.rank)));
}

static void text(random_op *self) {
  static const char *const pieces[] = {" ", "a", "B", "é", "語", "1", ",", "\t", "-", "the quick "};
  char words[3][128] = {{0}};
  for (size_t i = 0; i < TFRT_COUNT_OF(words); i++) {
    char *end = words[i];
    for (int64_t left = between(0, 10); left > 0; left--)
      end = stpcpy(end, pieces[between(0, TFRT_COUNT_OF(pieces) - 1)]);
  }
  input(self, STRINGS(DIMS(3), words[0], words[1], words[2]));
  if (is(self, "Bucket")) attr(self, "num_buckets", tfrt_int_attr(between(1, 1000000)));
  if (is(self, "Split")) input(self, STRINGS(SCALAR, chance(3) ? "" : pieces[between(0, 6)]));
  if (is(self, "SplitV2")) attr(self, "maxsplit", tfrt_int_attr(between(-1, 3)));
  if (is(self, "Substr") || is(self, "Length")) {
    attr(self, "unit", tfrt_string_attr(chance(2) ? "BYTE" : "UTF8_CHAR"));
  }
  if (!is(self, "Substr")) return;
  /* In characters, TensorFlow refuses a negative length after a negative position. We take the
   * rest. */
  int32_t position = *(int32_t *)input(self, integer(-2, 2))->data;
  input(self, integer(position < 0 ? 0 : -1, 5));
}
