/* The ops that follow or find indices, against plain loops. */
#include <math.h>

#include "ops/array/layout.h"

static tfrt_tensor *random_indices(test_dims dims, int64_t limit) {
  tfrt_tensor *indices = ZEROS(test_random_between(0, 1) ? TFRT_INT32 : TFRT_INT64, dims);
  for (int64_t i = 0; i < indices->count; i++)
    tfrt_store_int(indices, i, test_random_between(0, limit - 1));
  return indices;
}

/* The indices have the batch's axes, and one more. */
typedef struct {
  const tfrt_tensor *indices;
  int axis;
} lookup;

static bool from_index(const void *rule, const tfrt_tensor *input, int64_t *at) {
  (void)input;
  const lookup *l = rule;
  int64_t place[TFRT_MAX_RANK];
  for (int i = 0; i < l->indices->rank; i++) place[i] = at[i + 1 < l->indices->rank ? i : l->axis];
  at[l->axis] = tfrt_tensor_int_at(l->indices, flatten(l->indices, place));
  return true;
}

START_TEST(gathers_on_any_axis_and_batch) {
  for (int trial = 0; trial < 2 * TRIALS; trial++) {
    tfrt_shape shape = random_shape(1), listed = shape, gathered = shape;
    int axis = (int)test_random_between(0, shape.rank - 1),
        batch = (int)test_random_between(0, axis);
    listed.rank = batch + 1;
    gathered.dims[axis] = listed.dims[batch] = shape.dims[axis] ? test_random_between(0, 20) : 0;
    tfrt_tensor *x = random_tensor(&shape),
                *indices = random_indices(dims_of(&listed), shape.dims[axis]);
    ASSERT_TENSOR(
        RUN("GatherV2", INPUTS(x, indices, int_scalar(axis)), ATTRS(INT_ATTR("batch_dims", batch))),
        rearranged(x, &gathered, from_index, &(lookup){indices, axis}));
  }
}
END_TEST

START_TEST(gathers_and_scatters_by_coordinates) {
  enum { SIDE = 5, COUNT = 40 };
  int64_t width = _i * 7 + 1;
  tfrt_tensor *x = test_random_tensor(TFRT_INT32, DIMS(SIDE, SIDE, width));
  tfrt_tensor *indices = random_indices(DIMS(COUNT, 2), SIDE);
  tfrt_tensor *updates = test_random_tensor(TFRT_INT32, DIMS(COUNT, width));
  static const char *const ops[] = {"TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub",
                                    "TensorScatterMin", "TensorScatterMax"};
  for (size_t op = 0; op < TFRT_COUNT_OF(ops); op++) {
    tfrt_tensor *scattered =
        test_tensor(TFRT_INT32, DIMS(SIDE, SIDE, width), x->data, (size_t)x->count);
    tfrt_tensor *gathered = ZEROS(TFRT_INT32, DIMS(COUNT, width));
    for (int64_t i = 0; i < updates->count; i++) {
      int64_t row = i / width;
      int64_t at = flatten(x, (int64_t[]){tfrt_tensor_int_at(indices, 2 * row),
                                          tfrt_tensor_int_at(indices, 2 * row + 1), i % width});
      int64_t a = tfrt_tensor_int_at(scattered, at), b = tfrt_tensor_int_at(updates, i);
      tfrt_store_int(scattered, at,
                     (int64_t[]){b, a + b, a - b, TFRT_MIN(a, b), TFRT_MAX(a, b)}[op]);
      tfrt_store_int(gathered, i, tfrt_tensor_int_at(x, at));
    }
    ASSERT_TENSOR(RUN(ops[op], INPUTS(x, indices, updates)), scattered);
    ASSERT_TENSOR(RUN("GatherNd", INPUTS(x, indices)), gathered);
  }
}
END_TEST

