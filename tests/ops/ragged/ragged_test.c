/* The ragged ops. */
#include "ops/array/layout.h"

#define SPLITS tfrt_string_attr("ROW_SPLITS")
#define ROW_IDS tfrt_string_attr("VALUE_ROWIDS")
#define ROW_COUNT tfrt_string_attr("FIRST_DIM_SIZE")
#define PARTITIONS(...) ATTRS(LIST_ATTR("row_partition_types", __VA_ARGS__))

typedef struct {
  tfrt_tensor *splits, *row_ids;
  int64_t items;
} level;

static level random_level(int64_t rows) {
  int64_t splits[64] = {0}, ids[256], items = 0;
  for (int64_t row = 0; row < rows; row++) {
    for (int64_t left = test_random_between(0, 4); left > 0; left--) ids[items++] = row;
    splits[row + 1] = items;
  }
  return (level){vector_of(splits, (int)rows + 1), vector_of(ids, (int)items), items};
}

START_TEST(makes_dense_tensors_and_gathers_their_rows) {
  for (int trial = 0; trial < TRIALS; trial++) {
    int64_t rows = test_random_between(1, 6);
    level outer = random_level(rows), inner = random_level(outer.items);
    tfrt_tensor *values = test_random_tensor(TFRT_INT32, DIMS(inner.items, 2)),
                *zero = int_scalar(0);
    int64_t dims[] = {test_random_between(1, 7), test_random_between(0, 5),
                      test_random_between(0, 5), 2};
    tfrt_tensor *shape = vector_of(dims, 4), *expected = ZEROS(TFRT_INT32, ((test_dims){4, dims}));
    const int64_t *first = outer.splits->data, *second = inner.splits->data;
    for (int64_t i = 0; i < expected->count; i++) {
      int64_t row = i / 2 / dims[2] / dims[1];
      if (row >= rows) break;
      int64_t middle = first[row] + i / 2 / dims[2] % dims[1];
      if (middle >= first[row + 1]) continue;
      int64_t item = second[middle] + i / 2 % dims[2];
      if (item < second[middle + 1])
        tfrt_store_int(expected, i, tfrt_tensor_int_at(values, item * 2 + i % 2));
    }
    ASSERT_TENSOR(
        RUN("RaggedTensorToTensor", INPUTS(shape, values, zero, outer.splits, inner.splits),
            PARTITIONS(SPLITS, SPLITS)),
        expected);
    ASSERT_TENSOR(RUN("RaggedTensorToTensor",
                      INPUTS(shape, values, zero, I64(SCALAR, rows), outer.row_ids, inner.row_ids),
                      PARTITIONS(ROW_COUNT, ROW_IDS, ROW_IDS)),
                  expected);

    tfrt_tensor *dense = RUN("RaggedTensorToTensor",
                             INPUTS(int_scalar(-1), values, zero, outer.splits, inner.splits),
                             PARTITIONS(SPLITS, SPLITS));
    tfrt_tensor **sparse =
        RUN_ALL("RaggedTensorToSparse", INPUTS(outer.splits, inner.splits, values));
    ASSERT_TENSOR(RUN("SparseToDense", INPUTS(sparse[0], sparse[2], sparse[1], zero)), dense);

    tfrt_tensor *indices = I64(DIMS(3), rows - 1, 0, test_random_between(0, rows - 1));
    tfrt_tensor **picked =
        RUN_ALL("RaggedGather", INPUTS(outer.splits, inner.splits, values, indices),
                ATTRS(INT_ATTR("OUTPUT_RAGGED_RANK", 2)));
    shape = I64(DIMS(4), 3, dense->dims[1], dense->dims[2], 2);
    ASSERT_TENSOR(RUN("RaggedTensorToTensor", INPUTS(shape, picked[2], zero, picked[0], picked[1]),
                      PARTITIONS(SPLITS, SPLITS)),
                  RUN("Gather", INPUTS(dense, indices)));
  }
}
END_TEST

START_TEST(gathers_with_indices_of_any_rank) {
  tfrt_tensor *splits = I64(DIMS(3), 0, 2, 3), *values = STRINGS(DIMS(3), "a", "b", "c");
  ASSERT_TENSOR(RUN("RaggedGather", INPUTS(splits, values, int_scalar(0)),
                    ATTRS(INT_ATTR("OUTPUT_RAGGED_RANK", 0))),
                STRINGS(DIMS(2), "a", "b"));
  tfrt_tensor **out = RUN_ALL("RaggedGather", INPUTS(splits, values, I32(DIMS(1, 2), 1, 0)),
                              ATTRS(INT_ATTR("OUTPUT_RAGGED_RANK", 2)));
  ASSERT_TENSOR(out[0], I64(DIMS(2), 0, 2));
  ASSERT_TENSOR(out[1], I64(DIMS(3), 0, 1, 3));
  ASSERT_TENSOR(out[2], STRINGS(DIMS(3), "c", "a", "b"));
}
END_TEST

START_TEST(makes_a_range_for_each_row) {
  tfrt_tensor **out =
      RUN_ALL("RaggedRange", INPUTS(I32(DIMS(3), 0, 9, 3), int_scalar(5), int_scalar(2)));
  ASSERT_TENSOR(out[0], I64(DIMS(4), 0, 3, 3, 4));
  ASSERT_TENSOR(out[1], I32(DIMS(4), 0, 2, 4, 3));
  ASSERT_INVALID("does not fit int32", "RaggedRange",
                 INPUTS(I32(DIMS(2), 0, 0), int_scalar(INT32_MAX), int_scalar(1)),
                 ATTRS(DTYPE_ATTR("Tsplits", TFRT_INT32)));
}
END_TEST

START_TEST(refuses_partitions_that_do_not_match_the_values) {
  tfrt_tensor *values = F32(DIMS(2), 1, 2), *any = int_scalar(-1), *zero = F32(SCALAR, 0);
  tfrt_tensor *falling = I64(DIMS(3), 0, 2, 1), *overlong = I64(DIMS(2), 0, 3),
              *two = I64(SCALAR, 2);
  ASSERT_INVALID("below 2", "RaggedTensorToSparse", INPUTS(falling, values));
  ASSERT_INVALID("there are 2 values", "RaggedGather", INPUTS(overlong, values, I32(DIMS(1), 0)),
                 ATTRS(INT_ATTR("OUTPUT_RAGGED_RANK", 1)));
  ASSERT_INVALID("falls", "RaggedTensorToTensor", INPUTS(any, values, zero, falling),
                 PARTITIONS(SPLITS));
  ASSERT_INVALID("hold 3 values", "RaggedTensorToTensor", INPUTS(any, values, zero, overlong),
                 PARTITIONS(SPLITS));
  ASSERT_INVALID("falls", "RaggedTensorToTensor",
                 INPUTS(any, values, zero, two, I64(DIMS(2), 1, 0)),
                 PARTITIONS(ROW_COUNT, ROW_IDS));
  ASSERT_INVALID("has row 3", "RaggedTensorToTensor", INPUTS(any, values, zero, two, overlong),
                 PARTITIONS(ROW_COUNT, ROW_IDS));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, makes_dense_tensors_and_gathers_their_rows);
  tcase_add_test(tests, gathers_with_indices_of_any_rank);
  tcase_add_test(tests, makes_a_range_for_each_row);
  tcase_add_test(tests, refuses_partitions_that_do_not_match_the_values);
}
