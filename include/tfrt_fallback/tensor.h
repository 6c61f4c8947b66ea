/* Tensors: counted, dense and row-major. Any number of threads may read one at once. */
#ifndef TFRT_FALLBACK_TENSOR_H
#define TFRT_FALLBACK_TENSOR_H

#include "tfrt_fallback/status.h"

TFRT_BEGIN_DECLARATIONS

/* TensorFlow's element types, with TensorFlow's numbers. A bool is one byte, 0 or 1. */
typedef enum tfrt_dtype {
  TFRT_NO_DTYPE = 0,
  TFRT_FLOAT32 = 1,
  TFRT_FLOAT64 = 2,
  TFRT_INT32 = 3,
  TFRT_UINT8 = 4,
  TFRT_INT16 = 5,
  TFRT_INT8 = 6,
  TFRT_STRING = 7,
  TFRT_COMPLEX64 = 8,
  TFRT_INT64 = 9,
  TFRT_BOOL = 10,
  TFRT_QINT8 = 11,
  TFRT_QUINT8 = 12,
  TFRT_QINT32 = 13,
  TFRT_BFLOAT16 = 14,
  TFRT_QINT16 = 15,
  TFRT_QUINT16 = 16,
  TFRT_UINT16 = 17,
  TFRT_COMPLEX128 = 18,
  TFRT_FLOAT16 = 19,
  TFRT_RESOURCE = 20,
  TFRT_VARIANT = 21,
  TFRT_UINT32 = 22,
  TFRT_UINT64 = 23
} tfrt_dtype;

/* TensorFlow's Python name for a dtype, such as "float32"; "unknown" for any other number. */
TFRT_API const char *tfrt_dtype_name(tfrt_dtype dtype);

/* The dtype of that name, or TFRT_NO_DTYPE. */
TFRT_API tfrt_dtype tfrt_dtype_from_name(const char *name);

/* Bytes in one element. 0 for strings, resources and variants, whose layout is private. */
TFRT_API size_t tfrt_dtype_size(tfrt_dtype dtype);

/* Makes a tensor of numbers or bools with a copy of the `size` bytes at `data`. Fails with
 * INVALID_ARGUMENT unless `size` is just what the dtype and the shape need. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_create(tfrt_runtime *runtime, tfrt_dtype dtype,
                                                      const int64_t *dims, size_t rank,
                                                      const void *data, size_t size,
                                                      tfrt_tensor **out_tensor);

/* Likewise, without the copy. The library never writes to `data`, which needs only its element's
 * alignment, and reads it only during requests: no output or variable points into it, so the host
 * may refill it between them. `release`, unless NULL, gets `user_data` once, on the thread that
 * releases the tensor last; it is not called if this function fails. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_wrap(tfrt_runtime *runtime, tfrt_dtype dtype,
                                                    const int64_t *dims, size_t rank,
                                                    const void *data, size_t size,
                                                    void (*release)(void *user_data),
                                                    void *user_data, tfrt_tensor **out_tensor);

/* Makes a string tensor with a copy of `count` strings, which must be as many as the shape holds.
 * `sizes` gives their lengths in bytes, or is NULL if they end in NUL. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_create_strings(tfrt_runtime *runtime,
                                                              const int64_t *dims, size_t rank,
                                                              const char *const *strings,
                                                              const size_t *sizes, size_t count,
                                                              tfrt_tensor **out_tensor);

TFRT_API tfrt_tensor *tfrt_tensor_retain(tfrt_tensor *tensor);
TFRT_API void tfrt_tensor_release(tfrt_tensor *tensor);

TFRT_API tfrt_dtype tfrt_tensor_dtype(const tfrt_tensor *tensor);
TFRT_API size_t tfrt_tensor_rank(const tfrt_tensor *tensor);
TFRT_API const int64_t *tfrt_tensor_dims(const tfrt_tensor *tensor);

/* The number of elements. */
TFRT_API size_t tfrt_tensor_count(const tfrt_tensor *tensor);

/* The elements. NULL for strings, resources and variants. */
TFRT_API const void *tfrt_tensor_data(const tfrt_tensor *tensor);

/* Element `index` of a string tensor, followed by a NUL that its size does not count. `out_size`
 * may be NULL. Returns NULL for another dtype or an index past the end. */
TFRT_API const char *tfrt_tensor_string(const tfrt_tensor *tensor, size_t index, size_t *out_size);

TFRT_END_DECLARATIONS
#endif
