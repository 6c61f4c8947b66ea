/* What only a whole program shows of state: races, loops over lists, and vocabulary files. */
#include <stdio.h>
#include <sys/stat.h>

#include "support/program.h"
#include "support/threads.h"

/* clang-format off */
#define STATE_TYPES TYPES "!H = tensor<!tf_type.resource> !L = tensor<!tf_type.variant>\n"
#define INT(name, value) "%" name " = \"tf.Const\"() {value = dense<" value "> : tensor<i32>} : () -> !I\n"
#define COUNTS "%v = \"tf.VarHandleOp\"() {shared_name = \"counts\"} : () -> !V\n"

/* Counts a visit to a row of a variable, and puts the row in a table and takes it out again. */
static const char visits[] =
  STATE_TYPES "!V = tensor<!tf_type.resource<tensor<1000xi32>>>\n"
  "\"tf_saved_model.session_initializer\"() {initializers = [@init]} : () -> ()\n"
  "func.func @init() {\n" COUNTS
  "  %zeros = \"tf.Const\"() {value = dense<0> : tensor<1000xi32>} : () -> !I\n"
  "  \"tf.AssignVariableOp\"(%v, %zeros) : (!V, !I) -> ()\n"
  "  return\n"
  "}\n"
  "func.func @main(%rows: !I) -> (!I, !I) {\n" COUNTS INT("one", "1") INT("none", "-1")
  "  \"tf.ResourceScatterAdd\"(%v, %rows, %one) : (!V, !I, !I) -> ()\n"
  "  %counts = \"tf.ResourceGather\"(%v, %rows) : (!V, !I) -> !I\n"
  "  %t = \"tf.MutableHashTableV2\"() {shared_name = \"t\", key_dtype = i32, value_dtype = i32} : () -> !H\n"
  "  \"tf.LookupTableRemoveV2\"(%t, %rows) : (!H, !I) -> ()\n"
  "  %found = \"tf.LookupTableFindV2\"(%t, %rows, %none) : (!H, !I, !I) -> !I\n"
  "  \"tf.LookupTableInsertV2\"(%t, %rows, %counts) : (!H, !I, !I) -> ()\n"
  "  return %counts, %found : !I, !I\n"
  "}\n";

/* Runs `step`, which makes %next from %list and %i, n times, and returns the last list's length. */
#define LIST_LOOP(element, step)                                                                  \
  STATE_TYPES                                                                                     \
  "func.func private @more(%i: !I, %n: !I, %list: !L) -> !B {\n"                                  \
  "  %more = \"tf.Less\"(%i, %n) : (!I, !I) -> !B\n"                                              \
  "  return %more : !B\n"                                                                         \
  "}\n"                                                                                           \
  "func.func private @step(%i: !I, %n: !I, %list: !L) -> (!I, !I, !L) {\n"                        \
     INT("one", "1") INT("any", "-1") step                                                        \
  "  %j = \"tf.AddV2\"(%i, %one) : (!I, !I) -> !I\n"                                              \
  "  return %j, %n, %next : !I, !I, !L\n"                                                         \
  "}\n"                                                                                           \
  "func.func @main(%n: !I) -> !I {\n" INT("zero", "0") INT("any", "-1")                           \
  "  %empty = \"tf.EmptyTensorList\"(%any, %any) {element_dtype = " element "} : (!I, !I) -> !L\n" \
  "  %end:3 = \"tf.While\"(%zero, %n, %empty) {cond = @more, body = @step, is_stateless = false}" \
  "      : (!I, !I, !L) -> (!I, !I, !L)\n"                                                        \
  "  %length = \"tf.TensorListLength\"(%end#2) : (!L) -> !I\n"                                    \
  "  return %length : !I\n"                                                                       \
  "}\n"

static const char pushing[] = LIST_LOOP("i32",
  "  %next = \"tf.TensorListPushBack\"(%list, %any) : (!L, !I) -> !L\n");

static const char nesting[] = LIST_LOOP("!tf_type.variant",
  "  %outer = \"tf.EmptyTensorList\"(%any, %any) {element_dtype = !tf_type.variant} : (!I, !I) -> !L\n"
  "  %boxed = \"tf.OptionalFromValue\"(%list) : (!L) -> !L\n"
  "  %next = \"tf.TensorListPushBack\"(%outer, %boxed) : (!L, !L) -> !L\n");

static const char vocabulary[] =
  STATE_TYPES
  "func.func @main(%path: !S, %words: !S) -> tensor<*xi64> {\n"
  "  %t = \"tf.AnonymousHashTable\"() {key_dtype = !tf_type.string, value_dtype = i64} : () -> !H\n"
  "  \"tf.InitializeTableFromTextFileV2\"(%t, %path) {key_index = -2, value_index = -1} : (!H, !S) -> ()\n"
  "  %none = \"tf.Const\"() {value = dense<-1> : tensor<i64>} : () -> tensor<i64>\n"
  "  %ids = \"tf.LookupTableFindV2\"(%t, %words, %none) : (!H, !S, tensor<i64>) -> tensor<*xi64>\n"
  "  return %ids : tensor<*xi64>\n"
  "}\n";
/* clang-format on */

enum { THREADS = 4, ROUNDS = 500 };

