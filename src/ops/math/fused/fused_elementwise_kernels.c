/* "fused.elementwise". */
#include "ops/math/fused/execute.h"
#include "ops/math/fused/taped.h"

static tfrt_status fused_prepare(tfrt_node *node, void *state) {
  TFRT_TRY(tfrt_fused_program_init(state, node, node->op->operand_count, node->op->result_count));
  node->cache_size = tfrt_fused_cache_size(state);
  return NULL;
}

static tfrt_status fused_run(const void *state, tfrt_context *context) {
  const tfrt_fused_program *program = state;
  TFRT_TRY(tfrt_fused_connect(program, context));
  return tfrt_fused_execute(program, context);
}

static bool fused_tape(const void *state, tfrt_taping *taping) {
  const tfrt_fused_program *program = state;
  tfrt_fused_layout layout;
  return tfrt_fused_taped_layout(program, taping, program->output_count, &layout) &&
         tfrt_fused_tape(program, taping, &layout);
}

const tfrt_kernel_def tfrt_fused_elementwise_kernels[] = {
    {.op = TFRT_FUSED_ELEMENTWISE,
     .state_size = sizeof(tfrt_fused_program),
     .prepare = fused_prepare,
     .run = fused_run,
     .tape = fused_tape},
    {0},
};
