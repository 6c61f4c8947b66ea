/* Finding libtensorflow, and what is said when it is not there. These need no real library. */
#include "ops/fallback/with_library.h"

/* clang-format off */
static const char NEEDS_TWO_OPS[] = PROGRAM(
  func.func @main(%x: !F) -> !F {
    %y = "tf.Cholesky"(%x) : (!F) -> !F
    %z = "tf.MatrixInverse"(%y) : (!F) -> !F
    return %z : !F
  });
static const char NATIVE[] = PROGRAM(
  func.func @main(%x: !F) -> !F {
    %y = "tf.Neg"(%x) : (!F) -> !F
    return %y : !F
  });
/* clang-format on */

#define OLD_LIBRARY TEST_LIBRARIES "/libtest_old_tensorflow.so"
#define STAND_IN TEST_LIBRARIES "/libtest_stand_in.so"

START_TEST(without_the_fallback_the_error_names_every_op_and_the_remedy) {
  tfrt_runtime *runtime = test_runtime_with_fallback(1, "off");
  ASSERT_FAILS(test_try_program(runtime, NEEDS_TWO_OPS, NULL), TFRT_UNIMPLEMENTED,
               "Cholesky, MatrixInverse: the fallback to TensorFlow's own kernels is off");
  ASSERT_FAILS(test_try_program(runtime, NEEDS_TWO_OPS, NULL), TFRT_UNIMPLEMENTED,
               "install TensorFlow's Python package");
  ASSERT_FAILS(tfrt_runtime_load_op_library(runtime, OLD_LIBRARY), TFRT_FAILED_PRECONDITION,
               "the fallback is off");
}
END_TEST

START_TEST(a_wrong_library_is_named_and_the_runtime_stays_usable) {
  const struct {
    const char *path, *message;
  } cases[] = {
      {"/no/such/libtensorflow.so", "'/no/such/libtensorflow.so': No such file"},
      {test_folder(), "is no regular file"},
      {test_write_file("text.so", "hello", 5), "text.so' cannot be loaded as libtensorflow"},
      {TEST_LIBRARIES "/../libtfrt_fallback.so", "it has no TF_Version"},
      {OLD_LIBRARY, "of TensorFlow 1.4.0, lacks the function TF_NewStatus"},
      {STAND_IN, "stand-in for libtensorflow, not the real one"},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    tfrt_runtime *runtime = test_runtime_with_fallback(1, cases[i].path);
    ASSERT_FAILS(test_try_program(runtime, NEEDS_TWO_OPS, NULL), TFRT_UNIMPLEMENTED,
                 cases[i].message);
    const tfrt_signature *negate = test_signature(test_program(runtime, NATIVE), "main");
    ASSERT_TENSOR(CALL(negate, INPUTS(F32(SCALAR, 2)))[0], F32(SCALAR, -2));
  }
}
END_TEST

START_TEST(the_library_is_opened_only_for_a_model_that_needs_it) {
  setenv("TFRT_FALLBACK_LIBTENSORFLOW", OLD_LIBRARY, 1);
  tfrt_runtime *runtime = test_runtime_with_fallback(1, NULL);
  ck_assert_str_eq(kernel_of(test_program(runtime, NATIVE), "Neg"), "native");
  test_model(runtime, "half_plus_two", NULL);
  ck_assert_ptr_null(dlopen(OLD_LIBRARY, RTLD_NOW | RTLD_NOLOAD));
  ASSERT_FAILS(test_try_program(runtime, NEEDS_TWO_OPS, NULL), TFRT_UNIMPLEMENTED, "1.4.0");
  ck_assert_ptr_nonnull(dlopen(OLD_LIBRARY, RTLD_NOW | RTLD_NOLOAD));
}
END_TEST

START_TEST(the_search_passes_over_the_stand_in) {
  setenv("TFRT_FALLBACK_LIBTENSORFLOW", STAND_IN, 1);
  /* The search goes on, and this machine may or may not have a real library. */
  tfrt_status status = test_try_program(test_runtime_with_fallback(1, "auto"), NEEDS_TWO_OPS, NULL);
  if (status) ASSERT_FAILS(status, TFRT_UNIMPLEMENTED, "libtensorflow was not found");
  ck_assert_ptr_null(dlopen(STAND_IN, RTLD_NOW | RTLD_NOLOAD));
}
END_TEST

START_TEST(preferring_the_fallback_needs_the_library) {
  tfrt_model_options options = {sizeof options, .prefer_fallback = true};
  tfrt_model *model;
  ASSERT_FAILS(tfrt_model_load_from_memory(test_runtime_with_fallback(1, "/no/such.so"), NATIVE,
                                           strlen(NATIVE), &options, &model),
               TFRT_NOT_FOUND, "/no/such.so");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, without_the_fallback_the_error_names_every_op_and_the_remedy);
  tcase_add_test(tests, a_wrong_library_is_named_and_the_runtime_stays_usable);
  tcase_add_test(tests, the_library_is_opened_only_for_a_model_that_needs_it);
  tcase_add_test(tests, the_search_passes_over_the_stand_in);
  tcase_add_test(tests, preferring_the_fallback_needs_the_library);
}
