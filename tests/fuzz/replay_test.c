/* Runs the fuzzer's targets on their seeds, on what they have found, and on seeded noise. */
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz/support.h"
#include "support/threads.h"

/* The session checks for leaks. Any refusal will do, if it says why. */
static bool is_accepted(fuzz_session *session, tfrt_bytes input) {
  tfrt_status status = fuzz_session_run(session, input);
  if (status) ck_assert_str_ne(tfrt_status_message(status), "");
  tfrt_status_release(status);
  return !status;
}

/* `pattern` is below tests/. */
static void for_each_file(const char *pattern, const char *target,
                          void (*visit)(fuzz_session *, const char *path, tfrt_bytes contents)) {
  glob_t files;
  ck_assert_int_eq(glob(fuzz_join(TEST_DATA "/..", pattern).text, 0, NULL, &files), 0);
  tfrt_arena arena = tfrt_arena_make(test_memory());
  fuzz_session session;
  fuzz_session_init(&session, target, test_folder());
  for (size_t i = 0; i < files.gl_pathc; i++) {
    tfrt_bytes contents;
    ASSERT_OK(tfrt_file_read_all(&arena, files.gl_pathv[i], &contents));
    visit(&session, files.gl_pathv[i], contents);
  }
  fuzz_session_deinit(&session);
  tfrt_arena_deinit(&arena);
  globfree(&files);
}

static void accept_and_damage(fuzz_session *session, const char *path, tfrt_bytes seed) {
  ASSERT_OK(tfrt_status_annotate(fuzz_session_run(session, seed), "%s", path));
  for (size_t i = 0; i < test_stress_count(4); i++) {
    char *byte = (char *)seed.data + test_random() % seed.size, kept = *byte;
    *byte = (char)(i % 2 ? seed.data[test_random() % seed.size] : (char)test_random());
    is_accepted(session, seed);
    *byte = kept;
  }
}

START_TEST(seeds_are_accepted_and_damage_to_them_is_handled) {
  FILE *list = fopen(TEST_DATA "/../fuzz/seeds.txt", "r");
  ck_assert_ptr_nonnull(list);
  char target[32], pattern[128];
  while (fscanf(list, "%31s %127s", target, pattern) == 2)
    for_each_file(pattern, target, accept_and_damage);
  ck_assert(feof(list));
  ck_assert_int_eq(fclose(list), 0);
}
END_TEST

static void replay(fuzz_session *session, const char *path, tfrt_bytes input) {
  (void)fprintf(stderr, "replaying %s\n", path); /* In case it crashes. */
  is_accepted(session, input);
}

/* Each is found/TARGET/NAME. */
START_TEST(what_the_fuzzer_found_is_handled) {
  glob_t folders;
  ck_assert_int_eq(glob(TEST_DATA "/../fuzz/found/*", 0, NULL, &folders), 0);
  for (size_t i = 0; i < folders.gl_pathc; i++) {
    const char *target = strrchr(folders.gl_pathv[i], '/') + 1;
    for_each_file(fuzz_join(fuzz_join("fuzz/found", target).text, "*").text, target, replay);
  }
  globfree(&folders);
}
END_TEST

static bool answers_noise(fuzz_session *session, const char *op) {
  char line[160];
  size_t size = (size_t)snprintf(line, sizeof line, "%s ", op);
  while (size < sizeof line) {
    char byte = (char)test_random();
    if (byte != '\n') line[size++] = byte;
  }
  return is_accepted(session, (tfrt_bytes){line, size});
}

START_TEST(kernels_handle_arbitrary_inputs_and_many_answer) {
  fuzz_session session;
  fuzz_session_init(&session, "kernel", test_folder());
  size_t count = 0, answering = 0;
  for (const char *op; (op = fuzz_op_name(&session, count)); count++) {
    bool has_answered = false;
    for (size_t i = 0; i < test_stress_count(10); i++) has_answered |= answers_noise(&session, op);
    answering += has_answered;
  }
  fuzz_session_deinit(&session);
  ck_assert_uint_gt(answering, count / 3);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, seeds_are_accepted_and_damage_to_them_is_handled);
  tcase_add_test(tests, what_the_fuzzer_found_is_handled);
  tcase_add_test(tests, kernels_handle_arbitrary_inputs_and_many_answer);
}
