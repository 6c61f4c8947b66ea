/* A queue for each signature that gets a request, and the report of every queue's counters. */
#include "batching.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
  const tfrt_signature *signature;
  tfrt_batch_queue *queue;
} front;

struct batching {
  const settings *given;
  front *fronts;
  size_t count;
};

batching *batching_create(const settings *given) {
  batching *self = allocate(1, sizeof *self);
  self->given = given;
  return self;
}

tfrt_status batching_apply(batching *self, const tfrt_signature **signature) {
  const settings *given = self->given;
  if (!given->batch_requests && !given->batch_rows && given->batch_wait == 0) return NULL;
  size_t i = 0;
  while (i < self->count && self->fronts[i].signature != *signature) i++;
  if (i == self->count) {
    tfrt_batch_options options = {sizeof options, .max_batch_size = (size_t)given->batch_rows,
                                  .timeout_ns = (int64_t)(given->batch_wait * 1e9),
                                  .max_waiting_batches = SIZE_MAX}; /* --concurrency limits that. */
    front added = {*signature};
    TRY(tfrt_batch_queue_for_signature(*signature, &options, &added.queue));
    self->fronts = checked(reallocarray(self->fronts, self->count + 1, sizeof *self->fronts));
    self->fronts[self->count++] = added;
  }
  *signature = tfrt_batch_queue_signature(self->fronts[i].queue);
  return NULL;
}

const tfrt_batch_queue *batching_queue(const batching *self, size_t index) {
  return index < self->count ? self->fronts[index].queue : NULL;
}

static double mean(uint64_t total, uint64_t count) {
  return count ? (double)total / (double)count : 0;
}

static void print_counters(void *kind, const tfrt_batch_counters *counters) {
  fprintf(stderr,
          "%s '%s'%s%s%s: %" PRIu64 " requests, %" PRIu64 " refused, %" PRIu64
          " cancelled; %" PRIu64
          " batches, of %.1f rows and %.1f of padding on average; "
          "waited %.1f us on average, %.1f at most\n",
          (const char *)kind, counters->name, *counters->queue ? ", queue '" : "", counters->queue,
          *counters->queue ? "'" : "", counters->requests, counters->refusals,
          counters->cancellations, counters->batches, mean(counters->rows, counters->batches),
          mean(counters->padding_rows, counters->batches),
          mean(counters->total_wait_ns, counters->requests - counters->cancellations) / 1e3,
          (double)counters->longest_wait_ns / 1e3);
}

void batching_destroy(batching *self, const tfrt_model *model) {
  if (!self) return;
  bool prints = self->given->batch_counters && model;
  if (prints)
    tfrt_status_release(tfrt_model_batch_counters(model, print_counters, "BatchFunction"));
  for (size_t i = 0; i < self->count; i++) {
    tfrt_batch_counters counters = {sizeof counters};
    tfrt_batch_queue_read_counters(self->fronts[i].queue, &counters);
    counters.name = tfrt_signature_name(self->fronts[i].signature);
    if (prints) print_counters("signature", &counters);
    tfrt_batch_queue_release(self->fronts[i].queue);
  }
  free(self->fronts);
  free(self);
}
