/* Splitting elementwise work among threads, and a binary loop over broadcast operands. */
#include "ops/math/elementwise.h"

#include "ops/math/broadcast.h"
#include "ops/math/loops.h"

typedef struct {
  tfrt_elements_fn *body;
  const void *argument;
  size_t count;
} block_loop;

static void run_blocks(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const block_loop *loop = argument;
  size_t first = begin * TFRT_ELEMENTWISE_BLOCK;
  loop->body(loop->argument, first, TFRT_MIN(end * TFRT_ELEMENTWISE_BLOCK, loop->count) - first);
}

void tfrt_elements_in_parallel(const tfrt_context *context, size_t count, double element_ns,
                               tfrt_elements_fn *body, const void *argument) {
  block_loop loop = {body, argument, count};
  tfrt_kernel_parallel_for(context, TFRT_DIVIDE_UP(count, TFRT_ELEMENTWISE_BLOCK),
                           element_ns * TFRT_ELEMENTWISE_BLOCK, run_blocks, &loop);
}

typedef struct {
  const tfrt_binary *binary;
  const char *a, *b;
  char *output;
  tfrt_stretch a_stretch, b_stretch;
} broadcast_job;

/* Long runs are read where they lie. */
static void apply_by_runs(const void *argument, size_t first, size_t count) {
  const broadcast_job *job = argument;
  size_t size = tfrt_element_size(job->binary->dtype);
  size_t result_size = tfrt_element_size(job->binary->result);
  tfrt_repeat repeat = job->a_stretch.inner_repeats   ? TFRT_REPEAT_A
                       : job->b_stretch.inner_repeats ? TFRT_REPEAT_B
                                                      : TFRT_REPEAT_NONE;
  for (size_t at = first, end = first + count, run; at < end; at += run) {
    size_t a_run = tfrt_stretch_run(&job->a_stretch, at);
    size_t b_run = tfrt_stretch_run(&job->b_stretch, at);
    run = TFRT_MIN(end - at, TFRT_MIN(a_run, b_run));
    tfrt_binary_apply(job->binary, run, job->a + tfrt_stretch_offset(&job->a_stretch, at) * size,
                      job->b + tfrt_stretch_offset(&job->b_stretch, at) * size,
                      job->output + at * result_size, repeat);
  }
}

/* Short runs would cost more to start than to do, so they are copied out into long ones. */
static void apply_by_blocks(const void *argument, size_t first, size_t count) {
  const broadcast_job *job = argument;
  element_c128 a[256], b[256];
  size_t size = tfrt_element_size(job->binary->dtype);
  for (size_t at = first, end = first + count, block; at < end; at += block) {
    block = TFRT_MIN(end - at, sizeof a / size);
    tfrt_binary_apply(job->binary, block,
                      tfrt_stretch_read(&job->a_stretch, job->a, size, at, block, a),
                      tfrt_stretch_read(&job->b_stretch, job->b, size, at, block, b),
                      job->output + at * tfrt_element_size(job->binary->result), TFRT_REPEAT_NONE);
  }
}

void tfrt_binary_broadcast(const tfrt_context *context, const tfrt_binary *binary, tfrt_shaped a,
                           tfrt_shaped b, tfrt_tensor *output) {
  enum { LONG_RUN = 128 };
  if (!output->count) return;
  broadcast_job job;
  job.binary = binary;
  job.a = a.data;
  job.b = b.data;
  job.output = output->data;
  tfrt_stretch_init(&job.a_stretch, a.rank, a.dims, output->rank, output->dims);
  tfrt_stretch_init(&job.b_stretch, b.rank, b.dims, output->rank, output->dims);
  size_t count = (size_t)output->count;
  size_t run = TFRT_MIN(job.a_stretch.sizes[0], job.b_stretch.sizes[0]);
  bool both_repeat = job.a_stretch.inner_repeats && job.b_stretch.inner_repeats;
  bool by_runs = (run >= LONG_RUN || run == count) && !both_repeat;
  tfrt_for_elements(context, count, binary->element_ns, by_runs ? apply_by_runs : apply_by_blocks,
                    &job);
}
