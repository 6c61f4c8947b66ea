/* Batch queues: the rows of concurrent requests are joined along dimension 0, run once, and handed
 * back. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_BATCH_H
#define TFRT_FALLBACK_BATCH_H

#include "tfrt_fallback/signature.h"

TFRT_BEGIN_DECLARATIONS

typedef struct tfrt_batch_queue tfrt_batch_queue;

/* With the defaults nothing waits while a worker is idle, and batches grow with the load. */
typedef struct tfrt_batch_options {
  size_t struct_size;
  /* Rows in a batch. A larger request is cut up. The default is the last allowed size, or 64. */
  size_t max_batch_size;
  /* How long a batch that is not full waits for more rows. By default it does not. */
  int64_t timeout_ns;
  /* The default is one for each worker. */
  size_t max_running_batches;
  /* When so many batches' worth of rows wait, requests are UNAVAILABLE. The default is 1024. */
  size_t max_waiting_batches;
  /* Increasing. A batch is padded to one of these with copies of its first row. */
  const int64_t *allowed_batch_sizes;
  size_t allowed_batch_size_count;
} tfrt_batch_options;

/* Makes a queue that batches the requests to `signature`, and holds its model. Each row of an
 * output must depend only on the same row of the inputs. `options` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_batch_queue_for_signature(const tfrt_signature *signature,
                                                                  const tfrt_batch_options *options,
                                                                  tfrt_batch_queue **out_queue);

typedef struct tfrt_batch_callback {
  size_t struct_size;
  /* Runs one batch, under no lock, on a worker or on a thread that waits. `inputs` is borrowed. On
   * success it has set each of `out_outputs` to a reference that it gives up, with as many rows as
   * the inputs. An error goes to every request of the batch. */
  tfrt_status (*run)(void *user_data, tfrt_tensor *const *inputs, tfrt_tensor **out_outputs);
  void *user_data;
  size_t input_count, output_count;
  /* `run` may block, so it runs in a pool apart from the workers. */
  bool may_block;
} tfrt_batch_callback;

/* Makes a queue around the host's own function, which is called only while a request is unfinished.
 * `options` may be NULL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_batch_queue_create(tfrt_runtime *runtime,
                                                           const tfrt_batch_callback *callback,
                                                           const tfrt_batch_options *options,
                                                           tfrt_batch_queue **out_queue);

/* A request started with tfrt_signature_start holds a reference of its own. */
TFRT_API tfrt_batch_queue *tfrt_batch_queue_retain(tfrt_batch_queue *queue);
TFRT_API void tfrt_batch_queue_release(tfrt_batch_queue *queue);

/* The way in: run or start it like any signature. It lives as long as the queue. Requests share a
 * batch if their inputs agree in dtype and in all dimensions but the first, and their scalar
 * inputs, which are passed on as they are, are equal. TFRT_PRIORITY_LOW requests only fill the room
 * that others leave. */
TFRT_API const tfrt_signature *tfrt_batch_queue_signature(const tfrt_batch_queue *queue);

/* For tfrt_model_options. Each field that is not zero replaces the attribute of that name in all of
 * a model's BatchFunction ops. Settings that then contradict each other fail the load. */
typedef struct tfrt_batch_overrides {
  size_t struct_size;
  int64_t num_batch_threads;
  int64_t max_batch_size;
  int64_t batch_timeout_micros; /* TFRT_NO_WAIT for 0. */
  int64_t max_enqueued_batches;
  const int64_t *allowed_batch_sizes;
  size_t allowed_batch_size_count;
  const char *batch_padding_policy;
  /* These only raise their attributes, and give way to the fields above. */
  int64_t min_num_batch_threads, min_max_enqueued_batches;
  /* Sets num_batch_threads, and lets low-priority requests share batches under "priority_merge". */
  int64_t priority_merge_threads;
} tfrt_batch_overrides;

#define TFRT_BATCH_SIZE_BUCKETS 16

/* What a queue has done since it was made. Rows are counted before padding. */
typedef struct tfrt_batch_counters {
  size_t struct_size;
  /* A BatchFunction's `container`, `shared_name` and `batching_queue`; "" for a host's queue. */
  const char *container, *name, *queue;
  uint64_t requests;      /* That were accepted. */
  uint64_t refusals;      /* With UNAVAILABLE, for want of room. */
  uint64_t cancellations; /* Requests that stopped or expired while they waited. */
  uint64_t batches;
  uint64_t rows;
  uint64_t padding_rows;
  /* From a request's arrival until a batch takes its last row: the sum, and the longest. */
  uint64_t total_wait_ns, longest_wait_ns;
  uint64_t waiting_rows, running_batches; /* Now. */
  /* Entry i counts batches of up to 2^i rows that fit no entry before it; the last, all others. */
  uint64_t batches_by_size[TFRT_BATCH_SIZE_BUCKETS];
} tfrt_batch_counters;

/* Fills as much of `out_counters` as its `struct_size`, which the caller sets, has room for. */
TFRT_API void tfrt_batch_queue_read_counters(const tfrt_batch_queue *queue,
                                             tfrt_batch_counters *out_counters);

/* Calls `visit` here, under no lock, for each queue of the model's BatchFunction ops, in order of
 * container and name. `counters` is borrowed for the call. Fails only without memory. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_model_batch_counters(
    const tfrt_model *model, void (*visit)(void *user_data, const tfrt_batch_counters *counters),
    void *user_data);

TFRT_END_DECLARATIONS
#endif
