/* Converts DataTypes, TensorShapeProtos and TensorProtos. */
#include "import/proto/convert.h"

enum { REFERENCE_OFFSET = 100 };

/* A few bytes can describe any size. This is as much as a message could spell out. */
#define MAX_CONSTANT_BYTES ((int64_t)1 << 31)

tfrt_status tfrt_convert_dtype(Tfrt__DataType type, tfrt_dtype *out_dtype) {
  int number = (int)type > REFERENCE_OFFSET ? (int)type - REFERENCE_OFFSET : (int)type;
  *out_dtype = TFRT_NO_DTYPE;
  if (number < 0 || number >= TFRT_DTYPE_COUNT) {
    const ProtobufCEnumValue *named =
        protobuf_c_enum_descriptor_get_value(&tfrt__data_type__descriptor, number);
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "the dtype %d (%s) is not supported", number,
                              named ? named->name : "unknown");
  }
  *out_dtype = (tfrt_dtype)number;
  return NULL;
}

static tfrt_status check_rank(size_t rank) {
  return rank <= TFRT_MAX_RANK ? NULL : tfrt_rank_error((int64_t)rank, TFRT_MAX_RANK);
}

tfrt_status tfrt_convert_shape(tfrt_arena *arena, const Tfrt__TensorShapeProto *shape,
                               tfrt_type *type) {
  type->rank = -1;
  type->dims = NULL;
  if (!shape || shape->unknown_rank) return NULL;
  TFRT_TRY(check_rank(shape->n_dim));
  int64_t *dims;
  TFRT_TRY(TFRT_ARENA_NEW(arena, dims, shape->n_dim));
  for (size_t i = 0; i < shape->n_dim; i++) dims[i] = TFRT_MAX(shape->dim[i]->size, -1);
  type->rank = (int32_t)shape->n_dim;
  type->dims = dims;
  return NULL;
}

tfrt_status tfrt_convert_known_shape(const Tfrt__TensorShapeProto *shape, tfrt_shape *out_shape,
                                     int64_t *out_count) {
  size_t rank = shape ? shape->n_dim : 0;
  TFRT_TRY(check_rank(rank));
  out_shape->rank = (int)rank;
  bool is_known = !shape || !shape->unknown_rank;
  for (size_t i = 0; i < rank; i++) {
    out_shape->dims[i] = shape->dim[i]->size;
    is_known &= out_shape->dims[i] >= 0;
  }
  if (!is_known) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION, "a tensor's shape is not fully known");
  }
  return tfrt_dims_count(out_shape->rank, out_shape->dims, out_count);
}

static tfrt_status split_strings(tfrt_bytes content, tfrt_tensor *tensor) {
  tfrt_bytes *strings = tensor->data;
  for (int64_t i = 0; i < tensor->count; i++) {
    uint64_t size;
    TFRT_REQUIRE(tfrt_take_varint(&content, &size), "a tensor holds too few strings");
    strings[i].size = size;
  }
  for (int64_t i = 0; i < tensor->count; i++) {
    TFRT_REQUIRE(tfrt_take_bytes(&content, strings[i].size, &strings[i]),
                 "a tensor's strings are cut off");
  }
  TFRT_REQUIRE(content.size == 0, "a tensor has %zu bytes after its strings", content.size);
  return NULL;
}

typedef struct {
  const void *items;
  size_t count, stride;
} value_field;

#define FIELD(name, per_element)                                                      \
  (value_field) {                                                                     \
    proto->name, proto->n_##name / (per_element), (per_element) * sizeof *proto->name \
  }

