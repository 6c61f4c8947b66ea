/* Hashes and crosses. The expected numbers are TensorFlow 2.19's. */
#include "support/op_test.h"

static const struct {
  size_t size;
  int64_t fast, murmur, strong;
} known[] = {
    {0, 1936946117179621456, 105434511174508092, 4928313950774450900},
    {3, 2963175284046294349, 1032171686096297225, 5614195936917215317},
    {7, 2355990541940434620, 2966375360614139040, 8419158122108365951},
    {16, 3480096728860837100, 5310855332554304313, 6472564478117678888},
    {32, 2629148881584972449, 7861857108948233970, 3037479813119201120},
    {64, 4826777189893182019, 1770263856279816619, 1855695883284516635},
    {65, 8910934217832166524, 8663750425179594099, 658963705842256008},
    {200, 216799199937003793, 780814532057393665, 5713347560887023953},
};

#define BUCKETS(count) INT_ATTR("num_buckets", count)

START_TEST(each_hash_is_right_in_every_class_of_length) {
  char bytes[201] = "";
  for (size_t i = 0; i < known[_i].size; i++) bytes[i] = (char)((i * 37 + 200) % 255 + 1);
  tfrt_tensor *text = STRINGS(SCALAR, bytes);
  ASSERT_TENSOR(RUN("StringToHashBucketFast", INPUTS(text), ATTRS(BUCKETS(INT64_MAX))),
                I64(SCALAR, known[_i].fast));
  ASSERT_TENSOR(RUN("StringToHashBucket", INPUTS(text), ATTRS(BUCKETS(INT64_MAX))),
                I64(SCALAR, known[_i].murmur));
  ASSERT_TENSOR(RUN("StringToHashBucketStrong", INPUTS(text),
                    ATTRS(BUCKETS(INT64_MAX), INTS_ATTR("key", 133, 137))),
                I64(SCALAR, known[_i].strong));
}
END_TEST

START_TEST(a_fingerprint_covers_a_row) {
  tfrt_tensor *method = STRINGS(SCALAR, "farmhash64");
  ASSERT_TENSOR(RUN("Fingerprint", INPUTS(STRINGS(DIMS(1, 2), "a", "b"), method)),
                U8(DIMS(1, 8), 122, 64, 59, 169, 136, 60, 55, 83));
  ASSERT_TENSOR(RUN("Fingerprint", INPUTS(I32(DIMS(1, 2), 1, 2), method)),
                U8(DIMS(1, 8), 76, 18, 253, 133, 168, 204, 240, 10));
  ASSERT_FAILS(TRY_RUN("Fingerprint", INPUTS(I32(DIMS(1), 1), STRINGS(SCALAR, "md5"))),
               TFRT_INVALID_ARGUMENT, "md5");
}
END_TEST

#define SPARSE_COLUMN I64(DIMS(3, 2), 0, 0, 0, 1, 2, 0), I64(DIMS(3), 1, 2, 3), I64(DIMS(2), 3, 2)
#define DENSE_COLUMN STRINGS(DIMS(3, 1), "x", "y", "z")
#define TYPES(name, dtype) LIST_ATTR(name, tfrt_dtype_attr(dtype))
#define COLUMN_ATTRS \
  INT_ATTR("N", 1), TYPES("sparse_types", TFRT_INT64), TYPES("dense_types", TFRT_STRING)

START_TEST(a_row_that_one_column_lacks_has_no_crosses) {
  tfrt_tensor **out =
      RUN_ALL("SparseCrossV2", INPUTS(SPARSE_COLUMN, DENSE_COLUMN, STRINGS(SCALAR, "|")),
              ATTRS(COLUMN_ATTRS));
  ASSERT_TENSOR(out[0], I64(DIMS(3, 2), 0, 0, 0, 1, 2, 0));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(3), "1|x", "2|x", "3|z"));
  ASSERT_TENSOR(out[2], I64(DIMS(2), 3, 2));
  ASSERT_FAILS(TRY_RUN("SparseCrossV2",
                       INPUTS(SPARSE_COLUMN, STRINGS(DIMS(1, 1), "x"), STRINGS(SCALAR, "|")),
                       ATTRS(COLUMN_ATTRS)),
               TFRT_INVALID_ARGUMENT, "column 1 has 1 rows");
}
END_TEST

