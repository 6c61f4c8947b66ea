/* Counters, as structs and as Prometheus text. */
#include <inttypes.h>

#include "api/model.h"
#include "api/options.h"
#include "base/quote.h"
#include "executor/recorder.h"

void tfrt_runtime_read_counters(const tfrt_runtime *runtime, tfrt_runtime_counters *out_counters) {
  const tfrt_tally *tally = &tfrt_executor_recorder(runtime->engine.executor)->tally;
  tfrt_runtime_counters now = {
      sizeof now, tfrt_runtime_worker_count(runtime), tfrt_runtime_memory_in_use(runtime),
      tfrt_tally_read(tally, TFRT_COUNT_STEALS), tfrt_tally_read(tally, TFRT_COUNT_SLEEPS)};
  tfrt_struct_fill(out_counters, &now, sizeof now);
}

void tfrt_model_read_counters(const tfrt_model *model, tfrt_model_counters *out_counters) {
  uint64_t failures = tfrt_tally_read(&model->tally, TFRT_COUNT_FAILURES);
  tfrt_model_counters now = {
      sizeof now, tfrt_tally_read(&model->tally, TFRT_COUNT_SUCCESSES) + failures, failures};
  tfrt_struct_fill(out_counters, &now, sizeof now);
}

typedef struct {
  const char *name, *help;
  size_t offset;
} metric;

