/* Which loops become a map_fn, and that their rows then overlap and land in their places. */
#include <stdio.h>
#include <unistd.h>

#include "support/program.h"
#include "support/threads.h"

/* clang-format off */
/* Its blanks are: the start, the result, the step, further ops, and the next values. */
static const char list_loop[] = MLIR(
  !L = tensor<*x!tf_type.variant>
  func.func @main(%%n: !I) -> !I {
    %%start = "tf.Const"() {value = dense<%d> : tensor<i32>} : () -> !I
    %%any = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> !I
    %%scalar = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> !I
    %%empty = "tf.TensorListReserve"(%%any, %%n) {element_dtype = i32} : (!I, !I) -> !L
    %%r:5 = "tf.While"(%%start, %%start, %%n, %%empty, %%empty) {cond = @cond, body = @body}
        : (!I, !I, !I, !L, !L) -> (!I, !I, !I, !L, !L)
    %%a = "tf.TensorListStack"(%%r#3, %%scalar) : (!L, !I) -> !I
    %%b = "tf.TensorListStack"(%%r#4, %%scalar) : (!L, !I) -> !I
    %%sum = "tf.AddV2"(%%a, %%b) : (!I, !I) -> !I
    %%y = "tf.Sub"(%%sum, %s) : (!I, !I) -> !I
    return %%y : !I
  }
  func.func private @cond(%%turn: !I, %%i: !I, %%n: !I, %%a: !L, %%b: !L) -> !B {
    %%0 = "tf.Less"(%%turn, %%n) : (!I, !I) -> !B
    %%1 = "tf.Less"(%%i, %%n) : (!I, !I) -> !B
    %%2 = "tf.LogicalAnd"(%%0, %%1) : (!B, !B) -> !B
    return %%2 : !B
  }
  func.func private @body(%%turn: !I, %%i: !I, %%n: !I, %%a: !L, %%b: !L) -> (!I, !I, !I, !L, !L) {
    %%step = "tf.Const"() {value = dense<%d> : tensor<i32>} : () -> !I
    %%next_turn = "tf.AddV2"(%%turn, %%step) : (!I, !I) -> !I
    %%next = "tf.AddV2"(%%i, %%step) : (!I, !I) -> !I
    %%row = "tf.Row"(%%i) : (!I) -> !I
    %%square = "tf.Mul"(%%row, %%row) : (!I, !I) -> !I
    %%scaled = "tf.Mul"(%%next, %%n) : (!I, !I) -> !I
    %s
    %%a1 = "tf.TensorListSetItem"(%%a, %%i, %%square) : (!L, !I, !I) -> !L
    %%b1 = "tf.TensorListSetItem"(%%b, %%i, %s) : (!L, !I, !I) -> !L
    return %%next_turn, %%next, %s, %%a1, %%b1 : !I, !I, !I, !L, !L
  });

/* Its blank is the array that rows are read from. */
static const char array_loop[] = MLIR(
  !A = tensor<*x!tf_type.resource>
  func.func @main(%%x: !I) -> !I {
    %%zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
    %%one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %%n = "tf.Size"(%%x) : (!I) -> !I
    %%all = "tf.Range"(%%zero, %%n, %%one) : (!I, !I, !I) -> !I
    %%in, %%unfilled = "tf.TensorArrayV3"(%%n) {dtype = i32} : (!I) -> (!A, !F)
    %%filled = "tf.TensorArrayScatterV3"(%%in, %%all, %%x, %%unfilled) : (!A, !I, !I, !F) -> !F
    %%out, %%flow = "tf.TensorArrayV3"(%%n) {dtype = i32} : (!I) -> (!A, !F)
    %%end, %%1, %%2, %%3, %%4, %%last = "tf.While"(%%zero, %%n, %s, %%filled, %%out, %%flow)
        {cond = @cond, body = @body} : (!I, !I, !A, !F, !A, !F) -> (!I, !I, !A, !F, !A, !F)
    %%y = "tf.TensorArrayGatherV3"(%%out, %%all, %%last) : (!A, !I, !F) -> !I
    return %%y : !I
  }
  func.func private @cond(%%i: !I, %%n: !I, %%in: !A, %%filled: !F, %%out: !A, %%flow: !F) -> !B {
    %%0 = "tf.Less"(%%i, %%n) : (!I, !I) -> !B
    %%1 = "tf.EnsureShape"(%%0) {shape = #tf_type.shape<>} : (!B) -> !B
    return %%1 : !B
  }
  func.func private @body(%%i: !I, %%n: !I, %%in: !A, %%filled: !F, %%out: !A, %%flow: !F)
      -> (!I, !I, !A, !F, !A, !F) {
    %%one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %%row = "tf.Row"(%%i) : (!I) -> !I
    %%0 = "tf.TensorArrayReadV3"(%%in, %%i, %%filled) : (!A, !I, !F) -> !I
    %%1 = "tf.Mul"(%%0, %%row) : (!I, !I) -> !I
    %%2 = "tf.Neg"(%%1) : (!I) -> !I
    %%later = "tf.TensorArrayWriteV3"(%%out, %%i, %%2, %%flow) : (!A, !I, !I, !F) -> !F
    %%next = "tf.AddV2"(%%i, %%one) : (!I, !I) -> !I
    return %%next, %%n, %%in, %%filled, %%out, %%later : !I, !I, !A, !F, !A, !F
  });
/* clang-format on */

/* The op Row passes on its row's number. */
typedef struct {
  int32_t failing_row;
  pthread_barrier_t *meeting; /* If set, rows 1 and 2 can only end together. */
} row_rules;

static tfrt_status row_run(void *state, tfrt_kernel_context *context) {
  const row_rules *rules = state;
  const tfrt_tensor *number = tfrt_kernel_input(context, 0);
  int32_t row = *(const int32_t *)tfrt_tensor_data(number);
  if (row == 0)
    usleep(5000); /* Its cost, which also outlasts the workers' first search for work. */
  if (rules->meeting && (row == 1 || row == 2)) pthread_barrier_wait(rules->meeting);
  if (row == rules->failing_row) return tfrt_status_create(TFRT_DATA_LOSS, "a bad row");
  return tfrt_kernel_set_output(context, 0, number);
}

static tfrt_model *load(int32_t workers, row_rules *rules, const char *text) {
  tfrt_runtime *runtime = test_runtime(workers);
  tfrt_kernel row = {sizeof row, "Row", .is_pure = true, .user_data = rules, .run = row_run};
  ASSERT_OK(tfrt_runtime_register_kernel(runtime, &row));
  return test_program(runtime, text);
}

typedef struct {
  int start;
  const char *subtracted;
  int step;
  const char *ops, *item, *limit;
} variation;

static const variation plain = {0, "%start", 1, "", "%scaled", "%n"};

static tfrt_model *load_lists(int32_t workers, row_rules *rules, variation how) {
  char text[sizeof list_loop + 512];
  snprintf(text, sizeof text, list_loop, how.start, how.subtracted, how.step, how.ops, how.item,
           how.limit);
  return load(workers, rules, text);
}

static void check_rows(const tfrt_model *model, int32_t count) {
  const tfrt_tensor *y = CALL(test_signature(model, "main"), INPUTS(I32(SCALAR, count)))[0];
  ck_assert_int_eq(y->count, count);
  int32_t wrong = 0;
  for (int32_t i = 0; i < count; i++)
    wrong += ((const int32_t *)y->data)[i] != i * i + (i + 1) * count;
  ck_assert_int_eq(wrong, 0);
}

START_TEST(rows_land_in_their_places_for_every_count) {
  tfrt_model *model = load_lists(test_worker_setting(_i), &(row_rules){-1}, plain);
  ck_assert_uint_eq(test_count_ops(model, "tf_mlrt.map_fn"), 1);
  const int32_t counts[] = {0, 1, 2, 3, 513, 514, 1500};
  for (size_t i = 0; i < TFRT_COUNT_OF(counts); i++) check_rows(model, counts[i]);
}
END_TEST

START_TEST(costly_rows_overlap) {
  pthread_barrier_t meeting;
  pthread_barrier_init(&meeting, NULL, 2);
  row_rules rules = {-1, tfrt_available_cpus() > 1 ? &meeting : NULL};
  check_rows(load_lists(2, &rules, plain), 3);
  pthread_barrier_destroy(&meeting);
}
END_TEST

START_TEST(a_row_that_fails_ends_the_request_and_leaks_nothing) {
  row_rules rules = {40};
  tfrt_model *model = load_lists(test_worker_setting(_i), &rules, plain);
  ASSERT_FAILS(TRY_CALL(test_signature(model, "main"), INPUTS(I32(SCALAR, 100))), TFRT_DATA_LOSS,
               "a bad row");
  check_rows(model, 40);
}
END_TEST

static const variation dependent[] = {
    {1, "%start", 1, "", "%scaled", "%n"},
    {0, "%start", 2, "", "%scaled", "%n"},
    {0, "%r#1", 1, "", "%scaled", "%n"},
    {0, "%start", 1, "%less = \"tf.Sub\"(%n, %step) : (!I, !I) -> !I", "%scaled", "%less"},
    {0, "%start", 1, "%size = \"tf.TensorListLength\"(%b) : (!L) -> !I", "%size", "%n"},
    {0, "%start", 1, "\"tfrt.print.i32\"(%i) : (!I) -> ()", "%scaled", "%n"},
};

START_TEST(a_loop_whose_turns_may_depend_on_each_other_stays) {
  tfrt_model *model = load_lists(1, &(row_rules){-1}, dependent[_i]);
  ck_assert_uint_eq(test_count_ops(model, "tf_mlrt.map_fn"), 0);
  ck_assert_uint_ge(test_count_ops(model, "tfrt.while"), 1);
}
END_TEST

START_TEST(a_body_with_little_work_stays) {
  variation cheap = plain;
  cheap.item = "%i";
  ck_assert_uint_eq(test_count_ops(load_lists(1, &(row_rules){-1}, cheap), "tf_mlrt.map_fn"), 0);
}
END_TEST

START_TEST(tensor_arrays_are_mapped_unless_one_is_both_read_and_written) {
  char text[sizeof array_loop + 16];
  row_rules rules = {-1};
  snprintf(text, sizeof text, array_loop, "%in");
  tfrt_model *model = load(2, &rules, text);
  ck_assert_uint_eq(test_count_ops(model, "tf_mlrt.map_fn"), 1);
  ASSERT_TENSOR(CALL(test_signature(model, "main"), INPUTS(I32(DIMS(5), 9, 8, 7, 6, 5)))[0],
                I32(DIMS(5), 0, -8, -14, -18, -20));
  snprintf(text, sizeof text, array_loop, "%out");
  ck_assert_uint_eq(test_count_ops(load(2, &rules, text), "tf_mlrt.map_fn"), 0);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, rows_land_in_their_places_for_every_count, 0, TEST_WORKER_SETTINGS);
  tcase_add_test(tests, costly_rows_overlap);
  tcase_add_loop_test(tests, a_row_that_fails_ends_the_request_and_leaks_nothing, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_loop_test(tests, a_loop_whose_turns_may_depend_on_each_other_stays, 0,
                      TFRT_COUNT_OF(dependent));
  tcase_add_test(tests, a_body_with_little_work_stays);
  tcase_add_test(tests, tensor_arrays_are_mapped_unless_one_is_both_read_and_written);
}
