/* Products that skip the zeros of their input, against the same ones that do not. */
#include <math.h>

#include "ops/linear/weights.h"
#include "support/numbers.h"

static tfrt_tensor *with_zeros(test_dims dims, int64_t percent) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, dims);
  for (int64_t i = 0; i < x->count; i++) {
    if (test_random_between(0, 99) < percent) ((float *)x->data)[i] = 0;
  }
  return x;
}

/* It decides how deep a chunk of the widest panels is. */
static void pick_cache_size(void) {
  test_environment()->engine->first_cache_bytes = test_random() % 2 ? 32 << 10 : 48 << 10;
}

static tfrt_named_attr skipping(bool skips) {
  return (tfrt_named_attr)BOOL_ATTR(TFRT_SKIPS_ZEROS, skips);
}

static tfrt_tensor *dense(tfrt_tensor *x, tfrt_tensor *weights, bool is_transposed,
                          tfrt_tensor *bias, tfrt_tensor *addend, const char *activation,
                          bool skips) {
  return RUN("fused.Dense", INPUTS(x, weights, bias, bias, addend), .constants = 2,
             OUTPUT_DTYPES(TFRT_FLOAT32),
             ATTRS(INT_ATTR("input_rank", 2), INT_ATTR("summed_axes", 1),
                   BOOL_ATTR("allows_more_axes", false), BOOL_ATTR("transpose_b", is_transposed),
                   LIST_ATTR("fused_ops", tfrt_string_attr("Mul"), tfrt_string_attr("BiasAdd"),
                             tfrt_string_attr("Add"), tfrt_string_attr(activation)),
                   skipping(skips)));
}

START_TEST(dense_layers_agree_at_any_share_of_zeros) {
  static const int64_t sizes[][3] = {{1, 64, 64},   {1, 1100, 130}, {3, 70, 250},  {6, 512, 40},
                                     {7, 1, 128},   {16, 97, 128},  {31, 33, 127}, {32, 530, 120},
                                     {65, 64, 190}, {250, 40, 129}, {2, 70, 30},   {30, 520, 20}};
  static const int64_t percents[] = {0, 60, 97, 100};
  use_isa(_i);
  for (size_t i = 0; i < TFRT_COUNT_OF(sizes) * TFRT_COUNT_OF(percents); i++) {
    const int64_t *size = sizes[i / TFRT_COUNT_OF(percents)];
    pick_cache_size();
    bool is_transposed = test_random() % 2;
    const char *activation = test_random() % 2 ? "Relu6" : "Tanh";
    tfrt_tensor *x = with_zeros(DIMS(size[0], size[1]), percents[i % TFRT_COUNT_OF(percents)]);
    tfrt_tensor *weights =
        with_zeros(is_transposed ? DIMS(size[2], size[1]) : DIMS(size[1], size[2]), 0);
    tfrt_tensor *bias = with_zeros(DIMS(size[2]), 0),
                *addend = with_zeros(DIMS(size[0], size[2]), 0);
    ASSERT_NEAR(dense(x, weights, is_transposed, bias, addend, activation, true),
                dense(x, weights, is_transposed, bias, addend, activation, false), 1e-4);
  }
}
END_TEST

START_TEST(only_zeros_are_skipped) {
  enum { SIDE = 128, ROWS = 5, SKIPPED = 70 };
  const float terms[ROWS] = {NAN, INFINITY, 0x1p-100F, -0x1p-100F, -0.0F};
  use_isa(_i);
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(ROWS, SIDE));
  tfrt_tensor *weights = ZEROS(TFRT_FLOAT32, DIMS(SIDE, SIDE));
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(ROWS, SIDE));
  for (int i = 0; i < SIDE * SIDE; i++) ((float *)weights->data)[i] = i / SIDE == SKIPPED ? NAN : 2;
  for (int i = 0; i < ROWS; i++) ((float *)x->data)[i * SIDE + i * 31] = terms[i];
  for (int i = 0; i < ROWS * SIDE; i++) ((float *)expected->data)[i] = 2 * terms[i / SIDE];
  ASSERT_TENSOR(RUN("fused.Dense", INPUTS(x, weights), .constants = 2, OUTPUT_DTYPES(TFRT_FLOAT32),
                    ATTRS(INT_ATTR("input_rank", 2), INT_ATTR("summed_axes", 1),
                          BOOL_ATTR("allows_more_axes", false), BOOL_ATTR("transpose_b", false),
                          skipping(true))),
                expected);
}
END_TEST

static tfrt_tensor *convolve(tfrt_tensor *x, tfrt_tensor *filter, int64_t step, bool skips) {
  return RUN("fused.Conv2D", INPUTS(x, filter), .constants = 2, OUTPUT_DTYPES(TFRT_FLOAT32),
             ATTRS(STRING_ATTR("padding", "SAME"), STRING_ATTR("data_format", "NHWC"),
                   {"strides", test_ints_attr((int64_t[]){1, step, step, 1}, 4)},
                   {"dilations", test_ints_attr((int64_t[]){1, 1, 1, 1}, 4)}, skipping(skips)));
}

START_TEST(convolutions_agree_whatever_their_taps_and_groups) {
  /* The image's side, the window's, its step, groups, their depth, and all the columns. */
  static const int64_t cases[][6] = {
      {9, 1, 1, 1, 70, 128}, {7, 3, 2, 1, 100, 120}, {6, 5, 1, 1, 3, 64}, {8, 2, 1, 1, 129, 130},
      {5, 2, 1, 5, 33, 250}, {1, 2, 1, 3, 40, 360},  {6, 3, 2, 8, 8, 192}};
  use_isa(_i);
  for (size_t i = 0; i < 2 * TFRT_COUNT_OF(cases); i++) {
    const int64_t *c = cases[i / 2];
    pick_cache_size();
    tfrt_tensor *x = with_zeros(DIMS(1, c[0], c[0], c[3] * c[4]), i % 2 ? 70 : 0);
    tfrt_tensor *filter = with_zeros(DIMS(c[1], c[1], c[4], c[5]), 0);
    ASSERT_NEAR(convolve(x, filter, c[2], true), convolve(x, filter, c[2], false), 1e-4);
  }
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, dense_layers_agree_at_any_share_of_zeros);
  ADD_ISA_TEST(tests, only_zeros_are_skipped);
  ADD_ISA_TEST(tests, convolutions_agree_whatever_their_taps_and_groups);
}
