/* The host's own kernels. */
#include "support/program.h"

/* clang-format off */
static const char custom[] = MLIR(
  func.func @main(%x: !F) -> !F {
    %y = "tf.Custom"(%x) {flag = true, count = 3, scale = 0.5 : f32, kind = i64, label = "ab",
        sizes = [1, 2], words = ["x", "yz"], shape = #tf_type.shape<2x?>} : (!F) -> !F
    return %y : !F
  });

static const char fusable[] = MLIR(
  func.func @main(%x: !F, %i: !I) -> (!F, !I) {
    %a = "tf.Abs"(%x) : (!F) -> !F
    %b = "tf.Neg"(%a) : (!F) -> !F
    %c = "tf.Square"(%b) : (!F) -> !F
    %d = "tf.AddV2"(%b, %c) : (!F, !F) -> !F
    %j = "tf.Neg"(%i) : (!I) -> !I
    return %d, %j : !F, !I
  });

static const char stateful[] = MLIR(
  func.func @main(%x: !F) -> !F {
    %v = "tf.VarHandleOp"() {shared_name = "v"} : () -> !R
    "tf.AssignVariableOp"(%v, %x) : (!R, !F) -> ()
    %y = "tf.Custom"(%v) : (!R) -> !F
    return %y : !F
  });
/* clang-format on */

static const tfrt_signature *with_kernel(int32_t workers, const char *program, tfrt_kernel kernel) {
  tfrt_runtime *runtime = test_runtime(workers);
  kernel.struct_size = sizeof kernel;
  if (!kernel.op) kernel.op = "Custom";
  ASSERT_OK(tfrt_runtime_register_kernel(runtime, &kernel));
  return test_signature(test_program(runtime, program), NULL);
}

static tfrt_status pass_on(void *state, tfrt_kernel_context *context) {
  (void)state;
  TFRT_TRY(tfrt_kernel_set_output(context, 5, tfrt_kernel_input(context, 0)));
  return tfrt_kernel_set_output(context, 0, tfrt_kernel_input(context, 0));
}

static int live_states;

static tfrt_status read_attributes(void *user_data, const tfrt_kernel_node *node,
                                   void **out_state) {
  bool flag;
  int64_t count;
  float scale;
  tfrt_dtype kind;
  const char *label;
  const tfrt_tensor *list;
  ASSERT_OK(tfrt_attribute_bool(node, "flag", &flag));
  ASSERT_OK(tfrt_attribute_int(node, "count", &count));
  ASSERT_OK(tfrt_attribute_float(node, "scale", &scale));
  ASSERT_OK(tfrt_attribute_dtype(node, "kind", &kind));
  ASSERT_OK(tfrt_attribute_string(node, "label", &label, NULL));
  ck_assert(flag && count == 3 && scale == 0.5F && kind == TFRT_INT64 && strcmp(label, "ab") == 0);
  ASSERT_OK(tfrt_attribute_tensor(node, "sizes", &list));
  ASSERT_TENSOR(list, I64(DIMS(2), 1, 2));
  ASSERT_OK(tfrt_attribute_tensor(node, "words", &list));
  ASSERT_TENSOR(list, STRINGS(DIMS(2), "x", "yz"));
  ASSERT_OK(tfrt_attribute_tensor(node, "shape", &list));
  ASSERT_TENSOR(list, I64(DIMS(2), 2, -1));
  ASSERT_FAILS(tfrt_attribute_int(node, "absent", &count), TFRT_NOT_FOUND, "absent");
  ASSERT_FAILS(tfrt_attribute_tensor(node, "label", &list), TFRT_INVALID_ARGUMENT, "label");
  *out_state = user_data;
  ++*(int *)user_data;
  return NULL;
}

static void count_down(void *state) { --*(int *)state; }
static void assert_no_states(void *count) { ck_assert_int_eq(*(int *)count, 0); }

START_TEST(a_kernel_reads_its_attributes_and_its_state_is_destroyed) {
  test_defer(assert_no_states, &live_states);
  tfrt_kernel kernel = {
      .user_data = &live_states, .prepare = read_attributes, .destroy = count_down, .run = pass_on};
  ASSERT_TENSOR(CALL(with_kernel(1, custom, kernel), INPUTS(F32(SCALAR, 4)))[0], F32(SCALAR, 4));
  ck_assert_int_eq(live_states, 1);
}
END_TEST

START_TEST(a_kernel_replaces_a_native_one_for_its_dtype_even_in_a_fused_run) {
  tfrt_kernel kernel = {.op = "Neg", .dtype = TFRT_FLOAT32, .is_pure = true, .run = pass_on};
  tfrt_tensor **outputs =
      CALL(with_kernel(1, fusable, kernel), INPUTS(F32(SCALAR, -3), I32(SCALAR, 2)));
  ASSERT_TENSOR(outputs[0], F32(SCALAR, 12));
  ASSERT_TENSOR(outputs[1], I32(SCALAR, -2));
}
END_TEST

static tfrt_status misbehave(void *state, tfrt_kernel_context *context) {
  void *data;
  int *mistake = state;
  if (*mistake == 0) return NULL;
  TFRT_TRY(tfrt_kernel_allocate_output(context, 0, TFRT_INT8, NULL, 0, &data));
  return *mistake == 1 ? NULL : pass_on(NULL, context);
}

START_TEST(a_kernels_mistakes_fail_the_request) {
  static const char *const messages[] = {"did not set output 0", "to int8; expected float32",
                                         "set twice"};
  int mistake = _i;
  const tfrt_signature *main =
      with_kernel(1, custom, (tfrt_kernel){.user_data = &mistake, .run = misbehave});
  ASSERT_FAILS(TRY_CALL(main, INPUTS(F32(SCALAR, 1))),
               _i < 2 ? TFRT_INTERNAL : TFRT_INVALID_ARGUMENT, messages[_i]);
}
END_TEST

static tfrt_status refuse(void *user_data, const tfrt_kernel_node *node, void **out_state) {
  (void)node;
  *out_state = user_data;
  return tfrt_status_create(TFRT_PERMISSION_DENIED, "no licence");
}

START_TEST(bad_kernels_are_refused_and_the_runtime_stays_usable) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_kernel kernel = {sizeof kernel, .op = "Custom"};
  ASSERT_FAILS(tfrt_runtime_register_kernel(runtime, &kernel), TFRT_INVALID_ARGUMENT, "either");
  kernel = (tfrt_kernel){sizeof kernel, .op = "While", .run = pass_on};
  ASSERT_FAILS(tfrt_runtime_register_kernel(runtime, &kernel), TFRT_INVALID_ARGUMENT,
               "cannot be replaced");
  kernel = (tfrt_kernel){sizeof kernel, .op = "Custom", .prepare = refuse, .run = pass_on};
  ASSERT_OK(tfrt_runtime_register_kernel(runtime, &kernel));
  ASSERT_FAILS(test_try_program(runtime, custom, NULL), TFRT_PERMISSION_DENIED, "no licence");
  kernel.prepare = NULL;
  ASSERT_OK(tfrt_runtime_register_kernel(runtime, &kernel));
  ASSERT_OK(test_try_program(runtime, custom, NULL));
}
END_TEST

