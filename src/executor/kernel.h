/* What a kernel sees while it runs.
 *
 * The number and dtypes of its inputs were checked at load; their shapes and values were not. On
 * success it has set every output. On failure it just returns: the executor frees its outputs and
 * scratch memory, and puts the node's name before the message. Many requests run one kernel at
 * once, so its state is constant. */
#pragma once

#include "executor/request.h"
#include "tensor/tensor.h"

typedef struct tfrt_context tfrt_context;

typedef tfrt_status tfrt_run_fn(const void *state, tfrt_context *context);

/* An asynchronous kernel's stream, never a thread, waits until tfrt_kernel_finish. Until then the
 * context and the inputs stay valid, for one thread at a time, whichever that is. */
typedef void tfrt_start_fn(const void *state, tfrt_context *context);

/* Ends an asynchronous kernel, once, from any thread. Takes over `status`. */
void tfrt_kernel_finish(tfrt_context *context, tfrt_status status);

/* An operand is a slot's number, shifted past these flags. */
enum {
  TFRT_OPERAND_DIES = 1,    /* The slot is released after this instruction. */
  TFRT_OPERAND_MOVABLE = 2, /* It dies, and is no other operand of this instruction. */
  TFRT_OPERAND_SHIFT = 2,
  TFRT_MOVABLE_OPERANDS = 64, /* Only so many come with a bit in `moved`. */
};

typedef struct {
  const uint32_t *operands; /* The inputs; then the slot of each output, unshifted. */
  uint32_t input_count, output_count;
  uint32_t cache_offset;
} tfrt_wiring;

struct tfrt_context {
  const tfrt_wiring *wiring;
  tfrt_tensor **slots;
  uint64_t moved; /* Inputs whose references the kernel has taken. */
  tfrt_pool *pool;
  bool needs_tidying; /* There is scratch memory, or an open output. */
  struct tfrt_scratch_block *scratch;
  char *caches;
  tfrt_request *request;
};

/* Inputs */

static inline size_t tfrt_input_count(const tfrt_context *context) {
  return context->wiring->input_count;
}

static inline const tfrt_tensor *tfrt_input(const tfrt_context *context, size_t input) {
  return context->slots[context->wiring->operands[input] >> TFRT_OPERAND_SHIFT];
}

/* A reference to an input, for the caller to keep: the frame's own if this is its last use. Take
 * each input at most once. */
static inline tfrt_tensor *tfrt_take_input(tfrt_context *context, size_t input) {
  uint32_t operand = context->wiring->operands[input];
  tfrt_tensor *tensor = context->slots[operand >> TFRT_OPERAND_SHIFT];
  if (!(operand & TFRT_OPERAND_MOVABLE)) return tfrt_tensor_retain(tensor);
  context->moved |= (uint64_t)1 << input;
  return tensor;
}

/* Whether nothing else will ever see this input's tensor. Its elements may still be shared. */
static inline bool tfrt_input_is_last_use(const tfrt_context *context, size_t input) {
  return context->wiring->operands[input] & TFRT_OPERAND_MOVABLE &&
         !(context->moved >> input & 1) && tfrt_tensor_is_unique(tfrt_input(context, input));
}

/* Whether the kernel may overwrite this input's elements. */
static inline bool tfrt_input_is_disposable(const tfrt_context *context, size_t input) {
  return tfrt_input_is_last_use(context, input) &&
         tfrt_tensor_is_writable(tfrt_input(context, input));
}

/* Outputs. Set each once. */

static inline size_t tfrt_output_count(const tfrt_context *context) {
  return context->wiring->output_count;
}

static inline void tfrt_output_set(tfrt_context *context, size_t output, tfrt_tensor *moved) {
  const tfrt_wiring *wiring = context->wiring;
  context->slots[wiring->operands[wiring->input_count + output]] = moved;
  if (TFRT_UNLIKELY(moved->flags & TFRT_TENSOR_OPEN)) context->needs_tidying = true;
}

