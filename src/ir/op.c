/* Making and editing ops, blocks and values. */
#include "ir/storage.h"

static void note_edit(const tfrt_op *op) { op->kind->edits->all++; }

/* For a change to the op's place or attributes. */
static void note_edit_to_calls(const tfrt_op *op) {
  note_edit(op);
  op->kind->edits->to_calls += op->names_symbols || op->region_count;
}

static void set_counted(tfrt_op *op, bool is_counted) {
  if (op->is_counted == is_counted) return;
  op->is_counted = is_counted;
  op->kind->count += is_counted ? 1 : (size_t)-1;
}

static void unlink_use(tfrt_use *use) {
  if (!use->value) return;
  *use->link = use->next;
  if (use->next) use->next->link = use->link;
  use->value = NULL;
}

static void link_use(tfrt_use *use, tfrt_value *value) {
  if (!value) return;
  use->value = value;
  use->next = value->uses;
  use->link = &value->uses;
  if (use->next) use->next->link = &use->next;
  value->uses = use;
}

void tfrt_op_set_operand(tfrt_op *op, size_t index, tfrt_value *value) {
  note_edit(op);
  unlink_use(&op->operands[index]);
  link_use(&op->operands[index], value);
}

tfrt_status tfrt_op_set_operands(tfrt_module *module, tfrt_op *op, tfrt_value *const *values,
                                 size_t count) {
  tfrt_use *operands = op->operands;
  if (count > op->operand_count)
    TFRT_TRY(TFRT_ARENA_NEW(&tfrt_storage_of(module)->uses, operands, count));
  for (size_t i = 0; i < op->operand_count; i++) unlink_use(&op->operands[i]);
  note_edit(op);
  op->operands = operands;
  op->operand_count = count;
  for (size_t i = 0; i < count; i++) {
    operands[i].user = op;
    link_use(&operands[i], values ? values[i] : NULL);
  }
  return NULL;
}

tfrt_status tfrt_op_rename(tfrt_module *module, tfrt_op *op, const char *name) {
  tfrt_op_kind *kind;
  TFRT_TRY(tfrt_module_kind(module, name, &kind));
  bool was_counted = op->is_counted;
  set_counted(op, false);
  op->kind = kind;
  op->name = kind->name;
  op->def = kind->def;
  op->serial = kind->next_serial++;
  set_counted(op, was_counted);
  note_edit_to_calls(op);
  return NULL;
}

/* Copies the items of `attrs`, but for that named `left_out`, to an array with `room` to spare. */
static tfrt_status copy_attrs(tfrt_module *module, tfrt_dict attrs, const char *left_out,
                              size_t room, tfrt_named_attr **out_items, size_t *out_count) {
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, *out_items, attrs.count + room));
  *out_count = 0;
  for (size_t i = 0; i < attrs.count; i++) {
    if (left_out && strcmp(attrs.items[i].name, left_out) == 0) continue;
    (*out_items)[(*out_count)++] = attrs.items[i];
  }
  return NULL;
}

static bool names_symbols(const tfrt_attr *attr) {
  if (attr->kind == TFRT_ATTR_LIST && attr->list.count) attr = attr->list.items;
  return attr->kind == TFRT_ATTR_SYMBOL;
}

void tfrt_op_set_attrs(tfrt_op *op, tfrt_dict attrs) {
  note_edit_to_calls(op); /* For what it named before, and then for what it names now. */
  op->attrs = attrs;
  op->names_symbols = false;
  for (size_t i = 0; i < attrs.count; i++)
    op->names_symbols |= names_symbols(&attrs.items[i].value);
  note_edit_to_calls(op);
}

