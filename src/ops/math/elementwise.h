/* Running elementwise loops over whole tensors, on several threads if they are large. */
#pragma once

#include "ops/kernel_def.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"

/* Up to so many elements, no loop repays waking a worker. Larger ones split at its multiples. */
enum { TFRT_ELEMENTWISE_BLOCK = 1024 };

typedef void tfrt_elements_fn(const void *argument, size_t first, size_t count);

void tfrt_elements_in_parallel(const tfrt_context *context, size_t count, double element_ns,
                               tfrt_elements_fn *body, const void *argument);

/* Calls `body` on parts of [0, count). */
static inline void tfrt_for_elements(const tfrt_context *context, size_t count, double element_ns,
                                     tfrt_elements_fn *body, const void *argument) {
  if (TFRT_LIKELY(count <= TFRT_ELEMENTWISE_BLOCK)) {
    if (count) body(argument, 0, count);
  } else {
    tfrt_elements_in_parallel(context, count, element_ns, body, argument);
  }
}

/* Elements with a shape, which need not be that of the tensor that holds them. */
typedef struct {
  const void *data;
  int rank;
  const int64_t *dims;
} tfrt_shaped;

static inline tfrt_shaped tfrt_shaped_of(const tfrt_tensor *tensor) {
  return (tfrt_shaped){tensor->data, tensor->rank, tensor->dims};
}

/* Fills `output`, to whose shape both operands broadcast. It may hold one of that size. */
void tfrt_binary_broadcast(const tfrt_context *context, const tfrt_binary *binary, tfrt_shaped a,
                           tfrt_shaped b, tfrt_tensor *output);

/* A kernel's operands, read once. The helpers of kernel.h find them anew each time, through a chain
 * of loads that takes longer than a small op does. */
typedef struct {
  tfrt_tensor **slots;
  const uint32_t *inputs, *outputs;
} tfrt_operands;

static TFRT_ALWAYS_INLINE tfrt_operands tfrt_operands_of(const tfrt_context *context,
                                                         size_t input_count) {
  const uint32_t *operands = context->wiring->operands;
  return (tfrt_operands){context->slots, operands, operands + input_count};
}

static TFRT_ALWAYS_INLINE tfrt_tensor *tfrt_operand(tfrt_operands operands, size_t input) {
  return operands.slots[operands.inputs[input] >> TFRT_OPERAND_SHIFT];
}

/* Makes `tensor`, which is that input and has not been taken, the output if it is disposable. */
static TFRT_ALWAYS_INLINE bool tfrt_try_overwrite(tfrt_context *context, tfrt_operands operands,
                                                  size_t input, tfrt_tensor *tensor,
                                                  size_t output) {
  if (!(operands.inputs[input] & TFRT_OPERAND_MOVABLE) || !tfrt_tensor_is_writable(tensor))
    return false;
  context->moved |= (uint64_t)1 << input;
  operands.slots[operands.outputs[output]] = tensor;
  return true;
}

/* An output with an input's shape: that very tensor if it is disposable and has that dtype. */
static inline tfrt_status tfrt_output_shaped_like(tfrt_context *context, size_t input,
                                                  tfrt_dtype dtype, tfrt_tensor **out_tensor) {
  const tfrt_tensor *model = tfrt_input(context, input);
  if (model->dtype == dtype) return tfrt_output_like(context, 0, input, out_tensor);
  return tfrt_output(context, 0, dtype, model->rank, model->dims, out_tensor);
}

/* Whether a kernel is one of those that just apply a loop, and which. */
bool tfrt_kernel_unary_op(const tfrt_kernel_def *def, tfrt_unary_op *out_op);
bool tfrt_kernel_binary_op(const tfrt_kernel_def *def, tfrt_binary_op *out_op);
