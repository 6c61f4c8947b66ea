/* Applies the host's batch settings to every BatchFunction. Its kernel validates the result. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "tfrt_fallback/batch.h"
#include "tfrt_fallback/model.h"

static tfrt_status set_int(tfrt_module *module, tfrt_op *op, const char *name, int64_t least,
                           int64_t replacement) {
  if (!replacement && (!least || tfrt_int_or(op, name, 0) >= least)) return NULL;
  int64_t value = replacement == TFRT_NO_WAIT ? 0 : replacement ? replacement : least;
  return tfrt_op_set_attr(module, op, name, tfrt_int_attr(value));
}

static tfrt_status set_sizes(tfrt_module *module, tfrt_op *op, const tfrt_batch_overrides *wanted) {
  size_t count = wanted->allowed_batch_size_count;
  if (!count) return NULL;
  tfrt_attr *sizes;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, sizes, count));
  for (size_t i = 0; i < count; i++) sizes[i] = tfrt_int_attr(wanted->allowed_batch_sizes[i]);
  return tfrt_op_set_attr(module, op, "allowed_batch_sizes", tfrt_list_attr(sizes, count));
}

static tfrt_status merge_priorities(tfrt_module *module, tfrt_op *op, int64_t threads) {
  static const char *const low_options[] = {
      "low_priority_max_batch_size", "low_priority_batch_timeout_micros",
      "low_priority_allowed_batch_sizes", "low_priority_max_enqueued_batches"};
  TFRT_TRY(set_int(module, op, "num_batch_threads", 0, threads));
  for (size_t i = 0; i < TFRT_COUNT_OF(low_options); i++) {
    const tfrt_attr *list = tfrt_op_attr(op, low_options[i], TFRT_ATTR_LIST);
    const tfrt_attr *twin = tfrt_op_attr_or_default(op, low_options[i] + strlen("low_priority_"));
    bool is_set = tfrt_int_or(op, low_options[i], 0) || (list && list->list.count);
    if (!is_set && twin) TFRT_TRY(tfrt_op_set_attr(module, op, low_options[i], *twin));
  }
  return tfrt_op_set_attr(module, op, "mixed_priority_policy", tfrt_string_attr("priority_merge"));
}

static tfrt_status reconfigure(tfrt_module *module, tfrt_op *op,
                               const tfrt_batch_overrides *wanted) {
  TFRT_TRY(set_int(module, op, "num_batch_threads", wanted->min_num_batch_threads,
                   wanted->num_batch_threads));
  TFRT_TRY(set_int(module, op, "max_enqueued_batches", wanted->min_max_enqueued_batches,
                   wanted->max_enqueued_batches));
  TFRT_TRY(set_int(module, op, "max_batch_size", 0, wanted->max_batch_size));
  TFRT_TRY(set_int(module, op, "batch_timeout_micros", 0, wanted->batch_timeout_micros));
  TFRT_TRY(set_sizes(module, op, wanted));
  if (wanted->batch_padding_policy && *wanted->batch_padding_policy) {
    TFRT_TRY(tfrt_op_set_attr(module, op, "batch_padding_policy",
                              tfrt_string_attr(wanted->batch_padding_policy)));
  }
  return wanted->priority_merge_threads
             ? merge_priorities(module, op, wanted->priority_merge_threads)
             : NULL;
}

tfrt_status tfrt_reconfigure_batch_functions(tfrt_compilation *compilation) {
  const tfrt_batch_overrides *wanted = compilation->options->batch_overrides;
  if (!wanted) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    if (tfrt_op_is(op, "tf.BatchFunction")) TFRT_TRY(reconfigure(compilation->module, op, wanted));
  }
  return NULL;
}
