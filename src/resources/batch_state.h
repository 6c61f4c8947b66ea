/* What the parts of a batcher share. Unless a field says otherwise, the batcher's lock guards it.
 * tests/protocols/batch.pml models the life of a task and its batch. */
#pragma once

#include <pthread.h>

#include "executor/atomic.h"
#include "resources/batcher.h"

typedef struct tfrt_batch_task tfrt_batch_task;
typedef struct tfrt_batch tfrt_batch;

typedef struct tfrt_named_queue {
  struct tfrt_named_queue *next;
  tfrt_batch_counters counters;
  int64_t waiting_rows[2]; /* By priority. */
  size_t name_size;
  char name[];
} tfrt_named_queue;

typedef struct {
  tfrt_batch_task *first, *last;
  int64_t rows;
} tfrt_batch_lane;

/* The waiting tasks of one queue that may meet in a batch. It exists only while there are any. */
typedef struct tfrt_batch_line {
  struct tfrt_batch_line *next, *previous; /* A ring. */
  tfrt_named_queue *queue;
  tfrt_batch_lane lanes[2]; /* By priority. */
  size_t task_count;
  int64_t open_number, open_rows; /* Without splitting: the last batch, which still takes tasks. */
  size_t nested_count; /* Tasks that come from within batches, and their greatest depth. */
  unsigned depth;
} tfrt_batch_line;

/* Some or all of a task's rows, in a batch. */
typedef struct tfrt_batch_member {
  tfrt_batch_task *task; /* Gone once the member has left. */
  tfrt_batch *batch;
  struct tfrt_batch_member *next; /* Of the same task. */
  int64_t first_row, rows;        /* Within the task. */
  bool is_stopped, has_left;
} tfrt_batch_member;

/* The outputs for some rows of a task that was cut. */
typedef struct tfrt_batch_part {
  struct tfrt_batch_part *next;
  int64_t first_row;
  tfrt_tensor *outputs[];
} tfrt_batch_part;

/* One run of a kernel. */
struct tfrt_batch_task {
  tfrt_batcher *batcher;
  const tfrt_batch_client *client;
  tfrt_context *context;
  int64_t rows, arrival;
  tfrt_priority priority;
  unsigned depth; /* How many batches its request is inside. */

  tfrt_batch_line *line; /* NULL once it waits no more. */
  tfrt_batch_task *next, *previous;
  int64_t waiting_rows, timeout_start, batch_number;
  tfrt_batch_member *members;

  /* These need no lock. */
  tfrt_stop_hook hook;
  atomic_size_t claims;      /* One while it waits, and one for each member that has not left. */
  atomic_bool one_has_ended; /* Of its claims and its hook. */
  _Atomic(tfrt_status) error;
  tfrt_batch_part *_Atomic parts;
};

struct tfrt_batch {
  tfrt_request request;
  tfrt_call call;
  tfrt_task start;
  tfrt_batcher *batcher;
  tfrt_named_queue *queue;
  tfrt_batch *next_running, **running_link;
  tfrt_batch *next_to_start, *next_to_stop;
  int64_t rows, padded_rows;
  int64_t trace_start;
  unsigned depth;
  bool has_read_inputs;
  size_t member_count, live_count;
  tfrt_batch_member members[];
};

struct tfrt_batcher {
  tfrt_engine *engine;
  tfrt_batcher_options options;
  atomic_size_t references; /* Its owner's, the timer's and the starter's. */

  pthread_mutex_t lock;
  tfrt_named_queue *queues;
  tfrt_batch_line *next_line; /* Whose turn it is. */
  size_t nested_count;
  tfrt_batch *running;
  int64_t running_count;
  tfrt_timer timer;
  int64_t timer_due; /* TFRT_NEVER unless it is pending or firing. */
  tfrt_task starter;
  bool is_starter_queued;
  size_t absentees; /* Tasks answered lately, less those that have come since. */
  int64_t allowed_sizes[];
};

/* The rows in the largest batch that runs. */
static inline int64_t tfrt_batch_capacity(const tfrt_batch_limits *limits) {
  size_t count = limits->allowed_size_count;
  return count ? limits->allowed_sizes[count - 1] : limits->max_batch_size;
}

/* batch_queues.c, under the lock. */

/* Finds or adds a queue. NULL without memory. */
tfrt_named_queue *tfrt_batcher_queue(tfrt_batcher *batcher, tfrt_bytes name);

/* batch_line.c, under the lock. */

/* Puts a task at the end of its line. UNAVAILABLE if there is no room. */
tfrt_status tfrt_line_add(tfrt_batch_task *task);

/* Takes out a waiting task. That may free its line. */
void tfrt_line_remove(tfrt_batch_task *task);

static inline tfrt_batch_task *tfrt_line_first(const tfrt_batch_line *line) {
  tfrt_batch_task *normal = line->lanes[TFRT_PRIORITY_NORMAL].first;
  return normal ? normal : line->lanes[TFRT_PRIORITY_LOW].first;
}

/* When the line's next batch is ready: TFRT_BATCH_IS_FULL, or the time at which it times out. */
#define TFRT_BATCH_IS_FULL INT64_MIN
int64_t tfrt_line_due(const tfrt_batcher *batcher, const tfrt_batch_line *line);

/* Moves the line's next rows into a new batch, which may free the line. NULL without memory. */
tfrt_batch *tfrt_line_take_batch(tfrt_batcher *batcher, tfrt_batch_line *line, int64_t now);

/* batch_rows.c, under no lock. */

/* The size of dimension 0, in which a task's batched inputs must agree. */
tfrt_status tfrt_batch_count_rows(const tfrt_batch_task *task, int64_t *out_rows);

bool tfrt_batch_rows_are_alike(const tfrt_batch_task *a, const tfrt_batch_task *b);

/* Fills in the batch's call. */
tfrt_status tfrt_batch_gather(tfrt_batch *batch, tfrt_pool *pool);

/* Fails unless the call's results can be cut. They no longer point into any host's memory. */
tfrt_status tfrt_batch_check_results(tfrt_batch *batch, tfrt_pool *pool);

/* Gives a member the results' rows from `first_row` on. */
tfrt_status tfrt_batch_deliver(const tfrt_batch_member *member, int64_t first_row, tfrt_pool *pool);

/* Frees what the call still holds. */
void tfrt_batch_clear_call(tfrt_batch *batch, tfrt_pool *pool);

/* Unless `status` is an error, sets the outputs of a task that was cut. Frees its parts. */
tfrt_status tfrt_batch_join_parts(tfrt_batch_task *task, tfrt_status status);
