/* 64 threads send requests of mixed sizes through queues that models share, while requests are
 * cancelled or expire and models are replaced. Each gets exactly one answer, and it is its own.
 * TFRT_STRESS_SCALE=250 makes it a million requests for each number of workers; on a slow machine,
 * set CK_TIMEOUT_MULTIPLIER too. */
#include <stdio.h>

#include "support/program.h"
#include "support/threads.h"

enum { THREADS = 64, MODELS = 3, MAX_ROWS = 11, REQUESTS_PER_RELOAD = 200 };

/* clang-format off */
#define ROWS "tensor<?x2xi64>"
#define FUNCTION(name, op)                                                           \
  "func.func " name "(%x: " ROWS ") -> " ROWS " {\n"                                 \
  "  %y = " op " -> " ROWS "\n"                                                      \
  "  return %y : " ROWS "\n"                                                         \
  "}\n"
#define DOUBLE "\"tf.AddV2\"(%x, %x) : (" ROWS ", " ROWS ")"
#define BATCH(...)                                                                   \
  "\"tf.BatchFunction\"(%x) {num_batch_threads = 2, max_batch_size = 12, "           \
  #__VA_ARGS__ ", operandSegmentSizes = array<i32: 1, 0>} : (" ROWS ")"
#define WHOLE(queue)                                                                 \
  BATCH(f = @f, shared_name = "whole", batching_queue = queue,                       \
        batch_timeout_micros = 100, low_priority_max_batch_size = 12,                \
        low_priority_max_enqueued_batches = 4)

static const char program[] =
    FUNCTION("@whole", WHOLE(""))
    FUNCTION("@aside", WHOLE("aside"))
    FUNCTION("@cut", BATCH(f = @g, shared_name = "cut", batch_timeout_micros = 50,
                           max_enqueued_batches = 30, allowed_batch_sizes = [2, 4],
                           enable_large_batch_splitting = true,
                           batch_padding_policy = "BATCH_DOWN"))
    FUNCTION("@nested", BATCH(f = @inner, shared_name = "outer", batch_timeout_micros = 0))
    FUNCTION("private @inner", WHOLE(""))
    FUNCTION("private @f", DOUBLE)
    FUNCTION("private @g", DOUBLE);
/* clang-format on */

/* A model, and a host's queue in front of one of its signatures. */
typedef struct {
  tfrt_model *model;
  tfrt_batch_queue *queue;
} service;

typedef struct {
  tfrt_runtime *runtime;
  tfrt_resource_manager *manager;
  pthread_mutex_t lock;
  service services[MODELS];
  size_t total;
  atomic_size_t sent, callbacks, started, answered, wrong;
} server;

static void release_service(service held) {
  tfrt_batch_queue_release(held.queue);
  tfrt_model_release(held.model);
}

static void reload(server *all, size_t index) {
  tfrt_model_options options = {sizeof options, .shared_manager = all->manager,
                                .shared_kinds = TFRT_RESOURCE_BATCH_QUEUE};
  tfrt_batch_options batching = {sizeof batching, .max_batch_size = 8};
  service loaded;
  ASSERT_OK(tfrt_model_load_from_memory(all->runtime, program, sizeof program - 1, &options,
                                        &loaded.model));
  ASSERT_OK(tfrt_batch_queue_for_signature(test_signature(loaded.model, "whole"), &batching,
                                           &loaded.queue));
  pthread_mutex_lock(&all->lock);
  service old = all->services[index];
  all->services[index] = loaded;
  pthread_mutex_unlock(&all->lock);
  release_service(old);
}

static service hold_service(server *all, size_t index) {
  pthread_mutex_lock(&all->lock);
  service held = {tfrt_model_retain(all->services[index].model),
                  tfrt_batch_queue_retain(all->services[index].queue)};
  pthread_mutex_unlock(&all->lock);
  return held;
}

static void count_callback(void *callbacks, tfrt_future *future) {
  (void)future;
  ++*(atomic_size_t *)callbacks;
}

