/* A loop that multiplies items ahead of their turn gives the same answers and errors. */
#include "support/fusion.h"

#define RANDOM(...) test_random_tensor(TFRT_FLOAT32, DIMS(__VA_ARGS__))

/* A recurrent layer over the items of %x0, from state %x1. %x2 is its first and its end index. */
// clang-format off
#define LOOP(step, ...) MLIR(                                                                      \
  !L = tensor<*x!tf_type.variant>                                                                  \
  func.func private @test(%i: !I, %end: !I, %list: !L, %h: !F, %last: !F) -> !B {                  \
    %more = "tf.Less"(%i, %end) : (!I, !I) -> !B                                                   \
    func.return %more : !B                                                                         \
  }                                                                                                \
  func.func private @turn(%i: !I, %end: !I, %list: !L, %h: !F, %last: !F)                          \
      -> (!I, !I, !L, !F, !F) {                                                                    \
    %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !I                               \
    %step = "tf.Const"() {value = dense<step> : tensor<i32>} : () -> !I                            \
    %w = "tf.Const"() {value = dense<[[0.5, -1.0], [0.25, 2.0], [-0.75, 1.5]]> : tensor<3x2xf32>}  \
        : () -> !F                                                                                 \
    %u = "tf.Const"() {value = dense<[[0.5, 0.25], [-0.5, 0.75]]> : tensor<2x2xf32>} : () -> !F    \
    %b = "tf.Const"() {value = dense<[0.5, -0.25]> : tensor<2xf32>} : () -> !F                     \
    %item = "tf.TensorListGetItem"(%list, %i, %any) : (!L, !I, !I) -> !F                           \
    %xw = "tf.MatMul"(%item, %w) : (!F, !F) -> !F                                                  \
    %input = "tf.BiasAdd"(%xw, %b) : (!F, !F) -> !F                                                \
    %hu = "tf.MatMul"(%h, %u) : (!F, !F) -> !F                                                     \
    %sum = "tf.AddV2"(%input, %hu) : (!F, !F) -> !F                                                \
    %state = "tf.Tanh"(%sum) : (!F) -> !F                                                          \
    %next = "tf.AddV2"(%i, %step) : (!I, !I) -> !I                                                 \
    func.return %next, %end, %list, %state, %input : !I, !I, !L, !F, !F                            \
  }                                                                                                \
  func.func @main(%x0: !F, %x1: !F, %x2: !F) -> (!F, !F) {                                         \
    %any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !I                               \
    %bounds = "tf.Cast"(%x2) : (!F) -> !I                                                          \
    %first, %end = "tf.Unpack"(%bounds) : (!I) -> (!I, !I)                                         \
    %stack = "tf.TensorListFromTensor"(%x0, %any) : (!F, !I) -> !L                                 \
    __VA_ARGS__                                                                                    \
    %r:3, %h, %last = "tf.While"(%first, %end, %list, %x1, %x1) {cond = @test, body = @turn}              \
        : (!I, !I, !L, !F, !F) -> (!I, !I, !L, !F, !F)                                             \
    func.return %h, %last : !F, !F                                                                \
  })

static const char *const plain = LOOP(1, %list = "tf.Identity"(%stack) : (!L) -> !L);
static const char *const skipping = LOOP(2, %list = "tf.Identity"(%stack) : (!L) -> !L);
static const char *const patched = LOOP(1,
    %two = "tf.Const"() {value = dense<2> : tensor<i32>} : () -> !I
    %row = "tf.Const"() {value = dense<0.5> : tensor<1x3xf32>} : () -> !F
    %list = "tf.TensorListSetItem"(%stack, %two, %row) : (!L, !I, !F) -> !L);
// clang-format on

static const test_pair *load(const char *program, size_t projections) {
  test_pair *pair = test_pair_create();
  test_pair_load_text(pair, test_runtime(1), program);
  ck_assert_uint_eq(test_count_ops(pair->fused, "fused.look_ahead"), projections);
  return pair;
}

static bool run(const test_pair *pair, tfrt_tensor *items, int64_t batch, float first, float end) {
  return test_pair_compare(pair, items, RANDOM(batch, 2), F32(DIMS(2), first, end), 1e-5);
}

START_TEST(every_batch_and_range_of_turns_gives_the_same_states) {
  static const int64_t batches[] = {0, 1, 7, 96, 100};
  const test_pair *pair = load(plain, 1);
  for (size_t i = 0; i < TFRT_COUNT_OF(batches); i++) {
    tfrt_tensor *items = RANDOM(200, batches[i], 3);
    ck_assert(run(pair, items, batches[i], 0, 200));
    ck_assert(run(pair, items, batches[i], 95, 193));
    ck_assert(run(pair, items, batches[i], 199, 200));
  }
}
END_TEST

START_TEST(only_a_turn_that_runs_can_fail) {
  const test_pair *pair = load(plain, 1);
  tfrt_tensor *wrong[] = {RANDOM(4, 1, 5), RANDOM(4, 3), RANDOM(4, 1, 1, 3), RANDOM(0, 1, 3)};
  for (size_t i = 0; i < TFRT_COUNT_OF(wrong); i++) {
    ck_assert(run(pair, wrong[i], 1, 0, 0));
    ck_assert(!run(pair, wrong[i], 1, 0, 1));
  }
  ck_assert(!run(pair, RANDOM(4, 1, 3), 1, 0, 5));
  ck_assert(!run(pair, RANDOM(4, 1, 3), 1, -1, 2));
  ck_assert(!run(pair, RANDOM(4, 2, 3), 3, 0, 2));
}
END_TEST

START_TEST(an_item_that_was_replaced_is_the_one_multiplied) {
  ck_assert(run(load(patched, 1), RANDOM(4, 5, 3), 5, 0, 4));
}
END_TEST

START_TEST(a_loop_that_skips_items_stays_as_it_is) {
  ck_assert(run(load(skipping, 0), RANDOM(6, 2, 3), 2, 0, 6));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, every_batch_and_range_of_turns_gives_the_same_states);
  tcase_add_test(tests, only_a_turn_that_runs_can_fail);
  tcase_add_test(tests, an_item_that_was_replaced_is_the_one_multiplied);
  tcase_add_test(tests, a_loop_that_skips_items_stays_as_it_is);
}
