/* Sizes and families of element types. */
#pragma once

#include "base/bytes.h"
#include "tfrt_fallback/tensor.h"

enum { TFRT_DTYPE_COUNT = TFRT_UINT64 + 1 };

typedef uint32_t tfrt_dtype_set;

#define TFRT_ONLY(dtype) ((tfrt_dtype_set)1 << (dtype))
#define TFRT_INDEX_TYPES (TFRT_ONLY(TFRT_INT32) | TFRT_ONLY(TFRT_INT64))
#define TFRT_SIGNED_TYPES (TFRT_ONLY(TFRT_INT8) | TFRT_ONLY(TFRT_INT16) | TFRT_INDEX_TYPES)
#define TFRT_UNSIGNED_TYPES \
  (TFRT_ONLY(TFRT_UINT8) | TFRT_ONLY(TFRT_UINT16) | TFRT_ONLY(TFRT_UINT32) | TFRT_ONLY(TFRT_UINT64))
#define TFRT_INTEGER_TYPES (TFRT_SIGNED_TYPES | TFRT_UNSIGNED_TYPES)
#define TFRT_HALF_TYPES (TFRT_ONLY(TFRT_FLOAT16) | TFRT_ONLY(TFRT_BFLOAT16))
#define TFRT_FLOAT_TYPES (TFRT_HALF_TYPES | TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64))
#define TFRT_COMPLEX_TYPES (TFRT_ONLY(TFRT_COMPLEX64) | TFRT_ONLY(TFRT_COMPLEX128))
#define TFRT_REAL_TYPES (TFRT_INTEGER_TYPES | TFRT_FLOAT_TYPES)
#define TFRT_NUMBER_TYPES (TFRT_REAL_TYPES | TFRT_COMPLEX_TYPES)
#define TFRT_QUANTIZED_TYPES                                                 \
  (TFRT_ONLY(TFRT_QINT8) | TFRT_ONLY(TFRT_QUINT8) | TFRT_ONLY(TFRT_QINT16) | \
   TFRT_ONLY(TFRT_QUINT16) | TFRT_ONLY(TFRT_QINT32))
/* Those whose elements are plain bytes. */
#define TFRT_PLAIN_TYPES (TFRT_NUMBER_TYPES | TFRT_QUANTIZED_TYPES | TFRT_ONLY(TFRT_BOOL))
#define TFRT_OBJECT_TYPES (TFRT_ONLY(TFRT_RESOURCE) | TFRT_ONLY(TFRT_VARIANT))
#define TFRT_ALL_TYPES (TFRT_PLAIN_TYPES | TFRT_OBJECT_TYPES | TFRT_ONLY(TFRT_STRING))

/* False also for a number that is no dtype. */
static inline bool tfrt_dtype_in(tfrt_dtype dtype, tfrt_dtype_set set) {
  return set >> (unsigned)dtype % 32 & ((unsigned)dtype < TFRT_DTYPE_COUNT);
}

extern const uint8_t tfrt_element_sizes[TFRT_DTYPE_COUNT];

/* Bytes in one element: a string is a tfrt_bytes, a resource or variant a tfrt_object *. */
static inline size_t tfrt_element_size(tfrt_dtype dtype) { return tfrt_element_sizes[dtype]; }

/* Fails unless `data` is aligned for elements of that dtype. */
tfrt_status tfrt_check_alignment(tfrt_dtype dtype, const void *data);
