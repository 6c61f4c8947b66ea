/* Walking a module to raise it, and the rules that several dialects use. */
#include "compiler/raise/raise.h"

#include "import/mlir/parser.h"
#include "import/node_text.h"
#include "ir/op_def.h"

/* Walking */

static tfrt_status run(tfrt_compilation *compilation, tfrt_raise_fn *raise, tfrt_op *op,
                       tfrt_op *anchor) {
  tfrt_builder builder = {compilation->module, &compilation->scratch, anchor};
  const char *name = op->name;
  tfrt_location location = op->location;
  tfrt_status status = raise(&builder, op);
  if (builder.status) status = tfrt_status_first(builder.status, status);
  if (!status || tfrt_same_name(name, "func.func")) return status;
  return tfrt_op_annotate(compilation->module, &(tfrt_op){name, .location = location}, status);
}

static tfrt_status keep_error(tfrt_module *module, tfrt_op *function, tfrt_status error) {
  tfrt_code code = tfrt_status_code(error);
  if (!error || code == TFRT_RESOURCE_EXHAUSTED) return error;
  const char *text = tfrt_status_message(error);
  const char *message = tfrt_arena_copy(&module->arena, text, strlen(text));
  tfrt_status_release(error);
  if (!message) return tfrt_out_of_memory();
  tfrt_block *body = tfrt_function_body(function);
  while (body->last) tfrt_op_erase(body->last);
  TFRT_TRY(tfrt_op_set_attr(module, function, TFRT_RAISE_ERROR_CODE, tfrt_int_attr(code)));
  return tfrt_op_set_attr(module, function, TFRT_RAISE_ERROR, tfrt_string_attr(message));
}

static tfrt_op *innermost(tfrt_op *op) {
  for (tfrt_op *inner; op->region_count && (inner = tfrt_op_first_inside(op, 0));) op = inner;
  return op;
}

static tfrt_op *next_outwards(const tfrt_op *op, const tfrt_block *root) {
  if (op->next) return innermost(op->next);
  if (op->block == root) return NULL;
  tfrt_op *parent = op->block->parent;
  tfrt_op *sibling = tfrt_op_first_inside(parent, (size_t)(op->block - parent->regions) + 1);
  return sibling ? innermost(sibling) : parent;
}

static tfrt_status raise_body(tfrt_compilation *compilation, tfrt_raise_fn *raise,
                              tfrt_block *body) {
  for (tfrt_op *op = innermost(body->first), *next; op; op = next) {
    next = next_outwards(op, body);
    TFRT_TRY(run(compilation, raise, op, op));
  }
  return NULL;
}

static tfrt_status raise_module(tfrt_compilation *compilation, tfrt_raise_fn *raise, bool each_op) {
  for (tfrt_op *op = compilation->module->body.first; op; op = op->next) {
    if (!tfrt_op_is(op, "func.func") || !tfrt_function_body(op)->first) continue;
    tfrt_block *body = tfrt_function_body(op);
    tfrt_status status =
        each_op ? raise_body(compilation, raise, body) : run(compilation, raise, op, body->first);
    TFRT_TRY(keep_error(compilation->module, op, status));
  }
  return NULL;
}

tfrt_status tfrt_raise_ops(tfrt_compilation *compilation, tfrt_raise_fn *raise) {
  return raise_module(compilation, raise, true);
}

tfrt_status tfrt_raise_functions(tfrt_compilation *compilation, tfrt_raise_fn *raise) {
  return raise_module(compilation, raise, false);
}

/* Rules */

const tfrt_raise_rule *tfrt_raise_rule_find(const tfrt_raise_rule *rules, const char *name) {
  for (; rules->name; rules++) {
    if (tfrt_same_name(rules->name, name)) return rules;
  }
  return NULL;
}

static tfrt_status check_count(size_t count, int rule, const char *what) {
  size_t wanted = (size_t)(rule < 0 ? -1 - rule : rule);
  TFRT_REQUIRE(rule < 0 ? count >= wanted : count == wanted, "the op has %zu %s; expected %zu%s",
               count, what, wanted, rule < 0 ? " or more" : "");
  return NULL;
}

