/* Segment reductions and bin counts. */
#include <float.h>
#include <math.h>

#include "support/numbers.h"

/* The sum of the rows of `data` that `indices` picks for each id, over its count to a power. */
static tfrt_tensor *plain_sums(const tfrt_tensor *data, const tfrt_tensor *indices,
                               const tfrt_tensor *ids, int64_t segments, double power) {
  int64_t width = data->dims[1];
  tfrt_tensor *sums = ZEROS(TFRT_FLOAT64, DIMS(segments, width));
  double *counts = ZEROS(TFRT_FLOAT64, DIMS(segments))->data;
  for (int64_t i = 0; i < ids->count; i++) counts[tfrt_tensor_int_at(ids, i)]++;
  for (int64_t i = 0; i < ids->count; i++) {
    int64_t id = tfrt_tensor_int_at(ids, i), row = indices ? tfrt_tensor_int_at(indices, i) : i;
    double divisor = pow(counts[id], power);
    for (int64_t j = 0; j < width; j++) {
      ((double *)sums->data)[id * width + j] +=
          tfrt_tensor_real_at(data, row * width + j) / divisor;
    }
  }
  return as_dtype(sums, data->dtype);
}

START_TEST(segments_match_plain_sums) {
  use_isa(_i);
  const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT64, TFRT_FLOAT16};
  for (int round = 0; round < 30; round++) {
    int64_t rows = test_random_between(1, round % 5 ? 20 : 400),
            width = test_random_between(1, round % 2 ? 9 : 300);
    tfrt_tensor *data = test_random_tensor(dtypes[round % 3], DIMS(rows, width));
    tfrt_tensor *ids = ZEROS(TFRT_INT32, DIMS(rows)), *indices = ZEROS(TFRT_INT64, DIMS(rows));
    int32_t last = 0;
    for (int64_t i = 0; i < rows; i++) {
      ((int32_t *)ids->data)[i] = last +=
          test_random() % 4 ? 0 : (int32_t)test_random_between(1, 2);
      ((int64_t *)indices->data)[i] = test_random_between(0, rows - 1);
    }
    double tolerance = 2 * tolerance_of(data->dtype);
    ASSERT_NEAR(RUN("SegmentSum", INPUTS(data, ids)), plain_sums(data, NULL, ids, last + 1, 0),
                tolerance);
    ASSERT_NEAR(RUN("SegmentMean", INPUTS(data, ids)), plain_sums(data, NULL, ids, last + 1, 1),
                tolerance);
    ASSERT_NEAR(RUN("SparseSegmentMean", INPUTS(data, indices, ids)),
                plain_sums(data, indices, ids, last + 1, 1), tolerance);
    ASSERT_NEAR(
        RUN("SparseSegmentSqrtNWithNumSegments", INPUTS(data, indices, ids, I32(SCALAR, last + 3))),
        plain_sums(data, indices, ids, last + 3, 0.5), tolerance);
    ASSERT_NEAR(RUN("UnsortedSegmentSum", INPUTS(data, indices, I64(SCALAR, rows))),
                plain_sums(data, NULL, indices, rows, 0), tolerance);
  }
}
END_TEST

START_TEST(empty_segments_have_their_own_values) {
  tfrt_tensor *data = F32(DIMS(3), -2, -3, 4), *ids = I32(DIMS(3), 0, 0, 2);
  ASSERT_TENSOR(RUN("SegmentMax", INPUTS(data, ids)), F32(DIMS(3), -2, 0, 4));
  ASSERT_TENSOR(RUN("SegmentMin", INPUTS(data, ids)), F32(DIMS(3), -3, 0, 4));
  ASSERT_TENSOR(RUN("SegmentProd", INPUTS(data, ids)), F32(DIMS(3), 6, 1, 4));
  tfrt_tensor *unsorted = I32(DIMS(3), 1, -1, 1), *two = I32(SCALAR, 2);
  ASSERT_TENSOR(RUN("UnsortedSegmentMax", INPUTS(data, unsorted, two)), F32(DIMS(2), -FLT_MAX, 4));
  ASSERT_TENSOR(RUN("UnsortedSegmentProd", INPUTS(data, unsorted, two)), F32(DIMS(2), 1, -8));
  ASSERT_TENSOR(RUN("UnsortedSegmentMin", INPUTS(as_dtype(data, TFRT_FLOAT16), unsorted, two)),
                as_dtype(F32(DIMS(2), 65504, -2), TFRT_FLOAT16));
}
END_TEST

