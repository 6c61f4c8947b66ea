/* What the ops that give a batch of NHWC images a new size have in common. */
#pragma once

#include "tensor/tensor.h"

/* The shape of `images` with the height and width in `size`. Fails unless both have pixels. */
tfrt_status tfrt_resized_dims(const tfrt_tensor *images, const tfrt_tensor *size,
                              int64_t out_dims[4]);
