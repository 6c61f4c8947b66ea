/* LRN: each element is divided by a power of the energy in a window of its pixel's channels. */
#include <inttypes.h>

#include "ops/kernel_def.h"
#include "ops/linear/result.h"
#include "ops/simd/window.h"

typedef struct {
  const tfrt_window_table *loops;
  tfrt_lrn parameters;
} lrn;

static tfrt_status prepare(tfrt_node *node, void *state) {
  int64_t radius = tfrt_node_int(node, "depth_radius");
  TFRT_REQUIRE(radius >= 0 && radius <= INT32_MAX,
               "depth_radius is %" PRId64 "; expected an int32 that is not negative", radius);
  *(lrn *)state = (lrn){TFRT_ISA_SELECT(tfrt_window_loops, tfrt_node_isa(node)),
                        {(size_t)radius, tfrt_node_float(node, "bias"),
                         tfrt_node_float(node, "alpha"), tfrt_node_float(node, "beta")}};
  return NULL;
}

typedef struct {
  lrn op;
  size_t channels, room;
  const void *x;
  float *y, *squares;
} job;

static void normalize_pixels(void *argument, size_t begin, size_t end, size_t participant) {
  const job *j = argument;
  float *squares = memset(j->squares + participant * j->room, 0, j->room * sizeof(float));
  for (size_t at = begin * j->channels; at < end * j->channels; at += j->channels) {
    j->op.loops->lrn(&j->op.parameters, (const float *)j->x + at, j->channels, squares, j->y + at);
  }
}

static tfrt_status run(const void *state, tfrt_context *context) {
  const tfrt_tensor *x = tfrt_input(context, 0);
  TFRT_REQUIRE(x->rank == 4, "the input has shape %s; expected 4 dimensions", TFRT_SHAPE_TEXT(x));
  tfrt_shape shape;
  tfrt_tensor_get_shape(x, &shape);
  tfrt_result result = {.dtype = x->dtype, .compute_dtype = TFRT_FLOAT32, .shape = &shape};
  TFRT_TRY(tfrt_result_open(context, &result));
  if (result.count) {
    job j = {.op = *(const lrn *)state, .channels = (size_t)x->dims[3], .y = result.data};
    size_t radius = j.op.parameters.radius = TFRT_MIN(j.op.parameters.radius, j.channels);
    size_t line = TFRT_CACHE_LINE / sizeof(float);
    j.room = TFRT_ROUND_UP(j.channels + 2 * radius, line) + line;
    TFRT_TRY(tfrt_operand_read(context, x, TFRT_FLOAT32, 0, &j.x));
    TFRT_TRY(TFRT_SCRATCH(context, j.squares, tfrt_kernel_width(context) * j.room));
    tfrt_kernel_parallel_for(context, (size_t)x->count / j.channels,
                             (double)(j.channels + 8) * (double)(radius + 8) / 16, normalize_pixels,
                             &j);
  }
  return tfrt_result_close(context, &result);
}

const tfrt_kernel_def tfrt_lrn_kernels[] = {
    {.op = "LRN",
     .dtypes = TFRT_ONLY(TFRT_FLOAT32) | TFRT_HALF_TYPES,
     .state_size = sizeof(lrn),
     .prepare = prepare,
     .run = run},
    {0},
};
