/* Hashing a function by its meaning: names of values, nodes and callees do not count. */
#include "ops/batch/fingerprint.h"

#include "resources/manager.h"

typedef struct {
  const tfrt_node *node;
  tfrt_arena arena;
  /* Of values and functions, in the order of first sight. Lowering has the marks. */
  tfrt_map numbers;
  TFRT_VECTOR(const tfrt_op *) functions;
  bool uses_own_state;
  tfrt_status error;
} hasher;

typedef struct {
  const void *thing;
  uint64_t number;
} numbered;

static uint64_t number_of(hasher *self, const void *thing) {
  numbered *entry = tfrt_map_get(&self->numbers, (tfrt_bytes){(const char *)&thing, sizeof thing});
  if (entry) return entry->number;
  if (!self->error) self->error = TFRT_ARENA_NEW(&self->arena, entry, 1);
  if (!entry) return 0;
  *entry = (numbered){thing, self->numbers.count};
  tfrt_bytes key = {(const char *)&entry->thing, sizeof thing};
  self->error = tfrt_map_put(&self->numbers, &self->arena, key, entry);
  return entry->number;
}

static uint64_t hash_callee(hasher *self, const char *name) {
  const tfrt_op *function = tfrt_module_function(self->node->module, name);
  if (!function) return tfrt_bytes_hash(tfrt_bytes_of(name));
  size_t known = self->numbers.count;
  uint64_t number = number_of(self, function);
  if (!self->error && self->numbers.count > known) {
    self->error = TFRT_PUSH(&self->arena, &self->functions, function);
  }
  return number;
}

static uint64_t hash_dims(int rank, const int64_t *dims) {
  uint64_t hash = (uint64_t)rank;
  for (int i = 0; i < rank; i++) hash = tfrt_hash_add(hash, (uint64_t)dims[i]);
  return hash;
}

static uint64_t hash_tensor(hasher *self, const tfrt_tensor *tensor) {
  uint64_t hash = tfrt_hash_add(tensor->dtype, hash_dims(tensor->rank, tensor->dims));
  if (tfrt_dtype_in(tensor->dtype, TFRT_PLAIN_TYPES)) {
    return tfrt_hash_add(hash,
                         tfrt_bytes_hash((tfrt_bytes){tensor->data, tfrt_tensor_size(tensor)}));
  }
  for (int64_t i = 0; tensor->dtype == TFRT_STRING && i < tensor->count; i++) {
    hash = tfrt_hash_add(hash, tfrt_bytes_hash(((const tfrt_bytes *)tensor->data)[i]));
  }
  if (tensor->dtype == TFRT_STRING) return hash;
  const tfrt_resource *resource = tfrt_handle_resource(tensor);
  self->uses_own_state |= !resource || !resource->is_shared;
  if (!resource) return hash;
  hash = tfrt_hash_add(hash, tfrt_bytes_hash(resource->container));
  return tfrt_hash_add(hash, tfrt_bytes_hash(resource->name));
}

static uint64_t hash_dict(hasher *self, tfrt_dict dict);

/* Recurses as deep as attributes nest, which the importers limit. */
static uint64_t hash_attr(hasher *self, const tfrt_attr *attr) {
  uint64_t hash = 0;
  switch ((tfrt_attr_kind)attr->kind) {
    case TFRT_ATTR_UNIT: break;
    case TFRT_ATTR_BOOL: hash = attr->flag; break;
    case TFRT_ATTR_INT: hash = (uint64_t)attr->integer; break;
    case TFRT_ATTR_FLOAT: memcpy(&hash, &attr->real, sizeof hash); break;
    case TFRT_ATTR_STRING:
    case TFRT_ATTR_OTHER: hash = tfrt_bytes_hash(attr->string); break;
    case TFRT_ATTR_TYPE: hash = attr->type.dtype; break;
    case TFRT_ATTR_SHAPE: hash = hash_dims(attr->type.rank, attr->type.dims); break;
    case TFRT_ATTR_TENSOR: hash = hash_tensor(self, attr->tensor.value); break;
    case TFRT_ATTR_SYMBOL: hash = hash_callee(self, attr->symbol.name); break;
    case TFRT_ATTR_DICT: hash = hash_dict(self, attr->dict); break;
    case TFRT_ATTR_LIST:
      for (size_t i = 0; i < attr->list.count; i++) {
        hash = tfrt_hash_add(hash, hash_attr(self, &attr->list.items[i]));
      }
      break;
  }
  return tfrt_hash_add(attr->kind, hash);
}

