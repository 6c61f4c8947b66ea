#include "ops/math/taped_operand.h"

#include "ops/math/broadcast.h"

typedef struct {
  const void *from;
  void *to;
  size_t element_size;
  tfrt_stretch stretch;
} stretch_job;

static void stretch_out(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const stretch_job *job = argument;
  tfrt_stretch_read(&job->stretch, job->from, job->element_size, begin, end, job->to);
}

static size_t count_of(tfrt_shaped shaped) {
  return (size_t)tfrt_dims_product(shaped.dims, 0, shaped.rank);
}

const void *tfrt_tape_stretched(tfrt_taping *taping, tfrt_taped_operand operand,
                                size_t element_size, tfrt_shaped result) {
  tfrt_shaped from = operand.elements;
  size_t count = count_of(result), size = count * element_size;
  if (count_of(from) == count) return from.data;
  stretch_job job = {
      from.data,
      operand.is_fixed ? tfrt_tape_allocate(taping, size) : tfrt_tape_temporary(taping, size),
      element_size};
  if (!job.to) return NULL;
  tfrt_stretch_init(&job.stretch, from.rank, from.dims, result.rank, result.dims);
  if (!operand.is_fixed)
    return tfrt_tape_range(taping, stretch_out, count, &job, sizeof job) ? job.to : NULL;
  stretch_out(&job, 0, count, 0);
  return job.to;
}

bool tfrt_tape_broadcast(tfrt_taping *taping, tfrt_binary_fn *loop, size_t element_size,
                         tfrt_taped_operand a, tfrt_taped_operand b, tfrt_shaped result) {
  const void *left = a.elements.data, *right = b.elements.data;
  tfrt_repeat repeat = count_of(b.elements) == 1   ? TFRT_REPEAT_B
                       : count_of(a.elements) == 1 ? TFRT_REPEAT_A
                                                   : TFRT_REPEAT_NONE;
  if (repeat != TFRT_REPEAT_A) left = tfrt_tape_stretched(taping, a, element_size, result);
  if (repeat != TFRT_REPEAT_B) right = tfrt_tape_stretched(taping, b, element_size, result);
  return left && right &&
         tfrt_tape_binary(taping, loop, count_of(result), left, right, (void *)result.data, repeat);
}

bool tfrt_tape_binary_op(tfrt_taping *taping, const tfrt_binary *binary, tfrt_taped_operand a,
                         tfrt_taped_operand b) {
  return binary->working == binary->dtype &&
         tfrt_tape_broadcast(taping, binary->loop, tfrt_element_size(binary->dtype), a, b,
                             tfrt_shaped_of(tfrt_taped_output(taping, 0)));
}
