/* Checking the indices that gathers and scatters follow. */
#include "ops/index/indices.h"

#include <inttypes.h>

#include "tensor/values.h"

/* An index is in range when neither it nor `last - index` is negative, so one pass that collects
 * sign bits, which vectorises, settles the usual case. */
static bool surely_in_range(const tfrt_tensor *indices, int64_t limit) {
  int64_t count = indices->count;
  if (indices->dtype == TFRT_INT32) {
    const uint32_t *values = indices->data;
    uint32_t last = (uint32_t)TFRT_MIN(limit - 1, INT32_MAX), signs = 0;
    for (int64_t i = 0; i < count; i++) signs |= values[i] | (last - values[i]);
    return !(signs >> 31);
  }
  if (indices->dtype != TFRT_INT64) return false;
  const uint64_t *values = indices->data;
  uint64_t last = (uint64_t)(limit - 1), signs = 0;
  for (int64_t i = 0; i < count; i++) signs |= values[i] | (last - values[i]);
  return !(signs >> 63);
}

tfrt_status tfrt_check_indices(const tfrt_tensor *indices, int64_t limit, const char *what) {
  if (surely_in_range(indices, limit)) return NULL;
  for (int64_t i = 0; i < indices->count; i++) {
    int64_t index = tfrt_tensor_int_at(indices, i);
    if (index >= 0 && index < limit) continue;
    int64_t place[TFRT_MAX_RANK], rest = i;
    for (int axis = indices->rank; axis-- > 0; rest /= indices->dims[axis]) {
      place[axis] = rest % indices->dims[axis];
    }
    return tfrt_invalid("%s%s = %" PRId64 " is not in [0, %" PRId64 ")", what,
                        indices->rank ? tfrt_dims_format(indices->rank, place).text : "", index,
                        limit);
  }
  return NULL;
}

tfrt_status tfrt_flatten_indices(tfrt_context *context, const tfrt_tensor *indices, int64_t count,
                                 int depth, const int64_t *dims, bool ignores_bad,
                                 int64_t **out_rows) {
  int64_t *rows;
  TFRT_TRY(TFRT_SCRATCH(context, rows, (size_t)count));
  for (int64_t i = 0; i < count; i++) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; axis++) {
      int64_t index = tfrt_tensor_int_at(indices, i * depth + axis);
      if (TFRT_UNLIKELY(index < 0 || index >= dims[axis])) {
        TFRT_REQUIRE(ignores_bad,
                     "indices[%" PRId64 "] has %" PRId64 " on axis %d, which is not in [0, %" PRId64
                     ")",
                     i, index, axis, dims[axis]);
        row = -1;
        break;
      }
      row = row * dims[axis] + index;
    }
    rows[i] = row;
  }
  *out_rows = rows;
  return NULL;
}

bool tfrt_node_ignores_bad_indices(tfrt_node *node) {
  static const char *const policies[] = {"IGNORE", "", "DEFAULT", "ERROR", NULL};
  return tfrt_node_has(node, "bad_indices_policy") &&
         tfrt_node_choice(node, "bad_indices_policy", policies) == 0;
}
