/* The state of one run of a function. It is one allocation, and is reused. */
#pragma once

#include "executor/plan.h"

typedef struct tfrt_frame tfrt_frame;

typedef struct tfrt_stream {
  _Alignas(TFRT_CACHE_LINE) tfrt_context context;
  const tfrt_instruction *next; /* Valid while the stream is not running. */
  tfrt_frame *frame;
  struct tfrt_stream *next_ready;
  bool is_worth_sharing; /* While it is ready: another thread could well take it. */
  tfrt_task task;
  atomic_bool one_has_arrived; /* Of an asynchronous kernel's start and its finish. */
  bool is_in_kernel;
  tfrt_status kernel_status;
} tfrt_stream;

typedef enum { TFRT_EDGE_EMPTY, TFRT_EDGE_AWAITED, TFRT_EDGE_COMPLETE } tfrt_edge_state;

struct tfrt_frame {
  const tfrt_callable *callable;
  tfrt_tensor **slots;
  atomic_uchar *edges; /* Of tfrt_edge_state. */
  tfrt_stream *caller; /* One of these two gets the results. */
  tfrt_call *call;
  size_t depth;
  tfrt_stream streams[];
};

/* A frame whose slots hold only the constants, with every stream at its start. NULL without memory.
 */
tfrt_frame *tfrt_frame_take(const tfrt_callable *callable, tfrt_request *request);

/* Puts every stream back at its start. */
void tfrt_frame_rewind(tfrt_frame *frame);

/* Releases whatever the slots still hold, as after a failure. */
void tfrt_frame_empty(tfrt_frame *frame, tfrt_pool *pool);

/* Takes back an empty frame. */
void tfrt_frame_give(tfrt_frame *frame);
