/* The ops that move elements about, against a reference that moves one at a time. */
#include "layout.h"

/* Coordinate `at` comes from `begin + at * step`. */
typedef struct {
  int64_t begin[TFRT_MAX_RANK], step[TFRT_MAX_RANK];
} box;

static bool from_box(const void *rule, const tfrt_tensor *input, int64_t *at) {
  const box *b = rule;
  for (int i = 0; i < input->rank; i++) {
    at[i] = b->begin[i] + at[i] * b->step[i];
    if (at[i] < 0 || at[i] >= input->dims[i]) return false;
  }
  return true;
}

static box whole_box(void) {
  box b = {0};
  for (int i = 0; i < TFRT_MAX_RANK; i++) b.step[i] = 1;
  return b;
}

static bool from_permuted(const void *rule, const tfrt_tensor *input, int64_t *at) {
  int64_t source[TFRT_MAX_RANK];
  for (int i = 0; i < input->rank; i++) source[((const int64_t *)rule)[i]] = at[i];
  for (int i = 0; i < input->rank; i++) at[i] = source[i];
  return true;
}

static void check_transpose(tfrt_tensor *x, const int64_t *order) {
  tfrt_shape shape = {.rank = x->rank};
  for (int i = 0; i < x->rank; i++) shape.dims[i] = x->dims[order[i]];
  ASSERT_TENSOR(RUN("Transpose", INPUTS(x, vector_of(order, x->rank))),
                rearranged(x, &shape, from_permuted, order));
}

START_TEST(transposes_in_any_order) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape shape = random_shape(0);
    int64_t order[TFRT_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) {
      int64_t other = test_random_between(0, i);
      order[i] = order[other];
      order[other] = i;
    }
    check_transpose(random_tensor(&shape), order);
  }
}
END_TEST

START_TEST(transposes_matrices_that_end_within_a_square_or_a_tile) {
  static const int64_t sides[] = {3, 4, 9, 16, 17, 65, 256, 263};
  static const tfrt_dtype dtypes[] = {TFRT_UINT8, TFRT_INT16, TFRT_FLOAT32, TFRT_INT64};
  for (size_t i = 0; i < TFRT_COUNT_OF(sides); i++) {
    for (size_t j = 0; j < TFRT_COUNT_OF(sides); j++) {
      check_transpose(test_random_tensor(dtypes[_i], DIMS(sides[i], sides[j])), (int64_t[]){1, 0});
    }
  }
}
END_TEST

START_TEST(slices_with_any_strides_and_assigns_to_the_same_elements) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape whole = random_shape(1), part = whole;
    box b;
    int64_t ends[TFRT_MAX_RANK];
    for (int i = 0; i < whole.rank; i++) {
      int64_t size = whole.dims[i], begin = test_random_between(0, TFRT_MAX(size - 1, 0));
      int64_t step = (int64_t[]){1, 1, 2, -1, -3}[test_random_between(0, 4)];
      int64_t end = step > 0 ? size - test_random_between(0, size > 0) : -1;
      part.dims[i] = 0;
      for (int64_t at = begin; size && (step > 0 ? at < end : at > end); at += step) part.dims[i]++;
      b.begin[i] = begin;
      b.step[i] = step;
      ends[i] = end < 0 ? -size - 1 : end;
    }
    tfrt_tensor *x = random_tensor(&whole), *begins = vector_of(b.begin, whole.rank);
    tfrt_tensor *limits = vector_of(ends, whole.rank), *steps = vector_of(b.step, whole.rank);
    tfrt_tensor *slice = rearranged(x, &part, from_box, &b);
    ASSERT_TENSOR(
        RUN("StridedSlice", INPUTS(x, begins, limits, steps), .constants = trial % 2 * 14), slice);
    tfrt_tensor *value = test_random_tensor(x->dtype, dims_of(&part));
    tfrt_tensor *changed = RUN("TensorStridedSliceUpdate", INPUTS(x, begins, limits, steps, value));
    ASSERT_TENSOR(rearranged(changed, &part, from_box, &b), value);
    ASSERT_TENSOR(RUN("TensorStridedSliceUpdate", INPUTS(changed, begins, limits, steps, slice)),
                  x);
  }
}
END_TEST

