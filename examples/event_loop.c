/* usage: event_loop tests/data/half_plus_two
 * Drives a runtime with no threads from an epoll loop. Numbers arrive on a pipe, each becomes a
 * request to a batch queue, and the queue's timer decides how long epoll may sleep. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <tfrt_fallback/tfrt_fallback.h>
#include <unistd.h>

static int unanswered;

static void check(tfrt_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", tfrt_status_message(status));
  exit(EXIT_FAILURE);
}

/* Runs within tfrt_runtime_poll, on this thread. Answers may come in any order. */
static void print_answer(void *x, tfrt_future *future) {
  tfrt_tensor *y;
  check(tfrt_future_outputs(future, &y, 1));
  printf("%g gives %g\n", *(const float *)tfrt_tensor_data(x), *(const float *)tfrt_tensor_data(y));
  tfrt_tensor_release(x);
  tfrt_tensor_release(y);
  unanswered--;
}

static void start_request(tfrt_runtime *runtime, const tfrt_signature *signature, float number) {
  tfrt_tensor *x;
  tfrt_future *future;
  check(tfrt_tensor_create(runtime, TFRT_FLOAT32, (int64_t[]){1}, 1, &number, sizeof number, &x));
  check(tfrt_signature_start(signature, NULL, &x, 1, &future));
  unanswered++;
  check(tfrt_future_on_ready(future, print_answer, x));
  tfrt_future_release(future);
}

static void serve(tfrt_runtime *runtime, const tfrt_signature *signature, int source) {
  int poller = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  bool is_open = epoll_ctl(poller, EPOLL_CTL_ADD, source, &event) == 0;
  for (;;) {
    int64_t idle_ns = tfrt_runtime_poll(runtime);
    if (!is_open && !unanswered) break;
    int idle_ms = idle_ns == TFRT_FOREVER ? -1 : (int)((idle_ns + 999999) / 1000000);
    if (epoll_wait(poller, &event, 1, idle_ms) < 1) continue;
    float number;
    is_open = read(source, &number, sizeof number) == sizeof number;
    if (is_open) start_request(runtime, signature, number);
    if (!is_open) epoll_ctl(poller, EPOLL_CTL_DEL, source, NULL);
  }
  close(poller);
}

int main(int argc, char **argv) {
  const float numbers[] = {1, 2, 5};
  int pipe_ends[2];
  if (pipe(pipe_ends) || write(pipe_ends[1], numbers, sizeof numbers) < 0) return EXIT_FAILURE;
  close(pipe_ends[1]);

  tfrt_runtime *runtime;
  tfrt_model *model;
  const tfrt_signature *signature;
  tfrt_batch_queue *queue;
  tfrt_runtime_options no_threads = {sizeof no_threads, .worker_count = TFRT_NO_WORKERS};
  tfrt_batch_options patient = {sizeof patient, .timeout_ns = 5000000};
  check(tfrt_runtime_create(&no_threads, &runtime));
  check(tfrt_model_load(runtime, argc > 1 ? argv[1] : "", NULL, &model));
  check(tfrt_model_find_signature(model, NULL, &signature));
  check(tfrt_batch_queue_for_signature(signature, &patient, &queue));

  serve(runtime, tfrt_batch_queue_signature(queue), pipe_ends[0]);

  tfrt_batch_queue_release(queue);
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
  return EXIT_SUCCESS;
}
