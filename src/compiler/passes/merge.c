/* Of pure ops in one function that are the same, keeps the first. */
#include "compiler/effects.h"

/* A larger constant is the same only as itself, so that weights are never compared. */
enum { LARGEST_COMPARED_CONSTANT = 256 };

/* Comparing attributes takes the square of their number. */
enum { MOST_COMPARED_ATTRS = 64 };

static uint64_t hash_of(const void *data, size_t size) {
  return tfrt_bytes_hash((tfrt_bytes){data, size});
}

static uint64_t hash_attr(const tfrt_attr *attr) {
  switch (attr->kind) {
    case TFRT_ATTR_BOOL: return attr->flag;
    case TFRT_ATTR_INT:
    case TFRT_ATTR_FLOAT: return (uint64_t)attr->integer;
    case TFRT_ATTR_STRING: return tfrt_bytes_hash(attr->string);
    case TFRT_ATTR_TYPE: return attr->type.dtype;
    case TFRT_ATTR_TENSOR: {
      const tfrt_tensor *tensor = attr->tensor.value;
      size_t size = tfrt_tensor_size(tensor);
      if (size > LARGEST_COMPARED_CONSTANT || tensor->flags) return (uintptr_t)tensor;
      return hash_of(tensor->data, size) + hash_of(tensor->dims, tensor->rank * sizeof(int64_t));
    }
    default: return 0;
  }
}

static uint64_t hash_op(const tfrt_op *op) {
  uint64_t hash = tfrt_bytes_hash(tfrt_bytes_of(op->name));
  for (size_t i = 0; i < op->operand_count; i++) {
    hash = hash_of((uint64_t[]){hash, (uintptr_t)tfrt_op_operand(op, i)}, 2 * sizeof(uint64_t));
  }
  for (size_t i = 0; i < op->attrs.count; i++) {
    const tfrt_named_attr *attr = &op->attrs.items[i];
    if (!tfrt_attr_is_hint(attr->name))
      hash += (tfrt_bytes_hash(tfrt_bytes_of(attr->name)) | 1) * hash_attr(&attr->value);
  }
  return hash;
}

static bool has_attrs_of(const tfrt_op *op, const tfrt_op *other) {
  for (size_t i = 0; i < other->attrs.count; i++) {
    const tfrt_named_attr *attr = &other->attrs.items[i];
    const tfrt_attr *own = tfrt_dict_find(op->attrs, attr->name);
    if (!tfrt_attr_is_hint(attr->name) && !(own && tfrt_attr_equal(own, &attr->value)))
      return false;
  }
  return true;
}

static bool are_same(const tfrt_op *a, const tfrt_op *b) {
  if (!tfrt_op_is(a, b->name) || a->operand_count != b->operand_count ||
      a->result_count != b->result_count) {
    return false;
  }
  for (size_t i = 0; i < a->operand_count; i++) {
    if (tfrt_op_operand(a, i) != tfrt_op_operand(b, i)) return false;
  }
  for (size_t i = 0; i < a->result_count; i++) {
    if (a->results[i].type.dtype != b->results[i].type.dtype) return false;
  }
  return has_attrs_of(a, b) && has_attrs_of(b, a);
}

typedef struct {
  tfrt_compilation *compilation;
  const tfrt_call_graph *graph;
  tfrt_map firsts; /* By the hashes in their marks. */
} merger;

/* Gives an earlier op that is the same, else NULL, and then files this one. */
static tfrt_status find_or_file(merger *self, tfrt_op *op, tfrt_op **out_first) {
  *out_first = NULL;
  if (tfrt_op_effects(self->compilation, self->graph, op) & ~(unsigned)TFRT_WAITS) return NULL;
  op->mark.number = hash_op(op);
  tfrt_bytes key = {(const char *)&op->mark.number, sizeof op->mark.number};
  tfrt_op *first = tfrt_map_get(&self->firsts, key);
  if (!first) return tfrt_map_put(&self->firsts, &self->compilation->scratch, key, op);
  if (are_same(first, op)) *out_first = first;
  return NULL;
}

/* An op that alone uses a value has no twin, so most ops need no entry in the map. It waits in that
 * value's mark, in case a merge brings more users. */
static bool waits_on_operand(tfrt_op *op) {
  for (size_t i = 0; i < op->operand_count; i++) {
    if (!tfrt_value_only_user(tfrt_op_operand(op, i))) continue;
    tfrt_op_operand(op, i)->mark.pointer = op;
    return true;
  }
  return false;
}

static tfrt_status merge(merger *self, tfrt_op *op, tfrt_op *first) {
  for (size_t i = 0; i < op->result_count; i++) {
    tfrt_op *waiting = first->results[i].mark.pointer, *none;
    first->results[i].mark.pointer = NULL;
    if (waiting) TFRT_TRY(find_or_file(self, waiting, &none));
    tfrt_value_replace(&op->results[i], &first->results[i]);
  }
  tfrt_op_erase(op);
  return NULL;
}

static tfrt_status merge_in(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                            tfrt_block *body) {
  merger self = {compilation, graph};
  TFRT_FOR_EACH_OP (op, body) {
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = NULL;
    if (!op->result_count || op->region_count || op->attrs.count > MOST_COMPARED_ATTRS ||
        waits_on_operand(op))
      continue;
    tfrt_op *first;
    TFRT_TRY(find_or_file(&self, op, &first));
    if (first) TFRT_TRY(merge(&self, op, first));
  }
  return NULL;
}

tfrt_status tfrt_merge_common_ops(tfrt_compilation *compilation) {
  tfrt_call_graph graph;
  TFRT_TRY(tfrt_effects_analyze(compilation, &graph));
  for (size_t i = 0; i < graph.functions.count; i++) {
    TFRT_TRY(merge_in(compilation, &graph, tfrt_function_body(graph.functions.items[i]->function)));
  }
  return NULL;
}
