/* Seeing what a runtime does: traces, counters and drawings of plans. Any thread may call any of
 * these. Those that make text hand it to `write` in pieces, on the calling thread, with names
 * escaped. */
#ifndef TFRT_FALLBACK_OBSERVE_H
#define TFRT_FALLBACK_OBSERVE_H

#include "tfrt_fallback/batch.h"

TFRT_BEGIN_DECLARATIONS

/* Traces */

typedef struct tfrt_trace tfrt_trace;

typedef enum tfrt_event_kind {
  TFRT_EVENT_KERNEL = 1, /* Of an asynchronous one, only its start. */
  TFRT_EVENT_HELP = 2,   /* A thread's share of another's parallel loop. */
  TFRT_EVENT_STEAL = 3,  /* It takes no time. */
  TFRT_EVENT_WAIT = 4,   /* A worker or a caller is asleep. */
  TFRT_EVENT_BATCH = 5   /* It is filed under the thread that ends it. */
} tfrt_event_kind;

typedef struct tfrt_event {
  size_t struct_size;
  tfrt_event_kind kind;
  int32_t worker;                /* Its index, or -1 on any other thread. */
  uint32_t thread;               /* A small number for each thread. */
  int64_t start_ns, duration_ns; /* Since the trace started. */
  /* A kernel's op and node; or a word for the kind and, of a batch, its rows. Long names are cut.
   */
  const char *name, *detail;
} tfrt_event;

/* Starts recording, until `max_events` (by default 250,000, of 160 bytes each) have happened. Fails
 * with FAILED_PRECONDITION if the runtime is recording already. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_trace_start(tfrt_runtime *runtime, size_t max_events);

/* Ends the recording. What has not ended by then is left out. The trace may outlive the runtime. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_trace_stop(tfrt_runtime *runtime, tfrt_trace **out_trace);
TFRT_API void tfrt_trace_release(tfrt_trace *trace);

/* The events, in the order of their ends. NULL past the end. */
TFRT_API size_t tfrt_trace_event_count(const tfrt_trace *trace);
TFRT_API const tfrt_event *tfrt_trace_event(const tfrt_trace *trace, size_t index);

/* Whether it ran out of room, and lacks the last events. */
TFRT_API bool tfrt_trace_is_cut(const tfrt_trace *trace);

/* As JSON in the Trace Event Format, which Perfetto opens. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_trace_write(const tfrt_trace *trace, tfrt_write_fn *write,
                                                    void *user_data);

/* Counters. Each function fills as much as `struct_size`, which the caller sets, has room for. */

typedef struct tfrt_runtime_counters {
  size_t struct_size;
  uint64_t workers, memory_bytes; /* Now. */
  uint64_t steals, sleeps;
} tfrt_runtime_counters;

typedef struct tfrt_model_counters {
  size_t struct_size;
  uint64_t requests; /* That were accepted and have ended. */
  uint64_t failures; /* Among those. */
} tfrt_model_counters;

TFRT_API void tfrt_runtime_read_counters(const tfrt_runtime *runtime,
                                         tfrt_runtime_counters *out_counters);
TFRT_API void tfrt_model_read_counters(const tfrt_model *model, tfrt_model_counters *out_counters);

/* A model, with its batch functions' queues, or else a queue of the host's; and its label. */
typedef struct tfrt_metrics_source {
  size_t struct_size;
  const char *name;
  const tfrt_model *model;
  const tfrt_batch_queue *queue;
} tfrt_metrics_source;

/* All the counters of the runtime and of `sources`, in Prometheus's text format. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_metrics_write(const tfrt_runtime *runtime,
                                                      const tfrt_metrics_source *sources,
                                                      size_t source_count, tfrt_write_fn *write,
                                                      void *user_data);

/* Drawings */

/* A signature's plan in Graphviz's language: a box for each stream, and dashed arrows for futures.
 */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_signature_draw(const tfrt_signature *signature,
                                                       tfrt_write_fn *write, void *user_data);

TFRT_END_DECLARATIONS
#endif