/* A new output, to fill in. Strings and objects put in it need only last until the kernel ends, so
 * they may point into inputs, state or scratch memory. Fails for an impossible shape. */
tfrt_status tfrt_output(tfrt_context *context, size_t output, tfrt_dtype dtype, int rank,
                        const int64_t *dims, tfrt_tensor **out_tensor);

static inline tfrt_status tfrt_output_vector(tfrt_context *context, size_t output, tfrt_dtype dtype,
                                             int64_t count, tfrt_tensor **out_tensor) {
  return tfrt_output(context, output, dtype, 1, &count, out_tensor);
}

/* A scalar with a copy of the element at `value`. */
tfrt_status tfrt_output_scalar(tfrt_context *context, size_t output, tfrt_dtype dtype,
                               const void *value);

/* A scalar resource or variant. Takes over `moved`, even on failure. */
tfrt_status tfrt_output_object(tfrt_context *context, size_t output, tfrt_dtype dtype,
                               tfrt_object *moved);

/* An output with an input's dtype and shape. It is that very tensor if the input is disposable. */
static inline tfrt_status tfrt_output_like(tfrt_context *context, size_t output, size_t input,
                                           tfrt_tensor **out_tensor) {
  if (tfrt_input_is_disposable(context, input)) {
    *out_tensor = tfrt_take_input(context, input);
    tfrt_output_set(context, output, *out_tensor);
    return NULL;
  }
  const tfrt_tensor *model = tfrt_input(context, input);
  return tfrt_output(context, output, model->dtype, model->rank, model->dims, out_tensor);
}

/* Likewise, and it starts with the input's elements. */
tfrt_status tfrt_output_copy(tfrt_context *context, size_t output, size_t input,
                             tfrt_tensor **out_tensor);

static inline void tfrt_output_forward(tfrt_context *context, size_t output, size_t input) {
  tfrt_output_set(context, output, tfrt_take_input(context, input));
}

/* An output that shares an input's elements, from element `first` on. */
tfrt_status tfrt_output_view(tfrt_context *context, size_t output, size_t input, int64_t first,
                             int rank, const int64_t *dims);

/* Memory and threads */

/* Unset memory that lasts until the kernel ends, or NULL. From 64 bytes up it starts on a cache
 * line, and otherwise on 16 bytes. Not for the body of a parallel loop. */
void *tfrt_scratch(tfrt_context *context, size_t count, size_t size);

/* Points the variable `pointer` at `count` unset items, and yields a status. */
#define TFRT_SCRATCH(context, pointer, count) \
  (((pointer) = tfrt_scratch(context, count, sizeof *(pointer))) ? NULL : tfrt_out_of_memory())

/* The bytes that the kernel reserved at load, in this frame: zero at first, and then as its last
 * run here left them. For what follows from shapes, behind a guard; never for values. */
static inline void *tfrt_shape_cache(const tfrt_context *context) {
  return context->caches + context->wiring->cache_offset;
}

static inline tfrt_engine *tfrt_context_engine(const tfrt_context *context) {
  return context->request->engine;
}

/* Runs `body` over [0, count), on several threads if items of about `item_ns` each repay that. */
void tfrt_kernel_parallel_for(const tfrt_context *context, size_t count, double item_ns,
                              tfrt_range_fn *body, void *argument);

/* The bound on `participant` in that loop. */
static inline size_t tfrt_kernel_width(const tfrt_context *context) {
  return tfrt_executor_width(tfrt_context_engine(context)->executor);
}

/* Runs one synchronous kernel outside any plan. `inputs` is borrowed; `out_outputs` is owned, or
 * all NULL on failure. */
tfrt_status tfrt_kernel_run_alone(tfrt_engine *engine, tfrt_pool *pool, tfrt_run_fn *run,
                                  const void *state, size_t cache_size, tfrt_tensor *const *inputs,
                                  size_t input_count, tfrt_tensor **out_outputs,
                                  size_t output_count);
