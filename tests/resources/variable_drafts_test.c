/* A variable's drafts, alone and under readers. */
#include "resources/variable.h"
#include "support/op_test.h"

enum { COUNT = 1024, STEPS = 4000, READERS = 2 };

static void release_object(void *object) { tfrt_object_release(object); }

static tfrt_variable *make_variable(void) {
  tfrt_resource *resource;
  ASSERT_OK(tfrt_resource_create(test_memory(), &tfrt_variable_class, (tfrt_bytes){0},
                                 (tfrt_bytes){0}, &resource));
  test_defer(release_object, resource);
  ASSERT_OK(tfrt_variable_assign((tfrt_variable *)resource, tfrt_memory_pool(test_memory()),
                                 ZEROS(TFRT_INT64, DIMS(COUNT)), false));
  return (tfrt_variable *)resource;
}

/* Moves one unit between two elements, so that every whole value adds up to zero. */
static const tfrt_tensor *transfer(tfrt_variable *variable, int64_t from, int64_t to) {
  tfrt_pool *pool = tfrt_memory_pool(tfrt_memory_of(variable));
  tfrt_tensor *draft;
  tfrt_resource_lock(&variable->resource);
  tfrt_status status = tfrt_variable_draft(variable, pool, &draft);
  if (!status) {
    ((int64_t *)draft->data)[from]--;
    ((int64_t *)draft->data)[to]++;
    status = tfrt_variable_publish_draft(variable, pool, draft,
                                         (tfrt_runs){(int64_t[]){from, to}, 2, 1});
  }
  tfrt_resource_unlock(&variable->resource);
  ASSERT_OK(status);
  return draft;
}

START_TEST(sparse_updates_copy_only_what_changed) {
  tfrt_variable *variable = make_variable();
  transfer(variable, 0, 1);
  const tfrt_tensor *first = transfer(variable, 0, 2);
  transfer(variable, 0, 3);
  /* A mark in the idle buffer survives only if no whole copy is made. */
  ((int64_t *)variable->spare->data)[COUNT - 1] = 77;
  ck_assert_ptr_eq(transfer(variable, 0, 4), first);
  const int64_t *values = first->data;
  ck_assert_int_eq(values[COUNT - 1], 77);
  ck_assert_int_eq(values[0], -4);
  ck_assert_int_eq(values[1] + values[2] + values[3] + values[4], 4);
}
END_TEST

START_TEST(a_buffer_that_is_being_read_is_not_reused) {
  tfrt_variable *variable = make_variable();
  transfer(variable, 0, 1);
  tfrt_tensor *snapshot = tfrt_variable_read(variable);
  for (int i = 0; i < 3; i++) transfer(variable, 0, 1);
  ck_assert_int_eq(((int64_t *)snapshot->data)[1], 1);
  tfrt_tensor_release(snapshot);
}
END_TEST

typedef struct {
  tfrt_variable *variable;
  pthread_barrier_t start;
  atomic_bool is_done;
  atomic_int torn;
} race;

static void *keep_reading(void *argument) {
  race *shared = argument;
  pthread_barrier_wait(&shared->start);
  do {
    tfrt_tensor *value = tfrt_variable_read(shared->variable);
    int64_t sum = 0;
    for (int i = 0; i < COUNT; i++) sum += ((int64_t *)value->data)[i];
    shared->torn += sum != 0;
    tfrt_tensor_release(value);
  } while (!shared->is_done);
  return NULL;
}

START_TEST(readers_never_see_half_an_update) {
  race shared = {.variable = make_variable()};
  pthread_t readers[READERS];
  pthread_barrier_init(&shared.start, NULL, READERS + 1);
  for (int i = 0; i < READERS; i++) pthread_create(&readers[i], NULL, keep_reading, &shared);
  pthread_barrier_wait(&shared.start);
  for (int i = 0; i < STEPS; i++) transfer(shared.variable, 0, test_random_between(1, COUNT - 1));
  shared.is_done = true;
  for (int i = 0; i < READERS; i++) pthread_join(readers[i], NULL);
  pthread_barrier_destroy(&shared.start);
  ck_assert_int_eq(shared.torn, 0);
  ck_assert_int_eq(*(int64_t *)tfrt_variable_value(shared.variable)->data, -STEPS);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, sparse_updates_copy_only_what_changed);
  tcase_add_test(tests, a_buffer_that_is_being_read_is_not_reused);
  tcase_add_test(tests, readers_never_see_half_an_update);
}
