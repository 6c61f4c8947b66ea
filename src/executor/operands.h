/* What running an instruction does to its operands' slots. */
#pragma once

#include "executor/context.h"
#include "executor/plan.h"

static inline const uint32_t *tfrt_output_slots(const tfrt_wiring *wiring) {
  return wiring->operands + wiring->input_count;
}

static TFRT_ALWAYS_INLINE void tfrt_release_operands(tfrt_context *context,
                                                     const tfrt_wiring *wiring, tfrt_pool *pool) {
  tfrt_tensor **slots = context->slots;
  uint64_t moved = context->moved;
  context->moved = 0;
  for (const uint32_t *operand = wiring->operands, *end = operand + wiring->input_count;
       operand < end; operand++, moved >>= 1) {
    if (!(*operand & TFRT_OPERAND_DIES)) continue;
    tfrt_tensor **slot = &slots[*operand >> TFRT_OPERAND_SHIFT];
    if (!(moved & 1)) tfrt_tensor_recycle(pool, *slot);
    *slot = NULL;
  }
}

/* A reference to an operand. Only a value's last place among the operands is marked as dying, so
 * they can all be taken in order. */
static TFRT_ALWAYS_INLINE tfrt_tensor *tfrt_take_operand(tfrt_tensor **slots, uint32_t operand) {
  tfrt_tensor **slot = &slots[operand >> TFRT_OPERAND_SHIFT], *tensor = *slot;
  if (!(operand & TFRT_OPERAND_DIES)) return tfrt_tensor_retain(tensor);
  *slot = NULL;
  return tensor;
}

/* Ends a kernel that returned `status`. On failure it stops the request, and returns false. */
static TFRT_ALWAYS_INLINE bool tfrt_end_kernel(tfrt_context *context, tfrt_pool *pool,
                                               const tfrt_instruction *instruction,
                                               tfrt_status status) {
  if (TFRT_UNLIKELY(context->needs_tidying)) status = tfrt_context_tidy(context, status);
  if (instruction->releases) tfrt_release_operands(context, &instruction->wiring, pool);
  if (TFRT_LIKELY(!status)) return true;
  tfrt_request_stop(context->request, tfrt_origin_annotate(instruction->origin, status));
  return false;
}

static TFRT_ALWAYS_INLINE bool tfrt_run_kernel(tfrt_context *context,
                                               const tfrt_instruction *instruction) {
  context->wiring = &instruction->wiring;
  return tfrt_end_kernel(context, context->pool, instruction,
                         instruction->run(instruction->state, context));
}