static value_field find_values(const Tfrt__TensorProto *proto, tfrt_dtype dtype) {
  switch (dtype) {
    case TFRT_FLOAT32: return FIELD(float_val, 1);
    case TFRT_FLOAT64: return FIELD(double_val, 1);
    case TFRT_COMPLEX64: return FIELD(scomplex_val, 2);
    case TFRT_COMPLEX128: return FIELD(dcomplex_val, 2);
    case TFRT_INT64: return FIELD(int64_val, 1);
    case TFRT_UINT32: return FIELD(uint32_val, 1);
    case TFRT_UINT64: return FIELD(uint64_val, 1);
    case TFRT_BOOL: return FIELD(bool_val, 1);
    case TFRT_STRING: return FIELD(string_val, 1);
    case TFRT_FLOAT16:
    case TFRT_BFLOAT16: return FIELD(half_val, 1);
    default: return FIELD(int_val, 1);
  }
}

/* Where the values are too few, the last one repeats. */
static void copy_values(const Tfrt__TensorProto *proto, tfrt_tensor *tensor) {
  value_field values = find_values(proto, tensor->dtype);
  size_t size = tfrt_element_size(tensor->dtype), total = tfrt_tensor_size(tensor);
  size_t count = TFRT_MIN(values.count, (size_t)tensor->count);
  char *data = tensor->data;
  if (count == 0) {
    if (tensor->dtype != TFRT_STRING) memset(data, 0, total);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    if (tensor->dtype == TFRT_STRING) {
      ((tfrt_bytes *)tensor->data)[i] = tfrt_proto_bytes(proto->string_val[i]);
    } else { /* A narrow integer is the low bytes of a wide one. */
      memcpy(data + i * size, (const char *)values.items + i * values.stride, size);
    }
  }
  const char *last = data + (count - 1) * size;
  for (char *next = data + count * size; next < data + total;) {
    size_t run = (size_t)TFRT_MIN(next - last, data + total - next);
    memcpy(next, last, run);
    next += run;
  }
}

tfrt_status tfrt_convert_tensor(tfrt_arena *arena, const Tfrt__TensorProto *proto,
                                tfrt_tensor **out_tensor) {
  tfrt_dtype dtype;
  tfrt_shape shape;
  int64_t count;
  TFRT_TRY(tfrt_convert_dtype(proto->dtype, &dtype));
  TFRT_REQUIRE(dtype, "a tensor has no dtype");
  TFRT_TRY(tfrt_convert_known_shape(proto->tensor_shape, &shape, &count));
  if (count && tfrt_dtype_in(dtype, TFRT_OBJECT_TYPES)) {
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "a constant of dtype %s is not supported",
                              tfrt_dtype_name(dtype));
  }
  int64_t element_size = (int64_t)tfrt_element_size(dtype);
  if (count > MAX_CONSTANT_BYTES / element_size) {
    return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED,
                              "a %s constant of shape %s is past the limit of 2 GiB",
                              tfrt_dtype_name(dtype), TFRT_SHAPE_TEXT(&shape));
  }
  tfrt_bytes content = tfrt_proto_bytes(proto->tensor_content);
  TFRT_REQUIRE(!count || !content.size || dtype == TFRT_STRING ||
                   content.size == (size_t)(count * element_size),
               "a %s tensor of shape %s has %zu bytes; expected %lld", tfrt_dtype_name(dtype),
               TFRT_SHAPE_TEXT(&shape), content.size, (long long)(count * element_size));

  tfrt_pool *pool = tfrt_memory_pool(arena->memory);
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_allocate(pool, dtype, shape.rank, shape.dims, &tensor));
  TFRT_TRY(tfrt_arena_defer(arena, tfrt_tensor_cleanup, tensor));
  if (count && !content.size) {
    copy_values(proto, tensor);
  } else if (count && dtype == TFRT_STRING) {
    TFRT_TRY(split_strings(content, tensor));
  } else if (count) {
    memcpy(tensor->data, content.data, content.size);
  }
  uint8_t *flags = tensor->data;
  for (int64_t i = 0; dtype == TFRT_BOOL && i < count; i++) flags[i] = flags[i] != 0;
  *out_tensor = tensor;
  return tfrt_tensor_seal(pool, tensor);
}
