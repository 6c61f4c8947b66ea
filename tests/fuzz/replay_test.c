/* Runs the fuzzers' targets on their seeds, on what they have found, and on seeded noise. */
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz/targets.h"
#include "support/threads.h"

#define FUZZ TEST_DATA "/../fuzz/"

enum { MOST_BYTES = 256 };

/* Line `index` of seeds.txt; false past the end. */
static bool read_seed(int index, char target[static 32], char file[static 128]) {
  FILE *list = fopen(FUZZ "seeds.txt", "r");
  ck_assert_ptr_nonnull(list);
  bool is_there = true;
  for (int i = 0; is_there && i <= index; i++)
    is_there = fscanf(list, "%31s %127s", target, file) == 2;
  ck_assert_int_eq(fclose(list), 0);
  return is_there;
}

/* fuzz_run has checked for leaks. Any refusal will do, if it says why. */
static void assert_handled(tfrt_status status) {
  if (status) ck_assert_str_ne(tfrt_status_message(status), "");
  tfrt_status_release(status);
}

START_TEST(a_seed_is_accepted_and_damage_to_it_is_handled) {
  char target[32], file[128];
  ck_assert(read_seed(_i, target, file));
  tfrt_arena arena = tfrt_arena_make(test_memory());
  tfrt_bytes seed;
  ASSERT_OK(tfrt_file_read_all(&arena, tfrt_arena_format(&arena, TEST_DATA "/../%s", file), &seed));
  ASSERT_OK(fuzz_run(target, test_folder(), seed));
  for (size_t i = 0; i < test_stress_count(30); i++) {
    char *byte = (char *)seed.data + test_random() % seed.size, kept = *byte;
    *byte = (char)(i % 2 ? seed.data[test_random() % seed.size] : (char)test_random());
    assert_handled(fuzz_run(target, test_folder(), seed));
    *byte = kept;
  }
  tfrt_arena_deinit(&arena);
}
END_TEST

/* Each is found/TARGET/NAME. */
START_TEST(what_fuzzers_found_is_handled) {
  glob_t found;
  ck_assert_int_eq(glob(FUZZ "found/*/*", 0, NULL, &found), 0);
  tfrt_arena arena = tfrt_arena_make(test_memory());
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *name = found.gl_pathv[i] + strlen(FUZZ "found/");
    tfrt_bytes input;
    ASSERT_OK(tfrt_file_read_all(&arena, found.gl_pathv[i], &input));
    assert_handled(
        fuzz_run(tfrt_arena_copy(&arena, name, strcspn(name, "/")), test_folder(), input));
  }
  tfrt_arena_deinit(&arena);
  globfree(&found);
}
END_TEST

START_TEST(kernels_handle_arbitrary_inputs) {
  size_t tries = test_stress_count(3000), answered = 0;
  for (size_t i = 0; i < tries; i++) {
    char noise[MOST_BYTES];
    for (size_t k = 0; k < sizeof noise; k++) noise[k] = (char)test_random();
    tfrt_status status = fuzz_run("kernel", test_folder(), (tfrt_bytes){noise, sizeof noise});
    answered += !status;
    assert_handled(status);
  }
  ck_assert_uint_gt(answered, tries / 10);
}
END_TEST

void add_tests(TCase *tests) {
  int seed_count = 0;
  FILE *list = fopen(FUZZ "seeds.txt", "r");
  for (int c; list && (c = fgetc(list)) != EOF;) seed_count += c == '\n';
  if (list) (void)fclose(list);
  tcase_add_loop_test(tests, a_seed_is_accepted_and_damage_to_it_is_handled, 0,
                      TFRT_MAX(seed_count, 1));
  tcase_add_test(tests, what_fuzzers_found_is_handled);
  tcase_add_test(tests, kernels_handle_arbitrary_inputs);
}
