/* Carries out a fused run by the layout in the shape cache: connects its tensors, and runs its
 * steps. */
#pragma once

#include "ops/math/elementwise.h"
#include "ops/math/fused/layout.h"

/* Points the ports at the inputs. If the layout is for other shapes, call tfrt_fused_lay_out. */
static TFRT_ALWAYS_INLINE bool tfrt_fused_connect_inputs(const tfrt_fused_program *program,
                                                         const tfrt_context *context) {
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  if (!layout->is_reusable) return false;
  tfrt_operands operands = tfrt_operands_of(context, tfrt_input_count(context));
  tfrt_fused_shape *const *shapes = layout->shapes;
  tfrt_vector_port *ports = layout->ports;
  for (size_t i = 0, inputs = program->input_count; i < inputs; i++) {
    const tfrt_tensor *input = tfrt_operand(operands, i);
    if (!tfrt_dims_equal(input->rank, input->dims, shapes[i]->rank, shapes[i]->dims)) return false;
    ports[i].data = input->data;
  }
  return true;
}

tfrt_status tfrt_fused_connect_new_output(const tfrt_fused_layout *layout, tfrt_context *context,
                                          size_t output);

/* Sets the op's first `count` outputs, and points their ports at them. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_fused_connect_outputs(const tfrt_fused_program *program,
                                                                 tfrt_context *context,
                                                                 size_t count) {
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  tfrt_operands operands = tfrt_operands_of(context, tfrt_input_count(context));
  tfrt_vector_port *ports = layout->ports + program->input_count;
  const uint32_t *donors = layout->donors;
  for (size_t i = 0; i < count; i++) {
    tfrt_tensor *donor = donors[i] == TFRT_NO_DONOR ? NULL : tfrt_operand(operands, donors[i]);
    if (donor && tfrt_try_overwrite(context, operands, donors[i], donor, i)) {
      ports[i].data = donor->data;
    } else {
      TFRT_TRY(tfrt_fused_connect_new_output(layout, context, i));
    }
  }
  return NULL;
}

/* Connects all the ports, of a run whose outputs are the op's. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_fused_connect(const tfrt_fused_program *program,
                                                         tfrt_context *context) {
  if (TFRT_UNLIKELY(!tfrt_fused_connect_inputs(program, context)))
    TFRT_TRY(tfrt_fused_lay_out(program, context));
  return tfrt_fused_connect_outputs(program, context, program->output_count);
}

void tfrt_fused_run_list(const tfrt_fused_program *program, const tfrt_fused_layout *layout);
tfrt_status tfrt_fused_run_stages(const tfrt_fused_program *program,
                                  const tfrt_fused_layout *layout, tfrt_context *context);

/* Runs the steps once, between connected ports. */
static TFRT_ALWAYS_INLINE tfrt_status tfrt_fused_execute(const tfrt_fused_program *program,
                                                         tfrt_context *context) {
  const tfrt_fused_layout *layout = tfrt_shape_cache(context);
  if (layout->is_interpreted) {
    program->interpreter->run[layout->machine.width](&layout->machine, 1);
  } else if (layout->list) {
    tfrt_fused_run_list(program, layout);
  } else {
    return tfrt_fused_run_stages(program, layout, context);
  }
  return NULL;
}
