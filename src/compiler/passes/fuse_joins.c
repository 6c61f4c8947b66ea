/* Where a Pack or ConcatV2 takes only results of one elementwise run, the run writes them into the
 * whole. No tensor is then made for any part. */
#include "compiler/arithmetic.h"
#include "compiler/fused_steps.h"
#include "ops/math/fused/program.h"
#include "tensor/values.h"

/* The run that makes all the parts for `join` alone, else NULL. */
static tfrt_op *find_run(const tfrt_op *join, size_t parts) {
  tfrt_op *run = parts ? tfrt_op_operand(join, 0)->producer : NULL;
  if (!tfrt_op_is(run, TFRT_FUSED_ELEMENTWISE) || run->block != join->block) return NULL;
  for (size_t i = 0; i < parts; i++) {
    const tfrt_value *part = tfrt_op_operand(join, i);
    if (part->producer != run || !tfrt_value_only_user(part)) return NULL;
  }
  const tfrt_attr *steps = tfrt_op_attr(run, "results", TFRT_ATTR_LIST);
  return steps && steps->list.count == run->result_count ? run : NULL;
}

static bool is_part(const tfrt_value *value, const tfrt_op *join) {
  return tfrt_value_only_user(value) == join;
}

static tfrt_status describe_join(tfrt_module *module, const tfrt_op *join, size_t parts,
                                 tfrt_op *joined) {
  bool stacks = parts == join->operand_count;
  int64_t axis = stacks ? tfrt_int_or(join, "axis", 0)
                        : tfrt_tensor_int_at(tfrt_value_constant(tfrt_op_operand(join, parts)), 0);
  const char *origin = tfrt_fused_origin(module, join);
  if (!origin) return tfrt_out_of_memory();
  TFRT_TRY(tfrt_op_set_attr(module, joined, "stacks", tfrt_bool_attr(stacks)));
  TFRT_TRY(tfrt_op_set_attr(module, joined, "axis", tfrt_int_attr(axis)));
  return tfrt_op_set_attr(module, joined, "join_origin", tfrt_string_attr(origin));
}

static tfrt_status fuse(tfrt_compilation *compilation, tfrt_op *run, tfrt_op *join, size_t parts) {
  tfrt_module *module = compilation->module;
  const tfrt_attr *steps = tfrt_op_attr(run, "results", TFRT_ATTR_LIST)->list.items;
  tfrt_value **operands, **kept;
  tfrt_type *types;
  tfrt_attr *results;
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, operands, run->operand_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, kept, run->result_count));
  TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, types, run->result_count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, results, run->result_count));
  for (size_t i = 0; i < run->operand_count; i++) operands[i] = tfrt_op_operand(run, i);
  size_t count = 0;
  for (size_t i = 0; i < run->result_count; i++) {
    if (is_part(&run->results[i], join)) continue;
    results[count] = steps[i];
    kept[count++] = &run->results[i];
  }
  for (size_t i = 0; i < parts; i++) results[count + i] = steps[tfrt_op_operand(join, i)->index];
  kept[count++] = join->results;
  for (size_t i = 0; i < count; i++) types[i] = kept[i]->type;

  tfrt_op_spec spec = {TFRT_FUSED_JOINED,  operands, run->operand_count, types, count,
                       .attrs = run->attrs};
  tfrt_op *joined;
  TFRT_TRY(tfrt_op_create_before(module, run, &spec, &joined));
  TFRT_TRY(tfrt_op_set_attr(module, joined, "results", tfrt_list_attr(results, run->result_count)));
  TFRT_TRY(describe_join(module, join, parts, joined));
  for (size_t i = 0; i < count; i++) tfrt_value_replace(kept[i], &joined->results[i]);
  tfrt_op_erase(join);
  tfrt_op_erase(run);
  return NULL;
}

tfrt_status tfrt_fuse_joins(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, TFRT_FUSED_ELEMENTWISE)) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
      size_t parts = tfrt_fused_part_count(op);
      tfrt_op *run = find_run(op, parts);
      if (run) TFRT_TRY(fuse(compilation, run, op, parts));
    }
  }
  return NULL;
}
