#include "observation.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"

static bool needs_trace(const settings *given) { return given->trace || given->profile; }

tfrt_status observation_start(const host *owner) {
  return needs_trace(owner->given) ? tfrt_trace_start(owner->runtime, 0) : NULL;
}

static tfrt_status cannot_write(const char *path) {
  return INVALID("cannot write '%s': %s", path, strerror(errno));
}

/* The trace or, if that is NULL, the metrics. */
static tfrt_status save(const host *owner, const tfrt_trace *trace, const char *path) {
  FILE *file = fopen(path, "w");
  if (!file) return cannot_write(path);
  tfrt_metrics_source source = {sizeof source, owner->given->model, owner->model};
  tfrt_status status = trace ? tfrt_trace_write(trace, write_to_file, file)
                             : tfrt_metrics_write(owner->runtime, &source, 1, write_to_file, file);
  bool failed = ferror(file);
  return (fclose(file) || failed) && !status ? cannot_write(path) : status;
}

typedef struct {
  const char *op;
  int64_t calls, ns;
} op_time;

static int by_name(const void *a, const void *b) {
  return strcmp(((const op_time *)a)->op, ((const op_time *)b)->op);
}

static int by_time(const void *a, const void *b) {
  int64_t left = ((const op_time *)a)->ns, right = ((const op_time *)b)->ns;
  return (left < right) - (left > right);
}

static void print_profile(const tfrt_trace *trace, FILE *out) {
  op_time *times = allocate(tfrt_trace_event_count(trace) + 1, sizeof *times);
  size_t count = 0, kinds = 0;
  int64_t total_ns = 0;
  const tfrt_event *event;
  for (size_t i = 0; (event = tfrt_trace_event(trace, i)); i++) {
    if (event->kind != TFRT_EVENT_KERNEL) continue;
    times[count++] = (op_time){event->name, 1, event->duration_ns};
    total_ns += event->duration_ns;
  }
  qsort(times, count, sizeof *times, by_name);
  for (size_t i = 0; i < count; i++) {
    if (kinds && by_name(&times[kinds - 1], &times[i]) == 0) {
      times[kinds - 1].calls++;
      times[kinds - 1].ns += times[i].ns;
    } else {
      times[kinds++] = times[i];
    }
  }
  qsort(times, kinds, sizeof *times, by_time);
  fprintf(out, "\n%-32s %7s %10s %10s\n", "Op", "Share", "Calls", "Each");
  for (size_t i = 0; i < kinds; i++) {
    fprintf(out, "%-32s %6.1f%% %10" PRId64 " %10s\n", times[i].op,
            100.0 * (double)times[i].ns / (double)(total_ns ? total_ns : 1), times[i].calls,
            format_duration((double)times[i].ns / (double)times[i].calls).text);
  }
  free(times);
}

tfrt_status observation_finish(const host *owner) {
  const settings *given = owner->given;
  if (given->metrics) TRY(save(owner, NULL, given->metrics));
  if (!needs_trace(given)) return NULL;
  tfrt_trace *trace;
  TRY(tfrt_trace_stop(owner->runtime, &trace));
  if (given->profile) print_profile(trace, given->json ? stderr : stdout);
  tfrt_status status = given->trace ? save(owner, trace, given->trace) : NULL;
  if (given->trace && !status && tfrt_trace_is_cut(trace)) {
    fprintf(stderr, "tfrt-fallback: warning: the trace holds only the first %zu events\n",
            tfrt_trace_event_count(trace));
  }
  tfrt_trace_release(trace);
  return status;
}
