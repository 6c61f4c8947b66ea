/* The `run` command: answers requests in their order, with several in flight if asked. */
#include <stdlib.h>

#include "answer.h"
#include "observation.h"
#include "progress.h"
#include "request_source.h"

enum {
  /* While the oldest request is awaited, the others and the input are looked at this often. */
  LOOK_AROUND_NS = 1000000,
  /* Answers that may queue up behind a slow request. */
  MAX_BACKLOG = 65536,
};

typedef struct pending {
  struct pending *next;
  sourced_request item;
  tfrt_future *future; /* While it is in flight. */
} pending;

typedef struct {
  host owner;
  request_source source;
  progress line;
  pending *oldest, **end;
  size_t pending_count, in_flight, answered, failed;
} runner;

static void start(runner *self, sourced_request item) {
  pending *entry = allocate(1, sizeof *entry);
  request *parsed = &item.parsed;
  if (item.error) {
    item.error = tfrt_status_annotate(item.error, "line %zu", item.line);
  } else if (self->owner.given->concurrency == 1) {
    item.error = request_run(&self->owner, parsed);
  } else {
    item.error = tfrt_signature_start(parsed->signature, &self->owner.run_options, parsed->inputs,
                                      parsed->input_count, &entry->future);
    self->in_flight += !item.error;
  }
  entry->item = item;
  *self->end = entry;
  self->end = &entry->next;
  self->pending_count++;
}

static void collect_if_ready(runner *self, pending *entry) {
  if (!entry->future || !tfrt_future_is_ready(entry->future)) return;
  request *parsed = &entry->item.parsed;
  entry->item.error = tfrt_future_outputs(entry->future, parsed->outputs, parsed->output_count);
  tfrt_future_release(entry->future);
  entry->future = NULL;
  self->in_flight--;
}

static void answer(runner *self, sourced_request *item) {
  tfrt_status error = item->error;
  if (!error) error = write_answer(stdout, &item->parsed, self->owner.given->typed);
  if (error) write_error(stdout, error);
  self->answered++;
  self->failed += error != NULL;
  tfrt_status_release(error);
  request_deinit(&item->parsed);
}

/* Answers the requests that have ended and have none in flight before them. */
static void answer_ended(runner *self) {
  for (pending *entry; (entry = self->oldest); free(entry)) {
    collect_if_ready(self, entry);
    if (entry->future) break;
    answer(self, &entry->item);
    self->oldest = entry->next;
    self->pending_count--;
  }
  if (!self->oldest) self->end = &self->oldest;
  fflush(stdout);
  double fraction = self->source.is_file ? request_reader_fraction(&self->source.reader) : -1;
  progress_update(&self->line, self->answered, self->failed, fraction);
}

static void await_oldest(runner *self, bool has_more) {
  if (tfrt_future_wait_for(self->oldest->future, has_more ? LOOK_AROUND_NS : TFRT_FOREVER)) return;
  for (pending *entry = self->oldest; entry; entry = entry->next) collect_if_ready(self, entry);
}

/* After a failure to read or to write, what is in flight is still seen to its end. */
static tfrt_status answer_all(runner *self) {
  size_t concurrency = (size_t)self->owner.given->concurrency;
  tfrt_status status = NULL;
  for (;;) {
    bool has_more = !status && !ferror(stdout) && !request_source_finished(&self->source);
    if (!has_more && !self->oldest) return status;
    sourced_request next = {0};
    if (has_more && self->in_flight < concurrency &&
        self->pending_count - self->in_flight < MAX_BACKLOG) {
      status = request_source_next(&self->source, &self->owner, /*may_wait=*/!self->oldest, &next);
    }
    if (next.exists) {
      start(self, next);
    } else if (self->oldest) {
      await_oldest(self, has_more);
    }
    answer_ended(self);
  }
}

int run_command(const settings *given) {
  runner self = {.end = &self.oldest};
  tfrt_status status = observation_check_files(given);
  if (!status) status = request_source_init(&self.source, given);
  if (status) return report(status, EXIT_CANNOT_RUN);
  status = host_init(&self.owner, given);
  if (!status) {
    progress_init(&self.line);
    status = observation_start(&self.owner);
    if (!status) status = answer_all(&self);
    progress_deinit(&self.line);
    if (!status) status = observation_finish(&self.owner);
    host_deinit(&self.owner);
  }
  request_source_deinit(&self.source);
  if (status) return report(status, EXIT_CANNOT_RUN);
  return self.failed ? EXIT_REQUEST_FAILED : EXIT_OK;
}
