/* Attributes for the host's kernels. A tfrt_kernel_node is a tfrt_node. */
#include "ir/op_def.h"
#include "ops/node.h"
#include "tfrt_fallback/kernel.h"

/* A copy, so that an attribute which the host merely tries does not fail the load. */
static tfrt_node reader_of(const tfrt_kernel_node *node) {
  return *(const tfrt_node *)(const void *)node;
}

tfrt_status tfrt_attribute_bool(const tfrt_kernel_node *node, const char *name, bool *out_value) {
  tfrt_node reader = reader_of(node);
  *out_value = tfrt_node_bool(&reader, name);
  return reader.error;
}

tfrt_status tfrt_attribute_int(const tfrt_kernel_node *node, const char *name, int64_t *out_value) {
  tfrt_node reader = reader_of(node);
  *out_value = tfrt_node_int(&reader, name);
  return reader.error;
}

tfrt_status tfrt_attribute_float(const tfrt_kernel_node *node, const char *name, float *out_value) {
  tfrt_node reader = reader_of(node);
  *out_value = tfrt_node_float(&reader, name);
  return reader.error;
}

tfrt_status tfrt_attribute_dtype(const tfrt_kernel_node *node, const char *name,
                                 tfrt_dtype *out_value) {
  tfrt_node reader = reader_of(node);
  *out_value = tfrt_node_dtype(&reader, name);
  return reader.error;
}

tfrt_status tfrt_attribute_string(const tfrt_kernel_node *node, const char *name,
                                  const char **out_value, size_t *out_size) {
  tfrt_node reader = reader_of(node);
  tfrt_bytes string = tfrt_node_string(&reader, name);
  *out_value = reader.error ? NULL : string.data;
  if (out_size) *out_size = string.size;
  return reader.error;
}

static tfrt_status list_to_vector(tfrt_node *reader, const char *name, tfrt_attr_kind kind,
                                  tfrt_tensor **out_vector) {
  static const uint8_t dtypes[TFRT_ATTR_OTHER + 1] = {[TFRT_ATTR_BOOL] = TFRT_BOOL,
                                                      [TFRT_ATTR_INT] = TFRT_INT64,
                                                      [TFRT_ATTR_TYPE] = TFRT_INT64,
                                                      [TFRT_ATTR_FLOAT] = TFRT_FLOAT32,
                                                      [TFRT_ATTR_STRING] = TFRT_STRING};
  TFRT_REQUIRE(dtypes[kind],
               "the attribute '%s' is a list of kind %s, which has no form as a tensor", name,
               tfrt_attr_kind_name(kind));
  size_t count;
  const tfrt_attr *items = tfrt_node_list(reader, name, kind, &count);
  TFRT_TRY(reader->error);
  void *elements = tfrt_arena_allocate(reader->arena, count, tfrt_element_size(dtypes[kind]));
  if (!elements) return tfrt_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    switch (kind) {
      case TFRT_ATTR_BOOL: ((bool *)elements)[i] = items[i].flag; break;
      case TFRT_ATTR_INT: ((int64_t *)elements)[i] = items[i].integer; break;
      case TFRT_ATTR_TYPE: ((int64_t *)elements)[i] = items[i].type.dtype; break;
      case TFRT_ATTR_FLOAT: ((float *)elements)[i] = (float)items[i].real; break;
      default: ((tfrt_bytes *)elements)[i] = items[i].string;
    }
  }
  return tfrt_tensor_from(tfrt_memory_pool(reader->arena->memory), dtypes[kind], 1,
                          &(int64_t){(int64_t)count}, elements, out_vector);
}

tfrt_status tfrt_attribute_tensor(const tfrt_kernel_node *node, const char *name,
                                  const tfrt_tensor **out_value) {
  *out_value = NULL;
  tfrt_node reader = reader_of(node);
  const tfrt_attr *attr = tfrt_op_attr_or_default(reader.op, name);
  tfrt_tensor *value;
  if (attr && attr->kind == TFRT_ATTR_TENSOR) {
    value = tfrt_tensor_retain(attr->tensor.value);
  } else if (attr && attr->kind == TFRT_ATTR_SHAPE) {
    TFRT_REQUIRE(attr->type.rank >= 0, "the attribute '%s' is a shape of unknown rank", name);
    TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(reader.arena->memory), TFRT_INT64, 1,
                              &(int64_t){attr->type.rank}, attr->type.dims, &value));
  } else {
    bool has_items = attr && attr->kind == TFRT_ATTR_LIST && attr->list.count;
    TFRT_TRY(
        list_to_vector(&reader, name, has_items ? attr->list.items->kind : TFRT_ATTR_INT, &value));
  }
  TFRT_TRY(tfrt_arena_defer(reader.arena, tfrt_tensor_cleanup, value));
  *out_value = value;
  return NULL;
}
