/* Scattering rows: all the indices are checked, and then each row is copied or combined in turn. */
#include "ops/index/scatter.h"

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/index/indices.h"
#include "ops/math/binary.h"

static tfrt_status choose_loop(const tfrt_context *context, tfrt_scatter_mode mode,
                               tfrt_dtype dtype, tfrt_binary *out_binary) {
  static const tfrt_binary_op ops[] = {
      [TFRT_SCATTER_ADD] = TFRT_BINARY_ADD, [TFRT_SCATTER_SUB] = TFRT_BINARY_SUB,
      [TFRT_SCATTER_MUL] = TFRT_BINARY_MUL, [TFRT_SCATTER_DIV] = TFRT_BINARY_DIV,
      [TFRT_SCATTER_MIN] = TFRT_BINARY_MIN, [TFRT_SCATTER_MAX] = TFRT_BINARY_MAX,
  };
  tfrt_binary_op op = ops[mode];
  if (dtype == TFRT_BOOL && (op == TFRT_BINARY_ADD || op == TFRT_BINARY_MAX)) op = TFRT_BINARY_OR;
  if (dtype == TFRT_BOOL && op == TFRT_BINARY_SUB) op = TFRT_BINARY_NOT_EQUAL;
  if (dtype == TFRT_BOOL && op == TFRT_BINARY_MIN) op = TFRT_BINARY_AND;
  TFRT_REQUIRE(tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES), "%s elements can only be replaced",
               tfrt_dtype_name(dtype));
  return tfrt_binary_init(out_binary, op, dtype, tfrt_context_engine(context)->isa);
}

/* Adding strings joins them. Each result is measured first, so that it is copied only once. */
static tfrt_status append_strings(tfrt_context *context, tfrt_tensor *target, size_t width,
                                  const int64_t *rows, const tfrt_tensor *updates) {
  tfrt_bytes *strings = target->data;
  const tfrt_bytes *added = updates->data;
  size_t *growth;
  TFRT_TRY(TFRT_SCRATCH(context, growth, (size_t)target->count));
  memset(growth, 0, (size_t)target->count * sizeof *growth);
  for (size_t i = 0; i < (size_t)updates->count; i++) {
    if (rows[i / width] >= 0) growth[(size_t)rows[i / width] * width + i % width] += added[i].size;
  }
  for (size_t i = 0; i < (size_t)target->count; i++) {
    if (!growth[i]) continue;
    char *room;
    TFRT_TRY(TFRT_SCRATCH(context, room, strings[i].size + growth[i]));
    tfrt_copy(room, strings[i].data, strings[i].size);
    strings[i].data = room;
  }
  for (size_t i = 0; i < (size_t)updates->count; i++) {
    if (rows[i / width] < 0 || !added[i].size) continue;
    tfrt_bytes *string = &strings[(size_t)rows[i / width] * width + i % width];
    memcpy((char *)string->data + string->size, added[i].data, added[i].size);
    string->size += added[i].size;
  }
  return NULL;
}

/* A row of `target` is what its first `depth` coordinates leave. Negative rows are skipped. */
static tfrt_status apply(tfrt_context *context, tfrt_scatter_mode mode, tfrt_tensor *target,
                         int depth, const int64_t *rows, int64_t count,
                         const tfrt_tensor *updates) {
  TFRT_REQUIRE(updates->dtype == target->dtype, "the updates are %s, but the tensor is %s",
               tfrt_dtype_name(updates->dtype), tfrt_dtype_name(target->dtype));
  size_t width = (size_t)tfrt_dims_product(target->dims, depth, target->rank);
  if (mode == TFRT_SCATTER_ADD && target->dtype == TFRT_STRING &&
      updates->count == count * (int64_t)width) {
    return append_strings(context, target, width, rows, updates);
  }
  tfrt_binary binary = {0};
  if (mode != TFRT_SCATTER_UPDATE) {
    TFRT_TRY(choose_loop(context, mode, target->dtype, &binary));
    TFRT_TRY(tfrt_binary_check(&binary, (size_t)updates->count, updates->data));
  }
  size_t size = tfrt_element_size(target->dtype), row_size = width * size;
  bool repeats = updates->rank == 0;
  for (int64_t i = 0; i < count && width; i++) {
    if (rows[i] < 0) continue;
    char *row = (char *)target->data + (size_t)rows[i] * row_size;
    const char *update = (const char *)updates->data + (repeats ? 0 : (size_t)i * row_size);
    if (mode != TFRT_SCATTER_UPDATE) {
      tfrt_binary_apply(&binary, width, row, update, row,
                        repeats ? TFRT_REPEAT_B : TFRT_REPEAT_NONE);
    } else if (repeats) {
      tfrt_fill(context, row, update, size, width);
    } else {
      tfrt_move(row, update, row_size);
    }
  }
  return NULL;
}

/* Whether `updates` has the first `outer` axes of `indices`, and then a row of `target`. */
static bool has_rows(const tfrt_tensor *updates, const tfrt_tensor *indices, int outer,
                     const tfrt_tensor *target, int depth) {
  return updates->rank >= outer && tfrt_dims_equal(outer, updates->dims, outer, indices->dims) &&
         tfrt_dims_equal(updates->rank - outer, updates->dims + outer, target->rank - depth,
                         target->dims + depth);
}

static tfrt_status mismatch(const tfrt_tensor *updates, const tfrt_tensor *indices,
                            const tfrt_tensor *target) {
  return tfrt_invalid("updates of shape %s do not match indices of shape %s into shape %s",
                      TFRT_SHAPE_TEXT(updates), TFRT_SHAPE_TEXT(indices), TFRT_SHAPE_TEXT(target));
}

tfrt_status tfrt_scatter(tfrt_context *context, tfrt_scatter_mode mode, tfrt_tensor *target,
                         const tfrt_tensor *indices, const tfrt_tensor *updates) {
  if (!target->rank || (updates->rank && !has_rows(updates, indices, indices->rank, target, 1))) {
    return mismatch(updates, indices, target);
  }
  const int64_t *rows;
  TFRT_TRY(tfrt_check_indices(indices, target->dims[0], "indices"));
  TFRT_TRY(tfrt_widen_ints(context, indices, &rows));
  return apply(context, mode, target, 1, rows, indices->count, updates);
}

tfrt_status tfrt_scatter_nd(tfrt_context *context, tfrt_scatter_mode mode, tfrt_tensor *target,
                            const tfrt_tensor *indices, const tfrt_tensor *updates,
                            bool ignores_bad) {
  if (!target->rank || !indices->rank) return mismatch(updates, indices, target);
  if (!indices->count && !updates->count) return NULL;
  /* A vector lists rows. */
  int outer = TFRT_MAX(indices->rank - 1, 1);
  int64_t depth = indices->rank > 1 ? indices->dims[outer] : 1;
  if (depth == 0 || depth > target->rank ||
      !has_rows(updates, indices, outer, target, (int)depth)) {
    return mismatch(updates, indices, target);
  }
  int64_t count = tfrt_dims_product(indices->dims, 0, outer), *rows;
  TFRT_TRY(
      tfrt_flatten_indices(context, indices, count, (int)depth, target->dims, ignores_bad, &rows));
  return apply(context, mode, target, (int)depth, rows, count, updates);
}
