/* Choosing the instruction for an op: a call, a branch, a loop or a prepared kernel. */
#include "compiler/control_flow.h"
#include "compiler/lower.h"
#include "ir/op_def.h"
#include "ops/fallback/fallback.h"

static tfrt_status fail_run(const void *state, tfrt_context *context) {
  (void)context;
  return tfrt_status_retain((tfrt_status)state);
}

static tfrt_status check_dtype_run(const void *state, tfrt_context *context) {
  tfrt_dtype expected = ((const tfrt_type *)state)->dtype, found = tfrt_input(context, 0)->dtype;
  TFRT_REQUIRE(found == expected, "expected a %s tensor, but got %s", tfrt_dtype_name(expected),
               tfrt_dtype_name(found));
  tfrt_output_forward(context, 0, 0);
  return NULL;
}

static tfrt_status select_control(tfrt_plan_builder *builder, const tfrt_op *op,
                                  tfrt_control control, tfrt_instruction *instruction) {
  static const uint8_t opcodes[] = {[TFRT_CONTROL_CALL] = TFRT_CALL,
                                    [TFRT_CONTROL_IF] = TFRT_IF,
                                    [TFRT_CONTROL_CASE] = TFRT_CASE,
                                    [TFRT_CONTROL_LOOP] = TFRT_WHILE};
  tfrt_module *module = builder->compilation->module;
  const tfrt_callable **callees;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, callees, control.callee_count));
  tfrt_role role = control.kind == TFRT_CONTROL_LOOP ? TFRT_AS_LOOP_BODY : TFRT_AS_CALLEE;
  for (size_t i = 0; i < control.callee_count; i++) {
    TFRT_TRY(tfrt_plan_link(builder, tfrt_control_callee(module, op, i), role, &callees[i]));
  }
  instruction->opcode = opcodes[control.kind];
  instruction->callees = callees;
  instruction->number = (uint32_t)control.callee_count;
  return NULL;
}

static tfrt_status note_missing(tfrt_plan_builder *builder, const tfrt_op *op, tfrt_status reason) {
  tfrt_compilation *compilation = builder->compilation;
  tfrt_arena *scratch = &compilation->scratch;
  const char *name = tfrt_op_plain_name(op);
  const char *dtype = tfrt_registry_missing_dtype(compilation->registry, op);
  if (tfrt_registry_find(compilation->registry, op)) {
    name = tfrt_arena_format(scratch, "%s (%s)", name, tfrt_status_message(reason));
  } else if (dtype) {
    name = tfrt_arena_format(scratch, "%s on %s", name, dtype);
  } else if (op->location.line && compilation->module->source) {
    name = tfrt_arena_format(scratch, "%s (%s:%u:%u)", name, compilation->module->source,
                             op->location.line, op->location.column);
  }
  return name ? TFRT_PUSH(scratch, &builder->current->missing_ops, name) : tfrt_out_of_memory();
}

/* As in TensorFlow, an op that cannot be prepared fails only the requests that run it. But an
 * asynchronous kernel sets up what requests share, such as a queue, so its failure is the load's.
 * So is that of the host's own.
 */
static tfrt_status defer_failure(tfrt_plan_builder *builder, const tfrt_op *op, tfrt_status error,
                                 tfrt_instruction *instruction) {
  const tfrt_kernel_def *def = tfrt_registry_find(builder->compilation->registry, op);
  tfrt_code code = tfrt_status_code(error);
  if (code == TFRT_RESOURCE_EXHAUSTED ||
      (def && (def->start || tfrt_op_is_hosts(op)) && code != TFRT_UNIMPLEMENTED))
    return error;
  TFRT_TRY(tfrt_arena_defer(&builder->compilation->module->arena, tfrt_status_cleanup, error));
  instruction->run = fail_run;
  instruction->state = error;
  return code == TFRT_UNIMPLEMENTED ? note_missing(builder, op, error) : NULL;
}

/* A native kernel or the host's, else TensorFlow's. If all lack one, the first says why. */
static tfrt_status bind_kernel(tfrt_plan_builder *builder, const tfrt_op *op,
                               tfrt_bound_kernel *out_kernel) {
  tfrt_environment *environment = builder->compilation->environment;
  tfrt_module *module = builder->compilation->module;
  tfrt_status own =
      tfrt_kernel_bind(environment, module, op, &module->arena, &builder->linker, out_kernel);
  if (tfrt_status_code(own) != TFRT_UNIMPLEMENTED) return own;
  tfrt_status other = tfrt_fallback_bind(environment, op, &module->arena, out_kernel);
  if (tfrt_status_code(other) == TFRT_UNIMPLEMENTED) return tfrt_status_first(own, other);
  tfrt_status_release(own);
  return other;
}

static tfrt_status describe(tfrt_module *module, const tfrt_op *op, tfrt_instruction *instruction) {
  tfrt_origin *origin;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, origin, 1));
  const tfrt_location *at = &op->location;
  *origin = (tfrt_origin){tfrt_op_plain_name(op), at->node, at->line ? module->source : NULL,
                          at->line, at->column};
  instruction->origin = origin;
  return NULL;
}

tfrt_status tfrt_select_instruction(tfrt_plan_builder *builder, const tfrt_op *op,
                                    tfrt_instruction *instruction, size_t *out_cache_size) {
  tfrt_module *module = builder->compilation->module;
  *out_cache_size = 0;
  instruction->opcode = TFRT_KERNEL;
  TFRT_TRY(describe(module, op, instruction));
  tfrt_control control = tfrt_op_control(op);
  if (control.kind) TFRT_TRY(tfrt_control_verify(module, op));
  if (control.kind && control.kind != TFRT_CONTROL_BATCH && control.kind != TFRT_CONTROL_WHILE) {
    return select_control(builder, op, control, instruction);
  }
  if (tfrt_op_has_form(op, "tf.Identity", 1) && !tfrt_op_operand(op, 0)->type.dtype &&
      op->results->type.dtype) {
    instruction->run = check_dtype_run;
    instruction->state = &op->results->type;
    return NULL;
  }
  tfrt_bound_kernel kernel;
  tfrt_status status = bind_kernel(builder, op, &kernel);
  if (status) return defer_failure(builder, op, status, instruction);
  if (kernel.def->start) {
    instruction->opcode = TFRT_ASYNC_KERNEL;
    instruction->start = kernel.def->start;
  } else {
    instruction->run = kernel.def->run;
    instruction->tape = kernel.def->tape;
  }
  instruction->state = kernel.state;
  *out_cache_size = kernel.cache_size;
  return NULL;
}
