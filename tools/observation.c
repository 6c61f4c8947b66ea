#include "observation.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile.h"

static bool needs_trace(const settings *given) { return given->trace || given->profile; }

tfrt_status observation_start(const host *owner) {
  return needs_trace(owner->given) ? tfrt_trace_start(owner->runtime, 0) : NULL;
}

static tfrt_status cannot_write(const char *path) {
  return INVALID("cannot write '%s': %s", path, strerror(errno));
}

static tfrt_status check_file(const char *path) {
  if (!path) return NULL;
  struct stat file;
  bool exists = stat(path, &file) == 0;
  if (exists && S_ISDIR(file.st_mode)) return INVALID("cannot write '%s': it is a folder", path);
  char *copy = checked(strdup(path));
  tfrt_status status = access(exists ? path : dirname(copy), W_OK) ? cannot_write(path) : NULL;
  free(copy);
  return status;
}

tfrt_status observation_check_files(const settings *given) {
  TRY(check_file(given->trace));
  return check_file(given->metrics);
}

/* The queues of --batch-requests go by their signatures' names. */
static tfrt_status write_metrics(const host *owner, FILE *file) {
  size_t queue_count = 0;
  while (batching_queue(owner->batching, queue_count)) queue_count++;
  tfrt_metrics_source *sources = allocate(1 + queue_count, sizeof *sources);
  sources[0] = (tfrt_metrics_source){sizeof *sources, owner->given->model, owner->model};
  for (size_t i = 0; i < queue_count; i++) {
    const tfrt_batch_queue *queue = batching_queue(owner->batching, i);
    const char *name = tfrt_signature_name(tfrt_batch_queue_signature(queue));
    sources[1 + i] = (tfrt_metrics_source){sizeof *sources, name, .queue = queue};
  }
  tfrt_status status =
      tfrt_metrics_write(owner->runtime, sources, 1 + queue_count, write_to_file, file);
  free(sources);
  return status;
}

/* The trace or, if that is NULL, the metrics. */
static tfrt_status save(const host *owner, const tfrt_trace *trace, const char *path) {
  FILE *file = fopen(path, "w");
  if (!file) return cannot_write(path);
  tfrt_status status =
      trace ? tfrt_trace_write(trace, write_to_file, file) : write_metrics(owner, file);
  bool failed = ferror(file);
  return (fclose(file) || failed) && !status ? cannot_write(path) : status;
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
