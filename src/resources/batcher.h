/* A batcher joins the rows of concurrent kernels, runs a function on them, and hands each kernel
 * its own. It has named queues, which share its options and its slots for running batches. It has
 * no thread, and nothing waits for it but streams. Thread-safe. */
#pragma once

#include "executor/call.h"
#include "executor/kernel.h"
#include "tfrt_fallback/batch.h"

typedef struct tfrt_batcher tfrt_batcher;

/* For one priority. The numbers fit int32, but for the timeout. */
typedef struct {
  int64_t max_batch_size;
  int64_t timeout_ns;
  int64_t max_waiting_batches;
  const int64_t *allowed_sizes;
  size_t allowed_size_count;
} tfrt_batch_limits;

typedef enum {
  TFRT_SPLIT_NEVER,
  TFRT_SPLIT_TO_FILL, /* Any task that does not fit is cut. */
  /* For hosts' queues, which take any request: only a task above the batch size is cut, tasks of
   * different inner shapes are kept apart, and scalars pass through. */
  TFRT_SPLIT_OVERSIZED,
} tfrt_batch_splitting;

/* How far low-priority rows fill a batch, in the order of TensorFlow's policies. */
typedef enum {
  TFRT_FILL_TO_MAX,
  TFRT_FILL_TO_NEXT_SIZE,
  TFRT_FILL_NEVER,
  TFRT_FILL_MERGED,
} tfrt_batch_filling;

typedef struct {
  tfrt_batch_limits normal;
  tfrt_batch_limits low; /* Without a `max_batch_size`, priorities are ignored. */
  int64_t slot_count;    /* Below 1: one for each thread that can work at once. */
  tfrt_batch_splitting splitting;
  tfrt_batch_filling filling;
  bool batches_down, disables_padding;
} tfrt_batcher_options;

/* Fails unless the allowed sizes are positive, increase, and end within `max_batch_size`. */
tfrt_status tfrt_batch_limits_check(const tfrt_batch_limits *limits);

/* Copies the options. */
tfrt_status tfrt_batcher_create(tfrt_engine *engine, const tfrt_batcher_options *options,
                                tfrt_batcher **out_batcher);

/* No kernel is waiting for it. Accepts NULL. */
void tfrt_batcher_destroy(tfrt_batcher *batcher);

/* A kernel that submits tasks. All the clients of one batcher have the same function in effect. */
typedef struct {
  const tfrt_callable *function;
  size_t batched_count; /* The kernel's later inputs are captured. */
  tfrt_bytes queue;
  const char *function_name;
  const char *const *output_names; /* It, or an entry, may be NULL. */
  /* Tasks meet in a batch if they are of one model, or have equal passports other than 0. */
  const void *model;
  uint64_t passport;
} tfrt_batch_client;

/* Makes a queue ahead of its first task, so that its counters show. */
tfrt_status tfrt_batcher_add_queue(tfrt_batcher *batcher, tfrt_bytes name);

/* The whole of an asynchronous kernel. A batch runs the function of its last task, which stays
 * until the batch ends; so nothing here needs to hold a model, and any other may be unloaded. */
void tfrt_batcher_submit(tfrt_batcher *batcher, const tfrt_batch_client *client,
                         tfrt_context *context);

/* False past the last queue. Of the names it sets only `queue`, which lasts as long as the batcher.
 */
bool tfrt_batcher_counters(tfrt_batcher *batcher, size_t queue_index,
                           tfrt_batch_counters *out_counters);
