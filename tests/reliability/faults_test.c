/* Fails the nth allocation, thread or read, for every n. Each failure must be reported as what it
 * is, or be made up for; nothing may leak; and the runtime and the model must work afterwards. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "support/threads.h"
#include "support/workloads.h"

typedef enum { ALLOCATION, ARENA, THREAD, OPEN, READ, FAULT_KINDS } fault;

static const char *const fault_names[] = {"allocation", "arena or scratch", "thread", "open",
                                          "read"};

static _Atomic fault armed = FAULT_KINDS;
static atomic_long calls_left;
static atomic_bool keeps_failing;

static bool fails(fault kind) {
  if (armed != kind) return false;
  long left = calls_left--;
  return keeps_failing ? left <= 0 : left == 0;
}

/* If set, only calls from places in the code that have not failed yet are counted. */
static bool seeks_new_places;
static const void *failed_places[4096];
static size_t failed_place_count;

static bool arena_fails(const void *place) {
  if (!seeks_new_places) return fails(ARENA);
  if (armed != ARENA || calls_left < 0) return false;
  for (size_t i = 0; i < failed_place_count; i++) {
    if (failed_places[i] == place) return false;
  }
  ck_assert_uint_lt(failed_place_count, TFRT_COUNT_OF(failed_places));
  failed_places[failed_place_count++] = place;
  return fails(ARENA);
}

#define WRAP(type, name, parameters) \
  type __real_##name parameters;     \
  type __wrap_##name parameters;     \
  type __wrap_##name parameters

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attrs, void *(*run)(void *), void *argument)) {
  return fails(THREAD) ? EAGAIN : __real_pthread_create(thread, attrs, run, argument);
}

/* The library creates no file, so it passes no mode. */
WRAP(int, open, (const char *path, int flags)) {
  if (!fails(OPEN)) return __real_open(path, flags);
  errno = EMFILE;
  return -1;
}

WRAP(ssize_t, pread, (int descriptor, void *buffer, size_t size, off_t offset)) {
  if (!fails(READ)) return __real_pread(descriptor, buffer, size, offset);
  errno = EIO;
  return -1;
}

/* Messages come from here. */
WRAP(void *, malloc, (size_t size)) {
  return armed == ALLOCATION && keeps_failing && calls_left < 0 ? NULL : __real_malloc(size);
}

/* A pool that keeps nothing shows the allocator every tensor. */
WRAP(void, tfrt_pool_init, (tfrt_pool * pool, tfrt_memory *memory, size_t capacity)) {
  __real_tfrt_pool_init(pool, memory, keeps_failing ? capacity : 0);
}

/* Any of these could be the one that needs a new chunk. */
WRAP(void *, tfrt_arena_allocate, (tfrt_arena * arena, size_t count, size_t size)) {
  return arena_fails(__builtin_return_address(0)) ? NULL
                                                  : __real_tfrt_arena_allocate(arena, count, size);
}

WRAP(char *, tfrt_arena_copy, (tfrt_arena * arena, const void *data, size_t size)) {
  return arena_fails(__builtin_return_address(0)) ? NULL
                                                  : __real_tfrt_arena_copy(arena, data, size);
}

WRAP(void *, tfrt_scratch, (tfrt_context * context, size_t count, size_t size)) {
  return arena_fails(__builtin_return_address(0)) ? NULL
                                                  : __real_tfrt_scratch(context, count, size);
}

TFRT_PRINTF(2) char *__wrap_tfrt_arena_format(tfrt_arena *arena, const char *format, ...);
char *__wrap_tfrt_arena_format(tfrt_arena *arena, const char *format, ...) {
  if (arena_fails(__builtin_return_address(0))) return NULL;
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return __real_tfrt_arena_copy(arena, text, strlen(text));
}

WRAP(bool, tfrt_arena_grow, (tfrt_arena * arena, void *items, size_t *capacity, size_t size)) {
  return !arena_fails(__builtin_return_address(0)) &&
         __real_tfrt_arena_grow(arena, items, capacity, size);
}

WRAP(tfrt_status, tfrt_arena_defer, (tfrt_arena * arena, void (*run)(void *), void *object)) {
  if (!arena_fails(__builtin_return_address(0))) return __real_tfrt_arena_defer(arena, run, object);
  run(object);
  return tfrt_out_of_memory();
}

static void *allocate(void *memory, size_t size) {
  return fails(ALLOCATION) ? NULL : tfrt_allocate(memory, 1, size);
}

static void deallocate(void *memory, void *pointer, size_t size) {
  (void)memory;
  (void)size;
  tfrt_free(pointer);
}

static const char *fallback = "off";

static tfrt_status create_runtime(tfrt_memory *memory, int32_t workers,
                                  tfrt_runtime **out_runtime) {
  tfrt_runtime_options options = {sizeof options,           .user_data = memory,
                                  .worker_count = workers,  .allocate = allocate,
                                  .deallocate = deallocate, .fallback = fallback};
  return tfrt_runtime_create(&options, out_runtime);
}

static size_t open_file_count(void) {
  DIR *folder = opendir("/proc/self/fd");
  size_t count = 0;
  while (folder && readdir(folder)) count++;
  if (folder) closedir(folder);
  return count;
}

