#include "tensor/values.h"

#include "tensor/half.h"

#define AT(type) ((const type *)tensor->data)[index]

int64_t tfrt_tensor_wide_int_at(const tfrt_tensor *tensor, int64_t index) {
  switch (tensor->dtype) {
    case TFRT_INT8:
    case TFRT_QINT8: return AT(int8_t);
    case TFRT_INT16:
    case TFRT_QINT16: return AT(int16_t);
    case TFRT_INT32:
    case TFRT_QINT32: return AT(int32_t);
    case TFRT_UINT16:
    case TFRT_QUINT16: return AT(uint16_t);
    case TFRT_UINT32: return AT(uint32_t);
    case TFRT_INT64:
    case TFRT_UINT64: return AT(int64_t);
    default: return AT(uint8_t);
  }
}

double tfrt_tensor_real_at(const tfrt_tensor *tensor, int64_t index) {
  switch (tensor->dtype) {
    case TFRT_FLOAT32: return AT(float);
    case TFRT_FLOAT64: return AT(double);
    case TFRT_FLOAT16: return tfrt_float16_to_float(AT(uint16_t));
    case TFRT_BFLOAT16: return tfrt_bfloat16_to_float(AT(uint16_t));
    case TFRT_UINT64: return (double)AT(uint64_t);
    default: return (double)tfrt_tensor_wide_int_at(tensor, index);
  }
}

tfrt_status tfrt_tensor_to_int(const tfrt_tensor *tensor, const char *what, int64_t *out_value) {
  *out_value = 0;
  TFRT_REQUIRE(tensor->count == 1 && tfrt_dtype_in(tensor->dtype, TFRT_INTEGER_TYPES),
               "%s must be one integer, not %s of shape %s", what, tfrt_dtype_name(tensor->dtype),
               TFRT_SHAPE_TEXT(tensor));
  *out_value = tfrt_tensor_int_at(tensor, 0);
  return NULL;
}

tfrt_status tfrt_tensor_to_shape(const tfrt_tensor *tensor, const char *what,
                                 tfrt_shape *out_shape) {
  out_shape->rank = 0;
  TFRT_REQUIRE(tensor->rank <= 1 && tfrt_dtype_in(tensor->dtype, TFRT_INTEGER_TYPES),
               "%s must be a vector of integers, not %s of shape %s", what,
               tfrt_dtype_name(tensor->dtype), TFRT_SHAPE_TEXT(tensor));
  if (tensor->count > TFRT_MAX_RANK) {
    return tfrt_status_annotate(tfrt_rank_error(tensor->count, TFRT_MAX_RANK), "%s", what);
  }
  out_shape->rank = (int)tensor->count;
  for (int i = 0; i < out_shape->rank; i++) out_shape->dims[i] = tfrt_tensor_int_at(tensor, i);
  return NULL;
}

tfrt_status tfrt_tensor_to_bool(const tfrt_tensor *tensor, bool *out_value) {
  *out_value = tensor->count != 0;
  if (tensor->rank != 0) return NULL;
  if (tensor->dtype == TFRT_STRING) {
    *out_value = ((const tfrt_bytes *)tensor->data)->size != 0;
    return NULL;
  }
  TFRT_REQUIRE(tfrt_dtype_in(tensor->dtype, TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL)),
               "a %s scalar is neither true nor false", tfrt_dtype_name(tensor->dtype));
  *out_value = tfrt_tensor_real_at(tensor, 0) != 0;
  return NULL;
}
