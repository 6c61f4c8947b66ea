#include "executor/kernel.h"

#include <sanitizer/asan_interface.h>

#include "executor/context.h"
#include "tensor/block.h"

typedef struct tfrt_scratch_block {
  struct tfrt_scratch_block *next;
  char *free, *end;
  unsigned size_class;
} scratch_block;

enum { SMALLEST_SCRATCH_BLOCK = 4096, LARGEST_SHARED_SCRATCH_BLOCK = 1 << 20 };

/* Sharing a loop costs about a microsecond, and moves its data between caches. */
static const double SMALLEST_SHARED_LOOP_NS = 8000;
static const double SMALLEST_RANGE_NS = 2000;

static __attribute__((noinline)) tfrt_status output_any(tfrt_context *context, size_t output,
                                                        tfrt_dtype dtype, int rank,
                                                        const int64_t *dims,
                                                        tfrt_tensor **out_tensor) {
  TFRT_TRY(tfrt_tensor_allocate(context->pool, dtype, rank, dims, out_tensor));
  tfrt_output_set(context, output, *out_tensor);
  return NULL;
}

/* Apart, so that the usual output needs no stack frame. */
static __attribute__((noinline)) tfrt_status open_output(tfrt_context *context,
                                                         tfrt_tensor *tensor) {
  tfrt_tensor_open(tensor);
  context->needs_tidying = true;
  return NULL;
}

tfrt_status tfrt_output(tfrt_context *context, size_t output, tfrt_dtype dtype, int rank,
                        const int64_t *dims, tfrt_tensor **out_tensor) {
  tfrt_tensor *tensor = tfrt_tensor_take_small(context->pool, dtype, rank, dims);
  if (!tensor) return output_any(context, output, dtype, rank, dims, out_tensor);
  tfrt_output_set(context, output, tensor);
  *out_tensor = tensor;
  return TFRT_LIKELY(tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES)) ? NULL : open_output(context, tensor);
}

tfrt_status tfrt_output_scalar(tfrt_context *context, size_t output, tfrt_dtype dtype,
                               const void *value) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_output(context, output, dtype, 0, NULL, &tensor));
  memcpy(tensor->data, value, tfrt_element_size(dtype));
  return NULL;
}

tfrt_status tfrt_output_object(tfrt_context *context, size_t output, tfrt_dtype dtype,
                               tfrt_object *moved) {
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from_object(context->pool, dtype, moved, &tensor));
  tfrt_output_set(context, output, tensor);
  return NULL;
}

tfrt_status tfrt_output_copy(tfrt_context *context, size_t output, size_t input,
                             tfrt_tensor **out_tensor) {
  const tfrt_tensor *source = tfrt_input(context, input);
  TFRT_TRY(tfrt_output_like(context, output, input, out_tensor));
  if (*out_tensor != source) memcpy((*out_tensor)->data, source->data, tfrt_tensor_size(source));
  return NULL;
}

tfrt_status tfrt_output_view(tfrt_context *context, size_t output, size_t input, int64_t first,
                             int rank, const int64_t *dims) {
  tfrt_tensor *base = (tfrt_tensor *)tfrt_input(context, input), *view;
  size_t offset = (size_t)first * tfrt_element_size(base->dtype);
  TFRT_TRY(tfrt_tensor_view(context->pool, base, offset, base->dtype, rank, dims, &view));
  tfrt_output_set(context, output, view);
  return NULL;
}

/* Blocks double, so that many small pieces cost few of them. */
static scratch_block *add_scratch_block(tfrt_context *context, size_t bytes) {
  scratch_block *last = context->scratch;
  size_t size = last ? tfrt_pool_class_size(last->size_class) * 2 : SMALLEST_SCRATCH_BLOCK;
  size = TFRT_MIN(size, LARGEST_SHARED_SCRATCH_BLOCK);
  size_t needed = sizeof(scratch_block) + TFRT_CACHE_LINE + bytes;
  unsigned size_class = tfrt_pool_class(TFRT_MAX(size, needed));
  scratch_block *block = tfrt_pool_take(context->pool, size_class);
  if (!block) return NULL;
  char *end = (char *)block + tfrt_pool_class_size(size_class);
  *block = (scratch_block){last, (char *)(block + 1), end, size_class};
  ASAN_POISON_MEMORY_REGION(block->free, (size_t)(end - block->free));
  context->scratch = block;
  context->needs_tidying = true;
  return block;
}