/* Returns whether the workload got as far as call `n`. */
static bool fail_once(const test_workload *workload, fault kind, long n, int32_t workers) {
  tfrt_memory *memory;
  ASSERT_OK(tfrt_memory_create(NULL, &memory));
  tfrt_runtime *runtime = NULL;
  tfrt_model *model = NULL;
  tfrt_future *future;
  calls_left = n;
  armed = kind;
  tfrt_status status = create_runtime(memory, workers, &runtime);
  if (!status) status = tfrt_model_load(runtime, workload->path, NULL, &model);
  if (!status) status = test_workload_run(workload, model);
  if (!status) status = test_workload_start(workload, model, NULL, &future);
  if (!status) status = test_workload_finish(workload, model, future);
  armed = FAULT_KINDS;
  bool was_reached = calls_left < 0;

  tfrt_code code = tfrt_status_code(status);
  if (code && (!was_reached || code != (kind == READ ? TFRT_DATA_LOSS : TFRT_RESOURCE_EXHAUSTED))) {
    ck_abort_msg("%s, %s %ld: %s: %s", workload->path, fault_names[kind], n, tfrt_code_name(code),
                 tfrt_status_message(status));
  }
  tfrt_status_release(status);
  status = model     ? test_workload_run(workload, model)
           : runtime ? test_workload_round(workload, runtime)
                     : NULL;
  ck_assert_msg(!status, "%s, after %s %ld: %s", workload->path, fault_names[kind], n,
                tfrt_status_message(status));
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
  /* A worker may hold the last reference. */
  int64_t deadline = tfrt_now() + (int64_t)20e9;
  while (workers != TFRT_NO_WORKERS && tfrt_memory_in_use(memory) && tfrt_now() < deadline)
    sched_yield();
  ck_assert_msg(!tfrt_memory_in_use(memory), "%s, %s %ld: %zu bytes leaked", workload->path,
                fault_names[kind], n, tfrt_memory_in_use(memory));
  tfrt_memory_release(memory);
  return was_reached;
}

static void fail_each(test_workload workload, fault kind, int32_t workers, long step) {
  size_t files = open_file_count();
  long n = 0;
  while (fail_once(&workload, kind, n, workers)) n += step;
  ck_assert_int_gt(n, 0);
  ck_assert_uint_eq(open_file_count(), files);
  printf("%s: %ld times, %s\n", workload.path, n / step, fault_names[kind]);
}

/* A sample of the calls, which TFRT_STRESS_SCALE makes denser until it has all. */
static long step_of(size_t usual) { return (long)TFRT_MAX(usual / test_stress_count(1), 1); }

START_TEST(any_one_allocation_may_fail) {
  fail_each(test_workload_at(_i), ALLOCATION, TFRT_NO_WORKERS, 1);
}
END_TEST

START_TEST(memory_may_run_out_for_good) {
  keeps_failing = true;
  fail_each(test_workload_at(_i), ALLOCATION, 2, step_of(11));
  keeps_failing = false;
}
END_TEST

START_TEST(any_allocation_from_an_arena_may_fail) {
  fail_each(test_workload_at(_i), ARENA, TFRT_NO_WORKERS, step_of(199));
}
END_TEST

START_TEST(every_place_that_uses_an_arena_may_fail) {
  seeks_new_places = true;
  for (int i = 0; i < TEST_WORKLOADS; i++) {
    test_workload workload = test_workload_at(i);
    while (fail_once(&workload, ARENA, 0, TFRT_NO_WORKERS)) {
    }
  }
  seeks_new_places = false;
  printf("%zu places failed\n", failed_place_count);
  ck_assert_uint_gt(failed_place_count, 100);
}
END_TEST

START_TEST(any_thread_may_be_refused) {
  keeps_failing = _i % 2;
  fail_each(test_workload_at(_i / 2), THREAD, 3, 1);
  keeps_failing = false;
}
END_TEST

START_TEST(any_file_may_fail_to_open_or_read) {
  fail_each(test_workload_at(_i), OPEN, TFRT_NO_WORKERS, 1);
  fail_each(test_workload_at(_i), READ, TFRT_NO_WORKERS, 1);
}
END_TEST

START_TEST(any_allocation_around_the_fallback_may_fail) {
  fallback = getenv("TFRT_TEST_LIBTENSORFLOW");
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  test_workload workload = {TEST_DATA "/falls_back.mlir",
                            {F32(DIMS(2), 4, 8), STRINGS(SCALAR, "0.5")},
                            F32(DIMS(2), 1, 3)};
  /* TensorFlow keeps some files open from its first use on. */
  ck_assert(!fail_once(&workload, ALLOCATION, LONG_MAX, TFRT_NO_WORKERS));
  fail_each(workload, ALLOCATION, TFRT_NO_WORKERS, step_of(7));
  fail_each(workload, ARENA, TFRT_NO_WORKERS, step_of(199));
  fallback = "off";
}
END_TEST

void add_tests(TCase *tests) {
  const char *library = getenv("TFRT_TEST_LIBTENSORFLOW");
  if (library && *library) tcase_add_test(tests, any_allocation_around_the_fallback_may_fail);
  tcase_add_loop_test(tests, any_one_allocation_may_fail, 0, TEST_WORKLOADS);
  tcase_add_loop_test(tests, memory_may_run_out_for_good, 0, TEST_WORKLOADS);
  tcase_add_loop_test(tests, any_allocation_from_an_arena_may_fail, 0, TEST_WORKLOADS);
  tcase_add_test(tests, every_place_that_uses_an_arena_may_fail);
  tcase_add_loop_test(tests, any_thread_may_be_refused, 0, 2 * TEST_WORKLOADS);
  tcase_add_loop_test(tests, any_file_may_fail_to_open_or_read, 0, TEST_WORKLOADS);
}
