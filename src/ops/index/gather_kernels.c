/* Ops that read a tensor at given indices. */
#include "ops/array/elements.h"
#include "ops/array/taped_moves.h"
#include "ops/index/gather.h"
#include "ops/index/indices.h"
#include "ops/prepare.h"

static tfrt_status gather_run(const void *state, tfrt_context *context) {
  (void)state;
  return tfrt_gather(context, 0, tfrt_input(context, 0), tfrt_input(context, 1), 0, 0);
}

static tfrt_status gather_v2_run(const void *state, tfrt_context *context) {
  int64_t axis;
  TFRT_TRY(tfrt_int_input(context, 2, "the axis", &axis));
  return tfrt_gather(context, 0, tfrt_input(context, 0), tfrt_input(context, 1), axis,
                     *(const int64_t *)state);
}

/* Whether bad indices are ignored. */
typedef bool gather_nd;

static tfrt_status gather_nd_prepare(tfrt_node *node, void *state) {
  *(gather_nd *)state = tfrt_node_ignores_bad_indices(node);
  return NULL;
}

static tfrt_status gather_nd_run(const void *state, tfrt_context *context) {
  return tfrt_gather_nd(context, 0, tfrt_input(context, 0), tfrt_input(context, 1),
                        *(const gather_nd *)state);
}

const tfrt_kernel_def tfrt_gather_kernels[] = {
    {.op = "Gather", .run = gather_run, .tape = tfrt_tape_moves_first},
    {.op = "GatherV2",
     TFRT_INT_ATTR_STATE("batch_dims"),
     .run = gather_v2_run,
     .tape = tfrt_tape_moves_first},
    {.op = "GatherNd", TFRT_KERNEL_OF(gather_nd), .tape = tfrt_tape_moves_first},
    {0},
};