START_TEST(refuses_or_ignores_indices_out_of_range) {
  tfrt_tensor *x = F32(DIMS(3), 1, 2, 3), *indices = I32(DIMS(2, 1), 2, 3),
              *updates = F32(DIMS(2), 7, 8);
  ASSERT_INVALID("indices[1,0] = 3 is not in [0, 3)", "Gather", INPUTS(x, indices));
  ASSERT_INVALID("is not in", "Gather", INPUTS(x, I32(SCALAR, INT32_MIN)));
  ASSERT_INVALID("is not in", "Gather", INPUTS(x, I64(SCALAR, (int64_t)1 << 32)));
  ASSERT_INVALID("is not in [0, 0)", "Gather", INPUTS(ZEROS(TFRT_FLOAT32, DIMS(0)), int_scalar(0)));
  ASSERT_INVALID("has 3 on axis 0", "GatherNd", INPUTS(x, indices));
  ASSERT_TENSOR(RUN("ScatterNd", INPUTS(I32(DIMS(3, 1), 2, 0, 2), STRINGS(DIMS(3), "a", "b", "cd"),
                                        I32(DIMS(1), 3))),
                STRINGS(DIMS(3), "b", "", "acd"));
  ASSERT_INVALID("has 3 on axis 0", "ScatterNd", INPUTS(indices, updates, I32(DIMS(1), 3)));
  ASSERT_INVALID("do not match", "TensorScatterAdd", INPUTS(x, indices, x));
  ASSERT_TENSOR(
      RUN("GatherNd", INPUTS(x, indices), ATTRS(STRING_ATTR("bad_indices_policy", "IGNORE"))),
      F32(DIMS(2), 3, 0));
  ASSERT_TENSOR(RUN("ScatterNd", INPUTS(indices, updates, I32(DIMS(1), 3)),
                    ATTRS(STRING_ATTR("bad_indices_policy", "IGNORE"))),
                F32(DIMS(3), 0, 0, 7));
  ASSERT_INVALID("twice", "InvertPermutation", INPUTS(I32(DIMS(2), 1, 1)));
  ASSERT_INVALID("k must be in [0, 3]", "TopKV2", INPUTS(x, int_scalar(4)));
}
END_TEST

START_TEST(finds_the_nonzero_elements) {
  for (int trial = 0; trial < TRIALS; trial++) {
    tfrt_shape shape = random_shape(1);
    tfrt_tensor *flags = test_random_tensor(TFRT_BOOL, dims_of(&shape));
    tfrt_tensor *found = RUN("Where", INPUTS(flags));
    int64_t count = 0, wrong = 0;
    for (int64_t i = 0; i < flags->count; i++) {
      if (!tfrt_tensor_int_at(flags, i)) continue;
      wrong += count >= found->dims[0] ||
               flatten(flags, (int64_t *)found->data + count * flags->rank) != i;
      count++;
    }
    ck_assert(wrong == 0 && found->dims[0] == count);
  }
  ASSERT_TENSOR(RUN("Where", INPUTS(F32(DIMS(4), 0, -0.0F, NAN, -1))), I64(DIMS(2, 1), 2, 3));
}
END_TEST

START_TEST(converts_positions) {
  ASSERT_TENSOR(
      RUN("OneHot", INPUTS(I32(DIMS(3), 1, -1, 0), int_scalar(2), F32(SCALAR, 5), F32(SCALAR, 1)),
          ATTRS(INT_ATTR("axis", 0))),
      F32(DIMS(2, 3), 1, 1, 5, 5, 1, 1));
  ASSERT_TENSOR(RUN("InvertPermutation", INPUTS(I32(DIMS(3), 2, 0, 1))), I32(DIMS(3), 1, 2, 0));
  ASSERT_TENSOR(RUN("UnravelIndex", INPUTS(I32(DIMS(2), 1, 5), I32(DIMS(2), 2, 3))),
                I32(DIMS(2, 2), 0, 1, 1, 2));
}
END_TEST

START_TEST(stitches_what_it_partitioned) {
  tfrt_tensor *ids = I32(DIMS(4), 1, 0, 1, 1), *x = STRINGS(DIMS(4), "a", "b", "c", "d");
  tfrt_tensor **parts =
      RUN_ALL("DynamicPartition", INPUTS(x, ids), ATTRS(INT_ATTR("num_partitions", 2)));
  ASSERT_TENSOR(parts[1], STRINGS(DIMS(3), "a", "c", "d"));
  ASSERT_TENSOR(
      RUN("DynamicStitch", INPUTS(I32(DIMS(1), 1), I32(DIMS(3), 0, 2, 3), parts[0], parts[1]),
          ATTRS(INT_ATTR("N", 2))),
      x);
  ASSERT_INVALID("partitions[0] = 1", "DynamicPartition", INPUTS(x, ids),
                 ATTRS(INT_ATTR("num_partitions", 1)));
}
END_TEST

