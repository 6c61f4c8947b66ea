/* All the users of one tensor get the same panels, or it would be held in three forms. Wide ones
 * gain more behind a rectifier than they lose elsewhere, so one such user decides. */
#include "compiler/products/panels.h"

#include <math.h>

enum { FEWEST_SHARED_WEIGHTS = 64 << 10 };

typedef struct {
  const tfrt_tensor *weights;
  bool is_finite; /* Zero times infinity is NaN, so no other weights can be skipped. */
} verdict;

typedef struct {
  const float *values;
  atomic_bool has_other;
} search;

static void search_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  search *job = argument;
  unsigned has_other = 0;
  for (size_t i = begin; i < end; i++) has_other |= !isfinite(job->values[i]);
  /* Relaxed: it is read once the loop has ended. */
  if (has_other) atomic_store_explicit(&job->has_other, true, memory_order_relaxed);
}

static bool is_finite(tfrt_executor *executor, const tfrt_tensor *weights) {
  search job = {weights->data};
  tfrt_executor_parallel_for(executor, (size_t)weights->count, FEWEST_SHARED_WEIGHTS, search_range,
                             &job);
  return !atomic_load_explicit(&job.has_other, memory_order_relaxed);
}

static tfrt_bytes key_of(const tfrt_tensor *const *weights) {
  return (tfrt_bytes){(const char *)weights, sizeof(void *)};
}

/* NULL unless their shape suits wide panels. */
static const tfrt_tensor *suitable_weights(const tfrt_compilation *compilation,
                                           const tfrt_weights_user *user) {
  tfrt_isa isa = compilation->environment->engine->isa;
  if (!tfrt_weights_suit_wide_panels(isa, user->view.depth, user->view.columns)) return NULL;
  return tfrt_value_constant(tfrt_op_operand(user->op, 1));
}

tfrt_status tfrt_choose_panels(tfrt_compilation *compilation, tfrt_weights_user *users,
                               size_t count) {
  tfrt_map verdicts = {0};
  for (size_t i = 0; i < count; i++) {
    const tfrt_tensor *weights = suitable_weights(compilation, &users[i]);
    if (!weights || !users[i].is_rectified || tfrt_map_get(&verdicts, key_of(&weights))) continue;
    verdict *made;
    TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, made, 1));
    *made = (verdict){weights, is_finite(compilation->environment->engine->executor, weights)};
    TFRT_TRY(tfrt_map_put(&verdicts, &compilation->scratch, key_of(&made->weights), made));
  }
  for (size_t i = 0; i < count; i++) {
    const tfrt_tensor *weights = suitable_weights(compilation, &users[i]);
    const verdict *found = tfrt_map_get(&verdicts, key_of(&weights));
    if (!found || !found->is_finite) continue;
    users[i].view.is_wide = true;
    TFRT_TRY(
        tfrt_op_set_attr(compilation->module, users[i].op, TFRT_SKIPS_ZEROS, tfrt_bool_attr(true)));
  }
  return NULL;
}
