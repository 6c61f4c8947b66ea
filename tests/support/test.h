/* What every test program uses. It defines add_tests; the support library has main. */
#pragma once

#include <check.h>

#include "base/memory.h"

void add_tests(TCase *tests);

/* An allocator for this test. The test fails if anything from it is still held at its end. */
tfrt_memory *test_memory(void);

/* Calls `cleanup(object)` when the test ends, last first. */
void test_defer(void (*cleanup)(void *object), void *object);

#define ASSERT_OK(expression) test_assert_status(expression, TFRT_OK, "", __FILE__, __LINE__)

/* The status has that code, and `text` somewhere in its message. */
#define ASSERT_FAILS(expression, code, text) \
  test_assert_status(expression, code, text, __FILE__, __LINE__)

void test_assert_status(tfrt_status status, tfrt_code code, const char *text, const char *file,
                        int line);

/* Seeded anew for each test. */
void test_seed_random(uint64_t seed);
uint64_t test_random(void);
int64_t test_random_between(int64_t low, int64_t high); /* Both included. */
float test_random_float(void);                          /* In [-1, 1). */

/* A new, empty folder that is removed when the test ends. */
const char *test_folder(void);

/* Writes a file in that folder, and returns its path. */
const char *test_write_file(const char *name, const void *data, size_t size);