typedef struct {
  const tfrt_signature *signature;
  tfrt_tensor *rows;
  atomic_int faults;
} race;

/* Every op treats both rows alike, so any difference between them is half an op. */
static void visit(void *argument, size_t thread) {
  (void)thread;
  race *shared = argument;
  for (int i = 0; i < ROUNDS; i++) {
    tfrt_tensor *outputs[2];
    tfrt_status status = tfrt_signature_run(shared->signature, NULL, &shared->rows, 1, outputs, 2);
    shared->faults += status != NULL;
    for (int k = 0; !status && k < 2; k++) {
      const int32_t *pair = tfrt_tensor_data(outputs[k]);
      shared->faults += pair[0] != pair[1];
      tfrt_tensor_release(outputs[k]);
    }
    tfrt_status_release(status);
  }
}

START_TEST(concurrent_updates_are_atomic_and_none_is_lost) {
  tfrt_model *model = test_program(test_runtime(test_worker_setting(_i)), visits);
  race shared = {test_signature(model, "main"), I32(DIMS(2), 0, 999)};
  test_run_threads(THREADS, visit, &shared);
  ck_assert_int_eq(shared.faults, 0);
  ASSERT_TENSOR(CALL(shared.signature, INPUTS(I32(DIMS(2), 999, 5)))[0],
                I32(DIMS(2), THREADS * ROUNDS + 1, 1));
}
END_TEST

static void *count_allocation(void *count, size_t size) {
  ++*(size_t *)count;
  return tfrt_allocate(test_memory(), 1, size);
}

static void deallocate(void *count, void *pointer, size_t size) {
  (void)count, (void)size;
  tfrt_free(pointer);
}

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

START_TEST(a_loop_changes_its_list_in_place) {
  enum { STEPS = 2000 };
  static size_t allocations;
  tfrt_runtime_options options = {sizeof options, &allocations, TFRT_NO_WORKERS,
                                  .allocate = count_allocation, .deallocate = deallocate};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  const tfrt_signature *push = test_signature(test_program(runtime, pushing), "main");
  size_t before = allocations;
  ASSERT_TENSOR(CALL(push, INPUTS(I32(SCALAR, STEPS)))[0], I32(SCALAR, STEPS));
  /* A copy would take two at each step. Where pools keep nothing, the counter takes one. */
  ck_assert_uint_lt(allocations - before, STEPS * 3 / 2);
}
END_TEST

START_TEST(deeply_nested_lists_are_freed_without_recursion) {
  const tfrt_signature *nest = test_signature(test_program(test_runtime(1), nesting), "main");
  ASSERT_TENSOR(CALL(nest, INPUTS(I32(SCALAR, 100000)))[0], I32(SCALAR, 1));
}
END_TEST

static void keep_message(void *kept, tfrt_log_level level, const char *message) {
  if (level == TFRT_LOG_WARNING) snprintf(kept, 512, "%s", message);
}

START_TEST(a_byte_order_mark_stays_and_draws_a_warning) {
  static char warning[512];
  tfrt_runtime_options options = {sizeof options, warning, test_worker_setting(_i),
                                  .log = keep_message};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  const char *model = test_write_file("model.mlir", vocabulary, strlen(vocabulary));
  const char *words = test_write_file("words.txt", "\xEF\xBB\xBFx\ny\n", 7);
  const tfrt_signature *look_up = test_signature(test_model(runtime, model, NULL), "main");
  ASSERT_TENSOR(
      CALL(look_up, INPUTS(STRINGS(SCALAR, words), STRINGS(DIMS(3), "x", "y", "\xEF\xBB\xBFx")))[0],
      I64(DIMS(3), -1, 1, 0));
  ck_assert_ptr_nonnull(strstr(warning, "words.txt' starts with a byte order mark"));
}
END_TEST

START_TEST(a_vocabulary_outside_the_folder_needs_the_hosts_leave) {
  char folder[1024];
  snprintf(folder, sizeof folder, "%s/model", test_folder());
  ck_assert_int_eq(mkdir(folder, 0700), 0);
  const char *path = test_write_file("model/model.mlir", vocabulary, strlen(vocabulary));
  tfrt_tensor *words = STRINGS(SCALAR, test_write_file("words.txt", "x", 1));
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model *confined = test_model(runtime, path, NULL);
  ASSERT_FAILS(TRY_CALL(test_signature(confined, "main"), INPUTS(words, STRINGS(SCALAR, "x"))),
               TFRT_PERMISSION_DENIED, "words.txt");
  tfrt_model_options options = {sizeof options, .allow_any_file = true};
  tfrt_model *trusted = test_model(runtime, path, &options);
  ASSERT_TENSOR(CALL(test_signature(trusted, "main"), INPUTS(words, STRINGS(SCALAR, "x")))[0],
                I64(SCALAR, 0));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, concurrent_updates_are_atomic_and_none_is_lost, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_test(tests, a_loop_changes_its_list_in_place);
  tcase_add_test(tests, deeply_nested_lists_are_freed_without_recursion);
  tcase_add_loop_test(tests, a_byte_order_mark_stays_and_draws_a_warning, 0, 2);
  tcase_add_test(tests, a_vocabulary_outside_the_folder_needs_the_hosts_leave);
}
