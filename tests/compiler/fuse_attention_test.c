/* Fused attention gives the answers, and the errors, of the ops that it replaces. */
#include "support/fusion.h"

static const double TOLERANCE = 2e-5;

#define RANDOM(...) test_random_tensor(TFRT_FLOAT32, DIMS(__VA_ARGS__))

// clang-format off
/* Every program has these. %keep is true where %x2 is positive. */
#define PROGRAM(...)                                                               \
  MLIR(func.func @main(%x0: !F, %x1: !F, %x2: !F) -> !F {                          \
    %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> !F             \
    %half = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> !F             \
    %low = "tf.Const"() {value = dense<-1.0e9> : tensor<f32>} : () -> !F           \
    %heads = "tf.Const"() {value = dense<[0, 2, 1, 3]> : tensor<4xi32>} : () -> !I \
    %keep = "tf.Greater"(%x2, %zero) : (!F, !F) -> !B                              \
    %values = "tf.Sin"(%x1) : (!F) -> !F                                           \
  ) #__VA_ARGS__ " func.return %y : !F }"

/* The first so many take [batch, tokens, heads, width] twice, and a mask. */
enum { KERAS_FORMS = 4 };

static const char *const programs[] = {
    PROGRAM(
      %q = "tf.Mul"(%x0, %half) : (!F, !F) -> !F
      %s = "tf.Einsum"(%x1, %q) {equation = "aecd,abcd->acbe"} : (!F, !F) -> !F
      %m = "tf.AddV2"(%x2, %s) : (!F, !F) -> !F
      %p = "tf.Softmax"(%m) : (!F) -> !F
      %y = "tf.Einsum"(%p, %values) {equation = "acbe,aecd->abcd"} : (!F, !F) -> !F),
    PROGRAM(
      %s = "tf.Einsum"(%x0, %x1) {equation = "BTNH,BSNH->BNTS"} : (!F, !F) -> !F
      %t = "tf.Mul"(%s, %half) : (!F, !F) -> !F
      %true = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> !B
      %size = "tf.Shape"(%t) : (!F) -> !I
      %all = "tf.Fill"(%size, %true) : (!I, !B) -> !B
      %both = "tf.LogicalAnd"(%all, %keep) : (!B, !B) -> !B
      %m = "tf.SelectV2"(%both, %t, %low) : (!B, !F, !F) -> !F
      %p = "tf.Softmax"(%m) : (!F) -> !F
      %y = "tf.Einsum"(%values, %p) {equation = "BSNH,BNTS->BTNH"} : (!F, !F) -> !F),
    PROGRAM(
      %s = "tf.Einsum"(%x0, %x1) {equation = "BTNH,BSNH->BNTS"} : (!F, !F) -> !F
      %t = "tf.Mul"(%s, %half) : (!F, !F) -> !F
      %true = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> !B
      %whole = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !I
      %none = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
      %size = "tf.Shape"(%t) : (!F) -> !I
      %all = "tf.Fill"(%size, %true) : (!I, !B) -> !B
      %past = "tf.MatrixBandPart"(%all, %whole, %none) : (!B, !I, !I) -> !B
      %both = "tf.LogicalAnd"(%all, %past) : (!B, !B) -> !B
      %m = "tf.SelectV2"(%both, %t, %low) : (!B, !F, !F) -> !F
      %p = "tf.Softmax"(%m) : (!F) -> !F
      %y = "tf.Einsum"(%values, %p) {equation = "BSNH,BNTS->BTNH"} : (!F, !F) -> !F),
    PROGRAM(
      %columns = "tf.Const"() {value = dense<[0, 2, 3, 1]> : tensor<4xi32>} : () -> !I
      %flip = "tf.Const"() {value = dense<[0, 1, 3, 2]> : tensor<4xi32>} : () -> !I
      %k = "tf.Transpose"(%x1, %heads) : (!F, !I) -> !F
      %q = "tf.Transpose"(%x0, %columns) : (!F, !I) -> !F
      %s = "tf.BatchMatMulV2"(%k, %q) : (!F, !F) -> !F
      %t = "tf.Transpose"(%s, %flip) : (!F, !I) -> !F
      %m = "tf.SelectV2"(%keep, %t, %low) : (!B, !F, !F) -> !F
      %p = "tf.Softmax"(%m) : (!F) -> !F
      %w = "tf.SelectV2"(%keep, %p, %zero) : (!B, !F, !F) -> !F
      %v = "tf.Transpose"(%values, %heads) : (!F, !I) -> !F
      %o = "tf.BatchMatMulV2"(%w, %v) : (!F, !F) -> !F
      %y = "tf.Transpose"(%o, %heads) : (!F, !I) -> !F),
    PROGRAM(
      %s = "tf.BatchMatMulV2"(%x0, %x1) {adj_y = true} : (!F, !F) -> !F
      %t = "tf.RealDiv"(%s, %half) : (!F, !F) -> !F
      %m = "tf.SelectV2"(%keep, %low, %t) : (!B, !F, !F) -> !F
      %p = "tf.Softmax"(%m) : (!F) -> !F
      %y = "tf.BatchMatMulV2"(%p, %values) : (!F, !F) -> !F),
    PROGRAM(
      %s = "tf.BatchMatMulV2"(%x0, %x1) {adj_x = true} : (!F, !F) -> !F
      %p = "tf.Softmax"(%s) : (!F) -> !F
      %w = "tf.SelectV2"(%keep, %p, %half) : (!B, !F, !F) -> !F
      %y = "tf.BatchMatMulV2"(%w, %x2) {adj_y = true} : (!F, !F) -> !F),
};

static const char *const shows_its_weights = PROGRAM(
      %s = "tf.BatchMatMulV2"(%x0, %x1) {adj_y = true} : (!F, !F) -> !F
      %p = "tf.Softmax"(%s) : (!F) -> !F
      %o = "tf.BatchMatMulV2"(%p, %values) : (!F, !F) -> !F
      %y = "tf.AddV2"(%o, %p) : (!F, !F) -> !F);
// clang-format on

static test_pair *load(int program, tfrt_isa isa) {
  test_pair *pair = test_pair_create();
  test_pair_load_text(pair, test_runtime_for(isa), programs[program]);
  ck_assert_uint_eq(test_count_ops(pair->fused, "fused.attention"), 1);
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Softmax"), 0);
  ck_assert_uint_eq(test_count_ops(pair->fused, "tf.Transpose"), 0);
  return pair;
}

START_TEST(keras_attention_is_one_op_at_every_size) {
  /* Batch, queries, keys, heads and width: below and above a vector, a block and a packed block. */
  static const int64_t sizes[][5] = {{1, 1, 37, 2, 16},  {2, 12, 5, 3, 3},   {2, 13, 16, 1, 8},
                                     {1, 53, 35, 3, 20}, {1, 26, 530, 1, 4}, {1, 14, 3, 1, 520}};
  for (int isa = 0; isa <= (int)tfrt_isa_best(); isa++) {
    const test_pair *pair = load(_i, (tfrt_isa)isa);
    for (size_t i = 0; i < TFRT_COUNT_OF(sizes); i++) {
      const int64_t *n = sizes[i];
      tfrt_tensor *masks[] = {RANDOM(n[0], 1, 1, n[2]), RANDOM(n[1], n[2]), RANDOM(n[3], n[1], 1)};
      for (size_t m = 0; m < TFRT_COUNT_OF(masks); m++) {
        ck_assert(test_pair_compare(pair, RANDOM(n[0], n[1], n[3], n[4]),
                                    RANDOM(n[0], n[2], n[3], n[4]), masks[m], TOLERANCE));
      }
    }
  }
}
END_TEST

/* Mostly of four axes of `usual` size, so that operands often fit. */
static tfrt_tensor *oddly_shaped(int64_t usual) {
  int64_t dims[5];
  int rank = test_random() % 5 ? 4 : (int)test_random_between(0, 5);
  for (int i = 0; i < rank; i++) {
    uint64_t choice = test_random() % 12;
    dims[i] = choice < 9 ? usual : choice < 11 ? 1 : test_random_between(0, 3);
  }
  return test_random_tensor(TFRT_FLOAT32, (test_dims){rank, dims});
}

START_TEST(any_shapes_give_the_same_answer_or_error) {
  enum { TRIALS = 1500 };
  const test_pair *pair = load(_i, tfrt_isa_best());
  int answered = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    int64_t usual = trial % 4;
    answered += test_pair_compare(pair, oddly_shaped(usual), oddly_shaped(usual),
                                  oddly_shaped(usual), TOLERANCE);
  }
  ck_assert_int_gt(answered, TRIALS / 10);
  ck_assert_int_lt(answered, TRIALS - TRIALS / 10);
}
END_TEST

START_TEST(weights_that_something_else_reads_stay_unfused) {
  test_pair *pair = test_pair_create();
  test_pair_load_text(pair, test_runtime(0), shows_its_weights);
  ck_assert_uint_eq(test_count_ops(pair->fused, "fused.attention"), 0);
  ck_assert(test_pair_compare(pair, RANDOM(2, 3, 3), RANDOM(2, 3, 3), RANDOM(1), TOLERANCE));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, keras_attention_is_one_op_at_every_size, 0, KERAS_FORMS);
  tcase_add_loop_test(tests, any_shapes_give_the_same_answer_or_error, 0, TFRT_COUNT_OF(programs));
  tcase_add_test(tests, weights_that_something_else_reads_stay_unfused);
}
