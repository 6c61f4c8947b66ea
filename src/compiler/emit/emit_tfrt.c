/* The dialect tfrt_fallback_async: every function takes and returns a chain first, and chains order
 * the ops with effects. A value's mark leads to its lowered twin. */
#include "compiler/cost.h"
#include "compiler/emit/emit.h"

typedef struct {
  tfrt_emitter *emitter;
  tfrt_builder *builder;
  tfrt_value *entry_chain, *last_write;
  tfrt_value_list reads; /* Since that write. */
} lowering;

static tfrt_value *chain_before(lowering *self, unsigned effects) {
  if (!(effects & TFRT_WRITES)) return effects & TFRT_READS ? self->last_write : self->entry_chain;
  if (self->reads.count <= 1) return self->reads.count ? self->reads.items[0] : self->last_write;
  return tfrt_emit_value(self->emitter, "tfrt.merge.chains", tfrt_values_of(self->reads),
                         tfrt_mlir_type(TFRT_CHAIN_TYPE), TFRT_NO_ATTRS);
}

/* An op that takes a chain after `selector`, which may be NULL, and gives one first. Returns the
 * rest. */
static tfrt_values chained(lowering *self, const char *name, unsigned effects, tfrt_value *selector,
                           tfrt_values operands, size_t result_count, tfrt_dict attrs) {
  tfrt_value_list all = {0};
  if (selector) tfrt_list_add(self->builder, &all, selector);
  tfrt_list_add(self->builder, &all, chain_before(self, effects));
  tfrt_list_add_all(self->builder, &all, operands);
  tfrt_type chain_type = tfrt_mlir_type(TFRT_CHAIN_TYPE);
  tfrt_values results = tfrt_emit_op(self->emitter, name, tfrt_values_of(all), &chain_type,
                                     self->emitter->tensor_type, result_count, attrs);
  if (effects & TFRT_WRITES) {
    self->last_write = tfrt_value_at(self->builder, results, 0);
    self->reads.count = 0;
  } else if (effects & TFRT_READS) {
    tfrt_list_add(self->builder, &self->reads, tfrt_value_at(self->builder, results, 0));
  }
  return tfrt_values_slice(results, 1, SIZE_MAX);
}

static tfrt_values plain(const lowering *self, const char *name, tfrt_values operands,
                         size_t result_count, tfrt_dict attrs) {
  return tfrt_emit_op(self->emitter, name, operands, NULL, self->emitter->tensor_type, result_count,
                      attrs);
}

/* The op's attributes as ["name", value] pairs: those that name functions, or the others. */
static tfrt_attr pairs_of(const lowering *self, const tfrt_op *op, bool wants_functions) {
  tfrt_attr *pairs;
  size_t room = op->attrs.count, count = 0;
  if (!tfrt_build_check(self->builder,
                        TFRT_ARENA_NEW(&self->builder->module->arena, pairs, 3 * room))) {
    return tfrt_list_attr(NULL, 0);
  }
  for (size_t i = 0; i < room; i++) {
    const tfrt_named_attr *attr = &op->attrs.items[i];
    if (tfrt_attr_is_hint(attr->name) || (attr->value.kind == TFRT_ATTR_SYMBOL) != wants_functions)
      continue;
    tfrt_attr *pair = &pairs[room + 2 * count];
    pair[0] = tfrt_string_attr(attr->name);
    pair[1] = wants_functions ? tfrt_string_attr(attr->value.symbol.name) : attr->value;
    pairs[count++] = tfrt_list_attr(pair, 2);
  }
  return tfrt_list_attr(pairs, count);
}

static tfrt_values lower_kernel(lowering *self, const tfrt_op *op, unsigned effects,
                                tfrt_values operands) {
  tfrt_emitter *emitter = self->emitter;
  tfrt_named_attr attrs[] = {{"op_key", tfrt_int_attr(emitter->next_key++)},
                             {"device", tfrt_string_attr(TFRT_EMITTED_DEVICE)},
                             {"op_name", tfrt_string_attr(op->name)},
                             {"op_attrs", pairs_of(self, op, false)},
                             {"op_func_attrs", pairs_of(self, op, true)},
                             {"num_args", tfrt_int_attr((int64_t)op->operand_count)}};
  tfrt_dict dict = {attrs, TFRT_COUNT_OF(attrs)};
  tfrt_op *anchor = self->builder->anchor;
  self->builder->anchor = emitter->first_of_init;
  tfrt_emit_value(emitter, "tfrt_fallback_async.createop",
                  TFRT_VALUES(emitter->first_of_init->block->arguments[0]),
                  tfrt_mlir_type(TFRT_CHAIN_TYPE), dict);
  self->builder->anchor = anchor;
  attrs[dict.count - 1] = (tfrt_named_attr){
      "_tfrt_cost", tfrt_int_attr(1 + (int64_t)tfrt_op_cost(&emitter->graph, op))};
  return effects & (TFRT_READS | TFRT_WRITES)
             ? chained(self, "tfrt_fallback_async.executeop.seq", effects, NULL, operands,
                       op->result_count, dict)
             : plain(self, "tfrt_fallback_async.executeop", operands, op->result_count, dict);
}

