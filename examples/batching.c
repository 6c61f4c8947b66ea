/* usage: batching
 * Eight threads send one number at a time. A batch queue joins them for a function that squares
 * many at once. For a model, tfrt_batch_queue_for_signature takes the place of the callback. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <tfrt_fallback/tfrt_fallback.h>

enum { CLIENTS = 8, REQUESTS = 100, MAX_ROWS = 4 };

typedef struct {
  tfrt_runtime *runtime;
  const tfrt_signature *square;
  int64_t sum;
  tfrt_status status;
  pthread_t thread;
} client;

static tfrt_status square_rows(void *runtime, tfrt_tensor *const *inputs, tfrt_tensor **outputs) {
  const int64_t *numbers = tfrt_tensor_data(inputs[0]);
  size_t rows = tfrt_tensor_count(inputs[0]);
  int64_t squares[MAX_ROWS];
  for (size_t i = 0; i < rows; i++) squares[i] = numbers[i] * numbers[i];
  return tfrt_tensor_create(runtime, TFRT_INT64, tfrt_tensor_dims(inputs[0]), 1, squares,
                            rows * sizeof *squares, &outputs[0]);
}

static void *run_client(void *argument) {
  client *self = argument;
  for (int64_t number = 1; number <= REQUESTS && !self->status; number++) {
    tfrt_tensor *x = NULL, *y = NULL;
    self->status = tfrt_tensor_create(self->runtime, TFRT_INT64, (int64_t[]){1}, 1, &number,
                                      sizeof number, &x);
    if (!self->status) self->status = tfrt_signature_run(self->square, NULL, &x, 1, &y, 1);
    if (y) self->sum += *(const int64_t *)tfrt_tensor_data(y);
    tfrt_tensor_release(x);
    tfrt_tensor_release(y);
  }
  return NULL;
}

static tfrt_status serve(tfrt_runtime *runtime, const tfrt_batch_queue *queue) {
  client clients[CLIENTS];
  int count = 0;
  for (; count < CLIENTS; count++) {
    clients[count] = (client){runtime, tfrt_batch_queue_signature(queue)};
    if (pthread_create(&clients[count].thread, NULL, run_client, &clients[count]) != 0) break;
  }
  tfrt_status status = NULL;
  int64_t sum = 0;
  for (int i = 0; i < count; i++) {
    pthread_join(clients[i].thread, NULL);
    sum += clients[i].sum;
    tfrt_status_release(status ? clients[i].status : NULL);
    if (!status) status = clients[i].status;
  }
  tfrt_batch_counters counters = {sizeof counters};
  tfrt_batch_queue_read_counters(queue, &counters);
  printf("sum %" PRId64 " from %" PRIu64 " requests in %" PRIu64 " batches\n", sum,
         counters.requests, counters.batches);
  return status;
}

int main(void) {
  tfrt_runtime *runtime = NULL;
  tfrt_batch_queue *queue = NULL;
  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  tfrt_batch_callback callback = {sizeof callback, square_rows, runtime, .input_count = 1,
                                  .output_count = 1};
  tfrt_batch_options options = {sizeof options, .max_batch_size = MAX_ROWS, .timeout_ns = 100000};
  if (!status) status = tfrt_batch_queue_create(runtime, &callback, &options, &queue);
  if (!status) status = serve(runtime, queue);

  if (status) fprintf(stderr, "%s\n", tfrt_status_message(status));
  int exit_code = status != NULL;
  tfrt_status_release(status);
  tfrt_batch_queue_release(queue);
  tfrt_runtime_release(runtime);
  return exit_code;
}
