/* Ways of preparing that many simple kernels have in common. */
#include "ops/prepare.h"

tfrt_status tfrt_prepare_output_dtype(tfrt_node *node, void *state) {
  size_t count = node->op->result_count;
  *(tfrt_dtype *)state = count ? tfrt_node_output_dtype(node, count - 1) : TFRT_NO_DTYPE;
  return NULL;
}

tfrt_status tfrt_prepare_int_attr(tfrt_node *node, void *state) {
  *(int64_t *)state = tfrt_node_int(node, node->config);
  return NULL;
}

tfrt_status tfrt_prepare_bool_attr(tfrt_node *node, void *state) {
  *(bool *)state = tfrt_node_bool(node, node->config);
  return NULL;
}
