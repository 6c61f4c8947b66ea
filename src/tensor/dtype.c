#include "tensor/dtype.h"

#include "base/status.h"

/* clang-format off */
#define DTYPES(X)                                                                           \
  X(FLOAT32, "float32", 4) X(FLOAT64, "float64", 8) X(FLOAT16, "float16", 2)                \
  X(BFLOAT16, "bfloat16", 2) X(COMPLEX64, "complex64", 8) X(COMPLEX128, "complex128", 16)   \
  X(INT8, "int8", 1) X(INT16, "int16", 2) X(INT32, "int32", 4) X(INT64, "int64", 8)         \
  X(UINT8, "uint8", 1) X(UINT16, "uint16", 2) X(UINT32, "uint32", 4) X(UINT64, "uint64", 8) \
  X(QINT8, "qint8", 1) X(QINT16, "qint16", 2) X(QINT32, "qint32", 4) X(QUINT8, "quint8", 1) \
  X(QUINT16, "quint16", 2) X(BOOL, "bool", 1) X(STRING, "string", sizeof(tfrt_bytes))       \
  X(RESOURCE, "resource", sizeof(void *)) X(VARIANT, "variant", sizeof(void *))
/* clang-format on */
#define NAME(dtype, name, size) [TFRT_##dtype] = {name},
#define SIZE(dtype, name, size) [TFRT_##dtype] = (size),

static const char names[TFRT_DTYPE_COUNT][12] = {DTYPES(NAME)};
const uint8_t tfrt_element_sizes[TFRT_DTYPE_COUNT] = {DTYPES(SIZE)};

const char *tfrt_dtype_name(tfrt_dtype dtype) {
  return tfrt_dtype_in(dtype, TFRT_ALL_TYPES) ? names[dtype] : "unknown";
}

tfrt_dtype tfrt_dtype_from_name(const char *name) {
  for (tfrt_dtype dtype = TFRT_FLOAT32; (int)dtype < TFRT_DTYPE_COUNT; dtype++) {
    if (strcmp(name, names[dtype]) == 0) return dtype;
  }
  return TFRT_NO_DTYPE;
}

size_t tfrt_dtype_size(tfrt_dtype dtype) {
  return tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES) ? tfrt_element_size(dtype) : 0;
}

tfrt_status tfrt_check_alignment(tfrt_dtype dtype, const void *data) {
  size_t alignment = tfrt_element_size(dtype) / (tfrt_dtype_in(dtype, TFRT_COMPLEX_TYPES) ? 2 : 1);
  TFRT_REQUIRE((uintptr_t)data % alignment == 0, "memory for %s must be aligned to %zu bytes",
               tfrt_dtype_name(dtype), alignment);
  return NULL;
}
