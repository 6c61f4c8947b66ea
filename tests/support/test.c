#include "support/test.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

static tfrt_memory *memory, *own_memory;
static tfrt_arena cleanups; /* From `own_memory`, so that it does not count as a leak. */
static uint64_t random_state;
static const char *folder;

static void set_up(void) {
  ASSERT_OK(tfrt_memory_create(NULL, &memory));
  ASSERT_OK(tfrt_memory_create(NULL, &own_memory));
  cleanups = tfrt_arena_make(own_memory);
  random_state = 0;
  folder = NULL;
}

static void tear_down(void) {
  tfrt_arena_deinit(&cleanups);
  ck_assert_msg(tfrt_memory_in_use(memory) == 0, "%zu bytes leaked", tfrt_memory_in_use(memory));
  tfrt_memory_release(memory);
  tfrt_memory_release(own_memory);
}

tfrt_memory *test_memory(void) { return memory; }

void test_defer(void (*cleanup)(void *object), void *object) {
  ASSERT_OK(tfrt_arena_defer(&cleanups, cleanup, object));
}

void test_assert_status(tfrt_status status, tfrt_code code, const char *text, const char *file,
                        int line) {
  if (tfrt_status_code(status) != code || !strstr(tfrt_status_message(status), text)) {
    ck_abort_msg("%s:%d: expected %s with '%s', got %s: %.2000s", file, line, tfrt_code_name(code),
                 text, tfrt_code_name(tfrt_status_code(status)), tfrt_status_message(status));
  }
  tfrt_status_release(status);
}

void test_seed_random(uint64_t seed) { random_state = seed; }

/* SplitMix64. */
uint64_t test_random(void) {
  uint64_t bits = random_state += 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

int64_t test_random_between(int64_t low, int64_t high) {
  return low + (int64_t)(test_random() % (uint64_t)(high - low + 1));
}

float test_random_float(void) { return (float)(test_random() >> 40) * 0x1p-23F - 1; }

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place) {
  (void)about;
  (void)kind;
  (void)place;
  return remove(path);
}

static void remove_folder(void *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

const char *test_folder(void) {
  if (folder) return folder;
  char *path = tfrt_arena_format(&cleanups, "%s/tfrt-test-XXXXXX", P_tmpdir);
  ck_assert_ptr_nonnull(mkdtemp(path));
  test_defer(remove_folder, path);
  return folder = path;
}

const char *test_write_file(const char *name, const void *data, size_t size) {
  const char *path = tfrt_arena_format(&cleanups, "%s/%s", test_folder(), name);
  FILE *file = fopen(path, "wb");
  ck_assert_ptr_nonnull(file);
  ck_assert_uint_eq(size ? fwrite(data, 1, size, file) : 0, size);
  ck_assert_int_eq(fclose(file), 0);
  return path;
}

int main(void) {
  enum { HANG_SECONDS = 120 };
  TCase *tests = tcase_create("test");
  tcase_add_checked_fixture(tests, set_up, tear_down);
  tcase_set_timeout(tests, HANG_SECONDS);
  add_tests(tests);
  Suite *suite = suite_create(program_invocation_short_name);
  suite_add_tcase(suite, tests);
  SRunner *runner = srunner_create(suite);
  srunner_run_all(runner, CK_ENV);
  bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
  srunner_free(runner);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
