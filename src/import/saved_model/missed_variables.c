/* Restores the variables that the restore op misses.
 *
 * Where a Keras 3 model was given to tf.saved_model.save, the restore op fills other variables than
 * the signatures read. Python still runs it, because it goes by the object graph: that tells which
 * object each captured argument of a function is, and the checkpoint has a key for each object. */
#include "import/checkpoint/checkpoint.h"
#include "import/saved_model/saved_model.h"

typedef struct {
  tfrt_importer *importer;
  tfrt_bytes packed_objects;
  const char *prefix;
  tfrt_map filled; /* The variables that have a value, or will get one. */

  /* Only once a variable is missed: */
  tfrt_map functions; /* From a name to its ConcreteFunction. */
  Tfrt__TrackableObjectGraph *objects;
  tfrt_op *function;
  tfrt_value *prefix_value;
} binder;

/* Notes that a variable gets a value, and tells whether that is news. */
static tfrt_status mark_filled(binder *bound, tfrt_op *handle, bool *out_is_new) {
  tfrt_arena *scratch = bound->importer->scratch;
  const char *key = tfrt_arena_format(scratch, "%s %s", tfrt_op_text(handle, "container", ""),
                                      tfrt_op_text(handle, "shared_name", ""));
  if (!key) return tfrt_out_of_memory();
  *out_is_new = !tfrt_map_get(&bound->filled, tfrt_bytes_of(key));
  return tfrt_map_put(&bound->filled, scratch, tfrt_bytes_of(key), handle);
}

static tfrt_status read_trackables(binder *bound) {
  tfrt_arena *scratch = bound->importer->scratch;
  tfrt_checkpoint *checkpoint;
  TFRT_TRY(tfrt_checkpoint_open(scratch->memory, NULL, bound->prefix, &checkpoint));
  tfrt_tensor *packed = NULL;
  tfrt_status status = tfrt_checkpoint_read(checkpoint, tfrt_memory_pool(scratch->memory),
                                            tfrt_bytes_of("_CHECKPOINTABLE_OBJECT_GRAPH"),
                                            (tfrt_bytes){0}, TFRT_STRING, &packed);
  if (!status) {
    tfrt_bytes bytes = packed->count ? *(const tfrt_bytes *)packed->data : (tfrt_bytes){0};
    status = tfrt_proto_unpack(scratch, &tfrt__trackable_object_graph__descriptor, bytes,
                               (void *)&bound->objects);
  }
  tfrt_tensor_release(packed);
  tfrt_checkpoint_release(checkpoint);
  return status;
}

static tfrt_status read_objects(binder *bound) {
  tfrt_arena *scratch = bound->importer->scratch;
  Tfrt__SavedObjectGraph *saved;
  TFRT_TRY(tfrt_proto_unpack(scratch, &tfrt__saved_object_graph__descriptor, bound->packed_objects,
                             (void *)&saved));
  for (size_t i = 0; i < saved->n_concrete_functions; i++) {
    const Tfrt__SavedObjectGraph__Entry *entry = saved->concrete_functions[i];
    TFRT_TRY(tfrt_map_put(&bound->functions, scratch, tfrt_bytes_of(entry->key), entry->value));
  }
  return read_trackables(bound);
}

/* The checkpoint's key for what a call passes as that operand, else NULL. */
static const char *find_key(const binder *bound, const tfrt_op *call, const tfrt_op *callee,
                            size_t operand) {
  const Tfrt__SavedObjectGraph__ConcreteFunction *function =
      tfrt_map_get(&bound->functions, tfrt_bytes_of(tfrt_function_source_name(callee)));
  size_t from_end = call->operand_count - operand;
  if (!function || from_end > function->n_bound_inputs) return NULL;
  size_t number = (size_t)function->bound_inputs[function->n_bound_inputs - from_end];
  if (number >= bound->objects->n_nodes) return NULL;
  const Tfrt__TrackableObjectGraph__Object *object = bound->objects->nodes[number];
  for (size_t i = 0; i < object->n_attributes; i++) {
    const Tfrt__TrackableObjectGraph__Attribute *attribute = object->attributes[i];
    if (strcmp(attribute->name, "VARIABLE_VALUE") == 0) return attribute->checkpoint_key;
  }
  return NULL;
}

static tfrt_status add_restore(binder *bound, tfrt_op *handle, tfrt_dtype dtype, const char *key) {
  tfrt_module *module = bound->importer->module;
  if (!bound->function) {
    TFRT_TRY(tfrt_function_create(module, "__restore_captured", &bound->function));
    TFRT_TRY(tfrt_function_finish(module, bound->function, NULL, 0));
    TFRT_TRY(tfrt_string_create_before(module, tfrt_function_body(bound->function)->last, 0,
                                       tfrt_bytes_of(bound->prefix), &bound->prefix_value));
  }
  tfrt_op *end = tfrt_function_body(bound->function)->last, *copy, *assign;
  TFRT_TRY(tfrt_op_clone(module, handle, &copy));
  tfrt_op_move_before(copy, end);
  tfrt_value *operands[2] = {copy->results};
  TFRT_TRY(tfrt_restore_create_before(module, end, bound->prefix_value, tfrt_bytes_of(key),
                                      tfrt_bytes_of(""), dtype, &operands[1]));
  tfrt_op_spec spec = {"tf.AssignVariableOp", operands, 2, .location = handle->location};
  TFRT_TRY(tfrt_op_create_before(module, end, &spec, &assign));
  return tfrt_op_derive_attrs(module, assign);
}

static tfrt_status bind_call(binder *bound, const tfrt_op *call) {
  const tfrt_op *callee = tfrt_op_callee(bound->importer->module, call, "f");
  for (size_t i = 0; callee && i < call->operand_count; i++) {
    tfrt_op *handle = tfrt_op_operand(call, i)->producer;
    if (!tfrt_op_is(handle, "tf.VarHandleOp")) continue;
    bool is_missed;
    TFRT_TRY(mark_filled(bound, handle, &is_missed));
    if (!is_missed) continue;
    if (!bound->objects) TFRT_TRY(read_objects(bound));
    const char *key = find_key(bound, call, callee, i);
    const tfrt_attr *dtype = tfrt_op_attr(handle, "dtype", TFRT_ATTR_TYPE);
    if (key && dtype) TFRT_TRY(add_restore(bound, handle, dtype->type.dtype, key));
  }
  return NULL;
}

tfrt_status tfrt_restore_missed_variables(tfrt_importer *importer, tfrt_bytes object_graph,
                                          const char *prefix, tfrt_op *const *initializers,
                                          size_t initializer_count, tfrt_op **out_function) {
  binder bound = {importer, object_graph, prefix};
  for (size_t i = 0; i < initializer_count; i++) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(initializers[i])) {
      bool is_new;
      if (tfrt_op_is(op, "tf.VarHandleOp")) TFRT_TRY(mark_filled(&bound, op, &is_new));
    }
  }
  TFRT_FOR_EACH_FUNCTION (function, importer->module) {
    if (!tfrt_dict_find(function->attrs, "tf_saved_model.exported_names")) continue;
    TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
      TFRT_TRY(bind_call(&bound, op));
    }
  }
  *out_function = bound.function;
  return NULL;
}
