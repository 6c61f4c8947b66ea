/* Calls kernels with arbitrary attributes and inputs. Each line of the input is an op's name, a
 * space, and bytes to draw from. An op that takes a variable, a table or a list gets the latest. */
#include "api/model.h"
#include "fuzz/draw.h"
#include "fuzz/support.h"

enum { MOST_TENSORS = 24, MOST_ATTRS = 32, MOST_LINES = 6, MOST_MAKERS = 4 };

typedef struct {
  fuzz_source source;
  tfrt_environment *environment;
  tfrt_op *anchor;
  tfrt_tensor *resource, *variant; /* The latest of each. The module holds them. */
} caller;

/* What makes the object for an op with that word in its name, if there is none yet. Other ops
 * get a variable. */
static const struct {
  const char *word, *ops[MOST_MAKERS];
} makers[] = {
    {"Table",
     {"HashTableV2", "MutableHashTableV2", "MutableHashTableOfTensorsV2",
      "MutableDenseHashTableV2"}},
    {"TensorArray", {"TensorArrayV3"}},
    {"Optional", {"OptionalFromValue", "OptionalNone"}},
    {"List", {"TensorListFromTensor", "TensorListReserve", "EmptyTensorList"}},
};

static tfrt_status draw_op(caller *self, const tfrt_op_def *def, tfrt_op **out_op) {
  tfrt_module *module = self->source.module;
  tfrt_named_attr attrs[MOST_ATTRS];
  TFRT_REQUIRE(def->attr_count <= MOST_ATTRS, "too many attributes");
  for (size_t i = 0; i < def->attr_count; i++) {
    attrs[i].name = def->attrs[i].name;
    TFRT_TRY(fuzz_draw_attr(&self->source, &def->attrs[i], &attrs[i].value));
  }
  tfrt_op_spec spec = {tfrt_arena_format(&module->arena, "tf.%s", def->name),
                       .attrs = {attrs, def->attr_count}};
  if (!spec.name) return tfrt_out_of_memory();
  size_t result_count = 0, size;
  for (size_t i = 0; i < def->input_count; i++, spec.operand_count += size)
    TFRT_TRY(tfrt_arg_def_size(def, &def->inputs[i], spec.attrs, &size));
  for (size_t i = 0; i < def->output_count; i++, result_count += size)
    TFRT_TRY(tfrt_arg_def_size(def, &def->outputs[i], spec.attrs, &size));
  TFRT_REQUIRE(spec.operand_count <= MOST_TENSORS && result_count <= MOST_TENSORS,
               "too many tensors");
  tfrt_type *types;
  TFRT_TRY(tfrt_op_def_result_types(module, def, spec.attrs, &types, &spec.result_count));
  spec.result_types = types;
  TFRT_TRY(tfrt_op_create_before(module, self->anchor, &spec, out_op));
  tfrt_value *untyped;
  TFRT_TRY(tfrt_block_add_argument(module, self->anchor->block, tfrt_unranked_type(TFRT_NO_DTYPE),
                                   &untyped));
  for (size_t i = 0; i < spec.operand_count; i++) tfrt_op_set_operand(*out_op, i, untyped);
  return NULL;
}

static tfrt_status call_op(caller *self, const char *name);

/* The recursion ends, since a maker takes no object. */
static tfrt_status make_object(caller *self, const char *user, bool is_ref) {
  size_t kind = 0;
  while (kind < TFRT_COUNT_OF(makers) && !strstr(user, makers[kind].word)) kind++;
  if (kind == TFRT_COUNT_OF(makers)) {
    TFRT_TRY(call_op(self, is_ref ? "VariableV2" : "VarHandleOp"));
    return call_op(self, is_ref ? "Assign" : "AssignVariableOp");
  }
  const char *maker = makers[kind].ops[fuzz_draw(&self->source, MOST_MAKERS)];
  return call_op(self, maker ? maker : makers[kind].ops[0]);
}