/* Returns whether the outcome is one that the request could have. */
static bool send_request(server *all, size_t number, uint64_t *random) {
  service held = hold_service(all, test_next_random(random, MODELS));
  const tfrt_signature *signature = tfrt_model_signature(held.model, test_next_random(random, 5));
  if (!signature) signature = tfrt_batch_queue_signature(held.queue);
  int64_t dims[] = {test_next_random(random, MAX_ROWS) + 1, 2}, values[2 * MAX_ROWS];
  size_t count = 2 * (size_t)dims[0];
  for (size_t i = 0; i < count; i++) values[i] = (int64_t)(number * 100 + i);
  tfrt_run_options options = {sizeof options, .priority = test_next_random(random, 8) == 0};
  if (test_next_random(random, 8) == 0) options.timeout_ns = test_next_random(random, 1000000) + 1;
  bool cancels = false;

  tfrt_tensor *x, *y = NULL;
  tfrt_future *future = NULL;
  if (tfrt_tensor_wrap(all->runtime, TFRT_INT64, dims, 2, values, count * sizeof *values, NULL,
                       NULL, &x)) {
    return false;
  }
  tfrt_status status = test_next_random(random, 2)
                           ? tfrt_signature_run(signature, &options, &x, 1, &y, 1)
                           : tfrt_signature_start(signature, &options, &x, 1, &future);
  release_service(held);
  if (future) {
    all->started++;
    if (tfrt_future_on_ready(future, count_callback, &all->callbacks)) return false;
    cancels = test_next_random(random, 4) == 0;
    if (cancels) tfrt_future_wait_for(future, test_next_random(random, 500000) + 1);
    if (cancels) tfrt_future_cancel(future);
    status = tfrt_future_outputs(future, &y, 1);
  }
  memset(values, 0, sizeof values); /* ThreadSanitizer reports a batch that still reads them. */

  tfrt_code code = tfrt_status_code(status);
  bool is_right = y ? tfrt_dims_equal(y->rank, y->dims, 2, dims)
                    : code == TFRT_UNAVAILABLE || (code == TFRT_CANCELLED && cancels) ||
                          (code == TFRT_DEADLINE_EXCEEDED && options.timeout_ns);
  for (size_t i = 0; y && is_right && i < count; i++) {
    is_right = ((const int64_t *)y->data)[i] == 2 * (int64_t)(number * 100 + i);
  }
  if (!is_right) fprintf(stderr, "request %zu: %s\n", number, tfrt_status_message(status));
  all->answered += y != NULL;
  tfrt_status_release(status);
  tfrt_future_release(future);
  tfrt_tensor_release(x);
  tfrt_tensor_release(y);
  return is_right;
}

static void run_client(void *context, size_t thread) {
  server *all = context;
  uint64_t random = thread;
  for (size_t number; (number = all->sent++) < all->total;) {
    if (number % REQUESTS_PER_RELOAD == 0) reload(all, test_next_random(&random, MODELS));
    all->wrong += !send_request(all, number, &random);
  }
}

static void check_at_rest(void *batches, const tfrt_batch_counters *counters) {
  ck_assert(counters->waiting_rows == 0 && counters->running_batches == 0);
  *(uint64_t *)batches += counters->batches;
}

START_TEST(each_request_gets_one_answer_and_it_is_its_own) {
  static server all;
  all = (server){.lock = PTHREAD_MUTEX_INITIALIZER, .total = test_stress_count(4000)};
  tfrt_runtime_options options = {sizeof options, .worker_count = test_worker_setting(_i)};
  ASSERT_OK(tfrt_runtime_create(&options, &all.runtime));
  ASSERT_OK(tfrt_resource_manager_create(all.runtime, &all.manager));
  for (size_t i = 0; i < MODELS; i++) reload(&all, i);
  test_run_threads(THREADS, run_client, &all);

  uint64_t batches = 0;
  ASSERT_OK(tfrt_model_batch_counters(all.services[0].model, check_at_rest, &batches));
  for (size_t i = 0; i < MODELS; i++) release_service(all.services[i]);
  tfrt_resource_manager_release(all.manager);
  tfrt_runtime_release(all.runtime);
  ck_assert_uint_eq(all.wrong, 0);
  ck_assert_uint_eq(all.callbacks, all.started);
  ck_assert_uint_gt(all.answered, all.total / 4);
  ck_assert_uint_gt(batches, 0);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, each_request_gets_one_answer_and_it_is_its_own, 0,
                      TEST_WORKER_SETTINGS);
}
