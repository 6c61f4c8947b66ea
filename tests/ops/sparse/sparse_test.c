/* The sparse ops, against the dense ops that they stand for. */
#include "ops/array/layout.h"

typedef struct {
  tfrt_tensor *dense, *indices, *values, *shape;
} sparse;

/* About a third of the elements are present, in row-major order. */
static sparse random_sparse(tfrt_dtype dtype, int64_t rows, int64_t columns) {
  tfrt_tensor *dense = test_random_tensor(dtype, DIMS(rows, columns));
  for (int64_t i = 0; i < dense->count; i++) {
    if (test_random_between(0, 2)) memset(tfrt_element_at(dense, i), 0, tfrt_element_size(dtype));
  }
  tfrt_tensor *indices = RUN("Where", INPUTS(dense));
  return (sparse){dense, indices, RUN("GatherNd", INPUTS(dense, indices)),
                  I64(DIMS(2), rows, columns)};
}

/* This also checks that the entries are in order. */
static tfrt_tensor *densify(tfrt_tensor *indices, tfrt_tensor *values, tfrt_tensor *shape) {
  return RUN("SparseToDense", INPUTS(indices, shape, values, ZEROS(values->dtype, SCALAR)));
}

START_TEST(rearranges_entries_as_dense_ops_would) {
  for (int trial = 0; trial < 30; trial++) {
    int64_t rows = test_random_between(1, 9), columns = test_random_between(1, 300);
    sparse a = random_sparse(TFRT_INT32, rows, columns), b = random_sparse(TFRT_INT32, rows, 3);
    ASSERT_TENSOR(densify(a.indices, a.values, a.shape), a.dense);

    tfrt_tensor *target = I64(DIMS(3), -1, 1, rows);
    tfrt_tensor **out = RUN_ALL("SparseReshape", INPUTS(a.indices, a.shape, target));
    ASSERT_TENSOR(densify(out[0], a.values, out[1]), RUN("Reshape", INPUTS(a.dense, target)));

    tfrt_tensor *swapped = RUN("ReverseV2", INPUTS(a.indices, I32(DIMS(1), 1)));
    target = I64(DIMS(2), columns, rows);
    out = RUN_ALL("SparseReorder", INPUTS(swapped, a.values, target));
    ASSERT_TENSOR(densify(out[0], out[1], target),
                  RUN("Transpose", INPUTS(a.dense, I32(DIMS(2), 1, 0))));

    out =
        RUN_ALL("SparseConcat", INPUTS(a.indices, b.indices, a.values, b.values, a.shape, b.shape),
                ATTRS(INT_ATTR("concat_dim", -1), INT_ATTR("N", 2)));
    ASSERT_TENSOR(densify(out[0], out[1], out[2]),
                  RUN("ConcatV2", INPUTS(a.dense, b.dense, int_scalar(1))));

    tfrt_tensor *start = I64(DIMS(2), rows / 2, columns / 3);
    out = RUN_ALL("SparseSlice", INPUTS(a.indices, a.values, a.shape, start,
                                        I64(DIMS(2), INT64_MAX, columns / 2)));
    ASSERT_TENSOR(densify(out[0], out[1], out[2]),
                  RUN("Slice", INPUTS(a.dense, start, I64(DIMS(2), -1, columns / 2))));
  }
}
END_TEST

START_TEST(multiplies_with_either_side_transposed) {
  enum { SIDE = 7 };
  tfrt_dtype dtype = _i & 4 ? TFRT_FLOAT64 : TFRT_FLOAT32;
  bool flips_a = _i & 1, flips_b = _i & 2;
  sparse a = random_sparse(dtype, SIDE, SIDE);
  tfrt_tensor *b = test_random_tensor(dtype, DIMS(SIDE, SIDE)),
              *expected = ZEROS(dtype, DIMS(SIDE, SIDE));
  for (int i = 0; i < SIDE; i++) {
    for (int j = 0; j < SIDE; j++) {
      double sum = 0;
      for (int k = 0; k < SIDE; k++) {
        sum += tfrt_tensor_real_at(a.dense, flips_a ? k * SIDE + i : i * SIDE + k) *
               tfrt_tensor_real_at(b, flips_b ? j * SIDE + k : k * SIDE + j);
      }
      tfrt_store_real(expected, i * SIDE + j, sum);
    }
  }
  ASSERT_NEAR(RUN("SparseTensorDenseMatMul", INPUTS(a.indices, a.values, a.shape, b),
                  ATTRS(BOOL_ATTR("adjoint_a", flips_a), BOOL_ATTR("adjoint_b", flips_b))),
              expected, 1e-6);
  ASSERT_TENSOR(RUN("SparseTensorDenseAdd", INPUTS(a.indices, a.values, a.shape, b)),
                RUN("AddV2", INPUTS(a.dense, b)));
}
END_TEST

START_TEST(an_adjoint_of_complex_numbers_conjugates) {
  bool flips_a = _i & 1, flips_b = _i & 2;
  tfrt_tensor *a = RUN("Complex", INPUTS(F32(DIMS(1), 1), F32(DIMS(1), 2)));
  tfrt_tensor *b = RUN("Complex", INPUTS(F32(DIMS(1, 1), 3), F32(DIMS(1, 1), 5)));
  ASSERT_TENSOR(
      RUN("SparseTensorDenseMatMul", INPUTS(I64(DIMS(1, 2), 0, 0), a, I64(DIMS(2), 1, 1), b),
          ATTRS(BOOL_ATTR("adjoint_a", flips_a), BOOL_ATTR("adjoint_b", flips_b))),
      RUN("Mul",
          INPUTS(flips_a ? RUN("Conj", INPUTS(a)) : a, flips_b ? RUN("Conj", INPUTS(b)) : b)));
}
END_TEST

