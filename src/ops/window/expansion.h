/* A pointwise convolution and the depthwise one that follows it. In mobile networks the image
 * between the two is by far the largest, and moving it costs more than either's arithmetic. */
#pragma once

#include "ops/window/convolution.h"

/* Runs the two, on float32. The output of `first` is the image of `second`, and neither is set.
 * Other kinds of convolution give the right answer too, through scratch memory. */
tfrt_status tfrt_convolve_pair(tfrt_context *context, const tfrt_convolution *first,
                               const tfrt_convolution *second);
