/* Applying a mapping to a tensor: a block at a time, through floats. */
#include "ops/quantize/levels.h"

#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/math/convert.h"

enum { BLOCK = 1024 };

tfrt_levels tfrt_levels_identity(void) {
  return (tfrt_levels){.scale = 1, .low = -INFINITY, .high = INFINITY, .step = 1};
}

tfrt_status tfrt_channels_init(tfrt_channels *channels, tfrt_context *context, int64_t axis,
                               bool has_numbers) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(axis >= -1 && axis < input->rank,
               "the axis is %" PRId64 ", but must be -1 or an axis of shape %s", axis,
               TFRT_SHAPE_TEXT(input));
  channels->count = axis < 0 ? 1 : input->dims[axis];
  channels->run = tfrt_dims_product(input->dims, (int)axis + 1, input->rank);
  for (size_t i = 1; i <= 2 && has_numbers; i++) {
    const tfrt_tensor *numbers = tfrt_input(context, i);
    TFRT_REQUIRE(numbers->count == channels->count && (axis < 0 || numbers->rank <= 1),
                 "input %zu must have shape %s, but has shape %s", i,
                 tfrt_dims_format(axis >= 0, &channels->count).text, TFRT_SHAPE_TEXT(numbers));
  }
  return TFRT_SCRATCH(context, channels->levels, (size_t)channels->count);
}

typedef struct {
  const tfrt_levels_table *loops;
  const tfrt_channels *channels;
  const tfrt_tensor *input;
  tfrt_tensor *result;
} map_job;

static void map_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const map_job *job = argument;
  const tfrt_channels *channels = job->channels;
  tfrt_dtype from_dtype = job->input->dtype, to_dtype = job->result->dtype;
  float spare[BLOCK];
  for (int64_t first = (int64_t)begin * BLOCK; first < (int64_t)end * BLOCK; first += BLOCK) {
    int64_t count = TFRT_MIN(BLOCK, job->input->count - first);
    const void *input = tfrt_element_at(job->input, first);
    void *result = tfrt_element_at(job->result, first);
    const float *from = from_dtype == TFRT_FLOAT32 ? input : spare;
    float *to = to_dtype == TFRT_FLOAT32 ? result : spare;
    if (from == spare) tfrt_convert((size_t)count, from_dtype, input, TFRT_FLOAT32, spare);
    int64_t channel = first / channels->run % channels->count;
    int64_t run = channels->run - first % channels->run;
    for (int64_t done = 0; done < count; done += run, run = channels->run) {
      job->loops->map(&channels->levels[channel], from + done, to + done,
                      (size_t)TFRT_MIN(run, count - done));
      if (++channel == channels->count) channel = 0;
    }
    if (to == spare) tfrt_convert((size_t)count, TFRT_FLOAT32, spare, to_dtype, result);
  }
}

tfrt_status tfrt_channels_map(const tfrt_channels *channels, tfrt_context *context,
                              tfrt_dtype dtype) {
  map_job job = {TFRT_ISA_SELECT(tfrt_levels_loops, tfrt_context_engine(context)->isa), channels,
                 tfrt_input(context, 0), NULL};
  TFRT_TRY(dtype == job.input->dtype
               ? tfrt_output_like(context, 0, 0, &job.result)
               : tfrt_output(context, 0, dtype, job.input->rank, job.input->dims, &job.result));
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP((size_t)job.input->count, BLOCK), BLOCK * 0.3,
                           map_blocks, &job);
  return NULL;
}