START_TEST(splits_into_slices_that_join_again) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape whole = random_shape(1), part = whole;
    int64_t axis = test_random_between(0, whole.rank - 1), size = whole.dims[axis];
    int64_t first = test_random_between(0, size), second = test_random_between(0, size - first);
    tfrt_tensor *x = random_tensor(&whole);
    tfrt_tensor **pieces =
        RUN_ALL("SplitV", INPUTS(x, I64(DIMS(3), first, second, -1), int_scalar(axis)),
                ATTRS(INT_ATTR("num_split", 3)));
    box b = whole_box();
    for (int i = 0; i < 3; i++, b.begin[axis] += part.dims[axis]) {
      part.dims[axis] = (int64_t[]){first, second, size - first - second}[i];
      ASSERT_TENSOR(pieces[i], rearranged(x, &part, from_box, &b));
      ASSERT_TENSOR(
          RUN("Slice", INPUTS(x, vector_of(b.begin, x->rank), vector_of(part.dims, x->rank))),
          pieces[i]);
    }
    ASSERT_TENSOR(
        RUN("ConcatV2", INPUTS(pieces[0], pieces[1], pieces[2], int_scalar(axis - x->rank))), x);
  }
}
END_TEST

START_TEST(unpacks_into_slices_that_pack_again) {
  for (int trial = 0; trial < TRIALS / 3; trial++) {
    tfrt_shape whole = random_shape(1), part = whole;
    int64_t axis = test_random_between(0, whole.rank - 1), count = whole.dims[axis];
    if (!count) continue;
    tfrt_tensor *x = random_tensor(&whole);
    tfrt_tensor **pieces =
        RUN_ALL("Unpack", INPUTS(x), ATTRS(INT_ATTR("num", count), INT_ATTR("axis", axis)));
    box b = whole_box();
    b.begin[axis] = test_random_between(0, count - 1);
    part.dims[axis] = 1;
    ASSERT_TENSOR(RUN("ExpandDims", INPUTS(pieces[b.begin[axis]], int_scalar(axis))),
                  rearranged(x, &part, from_box, &b));
    ASSERT_TENSOR(
        RUN("Pack", .inputs = pieces, .input_count = (size_t)count, ATTRS(INT_ATTR("axis", axis))),
        x);
  }
}
END_TEST

static bool from_wrapped(const void *rule, const tfrt_tensor *input, int64_t *at) {
  for (int i = 0; i < input->rank; i++) {
    int64_t size = input->dims[i];
    at[i] = ((at[i] - ((const int64_t *)rule)[i]) % size + size) % size;
  }
  return true;
}

START_TEST(tiles_broadcasts_rolls_and_reverses) {
  static const int64_t unshifted[TFRT_MAX_RANK], all_axes[] = {0, 1, 2, 3};
  for (int trial = 0; trial < TRIALS / 2; trial++) {
    tfrt_shape shape = random_shape(1), tiled = shape, narrow = shape;
    int64_t times[TFRT_MAX_RANK], shifts[TFRT_MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
      tiled.dims[i] *= times[i] = shape.dims[i] > 4 ? 1 : test_random_between(1, 3);
      shifts[i] = test_random_between(-9, 9);
      if (test_random_between(0, 1)) narrow.dims[i] = 1;
    }
    tfrt_tensor *x = random_tensor(&shape), *small = random_tensor(&narrow);
    ASSERT_TENSOR(RUN("Tile", INPUTS(x, vector_of(times, x->rank))),
                  rearranged(x, &tiled, from_wrapped, unshifted));
    ASSERT_TENSOR(RUN("BroadcastTo", INPUTS(small, vector_of(shape.dims, x->rank))),
                  rearranged(small, &shape, from_wrapped, unshifted));
    ASSERT_TENSOR(RUN("Roll", INPUTS(x, vector_of(shifts, x->rank), vector_of(all_axes, x->rank))),
                  rearranged(x, &shape, from_wrapped, shifts));
    box b = whole_box();
    int64_t axis = test_random_between(0, x->rank - 1);
    b.begin[axis] = x->dims[axis] - 1;
    b.step[axis] = -1;
    ASSERT_TENSOR(RUN("ReverseV2", INPUTS(x, vector_of(&axis, 1))),
                  rearranged(x, &shape, from_box, &b));
  }
}
END_TEST

typedef struct {
  box inside;
  int64_t edge_copies;
} mirror;

static bool from_mirrored(const void *rule, const tfrt_tensor *input, int64_t *at) {
  const mirror *m = rule;
  for (int i = 0; i < input->rank; i++) {
    int64_t last = input->dims[i] - 1;
    at[i] += m->inside.begin[i];
    if (at[i] < 0) at[i] = -at[i] - m->edge_copies;
    if (at[i] > last) at[i] = 2 * last - at[i] + m->edge_copies;
  }
  return true;
}

