/* Reads the shapes and attributes of StableHLO ops. */
#include "compiler/raise/stablehlo.h"

#include <stdlib.h>

#include "tensor/values.h"

tfrt_status tfrt_hlo_shape(const tfrt_value *value, tfrt_shape *out_shape) {
  bool is_static = value->type.rank >= 0;
  for (int i = 0; i < value->type.rank; i++) is_static &= value->type.dims[i] >= 0;
  TFRT_REQUIRE(is_static, "the op needs static shapes");
  int64_t count;
  TFRT_TRY(tfrt_dims_count(value->type.rank, value->type.dims, &count));
  out_shape->rank = 0;
  return tfrt_shape_append(out_shape, value->type.dims, value->type.rank);
}

tfrt_status tfrt_hlo_ints(const tfrt_op *op, const char *name, int count, tfrt_shape *out_ints) {
  const tfrt_attr *attr = tfrt_dict_find(op->attrs, name);
  out_ints->rank = 0;
  if (attr && attr->kind == TFRT_ATTR_TENSOR) { /* As older text has it. */
    TFRT_REQUIRE(tfrt_dtype_in(attr->tensor.value->dtype, TFRT_INDEX_TYPES),
                 "'%s' must hold integers", name);
    TFRT_TRY(tfrt_tensor_to_shape(attr->tensor.value, name, out_ints));
  } else {
    TFRT_REQUIRE(attr && attr->kind == TFRT_ATTR_LIST, "the op needs the list '%s'", name);
    for (size_t i = 0; i < attr->list.count; i++) {
      TFRT_REQUIRE(attr->list.items[i].kind == TFRT_ATTR_INT, "'%s' must hold integers", name);
      TFRT_TRY(tfrt_shape_push(out_ints, attr->list.items[i].integer));
    }
  }
  TFRT_REQUIRE(count < 0 || out_ints->rank == count, "'%s' has %d entries; expected %d", name,
               out_ints->rank, count);
  return NULL;
}

tfrt_status tfrt_hlo_field(const tfrt_op *op, const char *name, const char *field,
                           tfrt_shape *out_ints) {
  const tfrt_attr *attr = tfrt_op_attr(op, name, TFRT_ATTR_OTHER);
  TFRT_REQUIRE(attr, "the op needs the attribute '%s'", name);
  out_ints->rank = 0;
  const char *at = strstr(attr->string.data, field);
  if (!at) return NULL;
  at += strlen(field);
  at += strspn(at, " =");
  bool is_list = *at == '[';
  at += is_list;
  while (at += strspn(at, " ,"), *at != ']') {
    char *end;
    long long number = strtoll(at, &end, 10);
    TFRT_REQUIRE(end != at, "'%s' must hold integers", field);
    TFRT_TRY(tfrt_shape_push(out_ints, number));
    if (!is_list) break;
    at = end;
  }
  return NULL;
}

tfrt_status tfrt_hlo_take_axes(const tfrt_shape *axes, int rank, uint64_t *taken) {
  for (int i = 0; i < axes->rank; i++) {
    int64_t axis = axes->dims[i];
    TFRT_REQUIRE(axis >= 0 && axis < rank && !(*taken >> axis & 1),
                 "the dimensions %s must be distinct, and below the rank %d", TFRT_SHAPE_TEXT(axes),
                 rank);
    *taken |= (uint64_t)1 << axis;
  }
  return NULL;
}

tfrt_value *tfrt_hlo_reshape(tfrt_builder *builder, tfrt_value *value, int rank,
                             const int64_t *dims) {
  tfrt_value *shape = tfrt_build_indices(builder, dims, rank);
  return tfrt_build_alike(builder, "tf.Reshape", TFRT_VALUES(value, shape));
}

tfrt_value *tfrt_hlo_transpose(tfrt_builder *builder, tfrt_value *value, const tfrt_shape *order) {
  for (int i = 0; i < order->rank; i++) {
    if (order->dims[i] == i) continue;
    tfrt_value *permutation = tfrt_build_indices(builder, order->dims, order->rank);
    return tfrt_build_alike(builder, "tf.Transpose", TFRT_VALUES(value, permutation));
  }
  return value;
}

tfrt_status tfrt_hlo_replace(tfrt_builder *builder, tfrt_op *op, tfrt_value *value) {
  tfrt_dtype declared = op->results->type.dtype;
  TFRT_REQUIRE(builder->status || value->type.dtype == declared, "its result is %s; expected %s",
               tfrt_dtype_name(declared), tfrt_dtype_name(value->type.dtype));
  tfrt_build_replace(builder, op,
                     tfrt_build_op(builder, "tf.Identity", TFRT_VALUES(value),
                                   TFRT_VALUES(op->results), TFRT_NO_ATTRS));
  return NULL;
}