START_TEST(bad_ids_and_indices_are_named) {
  tfrt_tensor *data = F32(DIMS(2), 1, 2), *good = I32(DIMS(2), 0, 1), *one = I32(SCALAR, 1);
  ASSERT_FAILS(TRY_RUN("SegmentSum", INPUTS(data, I32(DIMS(2), 1, 0))), TFRT_INVALID_ARGUMENT,
               "0 follows 1");
  ASSERT_FAILS(TRY_RUN("SegmentSum", INPUTS(data, I64(DIMS(2), 0, INT64_MAX))),
               TFRT_INVALID_ARGUMENT, "out of range");
  ASSERT_FAILS(TRY_RUN("SegmentSum", INPUTS(data, I32(DIMS(1), 0))), TFRT_INVALID_ARGUMENT,
               "each row");
  ASSERT_FAILS(TRY_RUN("SparseSegmentSum", INPUTS(data, I32(DIMS(2), 0, 2), good)),
               TFRT_INVALID_ARGUMENT, "indices[1] = 2");
  ASSERT_FAILS(TRY_RUN("SparseSegmentSumWithNumSegments", INPUTS(data, good, good, one)),
               TFRT_INVALID_ARGUMENT, "not below");
  ASSERT_FAILS(TRY_RUN("UnsortedSegmentSum", INPUTS(data, good, one)), TFRT_INVALID_ARGUMENT,
               "segment_ids[1] = 1");
}
END_TEST

START_TEST(bins_count_weigh_or_flag_by_row) {
  tfrt_tensor *values = I32(DIMS(4), 1, 1, 0, 7), *size = I32(SCALAR, 2);
  tfrt_tensor *weights = F32(DIMS(4), 0.5F, 2, 4, 8), *none = ZEROS(TFRT_INT64, DIMS(0));
  ASSERT_TENSOR(RUN("Bincount", INPUTS(values, size, weights)), F32(DIMS(2), 4, 2.5F));
  ASSERT_TENSOR(RUN("DenseBincount", INPUTS(I32(DIMS(2, 2), 1, 1, 0, 7), size, none)),
                I64(DIMS(2, 2), 0, 2, 1, 0));
  ASSERT_TENSOR(RUN("RaggedBincount", INPUTS(I64(DIMS(3), 0, 0, 4), values, size, none),
                    ATTRS(BOOL_ATTR("binary_output", true))),
                I64(DIMS(2, 2), 0, 0, 1, 1));
  tfrt_tensor *indices = I64(DIMS(4, 2), 0, 0, 1, 0, 1, 1, 1, 2);
  ASSERT_TENSOR(RUN("SparseBincount", INPUTS(indices, values, I64(DIMS(2), 2, 3), size, weights)),
                F32(DIMS(2, 2), 0, 0.5F, 4, 2));
  ASSERT_FAILS(
      TRY_RUN("SparseBincount", INPUTS(indices, values, I64(DIMS(2), 1, 3), size, weights)),
      TFRT_INVALID_ARGUMENT, "indices[1,0] = 1");
  ASSERT_FAILS(TRY_RUN("RaggedBincount", INPUTS(I64(DIMS(3), 0, 9, 4), values, size, none)),
               TFRT_INVALID_ARGUMENT, "sorted");
  ASSERT_FAILS(TRY_RUN("Bincount", INPUTS(I32(DIMS(1), -1), size, none)), TFRT_INVALID_ARGUMENT,
               "negative");
  ASSERT_FAILS(TRY_RUN("Bincount", INPUTS(values, size, F32(DIMS(1), 1))), TFRT_INVALID_ARGUMENT,
               "weights");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, segments_match_plain_sums);
  tcase_add_test(tests, empty_segments_have_their_own_values);
  tcase_add_test(tests, bad_ids_and_indices_are_named);
  tcase_add_test(tests, bins_count_weigh_or_flag_by_row);
}