START_TEST(pads_with_zeros_or_mirror_images) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape shape = random_shape(1), padded = shape;
    mirror m = {whole_box(), trial % 2};
    tfrt_tensor *x = random_tensor(&shape), *margins = ZEROS(TFRT_INT64, DIMS(shape.rank, 2));
    int64_t *pair = margins->data;
    for (int i = 0; i < shape.rank; i++, pair += 2) {
      int64_t most = TFRT_MIN(TFRT_MAX(shape.dims[i] - 1 + m.edge_copies, 0), 2);
      m.inside.begin[i] = -(pair[0] = test_random_between(0, most));
      pair[1] = test_random_between(0, most);
      padded.dims[i] += pair[0] + pair[1];
    }
    ASSERT_TENSOR(RUN("Pad", INPUTS(x, margins)), rearranged(x, &padded, from_box, &m.inside));
    if (!x->count) continue;
    ASSERT_TENSOR(RUN("MirrorPad", INPUTS(x, margins),
                      ATTRS(STRING_ATTR("mode", m.edge_copies ? "SYMMETRIC" : "REFLECT"))),
                  rearranged(x, &padded, from_mirrored, &m));
  }
}
END_TEST

/* Blocks of two axes, after padding `before` each. */
typedef struct {
  int64_t block[2], before[2];
} grid;

static bool from_space(const void *rule, const tfrt_tensor *input, int64_t *at) {
  const grid *g = rule;
  int64_t pixel = at[0] / input->dims[0];
  at[0] %= input->dims[0];
  at[1] = at[1] * g->block[0] + pixel / g->block[1] - g->before[0];
  at[2] = at[2] * g->block[1] + pixel % g->block[1] - g->before[1];
  return at[1] >= 0 && at[1] < input->dims[1] && at[2] >= 0 && at[2] < input->dims[2];
}

START_TEST(moves_blocks_to_the_batch_and_back) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape space = {4, {2, test_random_between(1, 7), test_random_between(1, 7), 3}};
    tfrt_shape batch = space;
    grid g;
    int64_t after[2];
    for (int i = 0; i < 2; i++) {
      batch.dims[0] *= g.block[i] = test_random_between(1, 4);
      g.before[i] = test_random_between(0, 5);
      batch.dims[i + 1] = TFRT_DIVIDE_UP(g.before[i] + space.dims[i + 1], g.block[i]);
      after[i] = batch.dims[i + 1] * g.block[i] - g.before[i] - space.dims[i + 1];
    }
    tfrt_tensor *x = random_tensor(&space), *block = vector_of(g.block, 2);
    tfrt_tensor *margins = I64(DIMS(2, 2), g.before[0], after[0], g.before[1], after[1]);
    tfrt_tensor *y = RUN("SpaceToBatchND", INPUTS(x, block, margins));
    ASSERT_TENSOR(y, rearranged(x, &batch, from_space, &g));
    ASSERT_TENSOR(RUN("BatchToSpaceND", INPUTS(y, block, margins)), x);
  }
}
END_TEST

static bool from_blocks_of_3(const void *rule, const tfrt_tensor *input, int64_t *at) {
  (void)rule;
  int64_t pixel = at[3] / input->dims[3];
  at[1] = at[1] * 3 + pixel / 3;
  at[2] = at[2] * 3 + pixel % 3;
  at[3] %= input->dims[3];
  return true;
}

START_TEST(moves_blocks_to_the_depth_and_back_in_both_layouts) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(2, 6, 12, 5));
  tfrt_tensor *y = rearranged(x, &(tfrt_shape){4, {2, 2, 4, 45}}, from_blocks_of_3, NULL);
  if (_i) {
    x = RUN("Transpose", INPUTS(x, I32(DIMS(4), 0, 3, 1, 2)));
    y = RUN("Transpose", INPUTS(y, I32(DIMS(4), 0, 3, 1, 2)));
  }
  tfrt_named_attr attrs[] = {INT_ATTR("block_size", 3),
                             STRING_ATTR("data_format", _i ? "NCHW" : "NHWC")};
  ASSERT_TENSOR(RUN("SpaceToDepth", INPUTS(x), .attrs = {attrs, 2}), y);
  ASSERT_TENSOR(RUN("DepthToSpace", INPUTS(y), .attrs = {attrs, 2}), x);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, transposes_in_any_order);
  tcase_add_loop_test(tests, transposes_matrices_that_end_within_a_square_or_a_tile, 0, 4);
  tcase_add_test(tests, slices_with_any_strides_and_assigns_to_the_same_elements);
  tcase_add_test(tests, splits_into_slices_that_join_again);
  tcase_add_test(tests, unpacks_into_slices_that_pack_again);
  tcase_add_test(tests, tiles_broadcasts_rolls_and_reverses);
  tcase_add_test(tests, pads_with_zeros_or_mirror_images);
  tcase_add_test(tests, moves_blocks_to_the_batch_and_back);
  tcase_add_loop_test(tests, moves_blocks_to_the_depth_and_back_in_both_layouts, 0, 2);
}
