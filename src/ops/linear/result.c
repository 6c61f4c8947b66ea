/* Makes a kernel's output: directly when it can, and otherwise from scratch memory, by way of the
 * fused steps that an epilogue cannot take, the layout and the dtype. */
#include "ops/linear/result.h"

#include <math.h>

#include "ops/math/broadcast.h"
#include "ops/math/convert.h"

static const tfrt_fusion no_fusion;

static tfrt_status read_channel_values(tfrt_context *context, const tfrt_result *result,
                                       size_t input, const float **out_values) {
  const tfrt_tensor *values = tfrt_input(context, input);
  TFRT_REQUIRE(values->rank == 1 && (size_t)values->count == result->channels,
               "input %zu has shape %s; expected [%zu], a value for each channel", input,
               TFRT_SHAPE_TEXT(values), result->channels);
  const void *data;
  TFRT_TRY(tfrt_operand_read(context, values, TFRT_FLOAT32, 0, &data));
  *out_values = data;
  return NULL;
}

static tfrt_status read_batch_norm(tfrt_context *context, tfrt_result *result) {
  enum { SCALE, OFFSET, MEAN, VARIANCE, INPUTS };
  const float *values[INPUTS];
  for (size_t i = 0; i < INPUTS; i++) {
    TFRT_TRY(read_channel_values(context, result, result->fusion->norm + i, &values[i]));
  }
  float *scale, *bias;
  TFRT_TRY(TFRT_SCRATCH(context, scale, result->channels));
  TFRT_TRY(TFRT_SCRATCH(context, bias, result->channels));
  for (size_t j = 0; j < result->channels; j++) {
    scale[j] = values[SCALE][j] / sqrtf(values[VARIANCE][j] + result->fusion->epsilon);
    bias[j] = values[OFFSET][j] - values[MEAN][j] * scale[j];
  }
  result->epilogue.scale = scale;
  result->epilogue.bias = bias;
  return NULL;
}

tfrt_status tfrt_result_open(tfrt_context *context, tfrt_result *result) {
  const tfrt_fusion *fusion = result->fusion ? result->fusion : &no_fusion;
  const tfrt_shape *shape = result->shape;
  if (fusion->norm) TFRT_TRY(read_batch_norm(context, result));
  if (fusion->scale) {
    TFRT_TRY(read_channel_values(context, result, fusion->scale, &result->epilogue.scale));
  }
  if (fusion->bias) {
    TFRT_TRY(read_channel_values(context, result, fusion->bias, &result->epilogue.bias));
  }
  const tfrt_tensor *addend = fusion->addend ? tfrt_input(context, fusion->addend) : NULL;
  bool is_direct =
      result->dtype == result->compute_dtype && !result->is_channels_first &&
      (!addend || (addend->dtype == result->dtype &&
                   tfrt_dims_equal(addend->rank, addend->dims, shape->rank, shape->dims)));
  if (!is_direct) {
    TFRT_TRY(tfrt_dims_count(shape->rank, shape->dims, &result->count));
    result->data =
        tfrt_scratch(context, (size_t)result->count, tfrt_element_size(result->compute_dtype));
    return result->data ? NULL : tfrt_out_of_memory();
  }
  result->epilogue.addend = addend ? addend->data : NULL;
  result->epilogue.activation = fusion->activation;
  if (addend && !result->spares_addend) {
    TFRT_TRY(tfrt_output_like(context, 0, fusion->addend, &result->tensor));
  } else {
    TFRT_TRY(tfrt_output(context, 0, result->dtype, shape->rank, shape->dims, &result->tensor));
  }
  result->data = result->tensor->data;
  result->count = result->tensor->count;
  return NULL;
}