tfrt_status tfrt_op_create(tfrt_module *module, const tfrt_op_spec *spec, tfrt_op **out_op) {
  *out_op = NULL;
  tfrt_module_storage *storage = tfrt_storage_of(module);
  tfrt_op *op;
  TFRT_TRY(TFRT_ARENA_NEW(&storage->ops, op, 1));
  TFRT_TRY(tfrt_op_rename(module, op, spec->name));
  op->location = spec->location;
  if (spec->attrs.count) {
    tfrt_named_attr *items;
    TFRT_TRY(copy_attrs(module, spec->attrs, NULL, 0, &items, &op->attrs.count));
    tfrt_op_set_attrs(op, (tfrt_dict){items, op->attrs.count});
  }
  op->result_count = spec->result_count;
  if (op->result_count) TFRT_TRY(TFRT_ARENA_NEW(&storage->values, op->results, op->result_count));
  for (size_t i = 0; i < op->result_count; i++) {
    op->results[i] = (tfrt_value){.producer = op, .index = i};
    if (spec->result_types) op->results[i].type = spec->result_types[i];
  }
  op->region_count = spec->region_count;
  if (op->region_count) TFRT_TRY(TFRT_ARENA_NEW(&module->arena, op->regions, op->region_count));
  for (size_t i = 0; i < op->region_count; i++) op->regions[i].parent = op;
  TFRT_TRY(tfrt_op_set_operands(module, op, spec->operands, spec->operand_count));
  *out_op = op;
  return NULL;
}

tfrt_status tfrt_op_create_before(tfrt_module *module, tfrt_op *anchor, const tfrt_op_spec *spec,
                                  tfrt_op **out_op) {
  TFRT_TRY(tfrt_op_create(module, spec, out_op));
  if (!spec->location.node) (*out_op)->location = anchor->location;
  tfrt_op_move_before(*out_op, anchor);
  return NULL;
}

tfrt_status tfrt_const_create_before(tfrt_module *module, tfrt_op *anchor, tfrt_tensor *moved,
                                     tfrt_value **out_value) {
  *out_value = NULL;
  TFRT_TRY(tfrt_module_hold(module, moved));
  tfrt_type type = tfrt_tensor_type(moved->dtype, moved->rank, NULL);
  /* A copy, since the type may outlast the module's hold on the tensor. */
  type.dims = (void *)tfrt_arena_copy(&module->arena, moved->dims, moved->rank * sizeof(int64_t));
  if (!type.dims) return tfrt_out_of_memory();
  const tfrt_named_attr attrs[] = {{"value", tfrt_tensor_attr(moved)},
                                   {"dtype", tfrt_dtype_attr(moved->dtype)}};
  tfrt_op_spec spec = {
      .name = "tf.Const", .result_types = &type, .result_count = 1, .attrs = {attrs, 2}};
  tfrt_op *op;
  TFRT_TRY(tfrt_op_create_before(module, anchor, &spec, &op));
  *out_value = op->results;
  return NULL;
}

static void unlink_op(tfrt_op *op) {
  tfrt_block *block = op->block;
  if (!block) return;
  *(op->previous ? &op->previous->next : &block->first) = op->next;
  *(op->next ? &op->next->previous : &block->last) = op->previous;
  op->block = NULL;
}

static void link_op(tfrt_op *op, tfrt_block *block, tfrt_op *next) {
  unlink_op(op);
  note_edit_to_calls(op);
  set_counted(op, true);
  op->block = block;
  op->next = next;
  op->previous = next ? next->previous : block->last;
  *(op->previous ? &op->previous->next : &block->first) = op;
  *(next ? &next->previous : &block->last) = op;
}

void tfrt_block_append(tfrt_block *block, tfrt_op *op) { link_op(op, block, NULL); }
void tfrt_op_move_before(tfrt_op *op, tfrt_op *anchor) { link_op(op, anchor->block, anchor); }

static void retire(tfrt_op *op) {
  set_counted(op, false);
  for (size_t i = 0; i < op->operand_count; i++) unlink_use(&op->operands[i]);
}

void tfrt_op_erase(tfrt_op *op) {
  note_edit_to_calls(op);
  retire(op);
  for (size_t i = 0; i < op->region_count; i++) {
    TFRT_FOR_EACH_NESTED_OP (inner, &op->regions[i]) {
      retire(inner);
    }
  }
  unlink_op(op);
}

void tfrt_op_replace(tfrt_op *op, tfrt_value *const *values) {
  for (size_t i = 0; i < op->result_count; i++) tfrt_value_replace(&op->results[i], values[i]);
  tfrt_op_erase(op);
}