static tfrt_tensor *as_bfloat16(tfrt_tensor *tensor) {
  return RUN("Cast", INPUTS(tensor), ATTRS(DTYPE_ATTR("DstT", TFRT_BFLOAT16)));
}

/* In bfloat16, 256 + 1 is 256. */
START_TEST(a_product_of_halves_is_rounded_once) {
  ASSERT_TENSOR(RUN("SparseTensorDenseMatMul",
                    INPUTS(I64(DIMS(3, 2), 0, 0, 0, 1, 0, 2), as_bfloat16(F32(DIMS(3), 128, 1, 1)),
                           I64(DIMS(2), 1, 3), as_bfloat16(F32(DIMS(3, 1), 2, 1, 1)))),
                as_bfloat16(F32(DIMS(1, 1), 258)));
}
END_TEST

START_TEST(fills_empty_rows_and_keeps_the_order_within_a_row) {
  tfrt_tensor **out =
      RUN_ALL("SparseFillEmptyRows",
              INPUTS(I64(DIMS(3, 2), 2, 1, 0, 1, 2, 0), STRINGS(DIMS(3), "a", "b", "c"),
                     I64(DIMS(2), 3, 2), STRINGS(SCALAR, "-")));
  ASSERT_TENSOR(out[0], I64(DIMS(4, 2), 0, 1, 1, 0, 2, 1, 2, 0));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(4), "b", "-", "a", "c"));
  ASSERT_TENSOR(out[2], BOOLS(DIMS(3), false, true, false));
  ASSERT_TENSOR(out[3], I64(DIMS(3), 2, 0, 3));
}
END_TEST

START_TEST(refuses_entries_that_do_not_fit) {
  tfrt_tensor *outside = I64(DIMS(1, 2), 2, 0), *one = F32(DIMS(1), 1), *shape = I64(DIMS(2), 2, 2),
              *zero = F32(SCALAR, 0);
  ASSERT_INVALID("has 2 on axis 0", "SparseToDense", INPUTS(outside, shape, one, zero));
  ASSERT_INVALID("repeated", "SparseToDense",
                 INPUTS(I64(DIMS(2, 2), 1, 1, 1, 1), shape, zero, zero));
  ASSERT_INVALID("is in row 2", "SparseFillEmptyRows", INPUTS(outside, one, shape, zero));
  ASSERT_INVALID("[2,0] is outside", "SparseTensorDenseMatMul",
                 INPUTS(outside, one, shape, F32(DIMS(2, 1), 1, 2)));
  ASSERT_INVALID("[1,2], [2] and [2]", "SparseReorder", INPUTS(outside, F32(DIMS(2), 1, 2), shape));
  ASSERT_INVALID("cannot reshape", "SparseReshape", INPUTS(outside, shape, I64(DIMS(2), 0, -1)));
  ASSERT_INVALID("cannot have entries", "SparseReshape",
                 INPUTS(outside, I64(DIMS(2), 2, 0), I64(DIMS(2), 0, 0)));
}
END_TEST

START_TEST(fills_the_empty_rows_of_a_ragged_tensor) {
  tfrt_tensor *rows = I64(DIMS(3), 0, 0, 2), *values = STRINGS(DIMS(3), "a", "b", "c");
  tfrt_tensor *filler = STRINGS(SCALAR, "-");
  tfrt_tensor **out = RUN_ALL("RaggedFillEmptyRows", INPUTS(rows, values, I64(SCALAR, 4), filler));
  ASSERT_TENSOR(out[0], I64(DIMS(5), 0, 0, 1, 2, 3));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(5), "a", "b", "-", "c", "-"));
  ASSERT_TENSOR(out[2], BOOLS(DIMS(4), false, true, false, true));
  ASSERT_TENSOR(out[3], I64(DIMS(3), 0, 1, 3));
  ASSERT_INVALID("is in row 2", "RaggedFillEmptyRows",
                 INPUTS(rows, values, I64(SCALAR, 2), filler));
  rows = I64(DIMS(3), 0, 1, 1);
  out = RUN_ALL("RaggedFillEmptyRows", INPUTS(rows, values, I64(SCALAR, 2), filler));
  ASSERT_TENSOR(out[0], rows);
  ASSERT_TENSOR(out[1], values);
  ASSERT_TENSOR(out[3], I64(DIMS(3), 0, 1, 2));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, rearranges_entries_as_dense_ops_would);
  tcase_add_loop_test(tests, multiplies_with_either_side_transposed, 0, 8);
  tcase_add_loop_test(tests, an_adjoint_of_complex_numbers_conjugates, 0, 4);
  tcase_add_test(tests, a_product_of_halves_is_rounded_once);
  tcase_add_test(tests, fills_empty_rows_and_keeps_the_order_within_a_row);
  tcase_add_test(tests, refuses_entries_that_do_not_fit);
  tcase_add_test(tests, fills_the_empty_rows_of_a_ragged_tensor);
}
