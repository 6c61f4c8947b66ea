/* What happens to BatchFunction before it runs: one callee for each name, overrides, and inlining.
 */
#include <stdio.h>

#include "support/program.h"

/* clang-format off */
/* Both signatures use one queue, which pads to 4 rows. Each callee subtracts its rows from their number;
 * the second has a constant and operands to fill in. */
static const char pattern[] = TYPES
  "func.func @first(%%x: !I) -> !I {\n"
  "  %%y = \"tf.BatchFunction\"(%%x) {f = @one, shared_name = \"queue\", num_batch_threads = 1,\n"
  "    max_batch_size = 4, allowed_batch_sizes = [4], batch_timeout_micros = 0,\n"
  "    operandSegmentSizes = array<i32: 1, 0>} : (!I) -> !I\n"
  "  return %%y : !I }\n"
  "func.func @second(%%x: !I) -> !I {\n"
  "  %%y = \"tf.BatchFunction\"(%%x) {f = @other, shared_name = \"queue\", num_batch_threads = 1,\n"
  "    max_batch_size = 4, allowed_batch_sizes = [4], batch_timeout_micros = 0,\n"
  "    operandSegmentSizes = array<i32: 1, 0>} : (!I) -> !I\n"
  "  return %%y : !I }\n"
  "func.func private @one(%%x: !I) -> !I {\n"
  "  %%y = call @one_inner(%%x) : (!I) -> !I return %%y : !I }\n"
  "func.func private @other(%%x: !I) -> !I {\n"
  "  %%y = call @other_inner(%%x) : (!I) -> !I return %%y : !I }\n"
  "func.func private @one_inner(%%x: !I) -> !I {\n"
  "  %%k = \"tf.Const\"() {value = dense<1> : tensor<i32>} : () -> !I\n"
  "  %%n = \"tf.Size\"(%%x) : (!I) -> !I\n"
  "  %%m = \"tf.Mul\"(%%n, %%k) : (!I, !I) -> !I\n"
  "  %%y = \"tf.Sub\"(%%m, %%x) : (!I, !I) -> !I return %%y : !I }\n"
  "func.func private @other_inner(%%x: !I) -> !I {\n"
  "  %%k = \"tf.Const\"() {value = dense<%s> : tensor<i32>, device = \"/CPU:0\"} : () -> !I\n"
  "  %%n = \"tf.Size\"(%%x) : (!I) -> !I\n"
  "  %%m = \"tf.Mul\"(%%n, %%k) : (!I, !I) -> !I\n"
  "  %%y = \"tf.Sub\"(%s) : (!I, !I) -> !I return %%y : !I }\n";
/* clang-format on */

static void release_model(void *model) { tfrt_model_release(model); }

static tfrt_status load(const char *constant, const char *operands,
                        const tfrt_model_options *options, tfrt_model **out_model) {
  char text[2 * sizeof pattern];
  size_t size = (size_t)snprintf(text, sizeof text, pattern, constant, operands);
  TFRT_TRY(tfrt_model_load_from_memory(test_runtime(1), text, size, options, out_model));
  test_defer(release_model, *out_model);
  return NULL;
}

static int32_t batch_size_under(const tfrt_model_options *options) {
  tfrt_model *model;
  ASSERT_OK(load("1", "%m, %x", options, &model));
  return *(int32_t *)CALL(test_signature(model, "second"), INPUTS(I32(DIMS(1), 0)))[0]->data;
}

START_TEST(equal_callees_become_one) {
  tfrt_model *model;
  ASSERT_OK(load("1", "%m, %x", NULL, &model));
  ck_assert_uint_eq(test_count_ops(model, "tf.Size"), 1);
  ASSERT_TENSOR(CALL(test_signature(model, "second"), INPUTS(I32(DIMS(1), 1)))[0], I32(DIMS(1), 3));
}
END_TEST

START_TEST(callees_that_differ_in_a_constant_or_in_wiring_are_both_named) {
  tfrt_model *model;
  ASSERT_FAILS(load("2", "%m, %x", NULL, &model), TFRT_INVALID_ARGUMENT,
               "'queue' runs both 'one' and 'other'");
  ASSERT_FAILS(load("1", "%x, %m", NULL, &model), TFRT_INVALID_ARGUMENT, "are different");
}
END_TEST

START_TEST(the_host_overrides_or_inlines) {
  ck_assert_int_eq(batch_size_under(NULL), 4);
  tfrt_batch_overrides overrides = {sizeof overrides, .max_batch_size = 7,
                                    .allowed_batch_sizes = (int64_t[]){3, 7},
                                    .allowed_batch_size_count = 2};
  tfrt_model_options options = {sizeof options, .batch_overrides = &overrides};
  ck_assert_int_eq(batch_size_under(&options), 3);
  options.inline_batch_functions = true;
  ck_assert_int_eq(batch_size_under(&options), 1);
}
END_TEST

START_TEST(overrides_that_contradict_the_model_fail_the_load) {
  tfrt_batch_overrides overrides = {sizeof overrides, .max_batch_size = 2};
  tfrt_model *model;
  ASSERT_FAILS(
      load("1", "%m, %x",
           &(tfrt_model_options){sizeof(tfrt_model_options), .batch_overrides = &overrides},
           &model),
      TFRT_INVALID_ARGUMENT, "allowed_batch_sizes");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, equal_callees_become_one);
  tcase_add_test(tests, callees_that_differ_in_a_constant_or_in_wiring_are_both_named);
  tcase_add_test(tests, the_host_overrides_or_inlines);
  tcase_add_test(tests, overrides_that_contradict_the_model_fail_the_load);
}