START_TEST(empty_rows_cost_nothing) {
  int64_t rows = (int64_t)1 << 50;
  tfrt_tensor **out = RUN_ALL("SparseCrossV2",
                              INPUTS(I64(DIMS(1, 2), rows / 2, 0), I64(DIMS(1), 5),
                                     I64(DIMS(2), rows, 1), STRINGS(SCALAR, "|")),
                              ATTRS(INT_ATTR("N", 1), TYPES("sparse_types", TFRT_INT64),
                                    {"dense_types", tfrt_list_attr(NULL, 0)}));
  ASSERT_TENSOR(out[0], I64(DIMS(1, 2), rows / 2, 0));
}
END_TEST

START_TEST(hashed_crosses_are_tensorflows) {
  ASSERT_TENSOR(RUN_ALL("SparseCross", INPUTS(SPARSE_COLUMN, DENSE_COLUMN),
                        ATTRS(COLUMN_ATTRS, BUCKETS(1000), BOOL_ATTR("hashed_output", true),
                              INT_ATTR("hash_key", 1), DTYPE_ATTR("out_type", TFRT_INT64),
                              DTYPE_ATTR("internal_type", TFRT_INT64)))[1],
                I64(DIMS(3), 748, 763, 172));
  for (int strong = 0; strong < 2; strong++) {
    ASSERT_TENSOR(RUN_ALL("SparseCrossHashed",
                          INPUTS(SPARSE_COLUMN, DENSE_COLUMN, I64(SCALAR, 1000),
                                 BOOLS(SCALAR, strong), I64(DIMS(2), 1, 2)),
                          ATTRS(COLUMN_ATTRS))[1],
                  strong ? I64(DIMS(3), 767, 499, 996) : I64(DIMS(3), 42, 4, 194));
  }
}
END_TEST

START_TEST(a_ragged_cross_takes_columns_in_the_given_order) {
  tfrt_tensor **out = RUN_ALL(
      "RaggedCross",
      INPUTS(STRINGS(DIMS(3), "a", "b", "c"), I32(DIMS(4), 0, 2, 3, 3), SPARSE_COLUMN,
             DENSE_COLUMN),
      ATTRS(INT_ATTR("Nsparse", 1), STRING_ATTR("input_order", "DRS"),
            BOOL_ATTR("hashed_output", false), BUCKETS(0), INT_ATTR("hash_key", 0),
            TYPES("ragged_values_types", TFRT_STRING), TYPES("ragged_splits_types", TFRT_INT32),
            TYPES("sparse_values_types", TFRT_INT64), TYPES("dense_types", TFRT_STRING),
            DTYPE_ATTR("out_values_type", TFRT_STRING),
            DTYPE_ATTR("out_row_splits_type", TFRT_INT32)));
  ASSERT_TENSOR(out[0], STRINGS(DIMS(4), "x_X_a_X_1", "x_X_a_X_2", "x_X_b_X_1", "x_X_b_X_2"));
  ASSERT_TENSOR(out[1], I32(DIMS(4), 0, 4, 4, 4));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_hash_is_right_in_every_class_of_length, 0, TFRT_COUNT_OF(known));
  tcase_add_test(tests, a_fingerprint_covers_a_row);
  tcase_add_test(tests, a_row_that_one_column_lacks_has_no_crosses);
  tcase_add_test(tests, empty_rows_cost_nothing);
  tcase_add_test(tests, hashed_crosses_are_tensorflows);
  tcase_add_test(tests, a_ragged_cross_takes_columns_in_the_given_order);
}