tfrt_status tfrt_check_arity(const tfrt_op *op, int operands, int results) {
  TFRT_TRY(check_count(op->operand_count, operands, "operands"));
  return check_count(op->result_count, results, "results");
}

tfrt_status tfrt_raise_by_rule(tfrt_builder *builder, tfrt_op *op, const tfrt_raise_rule *rule) {
  if (!rule) return NULL;
  TFRT_TRY(tfrt_check_arity(op, rule->operands, rule->results));
  return rule->raise(builder, op);
}

tfrt_status tfrt_op_become(tfrt_builder *builder, tfrt_op *op, const char *name, tfrt_dict attrs) {
  tfrt_named_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&builder->module->arena, items, attrs.count));
  tfrt_copy(items, attrs.items, attrs.count * sizeof *items);
  tfrt_op_set_attrs(op, (tfrt_dict){items, attrs.count});
  TFRT_TRY(tfrt_op_rename(builder->module, op, name));
  return tfrt_op_derive_attrs(builder->module, op);
}

static tfrt_status type_results(tfrt_module *module, tfrt_op *op) {
  tfrt_type *types;
  size_t count;
  TFRT_TRY(tfrt_op_def_result_types(module, op->def, op->attrs, &types, &count));
  TFRT_REQUIRE(count == op->result_count, "the op has %zu results, but %s has %zu",
               op->result_count, op->def->name, count);
  for (size_t i = 0; i < count; i++) op->results[i].type = types[i];
  if (!count || !op->def->outputs->is_ref) return NULL;
  const tfrt_arg_def *output = op->def->outputs;
  const tfrt_attr *held =
      output->type_attr ? tfrt_op_attr(op, output->type_attr, TFRT_ATTR_TYPE) : NULL;
  op->results->type.dtype = held ? held->type.dtype : output->dtype;
  op->results->type.is_ref = true;
  return NULL;
}

tfrt_status tfrt_op_become_kernel(tfrt_builder *builder, tfrt_op *op, const char *name,
                                  tfrt_dict attrs) {
  if (!strchr(name, '.')) name = tfrt_arena_format(&builder->module->arena, "tf.%s", name);
  if (!name) return tfrt_out_of_memory();
  tfrt_op_set_attrs(op, attrs);
  TFRT_TRY(tfrt_op_rename(builder->module, op, name));
  TFRT_TRY(tfrt_normalize_attrs(builder, op));
  return op->def ? type_results(builder->module, op) : NULL;
}

tfrt_attr tfrt_callee_attr(tfrt_builder *builder, const tfrt_op *op, const char *name) {
  const char *callee = tfrt_op_text(op, name, NULL);
  if (!callee)
    tfrt_build_check(builder, tfrt_invalid("the op needs a function for its attribute '%s'", name));
  return tfrt_symbol_attr(callee ? callee : "");
}

tfrt_status tfrt_raise_to_nothing(tfrt_builder *builder, tfrt_op *op) {
  (void)builder;
  for (size_t i = 0; i < op->result_count; i++)
    TFRT_REQUIRE(!op->results[i].uses, "its result cannot be used on a CPU");
  tfrt_op_erase(op);
  return NULL;
}

tfrt_status tfrt_raise_to_operands(tfrt_builder *builder, tfrt_op *op) {
  tfrt_build_replace(builder, op, tfrt_operands_of(builder, op));
  return NULL;
}

tfrt_status tfrt_raise_constant(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *value = tfrt_dict_find(op->attrs, "value");
  TFRT_REQUIRE(value, "the op needs the attribute 'value'");
  if (value->kind == TFRT_ATTR_BOOL || value->kind == TFRT_ATTR_INT ||
      value->kind == TFRT_ATTR_FLOAT) {
    tfrt_build_replace(builder, op, TFRT_VALUES(tfrt_build_scalar(builder, *value)));
    return NULL;
  }
  if (value->kind == TFRT_ATTR_TENSOR && !op->results->type.dtype) {
    op->results->type = tfrt_unranked_type(value->tensor.value->dtype);
  }
  return tfrt_op_become(builder, op, "tf.Const", TFRT_ATTRS({"value", *value}));
}

