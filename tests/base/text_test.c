/* Statuses, text and files. */
#include "base/text.h"

#include <sys/stat.h>

#include "base/file.h"
#include "support/test.h"

START_TEST(a_status_gains_context_and_keeps_its_code) {
  tfrt_status inner = tfrt_status_create(TFRT_NOT_FOUND, "no %s", "key");
  tfrt_status outer = tfrt_status_annotate(tfrt_status_retain(inner), "in '%s'", "100%s");
  ck_assert_str_eq(tfrt_status_message(outer), "in '100%s': no key");
  ASSERT_FAILS(outer, TFRT_NOT_FOUND, "no key");
  ASSERT_FAILS(inner, TFRT_NOT_FOUND, "no key");
  ASSERT_OK(tfrt_status_annotate(NULL, "unused"));
  ASSERT_FAILS(tfrt_status_annotate(tfrt_out_of_memory(), "here"), TFRT_RESOURCE_EXHAUSTED,
               "here: out");
  ck_assert_str_eq(tfrt_code_name(TFRT_UNAUTHENTICATED), "UNAUTHENTICATED");
  ck_assert_str_eq(tfrt_code_name((tfrt_code)99), "UNKNOWN");
}
END_TEST

START_TEST(text_grows) {
  tfrt_text text = tfrt_text_make(test_memory());
  ck_assert_str_eq(tfrt_text_string(&text), "");
  tfrt_text_add(&text, "a");
  tfrt_text_format(&text, "%0500d|%.1f", 7, 2.5);
  ASSERT_OK(tfrt_text_status(&text));
  ck_assert_uint_eq(text.size, 505);
  ck_assert_str_eq(tfrt_text_string(&text) + 499, "07|2.5");
  tfrt_text_deinit(&text);
}
END_TEST

START_TEST(file_errors_name_the_path) {
  tfrt_arena arena = tfrt_arena_make(test_memory());
  const char *path = test_write_file("short", "a\0c", 3);
  tfrt_bytes contents;
  ASSERT_OK(tfrt_file_read_all(&arena, path, &contents));
  ck_assert(tfrt_bytes_equal(contents, (tfrt_bytes){"a\0c", 3}));
  tfrt_file file;
  char buffer[4];
  ASSERT_OK(tfrt_file_open(&file, path));
  ASSERT_FAILS(tfrt_file_read_at(&file, 1, buffer, 3), TFRT_OUT_OF_RANGE, path);
  tfrt_file_close(&file);
  const char *pipe = tfrt_arena_format(&arena, "%s/pipe", test_folder());
  ASSERT_FAILS(tfrt_file_read_all(&arena, pipe, &contents), TFRT_NOT_FOUND, pipe);
  ck_assert_int_eq(mkfifo(pipe, 0600), 0);
  ASSERT_FAILS(tfrt_file_read_all(&arena, pipe, &contents), TFRT_FAILED_PRECONDITION,
               "not a regular");
  tfrt_arena_deinit(&arena);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_status_gains_context_and_keeps_its_code);
  tcase_add_test(tests, text_grows);
  tcase_add_test(tests, file_errors_name_the_path);
}
