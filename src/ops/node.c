#include "ops/node.h"

#include "base/text.h"
#include "ir/op_def.h"

static void fail(tfrt_node *node, tfrt_status error) {
  node->error = tfrt_status_first(node->error, error);
}

/* Never NULL: a blank attribute stands in after a failure. */
static const tfrt_attr *find(tfrt_node *node, const char *name, tfrt_attr_kind kind) {
  static const tfrt_attr blank = {.type = {0}};
  const tfrt_attr *attr = tfrt_op_attr_or_default(node->op, name);
  if (attr && attr->kind == kind) return attr;
  fail(node, attr ? tfrt_invalid("the attribute '%s' must be of kind %s, not %s", name,
                                 tfrt_attr_kind_name(kind), tfrt_attr_kind_name(attr->kind))
                  : tfrt_status_create(TFRT_NOT_FOUND, "the attribute '%s' is missing", name));
  return &blank;
}

bool tfrt_node_has(const tfrt_node *node, const char *name) {
  return tfrt_op_attr_or_default(node->op, name) != NULL;
}

bool tfrt_node_bool(tfrt_node *node, const char *name) {
  return find(node, name, TFRT_ATTR_BOOL)->flag;
}

int64_t tfrt_node_int(tfrt_node *node, const char *name) {
  return find(node, name, TFRT_ATTR_INT)->integer;
}

float tfrt_node_float(tfrt_node *node, const char *name) {
  return (float)find(node, name, TFRT_ATTR_FLOAT)->real;
}

tfrt_bytes tfrt_node_string(tfrt_node *node, const char *name) {
  tfrt_bytes string = find(node, name, TFRT_ATTR_STRING)->string;
  return string.size ? string : tfrt_bytes_of("");
}

tfrt_dtype tfrt_node_dtype(tfrt_node *node, const char *name) {
  return find(node, name, TFRT_ATTR_TYPE)->type.dtype;
}

tfrt_type tfrt_node_shape(tfrt_node *node, const char *name) {
  return find(node, name, TFRT_ATTR_SHAPE)->type;
}

const tfrt_attr *tfrt_node_list(tfrt_node *node, const char *name, tfrt_attr_kind kind,
                                size_t *out_count) {
  *out_count = 0;
  const tfrt_attr *attr = find(node, name, TFRT_ATTR_LIST);
  for (size_t i = 0; i < attr->list.count; i++) {
    if (attr->list.items[i].kind == kind) continue;
    fail(node,
         tfrt_invalid("the items of the attribute '%s' must be of kind %s, not %s", name,
                      tfrt_attr_kind_name(kind), tfrt_attr_kind_name(attr->list.items[i].kind)));
    return NULL;
  }
  *out_count = attr->list.count;
  return attr->list.items;
}

tfrt_ints tfrt_node_ints(tfrt_node *node, const char *name) {
  size_t count;
  const tfrt_attr *items = tfrt_node_list(node, name, TFRT_ATTR_INT, &count);
  int64_t *values = tfrt_arena_allocate(node->arena, count, sizeof *values);
  if (!values) {
    fail(node, tfrt_out_of_memory());
    return (tfrt_ints){0};
  }
  for (size_t i = 0; i < count; i++) values[i] = items[i].integer;
  return (tfrt_ints){values, count};
}

int tfrt_node_choice(tfrt_node *node, const char *name, const char *const *choices) {
  tfrt_bytes value = tfrt_node_string(node, name);
  for (int i = 0; choices[i]; i++) {
    if (tfrt_bytes_is(value, choices[i])) return i;
  }
  tfrt_text valid = tfrt_text_make(node->arena->memory);
  for (int i = 0; choices[i]; i++) tfrt_text_format(&valid, "%s'%s'", i ? ", " : "", choices[i]);
  fail(node, tfrt_invalid("the attribute '%s' is '%.*s'; expected one of %s", name,
                          TFRT_BYTES_ARGS(value), tfrt_text_string(&valid)));
  tfrt_text_deinit(&valid);
  return 0;
}

tfrt_status tfrt_node_share(tfrt_node *node, tfrt_tensor *source, tfrt_bytes key,
                            tfrt_status (*make)(void *argument, void **out_block), void *argument,
                            const void **out_block) {
  tfrt_environment *environment = node->environment;
  tfrt_arena *arena = &environment->arena;
  *out_block = NULL;
  char *whole_key;
  TFRT_TRY(TFRT_ARENA_NEW(arena, whole_key, sizeof(void *) + key.size));
  memcpy(whole_key, &source, sizeof(void *));
  tfrt_copy(whole_key + sizeof(void *), key.data, key.size);
  key = (tfrt_bytes){whole_key, sizeof(void *) + key.size};
  void *block = tfrt_map_get(&environment->shared, key);
  if (!block) {
    /* The source is kept, so that its address cannot come to mean another tensor. */
    TFRT_TRY(tfrt_arena_defer(arena, tfrt_tensor_cleanup, tfrt_tensor_retain(source)));
    TFRT_TRY(make(argument, &block));
    TFRT_TRY(tfrt_arena_defer(arena, tfrt_free, block));
    TFRT_TRY(tfrt_map_put(&environment->shared, arena, key, block));
  }
  *out_block = block;
  return NULL;
}

tfrt_status tfrt_node_callable(tfrt_node *node, const char *name,
                               const tfrt_callable **out_callable) {
  *out_callable = NULL;
  const char *function = tfrt_op_text(node->op, name, NULL);
  TFRT_REQUIRE(function, "the attribute '%s' must name a function", name);
  if (!node->linker) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "a function can run only in a plan");
  }
  return node->linker->link(node->linker, function, out_callable);
}