/* A name that ends in "_total" is a counter's, and any other a gauge's. */
#define METRIC(type, field, name, help) \
  { name, help, offsetof(tfrt_##type##_counters, field) }

static const metric runtime_metrics[] = {
    METRIC(runtime, workers, "workers", "Worker threads."),
    METRIC(runtime, memory_bytes, "memory_bytes", "Memory held by models, tensors and caches."),
    METRIC(runtime, steals, "steals_total", "Tasks that one thread took from another."),
    METRIC(runtime, sleeps, "sleeps_total", "Times that a worker or a caller went to sleep."),
    {0}};
static const metric model_metrics[] = {
    METRIC(model, requests, "requests_total", "Requests that have ended."),
    METRIC(model, failures, "request_failures_total", "Requests that have failed."),
    {0}};
static const metric queue_metrics[] = {
    METRIC(batch, requests, "batch_requests_total", "Requests that the queue accepted."),
    METRIC(batch, refusals, "batch_refusals_total", "Requests refused for want of room."),
    METRIC(batch, cancellations, "batch_cancellations_total",
           "Requests that stopped while they waited."),
    METRIC(batch, padding_rows, "batch_padding_rows_total", "Rows of padding."),
    METRIC(batch, total_wait_ns, "batch_wait_seconds_total", "Time that requests have waited."),
    METRIC(batch, longest_wait_ns, "batch_longest_wait_seconds",
           "The longest that a request has waited."),
    METRIC(batch, waiting_rows, "batch_waiting_rows", "Rows that wait now."),
    METRIC(batch, running_batches, "batch_running", "Batches that run now."),
    {0}};

typedef struct {
  const char *labels; /* Without the braces. */
  const void *counters;
} sample;

typedef TFRT_VECTOR(sample) sample_list;

/* The samples of one metric must stand together, so all are read first. */
typedef struct {
  tfrt_arena arena;
  const char *source;
  sample_list models, queues;
  tfrt_status status;
} survey;

static void add_sample(survey *self, sample_list *list, const char *const labels[][2],
                       const void *counters) {
  tfrt_text text = tfrt_text_make(self->arena.memory);
  for (size_t i = 0; labels[i][0]; i++) {
    tfrt_text_format(&text, "%s%s=\"", i ? "," : "", labels[i][0]);
    tfrt_text_escape(&text, labels[i][1], TFRT_QUOTE_PROMETHEUS);
    tfrt_text_add(&text, "\"");
  }
  sample added = {tfrt_arena_copy(&self->arena, text.data, text.size),
                  tfrt_arena_copy(&self->arena, counters, *(const size_t *)counters)};
  bool has_memory = !text.failed && added.labels && added.counters;
  self->status = tfrt_status_first(
      self->status, has_memory ? TFRT_PUSH(&self->arena, list, added) : tfrt_out_of_memory());
  tfrt_text_deinit(&text);
}

static void add_queue(void *user_data, const tfrt_batch_counters *counters) {
  survey *self = user_data;
  const char *const labels[][2] = {{"model", self->source},
                                   {"container", counters->container},
                                   {"shared_name", counters->name},
                                   {"queue", counters->queue},
                                   {NULL}};
  add_sample(self, &self->queues, labels, counters);
}

static tfrt_status add_source(survey *self, const tfrt_metrics_source *given) {
  tfrt_metrics_source source;
  TFRT_TRY(tfrt_options_read(given, &source, sizeof source));
  TFRT_REQUIRE(source.name && !source.model != !source.queue,
               "a source of metrics needs a name, and either a model or a queue");
  self->source = source.name;
  if (source.queue) {
    tfrt_batch_counters counters = {sizeof counters};
    tfrt_batch_queue_read_counters(source.queue, &counters);
    add_queue(self, &counters);
    return NULL;
  }
  tfrt_model_counters counters = {sizeof counters};
  tfrt_model_read_counters(source.model, &counters);
  add_sample(self, &self->models, (const char *const[][2]){{"model", source.name}, {NULL}},
             &counters);
  return tfrt_model_batch_counters(source.model, add_queue, self);
}

static void write_metrics(tfrt_text *text, const metric *metrics, const sample *samples,
                          size_t count) {
  for (const metric *each = metrics; count && each->name; each++) {
    tfrt_text_format(text, "# HELP tfrt_%s %s\n# TYPE tfrt_%s %s\n", each->name, each->help,
                     each->name, strstr(each->name, "_total") ? "counter" : "gauge");
    for (size_t i = 0; i < count; i++) {
      uint64_t value =
          *(const uint64_t *)(const void *)((const char *)samples[i].counters + each->offset);
      tfrt_text_format(text, *samples[i].labels ? "tfrt_%s{%s} " : "tfrt_%s%s ", each->name,
                       samples[i].labels);
      if (strstr(each->name, "_seconds")) {
        tfrt_text_format(text, "%.9f\n", (double)value / 1e9);
      } else {
        tfrt_text_format(text, "%" PRIu64 "\n", value);
      }
    }
  }
}

static void write_batch_sizes(tfrt_text *text, const sample_list *queues) {
  if (queues->count)
    tfrt_text_add(text,
                  "# HELP tfrt_batch_rows Rows in a batch, before padding.\n# TYPE tfrt_batch_rows "
                  "histogram\n");
  for (size_t i = 0; i < queues->count; i++) {
    const tfrt_batch_counters *counters = queues->items[i].counters;
    const char *labels = queues->items[i].labels;
    uint64_t batches = 0;
    for (int bucket = 0; bucket < TFRT_BATCH_SIZE_BUCKETS - 1; bucket++) {
      batches += counters->batches_by_size[bucket];
      tfrt_text_format(text, "tfrt_batch_rows_bucket{%s,le=\"%d\"} %" PRIu64 "\n", labels,
                       1 << bucket, batches);
    }
    tfrt_text_format(text,
                     "tfrt_batch_rows_bucket{%s,le=\"+Inf\"} %" PRIu64
                     "\ntfrt_batch_rows_sum{%s} %" PRIu64 "\ntfrt_batch_rows_count{%s} %" PRIu64
                     "\n",
                     labels, counters->batches, labels, counters->rows, labels, counters->batches);
  }
}

tfrt_status tfrt_metrics_write(const tfrt_runtime *runtime, const tfrt_metrics_source *sources,
                               size_t source_count, tfrt_write_fn *write, void *user_data) {
  tfrt_runtime_counters counters = {sizeof counters};
  tfrt_runtime_read_counters(runtime, &counters);
  survey self = {tfrt_arena_make(runtime->engine.memory)};
  /* The host's header, not ours, says how far apart the sources are. */
  for (size_t i = 0; i < source_count && !self.status; i++) {
    tfrt_status status =
        add_source(&self, (const void *)((const char *)sources + i * sources->struct_size));
    self.status = tfrt_status_first(self.status, status);
  }
  tfrt_text text = tfrt_text_make(self.arena.memory);
  write_metrics(&text, runtime_metrics, &(sample){"", &counters}, 1);
  write_metrics(&text, model_metrics, self.models.items, self.models.count);
  write_metrics(&text, queue_metrics, self.queues.items, self.queues.count);
  write_batch_sizes(&text, &self.queues);
  tfrt_status status = tfrt_status_first(self.status, tfrt_text_status(&text));
  if (!status) write(user_data, text.data, text.size);
  tfrt_text_deinit(&text);
  tfrt_arena_deinit(&self.arena);
  return status;
}