/* A sum, since the order does not count. */
static uint64_t hash_dict(hasher *self, tfrt_dict dict) {
  uint64_t sum = 0;
  for (size_t i = 0; i < dict.count; i++) {
    sum += tfrt_hash_add(tfrt_bytes_hash(tfrt_bytes_of(dict.items[i].name)),
                         hash_attr(self, &dict.items[i].value));
  }
  return sum;
}

static bool is_shared_handle(const hasher *self, const tfrt_op *op) {
  const char *name = tfrt_op_text(op, "shared_name", NULL);
  tfrt_resource_kind kind = tfrt_op_is(op, "tf.VarHandleOp") ? TFRT_RESOURCE_VARIABLE
                            : strstr(op->name, "Table")      ? TFRT_RESOURCE_TABLE
                                                             : TFRT_RESOURCE_REF_VARIABLE;
  return name && tfrt_manager_is_shared(self->node->environment->resources, kind, name);
}

static bool yields_own_state(const hasher *self, const tfrt_op *op) {
  if (tfrt_op_is(op, "tf.Const") || op->result_count == 0) return false;
  if (strstr(op->name, "GetResource") || strstr(op->name, "get_resource")) return true;
  return op->results[0].type.dtype == TFRT_RESOURCE && !is_shared_handle(self, op) &&
         (op->operand_count == 0 || tfrt_op_text(op, "shared_name", NULL));
}

static uint64_t hash_op(hasher *self, const tfrt_op *op) {
  self->uses_own_state |= yields_own_state(self, op);
  uint64_t hash =
      tfrt_hash_add(tfrt_bytes_hash(tfrt_bytes_of(op->name)), hash_dict(self, op->attrs));
  for (size_t i = 0; i < op->operand_count; i++) {
    hash = tfrt_hash_add(hash, number_of(self, tfrt_op_operand(op, i)));
  }
  for (size_t i = 0; i < op->result_count; i++) number_of(self, &op->results[i]);
  for (size_t i = 0; i < op->region_count; i++) {
    const tfrt_block *region = &op->regions[i];
    for (size_t j = 0; j < region->argument_count; j++) number_of(self, region->arguments[j]);
  }
  return hash;
}

static uint64_t hash_functions(hasher *self) {
  uint64_t hash = hash_callee(self, tfrt_op_text(self->node->op, "f", ""));
  for (size_t i = 0; i < self->functions.count; i++) {
    const tfrt_block *body = tfrt_function_body(self->functions.items[i]);
    for (size_t j = 0; j < body->argument_count; j++) number_of(self, body->arguments[j]);
    TFRT_FOR_EACH_NESTED_OP (op, body) hash = tfrt_hash_add(hash, hash_op(self, op));
  }
  return hash;
}

tfrt_status tfrt_batch_fingerprint_of(const tfrt_node *node, size_t batched_count,
                                      tfrt_batch_fingerprint *out_fingerprint) {
  hasher self = {node, tfrt_arena_make(node->arena->memory)};
  uint64_t passport = out_fingerprint->function = hash_functions(&self);
  for (size_t i = batched_count; i < node->op->operand_count; i++) {
    const tfrt_op *source = tfrt_op_operand(node->op, i)->producer;
    if (tfrt_op_is(source, "tf.Const") ||
        (source && source->operand_count == 0 && is_shared_handle(&self, source))) {
      passport = tfrt_hash_add(passport, hash_op(&self, source));
    } else {
      self.uses_own_state = true;
    }
  }
  out_fingerprint->passport = self.uses_own_state ? 0 : passport | 1;
  tfrt_arena_deinit(&self.arena);
  return self.error;
}
