/* "fused.one_position": x[:, :1], or with "is_last" x[:, -1:], of a float32 tensor that has
 * elements and at least three axes. Any other passes as it is. */
#include "ops/kernel_def.h"

static tfrt_status one_position_prepare(tfrt_node *node, void *state) {
  TFRT_REQUIRE(node->op->operand_count == 1 && tfrt_node_input_dtype(node, 0) == TFRT_FLOAT32 &&
                   node->op->result_count == 1 && tfrt_node_output_dtype(node, 0) == TFRT_FLOAT32,
               "expected one operand and one result, both float32");
  *(bool *)state = tfrt_node_bool(node, "is_last");
  return NULL;
}

static tfrt_status one_position_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *x = tfrt_input(context, 0);
  if (x->rank < 3 || !x->count || x->dims[1] == 1) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  tfrt_shape shape;
  tfrt_tensor_get_shape(x, &shape);
  shape.dims[1] = 1;
  tfrt_tensor *y;
  TFRT_TRY(tfrt_output(context, 0, TFRT_FLOAT32, shape.rank, shape.dims, &y));
  int64_t size = y->count / x->dims[0], position = *(const bool *)state ? x->dims[1] - 1 : 0;
  for (int64_t i = 0; i < x->dims[0]; i++) {
    memcpy((float *)y->data + i * size, (const float *)x->data + (i * x->dims[1] + position) * size,
           (size_t)size * sizeof(float));
  }
  return NULL;
}

const tfrt_kernel_def tfrt_one_position_kernels[] = {
    {.op = "fused.one_position",
     .state_size = sizeof(bool),
     .prepare = one_position_prepare,
     .run = one_position_run},
    {0},
};