static tfrt_status read_variable(void *argument) {
  tfrt_kernel_context *context = argument;
  const char *container, *name;
  tfrt_tensor *value = NULL;
  tfrt_status status = tfrt_kernel_resource_name(context, 0, &container, &name);
  if (!status)
    status = tfrt_resource_read_variable(tfrt_kernel_resources(context), container, name, &value);
  if (!status) status = tfrt_kernel_set_output(context, 0, value);
  tfrt_tensor_release(value);
  tfrt_kernel_complete(context, status);
  return NULL;
}

static void read_later(void *state, tfrt_kernel_context *context) {
  (void)state;
  tfrt_task_options blocking = {sizeof blocking, .may_block = true};
  tfrt_status status =
      tfrt_task_spawn(tfrt_kernel_runtime(context), &blocking, read_variable, context, NULL);
  if (status) tfrt_kernel_complete(context, status);
}

START_TEST(an_asynchronous_kernel_completes_elsewhere_and_reaches_resources) {
  const tfrt_signature *main =
      with_kernel(test_worker_setting(_i), stateful, (tfrt_kernel){.start = read_later});
  for (int i = 0; i < 50; i++) ASSERT_TENSOR(CALL(main, INPUTS(F32(SCALAR, i)))[0], F32(SCALAR, i));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_kernel_reads_its_attributes_and_its_state_is_destroyed);
  tcase_add_test(tests, a_kernel_replaces_a_native_one_for_its_dtype_even_in_a_fused_run);
  tcase_add_loop_test(tests, a_kernels_mistakes_fail_the_request, 0, 3);
  tcase_add_test(tests, bad_kernels_are_refused_and_the_runtime_stays_usable);
  tcase_add_loop_test(tests, an_asynchronous_kernel_completes_elsewhere_and_reaches_resources, 0,
                      TEST_WORKER_SETTINGS);
}
