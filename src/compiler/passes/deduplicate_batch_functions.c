/* A batch runs one function for the rows of many ops, so the ops that share a name must agree on
 * it. Exporters write a copy for each use: equal ones become one, and different ones are an error.
 */
#include "compiler/call_graph.h"
#include "compiler/pass.h"

typedef struct {
  const tfrt_op *a, *b;
} function_pair;

typedef struct {
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_map assumed; /* Pairs that are equal unless one in `pending` proves not to be. */
  TFRT_VECTOR(function_pair) pending;
  tfrt_status error;
} comparison;

static tfrt_status assume_equal(comparison *self, const tfrt_op *a, const tfrt_op *b) {
  function_pair pair = {a, b};
  if (a == b || tfrt_map_get(&self->assumed, (tfrt_bytes){(const char *)&pair, sizeof pair}))
    return NULL;
  char *key = tfrt_arena_copy(self->scratch, &pair, sizeof pair);
  if (!key) return tfrt_out_of_memory();
  TFRT_TRY(tfrt_map_put(&self->assumed, self->scratch, (tfrt_bytes){key, sizeof pair}, key));
  return TFRT_PUSH(self->scratch, &self->pending, pair);
}

static bool same_attr(comparison *self, const tfrt_attr *a, const tfrt_attr *b) {
  if (a->kind == TFRT_ATTR_LIST && b->kind == TFRT_ATTR_LIST && a->list.count == b->list.count) {
    for (size_t i = 0; i < a->list.count; i++) {
      if (!same_attr(self, &a->list.items[i], &b->list.items[i])) return false;
    }
    return true;
  }
  if (a->kind != TFRT_ATTR_SYMBOL || b->kind != TFRT_ATTR_SYMBOL) return tfrt_attr_equal(a, b);
  const tfrt_op *left = tfrt_module_function(self->module, a->symbol.name);
  const tfrt_op *right = tfrt_module_function(self->module, b->symbol.name);
  if (!left || !right) return tfrt_attr_equal(a, b);
  self->error = tfrt_status_first(self->error, assume_equal(self, left, right));
  return true;
}

static bool same_attrs(comparison *self, tfrt_dict a, tfrt_dict b) {
  size_t unmatched = 0;
  for (size_t i = 0; i < b.count; i++) unmatched += !tfrt_attr_is_hint(b.items[i].name);
  for (size_t i = 0; i < a.count; i++) {
    if (tfrt_attr_is_hint(a.items[i].name)) continue;
    const tfrt_attr *other = tfrt_dict_find(b, a.items[i].name);
    if (!other || !same_attr(self, &a.items[i].value, other)) return false;
    unmatched--;
  }
  return unmatched == 0;
}

/* Marks `a` as standing for `b`. */
static bool pair_values(tfrt_value *a, tfrt_value *b) {
  a->mark.pointer = b;
  return tfrt_type_equal(a->type, b->type);
}

static bool same_block(comparison *self, const tfrt_block *a, const tfrt_block *b);

static bool same_op(comparison *self, const tfrt_op *a, const tfrt_op *b) {
  bool is_same = tfrt_op_is(a, b->name) && a->operand_count == b->operand_count &&
                 a->result_count == b->result_count && a->region_count == b->region_count &&
                 same_attrs(self, a->attrs, b->attrs);
  for (size_t i = 0; is_same && i < a->operand_count; i++) {
    is_same = tfrt_op_operand(a, i)->mark.pointer == tfrt_op_operand(b, i);
  }
  for (size_t i = 0; is_same && i < a->region_count; i++)
    is_same = same_block(self, &a->regions[i], &b->regions[i]);
  for (size_t i = 0; is_same && i < a->result_count; i++)
    is_same = pair_values(&a->results[i], &b->results[i]);
  return is_same;
}

static bool same_block(comparison *self, const tfrt_block *a, const tfrt_block *b) {
  if (a->argument_count != b->argument_count) return false;
  for (size_t i = 0; i < a->argument_count; i++) {
    if (!pair_values(a->arguments[i], b->arguments[i])) return false;
  }
  const tfrt_op *left = a->first, *right = b->first;
  for (; left && right; left = left->next, right = right->next) {
    if (!same_op(self, left, right)) return false;
  }
  return left == right;
}

static tfrt_status require_equal(comparison *self, const tfrt_op *op, const tfrt_op *first,
                                 const tfrt_op *callee) {
  TFRT_TRY(assume_equal(self, first, callee));
  while (self->pending.count) {
    function_pair pair = self->pending.items[--self->pending.count];
    bool is_same = same_block(self, tfrt_function_body(pair.a), tfrt_function_body(pair.b));
    TFRT_TRY(self->error);
    if (is_same) continue;
    tfrt_status error = tfrt_invalid(
        "func_ops for BatchFunctionOp with the same shared name are different: '%s' runs both '%s' "
        "and '%s'",
        tfrt_op_text(op, "shared_name", ""), tfrt_function_name(first), tfrt_function_name(callee));
    return tfrt_op_annotate(self->module, op, error);
  }
  return NULL;
}

/* The callee of the first op with the same container and name. */
static tfrt_status first_callee(comparison *self, tfrt_map *firsts, const tfrt_op *op,
                                tfrt_op **callee) {
  const char *container = tfrt_op_text(op, "container", "");
  const char *key = tfrt_arena_format(self->scratch, "%zu %s%s", strlen(container), container,
                                      tfrt_op_text(op, "shared_name", ""));
  if (!key) return tfrt_out_of_memory();
  tfrt_op *first = tfrt_map_get(firsts, tfrt_bytes_of(key));
  if (!first) return tfrt_map_put(firsts, self->scratch, tfrt_bytes_of(key), *callee);
  *callee = first;
  return NULL;
}

/* Erases the private functions marked as replaced that nothing else refers to. */
static void erase_replaced(tfrt_module *module) {
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    tfrt_callees callees = {module, op};
    for (tfrt_op *callee; (callee = tfrt_next_callee(&callees));) callee->mark.number = false;
  }
  TFRT_FOR_EACH_FUNCTION (function, module) {
    if (function->mark.number &&
        strcmp(tfrt_op_text(function, "sym_visibility", ""), "private") == 0) {
      tfrt_op_erase(function);
    }
  }
}

tfrt_status tfrt_deduplicate_batch_functions(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.BatchFunction")) return NULL;
  tfrt_module *module = compilation->module;
  comparison self = {module, &compilation->scratch};
  tfrt_map firsts = {0};
  TFRT_FOR_EACH_OP (op, &module->body) {
    op->mark.number = false;
  }
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    if (!tfrt_op_is(op, "tf.BatchFunction") || !*tfrt_op_text(op, "shared_name", "")) continue;
    tfrt_op *callee = tfrt_op_callee(module, op, "f"), *first = callee;
    if (callee) TFRT_TRY(first_callee(&self, &firsts, op, &first));
    if (first == callee) continue;
    TFRT_TRY(require_equal(&self, op, first, callee));
    TFRT_TRY(tfrt_op_set_attr(module, op, "f", tfrt_symbol_attr(tfrt_function_name(first))));
    callee->mark.number = true;
  }
  if (firsts.count) erase_replaced(module);
  return NULL;
}