void *tfrt_scratch(tfrt_context *context, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) return NULL;
  scratch_block *block = context->scratch;
  if (!block || bytes + TFRT_CACHE_LINE > (size_t)(block->end - block->free)) {
    block = add_scratch_block(context, bytes);
    if (!block) return NULL;
  }
  size_t alignment = bytes >= TFRT_CACHE_LINE ? TFRT_CACHE_LINE : 16;
  char *start = block->free + (-(uintptr_t)block->free & (alignment - 1));
  block->free = start + bytes;
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  return start;
}

tfrt_status tfrt_context_tidy_outputs(tfrt_context *context, tfrt_status status) {
  const tfrt_wiring *wiring = context->wiring;
  for (size_t i = 0; !status && i < wiring->output_count; i++) {
    tfrt_tensor *output = context->slots[wiring->operands[wiring->input_count + i]];
    if (output->flags & TFRT_TENSOR_OPEN) status = tfrt_tensor_seal(context->pool, output);
  }
  return status;
}

tfrt_status tfrt_context_tidy(tfrt_context *context, tfrt_status status) {
  status = tfrt_context_tidy_outputs(context, status);
  for (scratch_block *block; (block = context->scratch);) {
    context->scratch = block->next;
    tfrt_pool_give(context->pool, block, block->size_class);
  }
  context->needs_tidying = false;
  return status;
}

void tfrt_kernel_parallel_for(const tfrt_context *context, size_t count, double item_ns,
                              tfrt_range_fn *body, void *argument) {
  if (count == 0) return;
  if (count == 1 || (double)count * item_ns < SMALLEST_SHARED_LOOP_NS) {
    body(argument, 0, count, 0);
    return;
  }
  size_t grain = (size_t)(SMALLEST_RANGE_NS / item_ns) + 1;
  tfrt_executor_parallel_for(tfrt_context_engine(context)->executor, count, grain, body, argument);
}

tfrt_status tfrt_kernel_run_alone(tfrt_engine *engine, tfrt_pool *pool, tfrt_run_fn *run,
                                  const void *state, size_t cache_size, tfrt_tensor *const *inputs,
                                  size_t input_count, tfrt_tensor **out_outputs,
                                  size_t output_count) {
  size_t slot_count = input_count + output_count;
  for (size_t i = 0; i < output_count; i++) out_outputs[i] = NULL;
  cache_size = TFRT_ROUND_UP(cache_size, TFRT_CACHE_LINE);
  char *caches = tfrt_allocate_aligned(
      engine->memory, 1, cache_size + slot_count * (sizeof(tfrt_tensor *) + sizeof(uint32_t)));
  if (!caches) return tfrt_out_of_memory();
  tfrt_tensor **slots = (void *)(caches + cache_size);
  uint32_t *operands = (void *)(slots + slot_count);
  for (uint32_t i = 0; i < slot_count; i++)
    operands[i] = i < input_count ? i << TFRT_OPERAND_SHIFT : i;
  tfrt_copy(slots, inputs, input_count * sizeof(tfrt_tensor *));

  tfrt_request request;
  tfrt_request_init(&request, engine, TFRT_NEVER, TFRT_PRIORITY_NORMAL, NULL);
  tfrt_wiring wiring = {operands, (uint32_t)input_count, (uint32_t)output_count, 0};
  tfrt_context context = {
      .wiring = &wiring, .slots = slots, .pool = pool, .caches = caches, .request = &request};
  tfrt_float_mode hosts_mode = tfrt_float_mode_get();
  tfrt_float_mode_set(TFRT_KERNEL_FLOAT_MODE);
  tfrt_status status = tfrt_context_tidy(&context, run(state, &context));
  tfrt_float_mode_set(hosts_mode);

  for (size_t i = 0; i < output_count; i++) {
    if (status) tfrt_tensor_release(slots[input_count + i]);
    if (!status) out_outputs[i] = slots[input_count + i];
  }
  tfrt_free(caches);
  return status;
}