static tfrt_status draw_input(caller *self, tfrt_op *op, const tfrt_arg_def *arg, size_t index,
                              tfrt_dtype dtype, tfrt_tensor **out_input) {
  tfrt_module *module = self->source.module;
  bool is_object = tfrt_dtype_in(dtype, TFRT_OBJECT_TYPES);
  if (is_object) {
    tfrt_tensor **latest = dtype == TFRT_RESOURCE ? &self->resource : &self->variant;
    if (!*latest) TFRT_TRY(make_object(self, op->name, arg->is_ref));
    *out_input = *latest;
    TFRT_REQUIRE(*out_input, "a %s tensor cannot be drawn", tfrt_dtype_name(dtype));
  } else {
    TFRT_TRY(fuzz_draw_tensor(&self->source, op->name, arg->name, dtype, out_input));
  }
  tfrt_value *operand;
  TFRT_TRY(!is_object && fuzz_draw(&self->source, 2)
               ? tfrt_const_create_before(module, op, tfrt_tensor_retain(*out_input), &operand)
               : tfrt_block_add_argument(module, op->block, tfrt_unranked_type(dtype), &operand));
  tfrt_op_set_operand(op, index, operand);
  return NULL;
}

static tfrt_status call_op(caller *self, const char *name) {
  tfrt_module *module = self->source.module;
  const tfrt_op_def *def;
  TFRT_TRY(tfrt_op_def_find(module, name, &def));
  TFRT_REQUIRE(def, "there is no definition to draw from");
  tfrt_op *op;
  TFRT_TRY(draw_op(self, def, &op));
  tfrt_dtype dtypes[MOST_TENSORS];
  TFRT_TRY(tfrt_op_operand_dtypes(op, dtypes));
  tfrt_tensor *inputs[MOST_TENSORS], *outputs[MOST_TENSORS];
  for (size_t arg = 0, i = 0, size; arg < def->input_count; arg++) {
    TFRT_TRY(tfrt_arg_def_size(def, &def->inputs[arg], op->attrs, &size));
    for (; size > 0; size--, i++)
      TFRT_TRY(draw_input(self, op, &def->inputs[arg], i, dtypes[i], &inputs[i]));
  }
  TFRT_TRY(tfrt_op_evaluate(self->environment, module, op, inputs, outputs));
  for (size_t i = 0; i < op->result_count; i++) {
    /* The kernels after it would trust that. */
    fuzz_insist(outputs[i] && outputs[i]->dtype == op->results[i].type.dtype,
                "an output is missing, or has the wrong dtype");
    fuzz_insist_ok(tfrt_module_hold(module, outputs[i]));
    if (outputs[i]->dtype == TFRT_RESOURCE) self->resource = outputs[i];
    if (outputs[i]->dtype == TFRT_VARIANT) self->variant = outputs[i];
  }
  return NULL;
}

/* Takes what comes before `end` off `rest`, and `end` too. */
static tfrt_bytes take_until(tfrt_bytes *rest, char end) {
  const char *found = memchr(rest->data, end, rest->size);
  tfrt_bytes taken = {rest->data, found ? (size_t)(found - rest->data) : rest->size};
  size_t size = taken.size + (found != NULL);
  *rest = (tfrt_bytes){rest->data + size, rest->size - size};
  return taken;
}

/* Goes on after a failure, which must leave the objects sound. Returns the last line's status. */
static tfrt_status call_lines(tfrt_model *model, tfrt_bytes lines) {
  tfrt_module *module = model->imported.module;
  tfrt_op *function;
  TFRT_TRY(tfrt_function_create(module, "fuzz", &function));
  TFRT_TRY(tfrt_function_finish(module, function, NULL, 0));
  caller self = {{.module = module}, &model->environment, tfrt_function_body(function)->last};
  tfrt_status status = NULL;
  for (size_t i = 0; i < MOST_LINES && lines.size; i++) {
    self.source.rest = take_until(&lines, '\n');
    tfrt_bytes word = take_until(&self.source.rest, ' ');
    const char *name = tfrt_arena_copy(&module->arena, word.data, word.size);
    if (i == 0) fuzz_draw_usuals(&self.source);
    tfrt_status_release(status);
    status = name ? call_op(&self, name) : tfrt_out_of_memory();
  }
  return status;
}

static tfrt_status run(const fuzz_session *session, tfrt_bytes input) {
  tfrt_model *model;
  tfrt_status status =
      tfrt_model_import(session->runtime, NULL, tfrt_bytes_of("module {}"), NULL, &model);
  if (!status) status = call_lines(model, input);
  tfrt_model_release(model);
  return status;
}

const char *fuzz_op_name(const fuzz_session *session, size_t index) {
  const tfrt_kernel_def *kernel = tfrt_registry_native(session->runtime->registry, index);
  return kernel ? kernel->op : NULL;
}

const fuzz_target fuzz_kernel = {"kernel", FUZZ_OPS, run};
