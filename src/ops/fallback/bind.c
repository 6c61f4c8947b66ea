/* Preparing the kernel that runs one op in TensorFlow. */
#include "ops/fallback/functions.h"
#include "ops/fallback/kernel.h"

static const tfrt_kernel_def fallback_def = {"fallback", .start = tfrt_fallback_kernel_start};

static bool has_references(const tfrt_op_def *def) {
  for (size_t i = 0; i < def->input_count + def->output_count; i++) {
    if ((i < def->input_count ? def->inputs[i] : def->outputs[i - def->input_count]).is_ref)
      return true;
  }
  return false;
}

/* Whether `other` takes and gives what `def` does, or lacks only the reference that it returns. */
static bool is_resource_form(const tfrt_op_def *def, const tfrt_op_def *other) {
  if (!other || has_references(other) || other->input_count != def->input_count) return false;
  for (size_t i = 0; i < def->input_count; i++) {
    if (def->inputs[i].is_ref != (other->inputs[i].dtype == TFRT_RESOURCE)) return false;
  }
  return other->output_count == def->output_count ||
         (!other->output_count && def->output_count == 1 && def->input_count &&
          def->outputs->is_ref && def->inputs->is_ref);
}

/* Eager ops cannot take TF1's references. Ours are resources anyway, so the op's twin serves. */
static tfrt_status find_resource_form(tfrt_module *definitions, tfrt_arena *arena,
                                      const tfrt_op_def *def, const tfrt_op_def **out_def) {
  const char *names[] = {tfrt_arena_format(arena, "Resource%s", def->name),
                         tfrt_arena_format(arena, "%sV2", def->name)};
  for (size_t i = 0; i < TFRT_COUNT_OF(names); i++) {
    if (!names[i]) return tfrt_out_of_memory();
    TFRT_TRY(tfrt_op_def_find(definitions, names[i], out_def));
    if (is_resource_form(def, *out_def)) return NULL;
  }
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "the fallback cannot run %s, which works on TF1's references",
                            def->name);
}

static tfrt_status encode_attrs(tfrt_fallback_kernel *kernel, const tfrt_op *op,
                                const tfrt_op_def *def, tfrt_arena *arena) {
  tfrt_named_attr *items;
  size_t count;
  int64_t export_number;
  TFRT_TRY(tfrt_op_export_number(op, &export_number));
  TFRT_TRY(tfrt_declared_attrs(arena, def, op->attrs, &items, &count));
  if (def->is_stateful) {
    /* Ops with equal attributes would share one kernel, and so its random stream or its queue. */
    const tfrt_location *at = &op->location;
    const char *node =
        at->node ? at->node : tfrt_arena_format(arena, "%u:%u", at->line, at->column);
    if (!node) return tfrt_out_of_memory();
    items[count++] = (tfrt_named_attr){"_node", tfrt_string_attr(node)};
  }
  return tfrt_encode_attrs(arena, (tfrt_dict){items, count}, export_number, &kernel->attrs);
}

static tfrt_status note_dtypes(tfrt_fallback_kernel *kernel, const tfrt_op *op, tfrt_arena *arena) {
  tfrt_dtype *dtypes;
  TFRT_TRY(TFRT_ARENA_NEW(arena, dtypes, op->result_count));
  kernel->output_dtypes = dtypes;
  for (size_t i = 0; i < op->result_count; i++) {
    dtypes[i] = op->results[i].type.dtype;
    kernel->may_keep_inputs |= !tfrt_dtype_in(dtypes[i], TFRT_ALL_TYPES & ~TFRT_OBJECT_TYPES);
  }
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_dtype dtype = tfrt_op_operand(op, i)->type.dtype;
    kernel->takes_resources |= !dtype || dtype == TFRT_RESOURCE;
  }
  return NULL;
}

static tfrt_status prepare(tfrt_fallback_kernel *kernel, const tfrt_op *op, tfrt_arena *arena) {
  /* TensorFlow trusts the number of inputs, so a definition from the model's file will not do. */
  tfrt_module *definitions = kernel->bridge->definitions;
  tfrt_op checked = *op;
  TFRT_TRY(tfrt_op_def_find(definitions, tfrt_op_plain_name(op), &checked.def));
  TFRT_TRY(tfrt_op_verify(&checked));
  const tfrt_op_def *def = checked.def;
  if (has_references(def)) TFRT_TRY(find_resource_form(definitions, arena, checked.def, &def));
  TFRT_TRY(tfrt_guard_op(kernel->environment, def->name, op->attrs, &kernel->files));
  kernel->name = def->name;
  kernel->returns_first_input = def->output_count < checked.def->output_count;
  kernel->may_wait = def->is_stateful;
  /* XLA's computations are stateful only so that they are never pruned. */
  kernel->may_keep_inputs = def->is_stateful && !tfrt_starts_with(def->name, "Xla");
  kernel->writes_first_input =
      tfrt_starts_with(def->name, "Inplace") || strcmp(def->name, "_ParallelConcatUpdate") == 0;
  kernel->fills_tables = tfrt_starts_with(def->name, "InitializeTable");
  TFRT_TRY(note_dtypes(kernel, op, arena));
  TFRT_TRY(encode_attrs(kernel, op, def, arena));
  const tfrt_engine *engine = kernel->environment->engine;
  TFRT_TRY(tfrt_shelf_init(&kernel->idle_ops, engine->memory, tfrt_engine_shelf_capacity(engine)));
  return tfrt_arena_defer(arena, tfrt_fallback_kernel_deinit, kernel);
}

tfrt_status tfrt_fallback_bind(tfrt_environment *environment, const tfrt_op *op, tfrt_arena *arena,
                               tfrt_bound_kernel *out_kernel) {
  const char *name = tfrt_op_plain_name(op);
  bool has_kernel = false;
  if (name != op->name) TFRT_TRY(tfrt_fallback_has_kernel(environment, name, &has_kernel));
  if (!has_kernel) return tfrt_status_create(TFRT_UNIMPLEMENTED, "there is no kernel for %s", name);
  tfrt_fallback_kernel *kernel;
  TFRT_TRY(TFRT_ARENA_NEW(arena, kernel, 1));
  *kernel = (tfrt_fallback_kernel){environment, tfrt_bridge_of(environment)};
  TFRT_TRY(prepare(kernel, op, arena));
  *out_kernel = (tfrt_bound_kernel){&fallback_def, kernel, sizeof(tfrt_fallback_task)};
  return NULL;
}