/* Points `*data`, which has the shape `dims`, at floats in the shape of `output`. */
static tfrt_status stretch_over(tfrt_context *context, const tfrt_tensor *output, int rank,
                                const int64_t *dims, const void **data) {
  if (tfrt_dims_product(dims, 0, rank) == output->count) return NULL;
  float *buffer;
  TFRT_TRY(TFRT_SCRATCH(context, buffer, (size_t)output->count));
  tfrt_stretch stretch;
  tfrt_stretch_init(&stretch, rank, dims, output->rank, output->dims);
  *data = tfrt_stretch_read(&stretch, *data, sizeof(float), 0, (size_t)output->count, buffer);
  return NULL;
}

static tfrt_status add_and_activate(tfrt_context *context, const tfrt_result *result,
                                    const tfrt_tensor *output, const void **data) {
  const tfrt_fusion *fusion = result->fusion;
  tfrt_epilogue epilogue = {.activation = fusion->activation};
  if (fusion->addend) {
    const tfrt_tensor *addend = tfrt_input(context, fusion->addend);
    const void *values;
    TFRT_TRY(tfrt_operand_read(context, addend, TFRT_FLOAT32, 0, &values));
    TFRT_TRY(stretch_over(context, output, addend->rank, addend->dims, &values));
    TFRT_TRY(stretch_over(context, output, result->shape->rank, result->shape->dims, data));
    epilogue.addend = values;
  }
  /* `*data` is scratch memory. */
  float *out = output->dtype == TFRT_FLOAT32 ? output->data : (float *)*data;
  TFRT_ISA_SELECT(tfrt_epilogues, tfrt_context_engine(context)->isa)
      ->apply(&epilogue, *data, 0, 1, (size_t)output->count, out, 0);
  *data = out;
  return NULL;
}

tfrt_status tfrt_result_convert(tfrt_context *context, const tfrt_result *result) {
  const tfrt_fusion *fusion = result->fusion ? result->fusion : &no_fusion;

  tfrt_shape shape = *result->shape;
  if (fusion->addend) {
    const tfrt_tensor *addend = tfrt_input(context, fusion->addend);
    TFRT_TRY(tfrt_broadcast_shape(&shape, addend->rank, addend->dims));
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, result->dtype, shape.rank, shape.dims, &output));
  if (!output->count) return NULL;

  const void *data = result->data;
  bool has_more_steps = fusion->addend || fusion->activation.kind != TFRT_ACTIVATION_NONE;
  if (result->is_channels_first) {
    const int64_t *dims = result->shape->dims;
    size_t size = tfrt_element_size(result->compute_dtype);
    bool is_last_step = !has_more_steps && result->dtype == result->compute_dtype;
    void *moved = is_last_step ? output->data : tfrt_scratch(context, (size_t)result->count, size);
    if (!moved) return tfrt_out_of_memory();
    tfrt_swap_inner_axes(context, moved, data, size, dims[0],
                         tfrt_dims_product(dims, 2, result->shape->rank), dims[1]);
    data = moved;
  }
  if (has_more_steps) TFRT_TRY(add_and_activate(context, result, output, &data));
  if (data != output->data) {
    tfrt_convert((size_t)output->count, result->compute_dtype, data, result->dtype, output->data);
  }
  return NULL;
}

static const float *taped_floats(const tfrt_taping *taping, size_t input) {
  return input ? tfrt_taped_input(taping, input)->data : NULL;
}

bool tfrt_taped_epilogue(const tfrt_taping *taping, const tfrt_fusion *fusion,
                         const tfrt_shape *shape, tfrt_epilogue *out_epilogue) {
  for (size_t i = 0; i < tfrt_taped_input_count(taping); i++) {
    if (tfrt_taped_input(taping, i)->dtype != TFRT_FLOAT32) return false;
  }
  *out_epilogue =
      (tfrt_epilogue){taped_floats(taping, fusion->scale), taped_floats(taping, fusion->bias),
                      taped_floats(taping, fusion->addend), fusion->activation};
  const tfrt_tensor *addend = fusion->addend ? tfrt_taped_input(taping, fusion->addend) : NULL;
  return !fusion->norm && tfrt_taped_output(taping, 0)->dtype == TFRT_FLOAT32 &&
         (!addend || tfrt_dims_equal(addend->rank, addend->dims, shape->rank, shape->dims));
}