tfrt_status tfrt_op_set_attr(tfrt_module *module, tfrt_op *op, const char *name, tfrt_attr value) {
  tfrt_named_attr *items;
  size_t count;
  TFRT_TRY(copy_attrs(module, op->attrs, name, 1, &items, &count));
  items[count] = (tfrt_named_attr){name, value};
  tfrt_op_set_attrs(op, (tfrt_dict){items, count + 1});
  return NULL;
}

tfrt_status tfrt_op_remove_attr(tfrt_module *module, tfrt_op *op, const char *name) {
  if (!tfrt_dict_find(op->attrs, name)) return NULL;
  tfrt_named_attr *items;
  size_t count;
  TFRT_TRY(copy_attrs(module, op->attrs, name, 0, &items, &count));
  tfrt_op_set_attrs(op, (tfrt_dict){items, count});
  return NULL;
}

const tfrt_attr *tfrt_op_attr(const tfrt_op *op, const char *name, tfrt_attr_kind kind) {
  const tfrt_attr *attr = tfrt_dict_find(op->attrs, name);
  return attr && attr->kind == kind ? attr : NULL;
}

const char *tfrt_op_text(const tfrt_op *op, const char *name, const char *otherwise) {
  const tfrt_attr *attr = tfrt_dict_find(op->attrs, name);
  if (attr && attr->kind == TFRT_ATTR_STRING) return attr->string.size ? attr->string.data : "";
  return attr && attr->kind == TFRT_ATTR_SYMBOL ? attr->symbol.name : otherwise;
}

const char *tfrt_op_short_name(const tfrt_op *op) {
  return tfrt_starts_with(op->name, "tf.") ? op->name + 3 : op->name;
}

tfrt_status tfrt_op_annotate(const tfrt_module *module, const tfrt_op *op, tfrt_status status) {
  const tfrt_location *at = &op->location;
  if (at->node) {
    status = tfrt_status_annotate(status, "node '%s' (%s)", at->node, tfrt_op_short_name(op));
  } else {
    status = tfrt_status_annotate(status, "'%s'", op->name);
  }
  if (!at->line) return status;
  return tfrt_status_annotate(status, "%s:%u:%u", module->source ? module->source : "<memory>",
                              at->line, at->column);
}

tfrt_op *tfrt_op_first_inside(const tfrt_op *op, size_t region) {
  while (region < op->region_count && !op->regions[region].first) region++;
  return region < op->region_count ? op->regions[region].first : NULL;
}

tfrt_op *tfrt_op_next_outside(const tfrt_op *op, const tfrt_block *root) {
  while (!op->next && op->block != root) {
    const tfrt_op *parent = op->block->parent;
    tfrt_op *sibling = tfrt_op_first_inside(parent, (size_t)(op->block - parent->regions) + 1);
    if (sibling) return sibling;
    op = parent;
  }
  return op->next;
}

tfrt_status tfrt_block_add_argument(tfrt_module *module, tfrt_block *block, tfrt_type type,
                                    tfrt_value **out_value) {
  tfrt_value *value;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, value, 1));
  if (block->argument_count == block->argument_capacity &&
      !tfrt_arena_grow(&module->arena, &block->arguments, &block->argument_capacity,
                       sizeof(tfrt_value *))) {
    return tfrt_out_of_memory();
  }
  *value = (tfrt_value){.type = type, .block = block, .index = block->argument_count};
  block->arguments[block->argument_count++] = value;
  if (out_value) *out_value = value;
  return NULL;
}

void tfrt_block_erase_arguments(tfrt_block *block, const bool *erased) {
  size_t kept = 0;
  for (size_t i = 0; i < block->argument_count; i++) {
    if (erased[i]) continue;
    block->arguments[kept] = block->arguments[i];
    block->arguments[kept]->index = kept;
    kept++;
  }
  block->argument_count = kept;
}

void tfrt_value_replace(tfrt_value *value, tfrt_value *replacement) {
  while (value != replacement && value->uses) {
    tfrt_use *use = value->uses;
    note_edit(use->user);
    unlink_use(use);
    link_use(use, replacement);
  }
}

tfrt_tensor *tfrt_value_constant(const tfrt_value *value) {
  if (!tfrt_op_is(value->producer, "tf.Const")) return NULL;
  const tfrt_attr *attr = tfrt_op_attr(value->producer, "value", TFRT_ATTR_TENSOR);
  return attr ? attr->tensor.value : NULL;
}