START_TEST(takes_the_greatest_and_among_equals_the_first) {
  static const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT64, TFRT_BFLOAT16, TFRT_INT64,
                                      TFRT_UINT8};
  for (int trial = 0; trial < 20; trial++) {
    int64_t width = test_random_between(1, 300),
            k = test_random_between(0, trial % 2 ? width : TFRT_MIN(width, 9));
    tfrt_tensor *x = test_random_tensor(dtypes[_i], DIMS(2, width)),
                *expected = ZEROS(TFRT_INT32, DIMS(2, k));
    for (int64_t i = 0; i < x->count; i++) {
      int64_t first = i - i % width, ahead = 0;
      double own = tfrt_tensor_real_at(x, i);
      for (int64_t j = first; j < first + width; j++) {
        double other = tfrt_tensor_real_at(x, j);
        ahead += other > own || (other == own && j < i);
      }
      if (ahead < k) tfrt_store_int(expected, i / width * k + ahead, i - first);
    }
    tfrt_tensor **top = RUN_ALL("TopKV2", INPUTS(x, int_scalar(k)));
    ASSERT_TENSOR(top[1], expected);
    ASSERT_TENSOR(top[0], RUN("GatherV2", INPUTS(x, expected, int_scalar(1)),
                              ATTRS(INT_ATTR("batch_dims", 1))));
  }
}
END_TEST

START_TEST(searches_sorted_rows) {
  tfrt_tensor *sorted = F32(DIMS(2, 4), -1, 0, 0, 2, 1, 1, 1, 1),
              *values = F32(DIMS(2, 3), -0.0F, 3, -2, 1, 0, NAN);
  ASSERT_TENSOR(RUN("LowerBound", INPUTS(sorted, values)), I32(DIMS(2, 3), 1, 4, 0, 0, 0, 0));
  ASSERT_TENSOR(RUN("UpperBound", INPUTS(sorted, values)), I32(DIMS(2, 3), 3, 4, 0, 4, 0, 4));
  ASSERT_TENSOR(
      RUN("InTopKV2", INPUTS(F32(DIMS(2, 2), 1, 2, 1, 2), I32(DIMS(2), 0, 1), int_scalar(1))),
      BOOLS(DIMS(2), false, true));
}
END_TEST

START_TEST(keeps_first_appearances) {
  enum { COUNT = 500 };
  tfrt_tensor *x = test_random_tensor(TFRT_INT64, DIMS(COUNT));
  int64_t values[COUNT], ids[COUNT], counts[COUNT] = {0};
  int found = 0;
  for (int i = 0; i < COUNT; i++) {
    values[found] = tfrt_tensor_int_at(x, i);
    for (ids[i] = 0; values[ids[i]] != values[found];) ids[i]++;
    counts[ids[i]]++;
    found += ids[i] == found;
  }
  tfrt_tensor **unique =
      RUN_ALL("UniqueWithCounts", INPUTS(x), ATTRS(DTYPE_ATTR("out_idx", TFRT_INT64)));
  ASSERT_TENSOR(unique[0], vector_of(values, found));
  ASSERT_TENSOR(unique[1], vector_of(ids, COUNT));
  ASSERT_TENSOR(unique[2], vector_of(counts, found));
  ASSERT_TENSOR(RUN("Unique", INPUTS(F32(DIMS(4), 0, NAN, -0.0F, NAN))), F32(DIMS(3), 0, NAN, NAN));
  ASSERT_TENSOR(RUN("UniqueV2", INPUTS(I32(DIMS(2, 3), 1, 1, 1, 2, 3, 2), I32(DIMS(1), 1))),
                I32(DIMS(2, 2), 1, 1, 2, 3));
  ASSERT_TENSOR(
      RUN("ListDiff", INPUTS(STRINGS(DIMS(4), "a", "b", "", "a"), STRINGS(DIMS(2), "", "b"))),
      STRINGS(DIMS(2), "a", "a"));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, gathers_on_any_axis_and_batch);
  tcase_add_loop_test(tests, gathers_and_scatters_by_coordinates, 0, 3);
  tcase_add_test(tests, refuses_or_ignores_indices_out_of_range);
  tcase_add_test(tests, finds_the_nonzero_elements);
  tcase_add_test(tests, converts_positions);
  tcase_add_test(tests, stitches_what_it_partitioned);
  tcase_add_loop_test(tests, takes_the_greatest_and_among_equals_the_first, 0, 5);
  tcase_add_test(tests, searches_sorted_rows);
  tcase_add_test(tests, keeps_first_appearances);
}
