/* Which ops the library has kernels of its own for. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_OPS_H
#define TFRT_FALLBACK_OPS_H

#include "tfrt_fallback/tensor.h"

TFRT_BEGIN_DECLARATIONS

/* Their names, such as "MatMul", in order. NULL past the end. Calls, branches and loops need no
 * kernel, and are not listed. */
TFRT_API const char *tfrt_native_op(const tfrt_runtime *runtime, size_t index);

/* Whether a native kernel runs `op` with `dtype` as its main type attribute, usually "T". With
 * TFRT_NO_DTYPE: whether the kernel is chosen without regard to dtypes. */
TFRT_API bool tfrt_native_op_takes(const tfrt_runtime *runtime, const char *op, tfrt_dtype dtype);

TFRT_END_DECLARATIONS
#endif