static tfrt_values lower_constant(const lowering *self, tfrt_tensor *value) {
  if (value->dtype != TFRT_STRING) {
    return plain(self, "tfrt_fallback_async.const_dense_tensor", TFRT_NO_VALUES, 1,
                 TFRT_ATTRS({"value", tfrt_tensor_attr(value)}));
  }
  tfrt_attr *sizes;
  if (!tfrt_build_check(self->builder, TFRT_ARENA_NEW(&self->builder->module->arena, sizes,
                                                      value->rank + (size_t)value->count))) {
    return TFRT_NO_VALUES;
  }
  tfrt_attr *strings = sizes + value->rank;
  for (int i = 0; i < value->rank; i++) sizes[i] = tfrt_int_attr(value->dims[i]);
  for (int64_t i = 0; i < value->count; i++)
    strings[i] = (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = ((tfrt_bytes *)value->data)[i]};
  return plain(self, "tfrt_fallback_async.const_string_tensor", TFRT_NO_VALUES, 1,
               TFRT_ATTRS({"shape", tfrt_list_attr(sizes, value->rank)},
                          {"value", tfrt_list_attr(strings, (size_t)value->count)}));
}

static tfrt_value *predicate(const lowering *self, tfrt_value *tensor) {
  return tfrt_emit_value(self->emitter, "tfrt_fallback_async.predicate", TFRT_VALUES(tensor),
                         tfrt_scalar_type(TFRT_BOOL), TFRT_NO_ATTRS);
}

static tfrt_value *branch_index(const lowering *self, tfrt_value *tensor) {
  tfrt_value *handle =
      tfrt_emit_value(self->emitter, "tfrt_fallback_async.fallback_tensor_to_corert_tensorhandle",
                      TFRT_VALUES(tensor), tfrt_mlir_type(TFRT_TENSOR_HANDLE_TYPE),
                      TFRT_ATTRS({"device", tfrt_string_attr(TFRT_EMITTED_DEVICE)}));
  return tfrt_emit_value(self->emitter, "corert.tensorhandle_to_int32", TFRT_VALUES(handle),
                         tfrt_scalar_type(TFRT_INT32), TFRT_NO_ATTRS);
}

static tfrt_values lower_control(lowering *self, const tfrt_op *op, unsigned effects,
                                 tfrt_values operands) {
  static const char *const names[] = {[TFRT_CONTROL_CALL] = "tfrt.call",
                                      [TFRT_CONTROL_IF] = "tfrt.cond",
                                      [TFRT_CONTROL_CASE] = "tfrt.case",
                                      [TFRT_CONTROL_LOOP] = "tfrt.while"};
  tfrt_control control = tfrt_op_control(op);
  if (control.kind == TFRT_CONTROL_BATCH) {
    return plain(
        self, "tfrt_fallback_async.batch_function", operands, op->result_count,
        TFRT_ATTRS({"device", tfrt_string_attr(TFRT_EMITTED_DEVICE)},
                   {"op_attrs", pairs_of(self, op, false)},
                   {"f", tfrt_function_attr(tfrt_control_callee(self->builder->module, op, 0))}));
  }
  tfrt_value *selector = control.first_argument ? tfrt_value_at(self->builder, operands, 0) : NULL;
  if (selector)
    selector = (control.kind == TFRT_CONTROL_CASE ? branch_index : predicate)(self, selector);
  tfrt_dict attrs = tfrt_emit_callees(self->emitter, op);
  tfrt_named_attr loop_attrs[2] = {{"parallel_iterations", tfrt_int_attr(1)}};
  if (control.kind == TFRT_CONTROL_LOOP && attrs.count) {
    loop_attrs[1] = attrs.items[0];
    attrs = (tfrt_dict){loop_attrs, 2};
  }
  return chained(self, names[control.kind], effects, selector,
                 tfrt_values_slice(operands, control.first_argument, SIZE_MAX), op->result_count,
                 attrs);
}

