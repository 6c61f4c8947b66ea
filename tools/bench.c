/* The `bench` command: clients in a closed loop, each timing its own calls. */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"
#include "observation.h"
#include "request_source.h"

enum { CACHE_LINE_PAIR = 128 }; /* The CPU fetches lines two at a time. */

/* Clients only read this while they are measured. */
typedef struct {
  host owner;
  request *requests;
  size_t request_count, most_outputs;
  pthread_barrier_t warmed_up;
} workload;

typedef struct {
  alignas(CACHE_LINE_PAIR) workload *work;
  pthread_t thread;
  bool is_first;
  size_t next;
  int64_t start_ns, end_ns;
  tfrt_status error;
  histogram latencies;
} client;

static void *allocate_lines(size_t size) {
  size += CACHE_LINE_PAIR - size % CACHE_LINE_PAIR;
  return memset(checked(aligned_alloc(CACHE_LINE_PAIR, size)), 0, size);
}

/* One reading of the clock ends a request and starts the next. */
static tfrt_status call_for(client *self, double seconds, tfrt_tensor **outputs) {
  const workload *work = self->work;
  int64_t now = self->start_ns = now_ns(), deadline = now + (int64_t)(seconds * 1e9);
  do {
    const request *next = &work->requests[self->next];
    TRY(tfrt_signature_run(next->signature, &work->owner.run_options, next->inputs,
                           next->input_count, outputs, next->output_count));
    for (size_t i = 0; i < next->output_count; i++) tfrt_tensor_release(outputs[i]);
    if (++self->next == work->request_count) self->next = 0;
    int64_t before = now;
    now = now_ns();
    histogram_add(&self->latencies, now - before);
  } while (now < deadline);
  self->end_ns = now;
  return NULL;
}

static void *run_client(void *argument) {
  client *self = argument;
  double seconds = self->work->owner.given->seconds;
  tfrt_tensor **outputs = allocate_lines(self->work->most_outputs * sizeof(tfrt_tensor *));
  self->error = call_for(self, fmin(seconds / 4, 1), outputs);
  memset(&self->latencies, 0, sizeof self->latencies);
  if (self->is_first && !self->error) self->error = observation_start(&self->work->owner);
  pthread_barrier_wait(&self->work->warmed_up);
  if (!self->error) self->error = call_for(self, seconds, outputs);
  free(outputs);
  return NULL;
}

static void print_figures(const workload *work, const histogram *latencies, double seconds) {
  static const struct {
    const char *name;
    double fraction;
  } quantiles[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p999", 0.999}, {"max", 1}};
  const settings *given = work->owner.given;
  const char *instruction_set = tfrt_runtime_instruction_set(work->owner.runtime);
  size_t workers = tfrt_runtime_worker_count(work->owner.runtime);
  uint64_t count = histogram_total(latencies);
  if (given->json) {
    printf("{\"requests_per_second\": %.3f", (double)count / seconds);
    for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
      printf(", \"%s_us\": %.4f", quantiles[i].name,
             histogram_quantile(latencies, quantiles[i].fraction) / 1000);
    }
    printf(", \"requests\": %" PRIu64 ", \"seconds\": %.6f, \"clients\": %" PRId64
           ", \"threads\": %zu, \"instruction_set\": \"%s\"}\n",
           count, seconds, given->clients, workers, instruction_set);
    return;
  }
  printf("Setup       --clients %" PRId64 " --threads %zu --instruction-set %s\n", given->clients,
         workers, instruction_set);
  printf("Throughput  %.1f requests/s (%" PRIu64 " in %.2f s)\nLatency   ", (double)count / seconds,
         count, seconds);
  for (size_t i = 0; i < COUNT_OF(quantiles); i++) {
    printf("%s %s %s", i ? "," : " ", quantiles[i].name,
           format_duration(histogram_quantile(latencies, quantiles[i].fraction)).text);
  }
  fputs("\n\n", stdout);
  histogram_draw(latencies, stdout);
}

static tfrt_status summarise(const workload *work, client *clients, size_t count) {
  client *all = &clients[0];
  for (size_t i = 1; i < count; i++) {
    histogram_merge(&all->latencies, &clients[i].latencies);
    if (clients[i].start_ns < all->start_ns) all->start_ns = clients[i].start_ns;
    if (clients[i].end_ns > all->end_ns) all->end_ns = clients[i].end_ns;
    if (!all->error) all->error = tfrt_status_retain(clients[i].error);
    tfrt_status_release(clients[i].error);
  }
  if (!all->error)
    print_figures(work, &all->latencies, (double)(all->end_ns - all->start_ns) / 1e9);
  return all->error;
}

/* The first client is this thread. */
static int measure(workload *work) {
  size_t count = (size_t)work->owner.given->clients;
  client *clients = allocate_lines(count * sizeof *clients);
  pthread_barrier_init(&work->warmed_up, NULL, (unsigned)count);
  for (size_t i = 0; i < count; i++) {
    clients[i].work = work;
    clients[i].is_first = i == 0;
    clients[i].next = i % work->request_count;
    int error = i ? pthread_create(&clients[i].thread, NULL, run_client, &clients[i]) : 0;
    /* Those that have started would wait for this one for ever. */
    if (error)
      _Exit(report(INVALID("cannot start client %zu: %s", i, strerror(error)), EXIT_CANNOT_RUN));
  }
  run_client(&clients[0]);
  for (size_t i = 1; i < count; i++) pthread_join(clients[i].thread, NULL);
  pthread_barrier_destroy(&work->warmed_up);
  tfrt_status status = summarise(work, clients, count);
  free(clients);
  return status ? report(tfrt_status_annotate(status, "a request failed"), EXIT_REQUEST_FAILED)
                : EXIT_OK;
}

static tfrt_status read_requests(workload *work, request_source *source) {
  buffer list = {0};
  while (!request_source_finished(source)) {
    sourced_request next;
    TRY(request_source_next(source, &work->owner, /*may_wait=*/true, &next));
    if (next.error) {
      return tfrt_status_annotate(next.error, "%s, line %zu", source->reader.name, next.line);
    }
    if (!next.exists) continue;
    buffer_append(&list, &next.parsed, sizeof next.parsed);
    work->requests = (request *)list.data;
    work->request_count++;
    if (next.parsed.output_count > work->most_outputs)
      work->most_outputs = next.parsed.output_count;
  }
  return work->request_count ? NULL : INVALID("%s holds no request", source->reader.name);
}

int bench_command(const settings *given) {
  workload work = {0};
  request_source source;
  tfrt_status status = observation_check_files(given);
  if (!status) status = request_source_init(&source, given);
  if (status) return report(status, EXIT_CANNOT_RUN);
  int exit_status = EXIT_OK;
  status = host_init(&work.owner, given);
  if (!status) {
    status = read_requests(&work, &source);
    if (!status) exit_status = measure(&work);
    if (!status && exit_status == EXIT_OK) status = observation_finish(&work.owner);
    for (size_t i = 0; i < work.request_count; i++) request_deinit(&work.requests[i]);
    free(work.requests);
    host_deinit(&work.owner);
  }
  request_source_deinit(&source);
  return status ? report(status, EXIT_CANNOT_RUN) : exit_status;
}
