/* Gathers float32 elementwise ops that share values into runs, each of which becomes one op.
 *
 * One walk in order finds them. A run is open until an op outside it uses one of its results, and
 * only an open run grows or merges with another. So all those uses follow its last member, the
 * fused op can stand there, and no cycle can form. */
#include "compiler/fused_steps.h"
#include "ops/math/fused/program.h"

typedef struct run {
  struct run *merged_into;
  size_t steps;
  bool is_closed;
  TFRT_VECTOR(tfrt_op *) members;
} run;

/* An op's mark is its run, or NULL. A value's is the last run that read it, or NULL. */

static run *find(run *start) {
  run *root = start;
  while (root && root->merged_into) root = root->merged_into;
  while (start != root) {
    run *next = start->merged_into;
    start->merged_into = root;
    start = next;
  }
  return root;
}

static run *maker_of(const tfrt_value *value) {
  return value->producer ? find(value->producer->mark.pointer) : NULL;
}

/* Returns whether `other` is now part of `into`. */
static bool absorb(run *into, run *other) {
  if (other == into) return true;
  if (!other || other->is_closed || into->steps + other->steps > TFRT_MAX_FUSED_STEPS) return false;
  other->merged_into = into;
  into->steps += other->steps;
  return true;
}

static void join(tfrt_op *op, run *own) {
  op->mark.pointer = own;
  for (size_t i = 0; i < op->operand_count; i++) {
    run *maker = maker_of(tfrt_op_operand(op, i));
    if (maker && !absorb(own, maker)) maker->is_closed = true;
  }
  /* Runs that read the same tensor then read it once. */
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_value *operand = tfrt_op_operand(op, i);
    if (tfrt_value_constant(operand)) continue;
    absorb(own, find(operand->mark.pointer));
    operand->mark.pointer = own;
  }
}

/* Makes one run of all the parts that `op` joins, for fuse-joins. */
static void unite_parts(const tfrt_op *op) {
  size_t count = tfrt_fused_part_count(op);
  for (size_t i = 0; i < count; i++) {
    const run *maker = maker_of(tfrt_op_operand(op, i));
    if (!maker || maker->is_closed) return;
  }
  for (size_t i = 1; i < count; i++)
    absorb(maker_of(tfrt_op_operand(op, 0)), maker_of(tfrt_op_operand(op, i)));
}

static void close_makers(const tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    run *maker = maker_of(tfrt_op_operand(op, i));
    if (maker) maker->is_closed = true;
  }
}

static tfrt_status find_runs(tfrt_compilation *compilation, tfrt_block *body, bool *out_has_any) {
  *out_has_any = false;
  for (size_t i = 0; i < body->argument_count; i++) body->arguments[i]->mark.pointer = NULL;
  TFRT_FOR_EACH_NESTED_OP (op, body) {
    op->mark.pointer = NULL;
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = NULL;
    size_t steps = op->block == body ? tfrt_fused_step_count(compilation, op) : 0;
    if (!steps || steps > TFRT_MAX_FUSED_STEPS) {
      if (op->block == body) unite_parts(op);
      close_makers(op);
      continue;
    }
    run *own;
    TFRT_TRY(TFRT_ARENA_NEW(&compilation->scratch, own, 1));
    own->steps = steps;
    join(op, own);
    *out_has_any = true;
  }
  return NULL;
}

static tfrt_status fuse_in(tfrt_compilation *compilation, tfrt_block *body) {
  bool has_runs;
  TFRT_TRY(find_runs(compilation, body, &has_runs));
  if (!has_runs) return NULL;
  TFRT_VECTOR(run *) runs = {0};
  TFRT_FOR_EACH_OP (op, body) {
    run *own = find(op->mark.pointer);
    if (!own) continue;
    TFRT_TRY(TFRT_PUSH(&compilation->scratch, &own->members, op));
    if (own->members.count == 2) TFRT_TRY(TFRT_PUSH(&compilation->scratch, &runs, own));
  }
  for (size_t i = 0; i < runs.count; i++) {
    TFRT_TRY(
        tfrt_fuse_ops(compilation, runs.items[i]->members.items, runs.items[i]->members.count));
  }
  return NULL;
}

tfrt_status tfrt_fuse_elementwise(tfrt_compilation *compilation) {
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    TFRT_TRY(fuse_in(compilation, tfrt_function_body(function)));
  }
  return NULL;
}