static tfrt_values lower_op(lowering *self, const tfrt_op *op, tfrt_values operands) {
  unsigned effects = tfrt_op_effects(self->emitter->compilation, &self->emitter->graph, op);
  tfrt_tensor *constant = op->result_count ? tfrt_value_constant(op->results) : NULL;
  if (constant) return lower_constant(self, constant);
  if (tfrt_op_control(op).kind) return lower_control(self, op, effects, operands);
  bool sets = tfrt_op_is(op, "tf._TfrtSetResource");
  if (sets || tfrt_op_is(op, "tf._TfrtGetResource")) {
    const char *place = sets ? "index" : "indices";
    const tfrt_attr *where = tfrt_dict_find(op->attrs, place);
    if (where) {
      return chained(
          self, sets ? "tfrt_fallback_async.set_resource" : "tfrt_fallback_async.get_resource",
          effects, NULL, operands, op->result_count,
          TFRT_ATTRS({"device", tfrt_string_attr(TFRT_EMITTED_DEVICE)}, {place, *where}));
    }
  }
  if (tfrt_starts_with(op->name, "tf.")) return lower_kernel(self, op, effects, operands);
  return tfrt_emit_as_it_is(self->emitter, op, operands);
}

/* Makes room for the chain in a list with a dictionary for each argument or result. */
static void add_chain_port(tfrt_builder *builder, tfrt_op *function, const char *name) {
  const tfrt_attr *ports = tfrt_op_attr(function, name, TFRT_ATTR_LIST);
  tfrt_attr *items;
  if (!ports || !tfrt_build_check(
                    builder, TFRT_ARENA_NEW(&builder->module->arena, items, ports->list.count + 1)))
    return;
  items[0] = tfrt_dict_attr(TFRT_NO_ATTRS);
  tfrt_copy(items + 1, ports->list.items, ports->list.count * sizeof *items);
  tfrt_build_check(builder, tfrt_op_set_attr(builder->module, function, name,
                                             tfrt_list_attr(items, ports->list.count + 1)));
}

static void lower_function(tfrt_emitter *emitter, tfrt_op *function, bool is_loop_body,
                           tfrt_op *lowered) {
  tfrt_builder *builder = &emitter->builder;
  tfrt_value *chain = tfrt_emit_argument(emitter, lowered, tfrt_mlir_type(TFRT_CHAIN_TYPE));
  lowering self = {emitter, builder, chain, chain};
  const tfrt_block *body = tfrt_function_body(function);
  for (size_t i = 0; i < body->argument_count; i++) {
    body->arguments[i]->mark.pointer = tfrt_emit_argument(emitter, lowered, emitter->tensor_type);
  }
  tfrt_value_list operands = {0}, results = {0};
  TFRT_FOR_EACH_OP (op, body) {
    operands.count = 0;
    for (size_t i = 0; i < op->operand_count; i++)
      tfrt_list_add(builder, &operands, tfrt_op_operand(op, i)->mark.pointer);
    if (op == body->last) break;
    tfrt_values values = lower_op(&self, op, tfrt_values_of(operands));
    for (size_t i = 0; i < op->result_count; i++)
      op->results[i].mark.pointer = tfrt_value_at(builder, values, i);
  }
  if (is_loop_body && operands.count)
    operands.items[operands.count - 1] = predicate(&self, operands.items[operands.count - 1]);
  tfrt_list_add(builder, &results, chain_before(&self, TFRT_WRITES));
  tfrt_list_add_all(builder, &results, tfrt_values_of(operands));
  tfrt_op *end = builder->anchor;
  tfrt_build_leave(builder, tfrt_values_of(results), end);
  tfrt_build_check(builder, tfrt_op_rename(builder->module, end, "tfrt.return"));
  add_chain_port(builder, lowered, "arg_attrs");
  add_chain_port(builder, lowered, "res_attrs");
}

tfrt_status tfrt_emit_tfrt(tfrt_compilation *compilation) {
  tfrt_emitter emitter = {.compilation = compilation,
                          .tensor_type = tfrt_mlir_type(TFRT_FALLBACK_TENSOR_TYPE)};
  return tfrt_emit_functions(&emitter, lower_function);
}
