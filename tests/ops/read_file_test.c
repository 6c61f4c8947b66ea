/* ReadFile. */
#include <stdio.h>

#include "support/program.h"

static const char program[] = TYPES
    "func.func @main(%name: !S) -> !S {\n"
    "  %contents = \"tf.ReadFile\"(%name) : (!S) -> !S\n"
    "  return %contents : !S\n"
    "}\n";

/* The model's folder is the test's. */
static const tfrt_signature *load_reader(int32_t workers, bool allow_any_file) {
  const char *path = test_write_file("reader.mlir", program, strlen(program));
  tfrt_model_options options = {sizeof options, .allow_any_file = allow_any_file};
  return test_signature(test_model(test_runtime(workers), path, &options), "main");
}

static void assert_reads(const tfrt_signature *reader, const char *path, const char *expected,
                         size_t expected_size) {
  const tfrt_tensor *contents = CALL(reader, INPUTS(STRINGS(SCALAR, path)))[0];
  size_t size;
  const char *data = tfrt_tensor_string(contents, 0, &size);
  ck_assert_int_eq(contents->rank, 0);
  ck_assert_uint_eq(size, expected_size);
  ck_assert_mem_eq(data, expected, size);
}

START_TEST(each_request_reads_the_bytes_that_the_file_has_now) {
  const tfrt_signature *reader = load_reader(test_worker_setting(_i), false);
  assert_reads(reader, test_write_file("data", "a\0b\r\n", 5), "a\0b\r\n", 5);
  assert_reads(reader, test_write_file("data", "", 0), "", 0);
}
END_TEST

START_TEST(a_name_that_is_no_file_fails) {
  const tfrt_signature *reader = load_reader(1, true);
  char absent[512];
  snprintf(absent, sizeof absent, "%s/absent", test_folder());
  ASSERT_FAILS(TRY_CALL(reader, INPUTS(STRINGS(SCALAR, absent))), TFRT_NOT_FOUND, "absent");
  ASSERT_FAILS(TRY_CALL(reader, INPUTS(STRINGS(SCALAR, test_folder()))), TFRT_FAILED_PRECONDITION,
               "not a regular file");
  ASSERT_FAILS(TRY_CALL(reader, INPUTS(STRINGS(DIMS(1), absent))), TFRT_INVALID_ARGUMENT, "scalar");
}
END_TEST

START_TEST(a_git_lfs_pointer_is_not_taken_for_its_file) {
  static const char pointer[] = "version https://git-lfs.github.com/spec/v1\noid sha256:00\n";
  const char *path = test_write_file("asset", pointer, strlen(pointer));
  ASSERT_FAILS(TRY_CALL(load_reader(1, _i), INPUTS(STRINGS(SCALAR, path))), TFRT_DATA_LOSS,
               "asset': this is a Git LFS pointer");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_request_reads_the_bytes_that_the_file_has_now, 0,
                      TEST_WORKER_SETTINGS);
  tcase_add_test(tests, a_name_that_is_no_file_fails);
  tcase_add_loop_test(tests, a_git_lfs_pointer_is_not_taken_for_its_file, 0, 2);
}