tfrt_status tfrt_raise_tensor_proto(tfrt_builder *builder, tfrt_op *op) {
  const tfrt_attr *proto = tfrt_op_attr(op, "tensor_proto", TFRT_ATTR_STRING);
  TFRT_REQUIRE(proto, "the op needs the string attribute 'tensor_proto'");
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_parse_tensor_binary(builder->module, proto->string, &tensor));
  TFRT_TRY(tfrt_op_set_attr(builder->module, op, "value", tfrt_tensor_attr(tensor)));
  return tfrt_raise_constant(builder, op);
}

tfrt_status tfrt_raise_call(tfrt_builder *builder, tfrt_op *op, const char *callee) {
  tfrt_attr function = tfrt_callee_attr(builder, op, callee);
  return tfrt_op_become(builder, op, "tf.StatefulPartitionedCall", TFRT_ATTRS({"f", function}));
}

tfrt_status tfrt_raise_cond(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "tf.If",
                        TFRT_ATTRS({"then_branch", tfrt_callee_attr(builder, op, "a_true_fn")},
                                   {"else_branch", tfrt_callee_attr(builder, op, "b_false_fn")}));
}

static tfrt_status become_with(tfrt_builder *builder, tfrt_op *op, const char *name,
                               const char *kept) {
  const tfrt_attr *attr = tfrt_dict_find(op->attrs, kept);
  TFRT_REQUIRE(attr, "the op needs the attribute '%s'", kept);
  return tfrt_op_become(builder, op, name, TFRT_ATTRS({kept, *attr}));
}

tfrt_status tfrt_raise_case(tfrt_builder *builder, tfrt_op *op) {
  return become_with(builder, op, "tf.Case", "branches");
}

tfrt_status tfrt_raise_set_resource(tfrt_builder *builder, tfrt_op *op) {
  return become_with(builder, op, "tf._TfrtSetResource", "index");
}

tfrt_status tfrt_raise_get_resource(tfrt_builder *builder, tfrt_op *op) {
  return become_with(builder, op, "tf._TfrtGetResource", "indices");
}

tfrt_status tfrt_raise_predicate(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "tfrt.predicate", TFRT_NO_ATTRS);
}

tfrt_status tfrt_raise_to_int32(tfrt_builder *builder, tfrt_op *op) {
  return tfrt_op_become(builder, op, "tfrt.to_int32", TFRT_NO_ATTRS);
}

tfrt_status tfrt_require_dtype(tfrt_module *module, tfrt_op *op, size_t operand, tfrt_dtype dtype) {
  tfrt_value *value = tfrt_op_operand(op, operand);
  if (!dtype || value->type.dtype == dtype) return NULL;
  TFRT_REQUIRE(!value->type.dtype, "operand %zu is %s; expected %s", operand,
               tfrt_dtype_name(value->type.dtype), tfrt_dtype_name(dtype));
  tfrt_type type = tfrt_unranked_type(dtype);
  tfrt_named_attr attr = {"T", tfrt_dtype_attr(dtype)};
  tfrt_op *check;
  TFRT_TRY(tfrt_op_create_before(
      module, op, &(tfrt_op_spec){"tf.Identity", &value, 1, &type, 1, .attrs = {&attr, 1}},
      &check));
  tfrt_op_set_operand(op, operand, check->results);
  return NULL;
}

tfrt_status tfrt_erase_port_attrs(tfrt_module *module, tfrt_op *function, const char *name,
                                  const bool *erased, size_t count) {
  const tfrt_attr *list = tfrt_op_attr(function, name, TFRT_ATTR_LIST);
  if (!list || list->list.count != count) return NULL;
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, items, count));
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (!erased[i]) items[kept++] = list->list.items[i];
  }
  return tfrt_op_set_attr(module, function, name, tfrt_list_attr(items, kept));
}
