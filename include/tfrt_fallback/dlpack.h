/* Tensors to and from other libraries, as DLPack. Include <dlpack/dlpack.h> to look inside one. */
#ifndef TFRT_FALLBACK_DLPACK_H
#define TFRT_FALLBACK_DLPACK_H

#include "tfrt_fallback/tensor.h"

TFRT_BEGIN_DECLARATIONS

struct DLManagedTensor;

/* Makes a tensor from one in the CPU's memory. Row-major, aligned elements are wrapped, as by
 * tfrt_tensor_wrap; any other layout is copied. On success `managed` is the library's, which calls
 * its deleter once: when the tensor is released or, after a copy, at once. On failure it is still
 * the caller's. Fails with INVALID_ARGUMENT for another device, or a type that has no dtype. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_from_dlpack(tfrt_runtime *runtime,
                                                           struct DLManagedTensor *managed,
                                                           tfrt_tensor **out_tensor);

/* Shares a tensor's elements, which stay until the receiver calls the deleter, from any thread.
 * They must not be written: an output may be one of the model's constants. Quantized dtypes go as
 * their integers. Fails with INVALID_ARGUMENT for strings, resources and variants. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_tensor_to_dlpack(tfrt_tensor *tensor,
                                                         struct DLManagedTensor **out_managed);

TFRT_END_DECLARATIONS
#endif
