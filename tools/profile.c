#include "profile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "histogram.h"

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

void print_profile(const tfrt_trace *trace, FILE *out) {
  op_time *times = allocate(tfrt_trace_event_count(trace), sizeof *times);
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
